package yamlproto

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/tender-scheduler/tender/internal/core/validation"
)

// maxTreeDepth also stops a list that holds itself.
const maxTreeDepth = 32

// Tree is a value of a file that is no API message, with its aliases and merges written out.
type Tree struct {
	// Kind is that of a scalar, a sequence or a mapping, and 0 for null.
	Kind yaml.Kind
	Line int
	// Key is its name in the mapping that holds it.
	Key      string
	Text     string
	Children []*Tree
}

// Tree reads d within the limits that Unmarshal has. Its error is a validation.Error.
func (d *Document) Tree() (*Tree, error) {
	d.lines = map[string]int{}
	dec := decoder{Document: d}
	tree := dec.tree("", d.root, 0)
	return tree, dec.problems.OrNil()
}

func (d *decoder) tree(path string, node *yaml.Node, depth int) *Tree {
	t := &Tree{Line: node.Line, Kind: resolve(node).Kind}
	switch {
	case len(d.problems) > 0, isNull(node):
		t.Kind = 0
	case depth > maxTreeDepth:
		d.problem(path, node, fmt.Sprintf("is nested more than %d deep", maxTreeDepth))
	case t.Kind == yaml.MappingNode, isOrderedMap(resolve(node)):
		t.Kind, t.Children = yaml.MappingNode, d.branches(path, node, depth)
	case d.expect(path, node, t.Kind) != nil:
		t.Text = resolve(node).Value
		if t.Kind == yaml.ScalarNode {
			d.refuseInvisible(path, node, invisibleInText(resolve(node), false))
		}
		for i, item := range resolve(node).Content {
			t.Children = append(t.Children, d.tree(validation.Index(path, i), item, depth+1))
		}
	}
	return t
}

func (d *decoder) branches(parent string, node *yaml.Node, depth int) (children []*Tree) {
	seen := map[string]bool{}
	for _, entry := range d.entries(parent, node) {
		// A path is repeated for all that is below it, so a long key is cut.
		path := validation.Join(parent, fmt.Sprintf("%.100s", entry.key.Value))
		if seen[entry.key.Value] {
			d.duplicate(path, entry)
			continue
		}
		seen[entry.key.Value], d.lines[path] = true, entry.key.Line
		child := d.tree(path, entry.value, depth+1)
		child.Key, child.Line = entry.key.Value, entry.key.Line
		children = append(children, child)
	}
	return children
}
