package yamlproto

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/validation"
)

// decoder reads a Document into a message, and notes in it where each field stands.
type decoder struct {
	*Document
	problems validation.Error
}

func (d *decoder) message(path string, node *yaml.Node, msg protoreflect.Message) {
	spec, isJob := msg.Interface().(*tenderv1.JobSpec)
	if isJob {
		d.jobs = append(d.jobs, job{path, spec})
	}
	seen := map[protoreflect.FieldNumber]bool{}
	for _, entry := range d.entries(path, node) {
		field := findField(msg.Descriptor(), entry.key.Value)
		if field == nil {
			// Further in, an x- key may be the rest of a value that needed quotes.
			if atTop := isJob || path == ""; !atTop || !IsExtension(entry.key.Value) {
				d.unknown(path, entry.key, msg.Descriptor())
			}
			continue
		}
		path := validation.Join(path, string(field.Name()))
		if seen[field.Number()] {
			d.duplicate(path, entry)
			continue
		}
		seen[field.Number()] = true
		d.lines[path] = entry.key.Line
		if isNull(entry.value) {
			d.nulls[path] = true
		} else {
			d.field(path, entry.value, msg, field)
		}
	}
}

// IsExtension reports whether a key is there only to hold anchors, as in Compose files.
func IsExtension(key string) bool {
	return strings.HasPrefix(key, "x-") || strings.HasPrefix(key, "X-")
}

func (d *decoder) field(path string, node *yaml.Node, msg protoreflect.Message, field protoreflect.FieldDescriptor) {
	switch {
	case field.IsList():
		d.list(path, node, msg.Mutable(field).List(), field)
	case field.IsMap():
		d.mapping(path, node, msg.Mutable(field).Map(), field.MapValue())
	default:
		if value, ok := d.value(path, node, msg.NewField(field), field); ok {
			msg.Set(field, value)
		}
	}
}

func (d *decoder) list(path string, node *yaml.Node, list protoreflect.List, field protoreflect.FieldDescriptor) {
	if node = d.expect(path, node, yaml.SequenceNode); node == nil {
		return
	}
	for i, item := range node.Content {
		path := validation.Index(path, i)
		d.lines[path] = item.Line
		if value, ok := d.value(path, item, list.NewElement(), field); ok {
			list.Append(value)
		} else if d.file.exhausted() {
			return
		}
	}
}

func (d *decoder) mapping(path string, node *yaml.Node, values protoreflect.Map, field protoreflect.FieldDescriptor) {
	for _, entry := range d.entries(path, node) {
		path, key := validation.Key(path, entry.key.Value), protoreflect.ValueOfString(entry.key.Value).MapKey()
		if values.Has(key) {
			d.duplicate(path, entry)
			continue
		}
		d.lines[path] = entry.key.Line
		if value, ok := d.value(path, entry.value, values.NewValue(), field); ok {
			values.Set(key, value)
		}
	}
}

// value reads one value of a field. A message is read into blank.
func (d *decoder) value(
	path string, node *yaml.Node, blank protoreflect.Value, field protoreflect.FieldDescriptor,
) (protoreflect.Value, bool) {
	if field.Message() != nil && !isDuration(field) && !isTimestamp(field) {
		d.nested(path, node, blank.Message())
		return blank, !d.file.exhausted()
	}
	if node = d.expect(path, node, yaml.ScalarNode); node == nil {
		return blank, false
	}
	if field.Kind() == protoreflect.StringKind {
		if node.Anchor != "" && node.Value == "" && isPlain(node) {
			d.problem(path, node, "YAML reads text that starts with & as an anchor: put it in quotes")
			return blank, false
		}
		// Some writers of YAML put a ! before quoted text, but in a command it may be the shell's.
		isCommand := field.Name() == "command"
		if isCommand && d.lostBang(node) {
			d.problem(path, node, bangIsTag)
			return blank, false
		}
		if d.refuseInvisible(path, node, invisibleInText(node, isCommand)) {
			return blank, false
		}
	}
	value, err := parseScalar(node, field, d.file.json)
	if err != nil {
		d.problem(path, node, err.Error())
	}
	return value, err == nil
}

// nested reads a message that may have a short form.
func (d *decoder) nested(path string, node *yaml.Node, msg protoreflect.Message) {
	switch typed := msg.Interface().(type) {
	case *structpb.ListValue: // Its items are text, as a job's name is, however they are written.
		if node = d.expect(path, node, yaml.SequenceNode); node == nil {
			return
		}
		job := dependencyJob()
		for i, item := range node.Content {
			if text, ok := d.value(validation.Index(path, i), item, protoreflect.Value{}, job); ok {
				typed.Values = append(typed.Values, structpb.NewStringValue(text.String()))
			} else if d.file.exhausted() {
				return
			}
		}
	case *tenderv1.Dependency, *tenderv1.Notify: // A single value is the first field.
		if resolve(node).Kind == yaml.ScalarNode {
			d.field(path, node, msg, msg.Descriptor().Fields().Get(0))
			return
		}
		d.message(path, node, msg)
	default:
		d.message(path, node, msg)
	}
}

func dependencyJob() protoreflect.FieldDescriptor {
	return (&tenderv1.Dependency{}).ProtoReflect().Descriptor().Fields().ByName("job")
}

var kindNames = map[yaml.Kind]string{
	yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "`key: value` pairs",
}

// expect follows an alias, and returns nil unless the node is of the given kind.
func (d *decoder) expect(path string, node *yaml.Node, kind yaml.Kind) *yaml.Node {
	if d.file.exhausted() {
		d.tooLarge(path, node)
		return nil
	}
	node = resolve(node)
	switch d.file.spend(node); {
	case d.file.exhausted():
		d.tooLarge(path, node)
	case node.Kind != kind:
		if !d.refuseInvisible(path, node, invisibleInKey(node)) { // as in "key:<no-break space>value"
			d.problem(path, node, fmt.Sprintf("expected %s, not %s", kindNames[kind], kindNames[node.Kind]))
		}
	case !knownTag(node), isPlain(node) && d.lostBang(node):
		d.problem(path, node, bangIsTag)
	default:
		return node
	}
	return nil
}

// tooLarge says so once, unless the document is refused already.
func (d *decoder) tooLarge(path string, node *yaml.Node) {
	if len(d.problems) == 0 {
		d.problem(path, node, "the document is too large with its aliases written out")
	}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

const bangIsTag = "YAML reads text that starts with ! as a tag: put it in quotes"

// scalarTags are YAML's own, and those that PyYAML gives to Python's plain values.
var scalarTags = []string{
	"!!str", "!!int", "!!float", "!!bool", "!!null", "!!binary", "!!timestamp", "!!merge",
	"!!python/str", "!!python/unicode", "!!python/int", "!!python/long", "!!python/float", "!!python/bool",
}

func knownTag(node *yaml.Node) bool {
	if node.Kind == yaml.ScalarNode {
		return slices.Contains(scalarTags, node.ShortTag())
	}
	return strings.HasPrefix(node.ShortTag(), "!!")
}

// lostBang reports whether the parser dropped a lone ! before a node.
func (d *decoder) lostBang(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Style&yaml.TaggedStyle == 0 && d.file.bangs[position{node.Line, node.Column}]
}

// refuseInvisible reports the character at an index of a scalar's value, unless that is -1.
func (d *decoder) refuseInvisible(path string, node *yaml.Node, index int) (refused bool) {
	if index >= 0 && !d.problems.Full() { // finding the line takes a pass over the file
		line := d.file.lineOf(node, index)
		d.lines[path] = line
		d.problems.Add(path, describeInvisible(line, node.Value[index:]))
	}
	return index >= 0
}

// unknown does not name a key in a secret: to YAML, {value: a,b} and {value:ab} have
// parts of the value as keys.
func (d *decoder) unknown(path string, key *yaml.Node, msg protoreflect.MessageDescriptor) {
	expected := "expected one of " + fieldNames(msg)
	if msg.FullName() == "tender.v1.Resources" {
		expected += "; other scalars go in custom, as in custom: {licenses: 1}"
	}
	if msg.FullName() == "tender.v1.Secret" {
		expected = "has an unknown field, or a value that needs quotes; " + expected
	} else {
		path, expected = validation.Join(path, key.Value), "unknown field; "+expected
	}
	d.lines[path] = key.Line
	d.problems.AddWhole(path, expected)
}

// duplicate reports an entry that was given before, unless that overrides it.
func (d *decoder) duplicate(path string, e entry) {
	if !e.merged {
		d.problem(path, e.key, fmt.Sprintf("already given on line %d", d.lines[path]))
	}
}

func (d *decoder) problem(path string, node *yaml.Node, message string) {
	d.lines[path] = node.Line
	d.problems.Add(path, message)
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

var separators = strings.NewReplacer("_", "", "-", "")

// findField takes max_parallel, maxParallel and Max-Parallel for the same name.
func findField(msg protoreflect.MessageDescriptor, name string) protoreflect.FieldDescriptor {
	name = separators.Replace(name)
	for i := range msg.Fields().Len() {
		if field := msg.Fields().Get(i); strings.EqualFold(field.JSONName(), name) {
			return field
		}
	}
	return nil
}

func fieldNames(msg protoreflect.MessageDescriptor) string {
	names := make([]string, msg.Fields().Len())
	for i := range names {
		names[i] = string(msg.Fields().Get(i).Name())
	}
	return strings.Join(names, ", ")
}
