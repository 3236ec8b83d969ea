package match

import (
	"cmp"
	"math/rand/v2"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

// node is a line in a treap, which is in the order in which a round serves lines. A nil node is an empty tree.
type node struct {
	line *Line
	// priority and job are those of the line's first job when it was put.
	priority int32
	job      lifecycle.JobID
	// least is no larger than any size in this subtree, so a search can pass over all of that at once.
	size, least size
	weight      uint64 // no less than its children's
	left, right *node
}

func newNode(line *Line) *node {
	n := &node{line: line, priority: line.Jobs[0].Priority, job: line.Jobs[0].Job, size: sizeOf(&line.Shape), weight: rand.NewPCG(uint64(line.ID), 0).Uint64()}
	return n.refresh()
}

func (n *node) before(other *node) bool {
	return cmp.Or(cmp.Compare(other.priority, n.priority), cmp.Compare(n.job, other.job), cmp.Compare(n.line.ID, other.line.ID)) < 0
}

func (n *node) refresh() *node {
	n.least = n.size
	for _, child := range [...]*node{n.left, n.right} {
		if child != nil {
			n.least = n.least.min(child.least)
		}
	}
	return n
}

// with returns the tree's new root.
func (n *node) with(added *node) *node {
	switch {
	case n == nil || added.weight > n.weight:
		added.left, added.right = n.splitAt(added)
		return added.refresh()
	case added.before(n):
		n.left = n.left.with(added)
	default:
		n.right = n.right.with(added)
	}
	return n.refresh()
}

func (n *node) splitAt(place *node) (before, after *node) {
	switch {
	case n == nil:
		return nil, nil
	case n.before(place):
		n.right, after = n.right.splitAt(place)
		return n.refresh(), after
	default:
		before, n.left = n.left.splitAt(place)
		return before, n.refresh()
	}
}

// without takes one of the tree's nodes, and returns the new root.
func (n *node) without(removed *node) *node {
	switch {
	case n == removed:
		return join(n.left, n.right)
	case removed.before(n):
		n.left = n.left.without(removed)
	default:
		n.right = n.right.without(removed)
	}
	return n.refresh()
}

func join(before, after *node) *node {
	switch {
	case before == nil || after == nil:
		return cmp.Or(before, after)
	case before.weight > after.weight:
		before.right = join(before.right, after)
		return before.refresh()
	default:
		after.left = join(before, after.left)
		return after.refresh()
	}
}

// next is the first node after a place, or from the start if that is nil, whose size is not hopeless.
// What is larger than a hopeless size must be hopeless too.
func (n *node) next(place *node, hopeless func(size) bool) *node {
	if n == nil || hopeless(n.least) {
		return nil
	}
	if place == nil || place.before(n) {
		if found := n.left.next(place, hopeless); found != nil {
			return found
		} else if !hopeless(n.size) {
			return n
		}
	}
	return n.right.next(place, hopeless)
}

func (n *node) last() *node {
	for n.right != nil {
		n = n.right
	}
	return n
}
