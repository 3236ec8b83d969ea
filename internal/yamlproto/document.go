// Package yamlproto reads YAML and JSON, as people and their tools write them, into API messages.
//
// Beyond what protobuf's own JSON takes, it reads several documents from one file,
// anchors and the x- keys that hold them, field names in any letter case, numbers for
// text, durations such as 1h30m or 2d, 500m for half a cpu, and spread for
// PLACEMENT_SPREAD. Bytes are base64 in JSON, and in YAML are text unless tagged
// !!binary. Each error names its field, and a Document can say on which line a field stands.
package yamlproto

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/validation"
)

// Document is one message's worth of a file.
type Document struct {
	file *file
	root *yaml.Node
	// Unmarshal fills in the rest.
	lines map[string]int // by field path
	nulls map[string]bool
	jobs  []job
}

var (
	// The parser reads YAML 1.2, and yet refuses a file that says so.
	version12 = regexp.MustCompile(`(?m)^%YAML[ \t]+1\.2\b`)
	// YAML allows a byte order mark before each document, as when files are joined. The parser does not.
	laterBOM = regexp.MustCompile("(?m)^\uFEFF")
)

// Parse splits data into its documents, and leaves out the empty ones.
func Parse(data []byte) ([]*Document, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) {
		return nil, errors.New("the text is not UTF-8: save it as that")
	}
	data = laterBOM.ReplaceAll(data, nil)
	list, isJSON := jsonList(data)
	marks := countMarks(data, isJSON)
	if marks > maxMarks {
		return nil, errTooManyValues
	}
	if isJSON {
		data = jsonAsYAML(list)
	} else {
		data = version12.ReplaceAll(data, []byte("%YAML 1.1"))
	}
	f := newFile(data, isJSON, marks)
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return f.documents(roots), nil
		} else if err != nil {
			return nil, f.syntaxError(err)
		}
		if isJSON {
			roots = document.Content[0].Content
		} else {
			roots = append(roots, document.Content[0])
		}
	}
}

// documents leaves out the nodes that are empty, or are there only for their anchors.
func (f *file) documents(roots []*yaml.Node) (documents []*Document) {
	for _, root := range roots {
		if !isNull(root) && !onlyExtensions(root) {
			documents = append(documents, &Document{file: f, root: root})
		}
	}
	return documents
}

func onlyExtensions(node *yaml.Node) bool {
	if node.Kind != yaml.MappingNode || len(node.Content) == 0 {
		return false
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if !IsExtension(pair[0].Value) {
			return false
		}
	}
	return true
}

// Items is a document for each item if d is a list, and otherwise d alone.
func (d *Document) Items() []*Document {
	if d.root.Kind != yaml.SequenceNode || isOrderedMap(d.root) {
		return []*Document{d}
	}
	return d.file.documents(d.root.Content)
}

// HasKey reports whether d is a mapping with that key.
func (d *Document) HasKey(key string) bool {
	for pair := range slices.Chunk(d.root.Content, 2) {
		if d.root.Kind == yaml.MappingNode && pair[0].Value == key {
			return true
		}
	}
	return false
}

// Node is d's content, for a file that is no API message and holds no prose: an invisible
// character outside quotes is an error. The error quotes none of the text.
func (d *Document) Node() (*yaml.Node, error) { return d.root, d.file.findInvisible(d.root) }

// Unmarshal fills msg. Its error is a validation.Error.
func (d *Document) Unmarshal(msg proto.Message) error {
	d.lines, d.nulls, d.jobs = map[string]int{}, map[string]bool{}, nil
	dec := decoder{Document: d}
	dec.message("", d.root, msg.ProtoReflect())
	return dec.problems.OrNil()
}

// Line is where Unmarshal read a field or, if it is absent, what would hold it.
func (d *Document) Line(field string) int {
	for {
		if line, ok := d.lines[field]; ok {
			return line
		} else if field == "" {
			return d.root.Line
		}
		field = field[:len(field)-1]
	}
}

// job is a spec that Unmarshal filled, and its path in the document.
type job struct {
	path string
	spec *tenderv1.JobSpec
}

// CheckInputs refuses a job whose inputs were written and are empty. To protobuf an empty list
// is no list, so the job would run one task. Call it after Unmarshal, and after any change to
// the message, which may have given the job a count. Its error is a validation.Error.
func (d *Document) CheckInputs() error {
	const noTask = "is empty, so the job would have no task: give an input for each task, or a count of tasks that need none"
	var problems validation.Error
	for _, j := range d.jobs {
		if s := j.spec; s.Count != nil || s.GetPool() != nil || len(s.GetInputs()) > 0 || s.GetInputUpload() != "" {
			continue
		}
		// Without an executor, only a list asks for inputs: some programs write null or "" for each unused field.
		inputs, upload := validation.Join(j.path, "inputs"), validation.Join(j.path, "input_upload")
		switch hasExecutor := j.spec.GetExecutor() != nil; {
		case d.has(inputs) && (hasExecutor || !d.nulls[inputs]):
			problems.Add(inputs, noTask)
		case d.has(upload) && hasExecutor:
			problems.Add(upload, noTask)
		}
	}
	return problems.OrNil()
}

// has reports whether Unmarshal met a field, even an empty one.
func (d *Document) has(field string) bool {
	_, ok := d.lines[field]
	return ok
}
