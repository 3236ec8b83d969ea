package match

import "github.com/tender-scheduler/tender/internal/core/scheduler/cluster"

// gangOffers returns where each task of the line's next gang should go, or nil unless all fit. It ranks
// offers as for single tasks, but takes from copies, since the last task may yet fail to fit.
func (r *round) gangOffers(h *head, t task) (chosen []*agentOffers) {
	offered := r.offers.byRole[t.Role]
	if offered == nil || !offered.most.Holds(t.Amounts) {
		return nil
	}
	type trial struct {
		candidate
		left int // how many more tasks it takes
	}
	t.Counts = cluster.NewJobCounts(t.Shape)
	var trials []*trial
	for _, o := range offered.among(r.filter.Open(r.filter.Matching(offered.agents, t.Task), t.Task)) {
		if o.holds(t.Shape) {
			trials = append(trials, &trial{score(new(*o), t), min(t.FitsIn(o.load()), r.admitted(h, o))})
		}
	}
	for ranked := newHeap(trials, func(a, b *trial) int { return byScore(&a.candidate, &b.candidate) }); len(chosen) < t.Gang; {
		if ranked.empty() {
			return nil
		}
		best := ranked.first()
		o := best.offers
		takes := best.left > 0 && t.Counts.Admits(o.agent)
		if takes {
			t.Counts.Add(o.agent)
			o.free, o.forRole = o.free.Minus(t.Amounts), o.forRole.Minus(t.Amounts)
			chosen, *best = append(chosen, offered.all[o.position]), trial{score(o, t), best.left - 1}
		}
		ranked.fixFirst(takes)
	}
	return chosen
}
