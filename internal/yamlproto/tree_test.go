package yamlproto

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func TestATreeHasItsMergesWrittenOut(t *testing.T) {
	got := testkit.Must(testkit.Must(Parse([]byte("<<: {a: 1, b: null}\na: [x]")))[0].Tree())
	want := &Tree{Kind: yaml.MappingNode, Line: 1, Children: []*Tree{
		{Kind: yaml.SequenceNode, Line: 2, Key: "a", Children: []*Tree{{Kind: yaml.ScalarNode, Line: 2, Text: "x"}}},
		{Line: 1, Key: "b"},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestATreeHasLimits(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\na: 2": "already given on line 1",
		"a: &a [*a]": "nested more than",
		"a: ! x":     "as a tag",
		"a: &a [" + strings.Repeat("x,", 1000) + "]\nb: [" + strings.Repeat("*a,", 1000) + "]": "too large",
	} {
		if _, err := testkit.Must(Parse([]byte(text)))[0].Tree(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
}
