package matcher

import (
	"cmp"
	"slices"
	"time"
)

const (
	// firstPatience is how long room is gathered on one agent before the choice is
	// made again, in case a task there never ends. It doubles, so that in time it
	// outlasts any task that does.
	firstPatience = 10 * time.Minute
	maxPatience   = 365 * 24 * time.Hour
	// Another framework's task may be a service. So where one is in the way, room is
	// gathered for only the first part of each period that a job waits.
	rivalryPart, rivalryPeriod = 10 * time.Minute, time.Hour
)

// couldGather reports whether gathering room on the agent could help the task.
func (r *round) couldGather(a *agent, t task) bool {
	return a.size.holds(t.Load()) && r.objectIdle(a, t) == welcome &&
		(t.waited%rivalryPeriod < rivalryPart || a.shareFor(t.role).holds(t.Load()))
}

// site keeps or chooses the agent to gather on. It is nil if none would do.
func (r *round) site(c *contender) *agent {
	eligible := func(a *agent) bool { return r.guards[a] == nil && r.couldGather(a, c.task) }
	if a := r.Cluster.agents[c.agentID]; a != nil && a.present && eligible(a) && r.Now.Sub(c.chosenAt) < c.patience {
		return a
	}
	var best prospect
	for _, a := range r.Cluster.present {
		if eligible(a) {
			if p := prospectOf(a, c, r.Now); best.agent == nil || byProspect(p, best) < 0 {
				best = p
			}
		}
	}
	if best.agent != nil {
		c.agentID, c.chosenAt, c.patience = best.agent.id, r.Now, min(max(2*c.patience, firstPatience), maxPatience)
	}
	return best.agent
}

// prospect is how good an agent is to gather on.
type prospect struct {
	agent *agent
	// likely is when it will have the room. It is zero if other frameworks are in the way.
	likely time.Time
	// owned is set if the queue runs a task of this very size there, and so would gain nothing.
	owned   bool
	missing float64
}

// prospectOf expects an attempt to run as long again as it has, up to its timeout.
func prospectOf(a *agent, c *contender, now time.Time) prospect {
	t := c.task
	p := prospect{agent: a, missing: t.Amounts.Minus(a.freeFor(t.role).Amounts).Share(t.Amounts)}
	p.likely, _ = a.roomAt(t, now, func(h Holding) time.Time {
		guess := now.Add(max(now.Sub(h.Since), time.Second))
		if h.Timeout > 0 && h.deadline().Before(guess) {
			return h.deadline()
		}
		return guess
	})
	for _, h := range a.holdings {
		p.owned = p.owned || (h.Queue == c.queue && h.load().holds(t.Load()) && t.Load().holds(h.load()))
	}
	return p
}

func byProspect(a, b prospect) int {
	return cmp.Or(
		falseFirst(a.likely.IsZero(), b.likely.IsZero()),
		falseFirst(a.owned, b.owned),
		a.likely.Compare(b.likely),
		cmp.Compare(a.missing, b.missing),
	)
}

// roomAt is when the agent will have room for the task if its attempts end as end
// says, and what is then free. If it never will, that is zero and what is free now.
func (a *agent) roomAt(t task, now time.Time, end func(Holding) time.Time) (time.Time, Load) {
	var ending []Holding
	at := now
	for _, h := range a.holdings {
		switch hasPort := overlap(h.Ports, t.FixedPorts); {
		case end(h).IsZero() && hasPort:
			return time.Time{}, a.freeFor(t.role)
		case end(h).IsZero():
			continue
		case hasPort && end(h).After(at):
			at = end(h)
		}
		ending = append(ending, h)
	}
	slices.SortFunc(ending, func(x, y Holding) int { return end(x).Compare(end(y)) })
	for size, busy := a.shareFor(t.role), a.used; ; at = end(ending[0]) {
		for ; len(ending) > 0 && !end(ending[0]).After(at); ending = ending[1:] {
			busy = busy.minus(ending[0].load())
		}
		if free := size.minus(busy); free.holds(t.Load()) {
			return at, free
		} else if len(ending) == 0 {
			return time.Time{}, a.freeFor(t.role)
		}
	}
}

func overlap(a, b []int32) bool {
	return slices.ContainsFunc(b, func(port int32) bool { return slices.Contains(a, port) })
}
