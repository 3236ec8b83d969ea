package match

import (
	"time"
)

const (
	// idleBurst is for how long an unused allowance of idleness adds up.
	idleBurst = 24 * time.Hour
	// A line that gets no reservation asks again when its wait has grown by one part in asksPerWait.
	asksPerWait = 16
)

// idleness is a leaky bucket, which limits to Policy.GatherIdle what it may cost to keep equal jobs in order.
// Priorities and shares are promises, so a reservation that keeps one of those is made at any cost.
type idleness struct {
	// spent is in seconds of the whole cluster.
	spent float64
	// share of the cluster has stood idle since at.
	share float64
	at    time.Time
}

func (i idleness) upTo(now time.Time, policy Policy) idleness {
	return idleness{spent: max(0, i.spent+(i.share-policy.GatherIdle)*max(0, now.Sub(i.at).Seconds())), at: now}
}

// outsideBudget reports whether no other line waits, or one does that is neither the reserver's equal nor above it.
func (r *round) outsideBudget(line *reserver) bool {
	if r.Backlog.Len() == 1 {
		return true
	}
	for _, family := range r.Backlog.families {
		if other := (&head{line: family.last().line}).priorities(); other != line.priorities && !other.outranks(line.priorities) {
			return true
		}
	}
	return false
}

// affords reports whether a reservation is worth the idleness that it is expected to cost. The
// allowance grows as the line waits, so that it comes to cover any cost.
func (r *round) affords(line *reserver) bool {
	ready := r.Now
	for _, p := range line.parts {
		if e := estimateFor(r.Cluster.Agent(p.agentID), p.tasks, line, r.Now); e.ready.After(ready) {
			ready = e.ready
		}
	}
	// On average, half of what it needs stands idle until then.
	cost := line.task.Whole().Share(r.Cluster.Total()) * ready.Sub(r.Now).Seconds() / 2
	return r.plan.Reservations.idle.spent+cost <= r.Policy.GatherIdle*(idleBurst+line.task.Waited).Seconds() || r.outsideBudget(line)
}

// idleFor is the share of the cluster that a reservation keeps from its equals.
func (r *round) idleFor(line *reserver) (share float64) {
	if len(line.parts) == 0 || r.outsideBudget(line) {
		return 0
	}
	for _, p := range line.parts {
		need := line.task.Amounts.Times(p.tasks)
		missing := need.Minus(r.Cluster.Agent(p.agentID).FreeFor(line.task.Role).Amounts).Share(need)
		share += (1 - missing) * need.Share(r.Cluster.Total())
	}
	return share
}
