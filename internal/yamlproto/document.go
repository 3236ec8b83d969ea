// Package yamlproto reads YAML and JSON, as people write them, into API messages.
//
// Beyond what protobuf's own JSON takes, it reads several documents from one file,
// anchors, field names in any letter case, numbers for text, durations such as
// 1h30m, 500m for half a cpu, and spread for PLACEMENT_SPREAD. Bytes are base64 in
// JSON, and in YAML are text unless tagged !!binary. Each error names its field, and
// a Document can say on which line a field stands.
package yamlproto

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/protobuf/proto"

	"github.com/tender-scheduler/tender/internal/validation"
)

// Document is one message's worth of a file.
type Document struct {
	root  *yaml.Node
	json  bool
	bangs map[position]bool
	lines map[string]int // by field path
}

// Parse splits data into its documents, and leaves out the empty ones.
func Parse(data []byte) ([]*Document, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) {
		return nil, errors.New("the text is not UTF-8: save it as that")
	}
	isJSON := json.Valid(data)
	if isJSON {
		data = jsonAsYAML(data)
	}
	var documents []*Document
	bangs := findBangs(data)
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var file yaml.Node
		if err := decoder.Decode(&file); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(err, data)
		}
		if root := file.Content[0]; !isNull(root) {
			documents = append(documents, &Document{root: root, json: isJSON, bangs: bangs})
		}
	}
}

var unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)

// syntaxError adds what the parser's words leave a person to guess. It quotes none of
// the data, which may hold a secret.
func syntaxError(err error, data []byte) error {
	if match := unknownAnchor.FindStringSubmatch(err.Error()); match != nil {
		before, _, _ := bytes.Cut(data, []byte("*"+match[1]))
		line := 1 + len(lineBreak.FindAllIndex(before, -1))
		return fmt.Errorf("line %d: an alias has no anchor (quote text that starts with *)", line)
	}
	text, hint := strings.TrimPrefix(err.Error(), "yaml: "), ""
	switch {
	case strings.Contains(text, "mapping values are not allowed"):
		hint = " (quote text that has ': ' in it, check the indentation, and leave // comments out)"
	case strings.Contains(text, "cannot start any token"):
		hint = " (a tab in the indentation, or text that starts with `, @ or % and has no quotes)"
	case strings.Contains(text, "did not find expected"):
		hint = " (on this line or soon after it)"
	}
	if hint != "" && !strings.HasPrefix(text, "line ") {
		text = "line 1: " + text // the parser leaves that number out
	}
	return errors.New(text + hint)
}

type position struct{ line, column int }

var lineBreak = regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]")

// findBangs lists where a ! stands. The parser drops one that starts a value without
// a trace, which would turn `command: ! grep x` into its opposite.
func findBangs(data []byte) map[position]bool {
	bangs := map[position]bool{}
	if !bytes.Contains(data, []byte("! ")) {
		return bangs
	}
	for i, line := range lineBreak.Split(string(data), -1) {
		for j, char := range []rune(line) {
			if char == '!' {
				bangs[position{i + 1, j + 1}] = true
			}
		}
	}
	return bangs
}

var jsonStringOrTab = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\t`)

// jsonAsYAML rewrites what the YAML parser would refuse or read differently in
// valid JSON: tabs, surrogate pairs, and some characters in strings. Lines stay.
func jsonAsYAML(data []byte) []byte {
	return jsonStringOrTab.ReplaceAllFunc(data, func(token []byte) []byte {
		var text string
		if json.Unmarshal(token, &text) != nil {
			return []byte(" ")
		}
		return strconv.AppendQuoteToASCII(nil, text)
	})
}

// Items is a document for each item if d is a list, and otherwise d alone.
func (d *Document) Items() []*Document {
	if d.root.Kind != yaml.SequenceNode {
		return []*Document{d}
	}
	items := make([]*Document, len(d.root.Content))
	for i, item := range d.root.Content {
		items[i] = &Document{root: item, json: d.json, bangs: d.bangs}
	}
	return items
}

// Unmarshal fills msg. Its error is a validation.Error.
func (d *Document) Unmarshal(msg proto.Message) error {
	dec := decoder{json: d.json, bangs: d.bangs, lines: map[string]int{}, budget: 2 * validation.MaxRequestBytes}
	dec.message("", d.root, msg.ProtoReflect())
	d.lines = dec.lines
	return dec.problems.OrNil()
}

// Has reports whether Unmarshal met a field, even an empty one.
func (d *Document) Has(field string) bool {
	_, ok := d.lines[field]
	return ok
}

// Line is where Unmarshal read a field or, if it is absent, what would hold it.
func (d *Document) Line(field string) int {
	for ; field != ""; field = field[:len(field)-1] {
		if line, ok := d.lines[field]; ok {
			return line
		}
	}
	return d.root.Line
}
