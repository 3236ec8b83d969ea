package match

import (
	"cmp"
	"maps"
	"slices"
)

// A score index costs more than to score fewOffers, or to score all offers fewScans times.
const fewOffers, fewScans = 32, 2

// candidates is the offers that could take a line's tasks, best first. Offers only shrink
// during a round, so one that is ruled out stays so, and a line looks at each once.
type candidates struct {
	*heap[*candidate]
	// more, if any, yields the offers that are not in the heap yet. None of them is better than latest,
	// which it yielded last.
	more   *indexScan
	latest *candidate
	// required is the task's when they were filtered.
	required uint
	// forOneJob is set once they depend on where one job's tasks are.
	forOneJob bool
	unoffered *unoffered // nil until it is needed
}

// bestOffers returns where the line's next task should go, or nil.
func (r *round) bestOffers(q *queueState, h *head, t task) *agentOffers {
	offered := r.offers.byRole[t.Role]
	if offered == nil || !offered.most.Holds(t.Amounts) {
		return nil
	}
	takes := func(o *agentOffers) bool { // by all that changes during a round
		return o.holds(t.Shape) && (!o.needsExecutor(t.Shape) || r.withinQuota(q, h, t.Load().Amounts)) &&
			t.Counts.Admits(o.agent) && r.admitted(h, o) > 0
	}
	if h.candidates == nil || h.candidates.required != t.required() {
		h.candidates = r.findCandidates(offered, t, takes)
	}
	c := h.candidates
	c.forOneJob = c.forOneJob || !t.Counts.Empty()

	var failedOn []*candidate // a last resort for this task, but not for the line's next
	defer func() {
		for _, candidate := range failedOn {
			c.add(candidate)
		}
	}()
	for best := c.best(t); best != nil; best = c.best(t) {
		if !takes(best.offers) {
			c.fixFirst(false)
		} else if current := score(best.offers, t); current != *best {
			*best = current
			c.fixFirst(true)
		} else if h.retryPenalty(best.offers.agent) > 0 {
			failedOn = append(failedOn, best)
			c.fixFirst(false)
		} else {
			return best.offers
		}
	}
	if len(failedOn) == 0 {
		return nil
	}
	return slices.MinFunc(failedOn, func(a, b *candidate) int {
		return cmp.Compare(h.retryPenalty(a.offers.agent), h.retryPenalty(b.offers.agent))
	}).offers
}

// findCandidates scores the offers as they are now.
func (r *round) findCandidates(offered *roleOffers, t task, takes func(*agentOffers) bool) *candidates {
	offers, more := r.filterOffers(offered, t)
	scored, ranked := make([]candidate, len(offers)), make([]*candidate, 0, len(offers))
	for i, o := range offers {
		if takes(o) {
			scored[i] = score(o, t)
			ranked = append(ranked, &scored[i])
		}
	}
	return &candidates{heap: newHeap(ranked, byScore), more: more, required: t.required()}
}

// filterOffers finds the offers of the agents that pass the filter: some to score now, and any others in a score index.
func (r *round) filterOffers(offered *roleOffers, t task) (offers []*agentOffers, more *indexScan) {
	matching := r.filter.Matching(offered.agents, t.Task)
	if matching.Empty() {
		return nil, nil
	}
	open := r.filter.Open(matching, t.Task)
	if r.scansLeft--; r.scansLeft >= 0 || len(offered.all) <= r.fewOffers {
		return offered.among(open), nil
	}
	if offered.free.RemoveShort(open, t.Need(false)); open.Count() <= r.fewOffers {
		return offered.among(open), nil
	}
	// A reserved agent that takes the task now may not when a scan reaches it, or the other way round.
	for _, a := range slices.AppendSeq(slices.Collect(maps.Keys(r.backfills)), maps.Keys(r.nominated)) {
		if open.Has(a.Number) {
			open.Remove(a.Number)
			offers = append(offers, offered.on(a.Number))
		}
	}
	// The index is already sorted by the last penalty, for wasted GPUs.
	return offers, r.scoreIndexFor(t, offered, matching).scan(t.tiers(open, len(t.Preferences)))
}

// best is the first candidate, or nil.
func (c *candidates) best(t task) *candidate {
	for c.more != nil && (c.empty() || c.latest == nil || byScore(c.latest, c.first()) < 0) {
		if next := c.more.next(t); next == nil {
			c.more = nil
		} else {
			c.latest = new(*next)
			c.add(next)
		}
	}
	if c.empty() {
		return nil
	}
	return c.first()
}
