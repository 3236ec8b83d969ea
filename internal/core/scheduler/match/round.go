package match

import (
	"cmp"
	"slices"
	"time"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// round is the working state of one Match.
type round struct {
	Input
	filter *cluster.Filter
	offers mergedOffers
	counts map[lifecycle.JobID]*cluster.JobCounts
	filled []*agentOffers // where each placement went
	plan   Plan
	best   [1]*agentOffers // spares offersFor an allocation

	scoreIndexes map[scoreKey][]*scoreIndex
	// When to use a score index. They change a round's cost, and never its plan.
	fewOffers, scansLeft, indexCost int

	resumed   []*reserver // from the last round's reservations
	unplaced  []*reserver // the lines that found no offer in this round, in that order
	reserving map[LineID]*reserver
	backfills map[*cluster.Agent]*backfill // by reserved agent
	keptFor   map[LineID]bool              // the lines that began the round with a reservation or a nomination

	preemption
}

func newRound(in Input) *round {
	r := &round{
		Input: in, filter: in.Cluster.Filter(in.Now, in.Policy.MaintenanceHorizon, in.Cordoned),
		counts: map[lifecycle.JobID]*cluster.JobCounts{}, reserving: map[LineID]*reserver{}, backfills: map[*cluster.Agent]*backfill{},
		scoreIndexes: map[scoreKey][]*scoreIndex{}, fewOffers: fewOffers, scansLeft: fewScans, indexCost: indexCost,
		plan: Plan{Reservations: Reservations{quotas: map[string]quotaReservation{}}},
	}
	r.offers, r.plan.Declines = merge(in.Cluster, in.Offers)
	return r
}

func (r *round) decide() Plan {
	r.plan.Reservations.idle = r.Reservations.idle.upTo(r.Now, r.Policy)
	r.resumeNominations()
	for _, old := range r.Reservations.lines {
		r.resume(old)
	}
	for queues := orderQueues(r.Cluster, r.firstHeads()); !queues.empty(); {
		q := queues.first()
		h := q.next()
		more := r.serve(q, h)
		queues.fixFirst(q.reorder(more, r.successor(h)))
	}
	r.answerOffers(r.firstInLine())
	return r.plan
}

func (r *round) placed() int { return len(r.filled) }

// serve places the line's first task or records why not, and reports whether there
// is more to try in the line.
func (r *round) serve(q *queueState, h *head) bool {
	t := r.next(h)
	if h.preemptor != nil {
		return r.preempt(q, h, t)
	}
	if !r.withinQuota(q, h, t.Whole()) {
		r.reserveQuota(q, h, t)
		r.noteMiss(q, h, t, OverQuota)
		return r.wait(h, t, OverQuota)
	}
	if h.atLimit = r.placed() >= r.Limit; h.atLimit {
		return r.wait(h, t, NotReached)
	}
	switch best := r.offersFor(q, h, t); {
	case best == nil:
		return r.noOffer(q, h, t)
	case h.unread():
		r.plan.Shallow = append(r.plan.Shallow, h.line.ID)
		return r.wait(h, t, NotReached)
	case r.placed() > 0 && r.placed()+len(best) > r.Limit:
		r.Limit = r.placed()
		return r.wait(h, t, NotReached)
	case t.Gang == 0 && r.expectsBetter(h, t, best[0].agent):
		r.wakeAt(h.job().Since.Add(offerDelay))
		return r.wait(h, t, ExpectsBetter)
	default:
		return r.place(q, h, t, best)
	}
}

// offersFor has the offers for the line's next task, or for each task of its next gang. It is good until the next call.
func (r *round) offersFor(q *queueState, h *head, t task) []*agentOffers {
	if t.Gang > 0 {
		return r.gangOffers(h, t)
	} else if r.best[0] = r.bestOffers(q, h, t); r.best[0] == nil {
		return nil
	}
	return r.best[:]
}

func (r *round) wait(h *head, t task, reason Reason) (more bool) {
	wait := Wait{Line: h.line, Reason: reason, Required: t.required()}
	if reason == AwaitsOffers {
		wait.Gang = h.job().Job
	}
	r.plan.Waits = append(r.plan.Waits, wait)
	return false
}

// noOffer has a task that no offer holds preempt others, or else wait.
func (r *round) noOffer(q *queueState, h *head, t task) (more bool) {
	reason := NoOffer
	if t.Executor.Key != "" && !r.withinQuota(q, h, t.Load().Amounts) {
		reason = ExecutorOverQuota
	} else if t.Gang > 0 && r.filter.GangFitsNow(r.filter.FitNow(r.filter.All, t.Task), t.Task) == t.Gang {
		reason = AwaitsOffers
	}
	r.wait(h, t, reason)
	for _, p := range t.Preferences {
		if t.Waited < p.Wait {
			r.wakeAt(h.job().Since.Add(p.Wait))
		}
	}
	if h.preemptor = r.newPreemptor(q, h); h.preemptor != nil {
		return r.preempt(q, h, t)
	}
	return r.giveUp(q, h, t)
}

// giveUp leaves a task that found no offer to wait for a reservation.
func (r *round) giveUp(q *queueState, h *head, t task) (more bool) {
	r.reserveQuota(q, h, t)
	r.noteNoOffer(h)
	r.noteMiss(q, h, t, NoOffer)
	// The job's own tasks may have filled its max_per, so the next job of the line could still fit.
	return len(t.Caps) > 0 && !t.Counts.Empty() && h.skipJob()
}

// admitted is how many more of the line's tasks an agent's reservation and nominations let start there.
func (r *round) admitted(h *head, o *agentOffers) int {
	own, others := r.besideNominations(h, o.agent)
	return max(own, min(others, r.backfills[o.agent].admitted(h, o)))
}

// next is the line's first task.
func (r *round) next(h *head) task {
	shape := &h.line.Shape
	if h.penalized == nil {
		h.penalized = penalized(r.filter.Index, shape)
	}
	t := task{cluster.Task{Shape: shape, Role: h.line.Queue.Role, Waited: max(r.Now.Sub(h.job().Since), 0)}, h.penalized}
	if !t.Spread && len(t.Caps) == 0 {
		return t
	}
	job := h.job().Job
	if h.pastKnownJobs() {
		t.Counts = cluster.NewJobCounts(shape)
	} else if t.Counts = r.counts[job]; t.Counts == nil {
		t.Counts = r.Cluster.JobCounts(job, shape)
		r.counts[job] = t.Counts
	}
	return t
}

// place reports whether the line has another task.
func (r *round) place(q *queueState, h *head, t task, offers []*agentOffers) bool {
	var units int32
	for _, on := range offers {
		p := Placement{Line: h.line, Job: h.job().Job, Priority: h.job().Priority, Rank: r.placed(), Units: r.units(q, h, on)}
		avoid := append(r.useNomination(h, on.agent), r.backfills[on.agent].admit(t.Shape, on)...)
		q.charge(on.place(p, avoid), r.Cluster.Total())
		r.filled, units = append(r.filled, on), units+p.Units
		t.Counts.Add(on.agent)
	}
	r.noteStart(h.line.ID, offers)
	more := h.advance(units)
	if !more {
		r.endReservation(h.line.ID)
	}
	return more
}

// units is how many of the job's tasks one placement takes. Backfill has admitted only one.
func (r *round) units(q *queueState, h *head, on *agentOffers) int32 {
	if b := r.backfills[on.agent]; !h.line.Shape.Elastic || (b != nil && !b.isFor(h)) || r.keptFromLine(h, on.agent) {
		return 1
	}
	cpus := min(on.free.CPUs, q.Quota.CPUs-r.quotaTaken(q, h).CPUs)
	return int32(min(cpus/h.line.Shape.Amounts.CPUs, resources.Milli(h.job().Tasks-h.tasks)))
}

func (r *round) wakeAt(at time.Time) {
	if r.plan.WakeAt.IsZero() || at.Before(r.plan.WakeAt) {
		r.plan.WakeAt = at
	}
}

// answerOffers puts each offer in its part of the plan.
func (r *round) answerOffers(firstInLine []*reserver) {
	reserved := map[*agentOffers]bool{}
	r.plan.Reservations.heldSince = map[LineID]time.Time{}
	keptFor := map[string]string{} // An agent's offers are held for one role, or each would wait for what the other holds.
	keep := func(line LineID, agentID, role string) {
		keptFor[agentID] = cmp.Or(keptFor[agentID], role)
		if a := r.Cluster.Agent(agentID); a != nil && keptFor[agentID] == role {
			if o := r.offers.byRole[role].on(a.Number); o != nil && !reserved[o] {
				if reserved[o] = true; len(o.placements) == 0 {
					r.hold(line, o)
				}
			}
		}
	}
	r.plan.Reservations.nominations = r.keptNominations()
	for _, n := range r.plan.Reservations.nominations {
		keep(n.line, n.agentID, n.role)
	}
	for _, line := range firstInLine {
		if len(line.parts) == 0 {
			r.wakeAt(line.due(r.Policy))
		} else {
			r.wakeAt(line.chosenAt.Add(line.chosenFor))
		}
		for _, p := range line.parts {
			keep(line.line, p.agentID, line.task.Role)
		}
		r.plan.Reservations.idle.share += r.idleFor(line)
		r.plan.Reservations.lines = append(r.plan.Reservations.lines, line.reservation)
	}
	r.plan.Accepts = slices.Grow(r.plan.Accepts, min(r.placed(), len(r.offers.all)))
	for i := range r.offers.all {
		switch o := &r.offers.all[i]; {
		case len(o.placements) > 0:
			r.plan.Accepts = append(r.plan.Accepts, Accept{o.agent.ID, o.agent.Hostname, o.ids, o.placements, reserved[o]})
		case reserved[o]:
		case r.placed() >= r.Limit:
			r.plan.Kept = append(r.plan.Kept, o.ids...)
		default:
			r.plan.Declines = append(r.plan.Declines, o.ids...)
		}
	}
}
