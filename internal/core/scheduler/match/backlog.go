package match

import (
	"iter"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

// Backlog is the lines that wait. It lasts from round to round, and a change to one line costs the
// logarithm of their number.
type Backlog struct {
	byID     map[LineID]*node
	byFront  map[front]*node
	families map[familyKey]*node // the roots of their trees
}

// front names a line by its first job.
type front struct {
	job   lifecycle.JobID
	retry bool
}

// NewBacklog keeps pointers into lines.
func NewBacklog(lines []Line) *Backlog {
	b := &Backlog{make(map[LineID]*node, len(lines)), make(map[front]*node, len(lines)), map[familyKey]*node{}}
	for i := range lines {
		b.Put(&lines[i])
	}
	return b
}

// Put adds a line, or replaces the one with its id. A line with no jobs is removed. Put a line again after changing its first job.
func (b *Backlog) Put(line *Line) {
	if b.Remove(line.ID); len(line.Jobs) == 0 {
		return
	}
	n, family := newNode(line), line.familyKey()
	b.byID[line.ID], b.byFront[front{n.job, line.Retry}] = n, n
	b.families[family] = b.families[family].with(n)
}

// Remove does nothing if there is no such line.
func (b *Backlog) Remove(id LineID) {
	n := b.byID[id]
	if n == nil {
		return
	}
	delete(b.byID, id)
	if first := (front{n.job, n.line.Retry}); b.byFront[first] == n { // The job may be in its next line already.
		delete(b.byFront, first)
	}
	family := n.line.familyKey()
	if b.families[family] = b.families[family].without(n); b.families[family] == nil {
		delete(b.families, family)
	}
}

// Line is nil if there is no such line.
func (b *Backlog) Line(id LineID) *Line {
	if b.byID[id] == nil {
		return nil
	}
	return b.byID[id].line
}

func (b *Backlog) lineLedBy(job lifecycle.JobID, retry bool) *Line {
	if b.byFront[front{job, retry}] == nil {
		return nil
	}
	return b.byFront[front{job, retry}].line
}

// Len is the number of lines.
func (b *Backlog) Len() int {
	return len(b.byID)
}

// All yields the lines in no order. The caller may remove them meanwhile.
func (b *Backlog) All() iter.Seq[*Line] {
	return func(yield func(*Line) bool) {
		for _, n := range b.byID {
			if !yield(n.line) {
				return
			}
		}
	}
}
