package matcher

import (
	"slices"
	"time"

	"github.com/tender-scheduler/tender/internal/lifecycle"
)

const (
	// firstPatience is how long room is gathered on one agent before the choice is
	// made again, in case a task there never ends. It doubles, so that in time it
	// outlasts any task that does.
	firstPatience = 10 * time.Minute
	// maxHeldOffers are given back together, and Mesos offers them again as one.
	maxHeldOffers = 32
)

// Claim is the first in line: a job that found no room, though some agent could
// hold it. Each round takes the last one's, and the zero Claim is none.
type Claim struct {
	// AgentID is where room is gathered for it, once it has been first for long enough.
	AgentID string

	standing
	job   lifecycle.JobID
	line  LineID
	retry bool
	since time.Time
	// passed is set once a task behind it has started. It then stays first when the
	// queues' shares shift.
	passed bool

	chosenAt  time.Time
	patience  time.Duration
	readyBy   time.Time // zero if timeouts do not say
	heldSince time.Time // zero while no offer is held
}

// standing is the priorities of a job and its queue.
type standing struct {
	queue         string
	queuePriority float64
	priority      int32
}

func (f *front) standing() standing {
	return standing{f.line.Queue.Name, f.line.Queue.Priority, f.job().Priority}
}

func (s standing) outranks(t standing) bool {
	return s.queuePriority > t.queuePriority || (s.queue == t.queue && s.priority > t.priority)
}

// resume carries the last round's claim on, if its job still waits and could start.
func (r *round) resume(claim Claim) {
	i := slices.IndexFunc(r.Lines, func(l Line) bool {
		sameJob := l.Jobs[0].Job == claim.job && l.Retry == claim.retry
		return sameJob || (claim.job != 0 && l.ID == claim.line && l.Jobs[0].Priority > claim.priority)
	})
	if i < 0 {
		return
	}
	f := &front{line: &r.Lines[i]}
	t := r.next(f)
	if !f.line.Queue.Quota.Admits(t.Amounts, r.Cluster.queues[f.line.Queue.Name]) {
		return
	}
	claim.job, claim.line, claim.standing = f.job().Job, f.line.ID, f.standing()
	if r.Now.Sub(claim.since) >= r.Policy.GatherAfter {
		a := r.site(&claim, t)
		if a == nil {
			return
		}
		r.guard = newGuard(a, t, claim, r.Now)
		claim.readyBy = r.guard.readyBy
	}
	r.plan.Claim = claim
}

// site keeps or chooses the agent to gather on. It is nil if none could hold the task.
func (r *round) site(claim *Claim, t task) *agent {
	a := r.Cluster.agents[claim.AgentID]
	if a != nil && a.present && r.objectIdle(a, t) == welcome && r.Now.Sub(claim.chosenAt) < claim.patience {
		return a
	}
	var best prospect
	for _, a := range r.Cluster.present {
		if r.objectIdle(a, t) == welcome {
			if p := prospectOf(a, t, r.Now); best.agent == nil || byProspect(p, best) < 0 {
				best = p
			}
		}
	}
	if best.agent != nil {
		claim.AgentID, claim.chosenAt = best.agent.id, r.Now
		claim.patience = min(max(2*claim.patience, firstPatience), 365*24*time.Hour)
	}
	return best.agent
}

// couldHold reports whether gathering room could help the task.
func (r *round) couldHold(t task) bool {
	return slices.ContainsFunc(r.Cluster.present, func(a *agent) bool {
		return a.size.holds(t.Load()) && r.objectIdle(a, t) == welcome
	})
}

// contender is a round's first job that found no room.
type contender struct {
	Claim
	joined time.Time
	placed int // tasks before it
}

// contend notes that a line's next task found no room.
func (r *round) contend(f *front, t task) {
	if r.guard != nil && f.job().Job == r.plan.Claim.job {
		r.guard.closed = true
	}
	if r.contender == nil && !f.pastKnownJobs() && r.couldHold(t) {
		claim := Claim{standing: f.standing(), job: f.job().Job, line: f.line.ID, retry: f.line.Retry, since: r.Now}
		r.contender = &contender{claim, f.job().Since, r.placed}
	}
}

// nominate decides who is first in line after this round.
func (r *round) nominate() {
	claim, c := &r.plan.Claim, r.contender
	switch {
	case r.placed == r.Limit: // not every line was reached
		return
	case c == nil:
		*claim = Claim{}
		return
	case c.job == claim.job:
	case !claim.passed:
		*claim = c.Claim
	case c.outranks(claim.standing) && r.Now.Sub(c.joined) >= r.Policy.GatherAfter:
		*claim = c.Claim
		claim.since = c.joined
	}
	claim.passed = claim.passed || (c.job == claim.job && r.placed > c.placed)
	if claim.AgentID == "" {
		r.wakeAt(claim.since.Add(r.Policy.GatherAfter))
	}
}

// hold keeps the offers that have been gathered, or gives other frameworks a turn at them.
func (r *round) hold(offers []OfferID, since time.Time) {
	if since.IsZero() {
		since = r.Now
	}
	if until := since.Add(r.Policy.HoldOffers); r.Now.Before(until) && len(offers) <= maxHeldOffers {
		r.plan.Held, r.plan.Claim.heldSince = offers, since
		r.wakeAt(until)
	} else {
		r.plan.Released = offers
	}
}
