package yamlproto

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tender-scheduler/tender/internal/validation"
)

// maxMergeDepth also stops a mapping that merges itself.
const maxMergeDepth = 8

type decoder struct {
	problems validation.Error
	lines    map[string]int
	json     bool
	bangs    map[position]bool
	// budget is how many more bytes to read, since aliases can make a small file huge.
	budget int
}

func (d *decoder) message(path string, node *yaml.Node, msg protoreflect.Message) {
	seen := map[protoreflect.FieldNumber]bool{}
	for _, entry := range d.entries(path, node, 0) {
		field := findField(msg.Descriptor(), entry.key.Value)
		if field == nil {
			d.unknown(path, entry.key, msg.Descriptor())
			continue
		}
		path := validation.Join(path, string(field.Name()))
		if seen[field.Number()] {
			d.duplicate(path, entry)
			continue
		}
		seen[field.Number()] = true
		d.lines[path] = entry.key.Line
		if !isNull(entry.value) {
			d.field(path, entry.value, msg, field)
		}
	}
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
		} else if d.budget < 0 {
			return
		}
	}
}

func (d *decoder) mapping(path string, node *yaml.Node, values protoreflect.Map, field protoreflect.FieldDescriptor) {
	for _, entry := range d.entries(path, node, 0) {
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
	if field.Message() != nil && !isDuration(field) {
		d.message(path, node, blank.Message())
		return blank, d.budget >= 0
	}
	if node = d.expect(path, node, yaml.ScalarNode); node == nil {
		return blank, false
	}
	value, err := parseScalar(node, field, d.json)
	if err != nil {
		d.problem(path, node, err.Error())
	}
	return value, err == nil
}

type entry struct {
	key, value *yaml.Node
	merged     bool
}

// entries lists a mapping's own entries, and then those that it merges with <<.
func (d *decoder) entries(path string, node *yaml.Node, depth int) []entry {
	if depth > maxMergeDepth {
		d.problem(path, node, fmt.Sprintf("merges are nested more than %d deep", maxMergeDepth))
		return nil
	}
	if node = d.expect(path, node, yaml.MappingNode); node == nil {
		return nil
	}
	var own, merged []entry
	for pair := range slices.Chunk(node.Content, 2) {
		switch key, value := d.expect(path, pair[0], yaml.ScalarNode), pair[1]; {
		case key == nil:
			return nil
		case key.Tag != "!!merge":
			own = append(own, entry{key, value, depth > 0})
		case value.Kind == yaml.SequenceNode:
			for _, source := range value.Content {
				merged = append(merged, d.entries(path, source, depth+1)...)
			}
		default:
			merged = append(merged, d.entries(path, value, depth+1)...)
		}
	}
	return append(own, merged...)
}

var kindNames = map[yaml.Kind]string{
	yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "`key: value` pairs",
}

// expect follows an alias, and returns nil unless the node is of the given kind.
func (d *decoder) expect(path string, node *yaml.Node, kind yaml.Kind) *yaml.Node {
	if d.budget < 0 {
		return nil
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch d.budget -= len(node.Value) + len(node.Content) + 1; {
	case d.budget < 0:
		d.problem(path, node, "the document is too large with its aliases written out")
	case node.Kind != kind:
		d.problem(path, node, fmt.Sprintf("expected %s, not %s", kindNames[kind], kindNames[node.Kind]))
	case !strings.HasPrefix(node.ShortTag(), "!!"), node.Style&yaml.TaggedStyle == 0 && d.bangs[position{node.Line, node.Column}]:
		d.problem(path, node, "YAML reads text that starts with ! as a tag: put it in quotes")
	default:
		return node
	}
	return nil
}

// unknown does not name a key in a secret: to YAML, {value: a,b} and {value:ab} have
// parts of the value as keys.
func (d *decoder) unknown(path string, key *yaml.Node, msg protoreflect.MessageDescriptor) {
	expected := "expected one of " + fieldNames(msg)
	if msg.FullName() == "tender.v1.Resources" {
		expected += "; other scalars go in custom, as in custom: {licenses: 1}"
	}
	if msg.FullName() == "tender.v1.Secret" {
		d.problem(path, key, "has an unknown field, or a value that needs quotes; "+expected)
	} else {
		d.problem(validation.Join(path, key.Value), key, "unknown field; "+expected)
	}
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
