package importer

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/internal/yamlproto"
)

// field is a place in a job, which may be empty. Its job remembers what was read, so that the rest can be
// named. A value of the wrong type leaves the job out, and reads as if it were not there.
type field struct {
	job  *job
	path string
	// line is that of the value or, if there is none, of what would hold it.
	line int
	tree *yamlproto.Tree
}

func (f field) note(level Level, format string, args ...any) {
	note := Note{Level: level, File: f.job.file, Line: f.line, Field: f.path, Message: fmt.Sprintf(format, args...)}
	if notes := f.job.notes; len(notes) == 0 || notes[len(notes)-1] != note {
		f.job.notes = append(f.job.notes, note)
	}
}

func (f field) warn(format string, args ...any)   { f.note(Warning, format, args...) }
func (f field) refuse(format string, args ...any) { f.note(LeftOut, format, args...) }

// hold pauses every schedule that has the job.
func (f field) hold(format string, args ...any) {
	f.job.held = true
	f.note(Paused, format, args...)
}

func (f field) given() bool { return f.tree != nil && f.tree.Kind != 0 }

func (f field) isNull() bool { return f.tree != nil && f.tree.Kind == 0 }

func (f field) isObject() bool { return f.given() && f.tree.Kind == yaml.MappingNode }

func (f field) is(kind yaml.Kind, what string) bool {
	if f.given() && f.tree.Kind != kind {
		f.refuse("must be %s", what)
	}
	return f.given() && f.tree.Kind == kind
}

func (f field) child(i int) field {
	tree, path := f.tree.Children[i], validation.Index(f.path, i)
	if f.isObject() {
		path = validation.Join(f.path, fmt.Sprintf("%.100s", tree.Key))
	}
	return field{f.job, path, tree.Line, tree}
}

func (f field) get(key string) field {
	if f.is(yaml.MappingNode, "an object") {
		f.job.opened[f.tree] = true
		if i := slices.IndexFunc(f.tree.Children, func(t *yamlproto.Tree) bool { return t.Key == key }); i >= 0 {
			f.job.seen[f.tree.Children[i]] = true
			return f.child(i)
		}
	}
	return field{f.job, validation.Join(f.path, key), f.line, nil}
}

// ignore passes over fields that say nothing of what is to run.
func (f field) ignore(keys ...string) {
	for _, key := range keys {
		f.get(key)
	}
}

func (f field) items() []field   { return f.children(yaml.SequenceNode, "a list") }
func (f field) entries() []field { return f.children(yaml.MappingNode, "an object") }

func (f field) children(kind yaml.Kind, what string) (children []field) {
	if f.is(kind, what) {
		f.job.opened[f.tree] = true
		for i, tree := range f.tree.Children {
			f.job.seen[tree] = true
			children = append(children, f.child(i))
		}
	}
	return children
}

// nameUnread warns of each value at or below f that nothing has read.
func (f field) nameUnread() {
	if !f.job.opened[f.tree] {
		return
	}
	for i, tree := range f.tree.Children {
		if f.job.seen[tree] {
			f.child(i).nameUnread()
		} else {
			f.child(i).warn("is not a field that the import knows, and is not carried over")
		}
	}
}

func (f field) text() string { return f.textOr("") }

func (f field) textOr(fallback string) string {
	if f.is(yaml.ScalarNode, "a single value") {
		return f.tree.Text
	}
	return fallback
}

func (f field) required() string {
	if f.text() == "" {
		f.refuse("is missing or empty")
	}
	return f.text()
}

func (f field) texts() (texts []string) {
	for _, item := range f.items() {
		texts = append(texts, item.text())
	}
	return texts
}

func (f field) textMap() map[string]string {
	texts := map[string]string{}
	for _, entry := range f.entries() {
		texts[entry.tree.Key] = entry.text()
	}
	return texts
}

// oneOf takes any letter case, and returns the choice as it is spelled here. The first is the default.
func (f field) oneOf(choices ...string) string {
	text := f.textOr(choices[0])
	i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
	if i < 0 {
		f.refuse("%.40q is not one of %s", text, strings.Join(choices, ", "))
	}
	return choices[max(i, 0)]
}

func (f field) flag(fallback bool) bool {
	return f.oneOf(strconv.FormatBool(fallback), strconv.FormatBool(!fallback)) == "true"
}

// number also takes one in quotes, as Chronos does.
func (f field) number(fallback float64) float64 {
	if !f.given() {
		return fallback
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(f.text()), 64)
	if err != nil || math.IsNaN(value) || value < 0 || value > math.MaxInt32 {
		f.refuse("%.40q is not a number from 0 to %d", f.text(), math.MaxInt32)
		return fallback
	}
	return value
}

func (f field) whole(fallback int32) int32 {
	value := f.number(float64(fallback))
	if value != math.Trunc(value) {
		f.refuse("%v is not a whole number", value)
	}
	return int32(value)
}
