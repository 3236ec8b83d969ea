package matcher

import (
	"cmp"
	"slices"
	"time"

	"github.com/tender-scheduler/tender/internal/lifecycle"
)

// guard keeps tasks off the agent where room is gathered, unless they cannot delay
// the first in line. A nil guard admits all.
type guard struct {
	agent    *agent
	role     string
	job      lifecycle.JobID
	claimant standing
	// closed is not set until the claimant's turn in the round, unless it has been passed.
	closed bool
	now    time.Time
	// readyBy is when timeouts will have made the room. It is zero if they will not.
	readyBy time.Time
	// spare is what the claimant will leave over.
	spare Load
}

func newGuard(a *agent, t task, claim Claim, now time.Time) *guard {
	g := &guard{agent: a, role: t.role, job: claim.job, claimant: claim.standing, closed: claim.passed, now: now}
	var free Load
	g.readyBy, free = a.roomAt(t, now, Holding.deadline)
	if g.spare = free.minus(t.Load()); len(t.FixedPorts) > 0 {
		g.spare.Ports = 0 // any might be the one
	}
	return g
}

func (g *guard) admits(a *agent, f *front) bool {
	return g == nil || a != g.agent || !g.closed || f.job().Job == g.job || f.standing().outranks(g.claimant) ||
		g.endsInTime(&f.line.Shape) || g.spare.holds(f.line.Shape.Load())
}

func (g *guard) endsInTime(shape *Shape) bool {
	return shape.Timeout > 0 && !g.now.Add(shape.Timeout).After(g.readyBy)
}

// admitted notes a placement.
func (g *guard) admitted(a *agent, shape *Shape) {
	if g != nil && a == g.agent && !g.endsInTime(shape) {
		g.spare = g.spare.minus(shape.Load())
	}
}

// deadline is zero for an attempt that has no timeout.
func (h Holding) deadline() time.Time {
	if h.Timeout == 0 {
		return time.Time{}
	}
	return h.Since.Add(h.Timeout)
}

// roomAt is when the agent will have room for the task if its attempts end as end
// says, and what is then free. If it never will, that is zero and what is free now.
func (a *agent) roomAt(t task, now time.Time, end func(Holding) time.Time) (time.Time, Load) {
	var ending []Holding
	for _, h := range a.holdings {
		if !end(h).IsZero() {
			ending = append(ending, h)
		}
	}
	slices.SortFunc(ending, func(x, y Holding) int { return end(x).Compare(end(y)) })
	size, busy := a.sizeFor(t.role).minus(a.others), a.used
	for at := now; ; at = end(ending[0]) {
		for ; len(ending) > 0 && !end(ending[0]).After(at); ending = ending[1:] {
			busy = busy.minus(ending[0].Load)
		}
		if free := size.minus(busy); free.holds(t.Load()) {
			return at, free
		} else if len(ending) == 0 {
			return time.Time{}, a.freeFor(t.role)
		}
	}
}

// prospect is how good an agent is to gather on.
type prospect struct {
	agent *agent
	// likely is when it will have the room. It is zero if other frameworks are in the way.
	likely  time.Time
	missing float64
}

// prospectOf expects an attempt to run as long again as it has, up to its timeout.
func prospectOf(a *agent, t task, now time.Time) prospect {
	likely, _ := a.roomAt(t, now, func(h Holding) time.Time {
		guess := now.Add(max(now.Sub(h.Since), time.Second))
		if h.Timeout > 0 && h.deadline().Before(guess) {
			return h.deadline()
		}
		return guess
	})
	return prospect{a, likely, t.Amounts.Minus(a.freeFor(t.role).Amounts).Share(t.Amounts)}
}

func byProspect(a, b prospect) int {
	return cmp.Or(falseFirst(a.likely.IsZero(), b.likely.IsZero()), a.likely.Compare(b.likely), cmp.Compare(a.missing, b.missing))
}
