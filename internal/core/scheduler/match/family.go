package match

import (
	"math"
	"slices"

	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// FamilyID is equal for lines that differ only in size. Where one of those cannot start, none that is as large can.
// Zero is a line's family of its own.
type FamilyID uint64

type familyKey struct {
	family FamilyID
	line   LineID
}

func (l *Line) familyKey() familyKey {
	if l.Family == 0 || len(l.Shape.Caps) > 0 { // Where a task with caps fits depends on its job.
		return familyKey{line: l.ID}
	}
	return familyKey{family: l.Family}
}

// size is amounts of the sized resources, and last a timeout. Less of any never makes a task harder to place.
type size [len(sized) + 1]int64

var (
	sized     = [...]resources.Name{resources.CPUs, resources.Memory, resources.Disk}
	unbounded = size{math.MaxInt64, math.MaxInt64, math.MaxInt64, math.MaxInt64}
)

func sizeOf(shape *cluster.Shape) size {
	s := boundOf(shape.Amounts.Of)
	if shape.Timeout > 0 {
		s[len(sized)] = int64(shape.Timeout)
	}
	return s
}

// boundOf has no timeout.
func boundOf(amount func(resources.Name) resources.Milli) size {
	s := unbounded
	for i, name := range sized {
		s[i] = int64(amount(name))
	}
	return s
}

func (s size) within(bound size) bool {
	return s[0] <= bound[0] && s[1] <= bound[1] && s[2] <= bound[2] && s[3] <= bound[3]
}

func (s size) min(other size) size {
	return size{min(s[0], other[0]), min(s[1], other[1]), min(s[2], other[2]), min(s[3], other[3])}
}

// missesPerBound is how many of a family's lines fail to start before a round works out the most that one could get. That
// takes a look at every offer, and is needed only where lines come largest first, so that no miss rules out the next.
const missesPerBound = 32

// familyScan is how far a round has come through a family. It passes over the lines that are known not to start.
type familyScan struct {
	root, place *node
	// misses are the smallest sizes that have failed to start, of count in all.
	misses []size
	count  int
	bound  size
}

func (f *familyScan) hopeless(s size) bool {
	return !s.within(f.bound) || slices.ContainsFunc(f.misses, func(miss size) bool { return miss.within(s) })
}

// firstHeads has the first line of each family, and the lines that something is kept for, since they may start where smaller ones cannot.
func (r *round) firstHeads() (heads []*head) {
	r.keptFor = map[LineID]bool{}
	for id := range r.reserving {
		r.keptFor[id] = true
	}
	for _, n := range r.Reservations.nominations {
		r.keptFor[n.line] = true
	}
	for id := range r.keptFor {
		if line := r.Backlog.Line(id); line != nil {
			heads = append(heads, &head{line: line})
		}
	}
	for _, root := range r.Backlog.families {
		if h := r.nextHead(&familyScan{root: root, bound: unbounded}); h != nil {
			heads = append(heads, h)
		}
	}
	return heads
}

// nextHead is nil when no further line of the family could start.
func (r *round) nextHead(f *familyScan) *head {
	for {
		if f.place = f.root.next(f.place, f.hopeless); f.place == nil {
			return nil
		} else if !r.keptFor[f.place.line.ID] {
			return &head{line: f.place.line, family: f, leadsFamily: true}
		}
	}
}

// successor is the line of its family that follows one which has just had its first turn, if any.
func (r *round) successor(h *head) *head {
	if !h.leadsFamily || h.atLimit {
		return nil
	}
	h.leadsFamily = false
	return r.nextHead(h.family)
}

// noteMiss rules out the family's lines that are as large as one that cannot start.
func (r *round) noteMiss(q *queueState, h *head, t task, reason Reason) {
	f := h.family
	if f == nil || f.place == nil || t.required() != 0 { // A later line may have waited longer, and have more agents to choose from.
		return
	}
	missed := sizeOf(t.Shape)
	f.misses = append(slices.DeleteFunc(f.misses, missed.within), missed)
	if f.count++; f.count%missesPerBound == 0 {
		f.bound = f.bound.min(r.quotaBound(q, h)).min(r.agentBound(h, t, reason))
	}
}

// quotaBound is the whole quota while a line could still have a part of that reserved, and then what is left of it.
func (r *round) quotaBound(q *queueState, h *head) size {
	var taken resources.Amounts
	if _, reserved := r.plan.Reservations.quotas[q.Name]; reserved {
		taken = r.quotaTaken(q, h)
	}
	return boundOf(func(name resources.Name) resources.Milli { return q.Quota.Cap(name) - taken.Of(name) })
}

// agentBound is the most that is still offered, once a line waits for offers that an agent could be reserved for.
// Until then, or if a line could preempt or has preferences to time, it is the most that an agent has.
func (r *round) agentBound(h *head, t task, reason Reason) size {
	matching := r.filter.Matching(r.filter.All, t.Task)
	if reason != NoOffer || h.preemptor != nil || len(t.Preferences) > 0 || r.reservable(t).Empty() {
		return boundOf(func(name resources.Name) resources.Milli { return r.filter.Size(t.Role).Most(name, matching) })
	}
	var most resources.Amounts
	if offered := r.offers.byRole[t.Role]; offered != nil {
		for _, o := range offered.all {
			if matching.Has(o.number) && h.family.root.least.within(boundOf(o.free.Of)) {
				most = most.Max(o.free)
			}
		}
	}
	return boundOf(most.Of)
}
