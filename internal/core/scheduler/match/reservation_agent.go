package match

import (
	"cmp"
	"slices"
	"time"

	"github.com/tender-scheduler/tender/internal/core/scheduler/agentset"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

const (
	// An agent is reserved for firstChoiceFor, and then the choice is made again, in case a task there
	// never ends. The time doubles with each choice, so that it comes to outlast any task that does end.
	firstChoiceFor, longestChoiceFor = 10 * time.Minute, 365 * 24 * time.Hour
	// Another framework's task may be a service. So an agent where one is in the way is
	// reserved for only the first part of each period that a job waits.
	sharedAgentPart, sharedAgentPeriod = 10 * time.Minute, time.Hour
)

// reservable is the agents on which a reservation could help the task.
func (r *round) reservable(t task) agentset.Set {
	agents := r.filter.FitIfIdle(r.filter.All, t.Task)
	if t.Waited%sharedAgentPeriod >= sharedAgentPart {
		r.filter.Available(t.Role).RemoveShort(agents, t.Load())
	}
	if t.Gang > 0 && r.filter.GangFitsIfIdle(agents, t.Task) < t.Gang {
		return r.filter.None()
	}
	return agents
}

// choice is the agents for a reservation so far.
type choice struct {
	task
	tasks map[*cluster.Agent]int
	left  int
}

// take raises the tasks on an agent to as many as most, if the gang needs them and its caps allow it.
func (c *choice) take(a *cluster.Agent, most int) {
	for ; c.tasks[a] < most && c.left > 0 && c.Counts.Admits(a); c.left-- {
		if c.tasks[a]++; c.Gang > 0 { // A single task's counts are the round's.
			c.Counts.Add(a)
		}
	}
}

// reserveAgents keeps the line's agents or chooses others. It returns none if they would not hold all of a gang.
func (r *round) reserveAgents(line *reserver) (parts []part) {
	eligible := r.reservable(line.task)
	for a := range r.backfills {
		eligible.Remove(a.Number)
	}
	c := &choice{line.task, map[*cluster.Agent]int{}, line.task.Together()}
	if c.Gang > 0 { // What is free anywhere is kept, so that a gang gains from each task that ends.
		c.Counts = cluster.NewJobCounts(c.Shape)
		for number := range r.filter.FitNow(eligible, c.Task).Numbers() {
			c.take(r.filter.Agents[number], c.FitsIn(r.filter.Agents[number].FreeFor(c.Role)))
		}
	}
	lasts := r.Now.Sub(line.chosenAt) < line.chosenFor
	for _, p := range line.parts {
		if a := r.Cluster.Agent(p.agentID); lasts && a != nil && eligible.Has(a.Number) {
			c.take(a, p.tasks)
		}
	}
	if !lasts || c.left == c.Together() {
		line.chosenAt, line.chosenFor = r.Now, min(max(2*line.chosenFor, firstChoiceFor), longestChoiceFor)
	}
	if r.takeSoonest(c, eligible, line); c.left > 0 {
		return nil
	}
	for a, tasks := range c.tasks {
		parts = append(parts, part{a.ID, tasks})
	}
	slices.SortFunc(parts, func(a, b part) int { return cmp.Compare(a.agentID, b.agentID) })
	return parts
}

// takeSoonest gives each task that is left the agent that should be free for it first.
func (r *round) takeSoonest(c *choice, eligible agentset.Set, line *reserver) {
	if c.left == 0 {
		return
	}
	estimates := make([]estimate, 0, eligible.Count())
	for number := range eligible.Numbers() {
		a := r.filter.Agents[number]
		estimates = append(estimates, estimateFor(a, c.tasks[a]+1, line, r.Now))
	}
	for best := newHeap(estimates, byEstimate); c.left > 0 && !best.empty(); {
		a, left := best.first().agent, c.left
		c.take(a, min(c.tasks[a]+1, c.FitsIn(a.SizeFor(c.Role))))
		best.items[0] = estimateFor(a, c.tasks[a]+1, line, r.Now)
		best.fixFirst(c.left < left)
	}
}

// estimate is how good an agent is to reserve.
type estimate struct {
	agent *cluster.Agent
	// ready is when enough should be free. It is zero if other frameworks are in the way.
	ready time.Time
	// runsAlike is set if the queue runs a task of this very size there, and so would gain nothing.
	runsAlike bool
	// missing is the largest part of any of the task's needs that is not free now.
	missing float64
}

// estimateFor expects an attempt to run as long again as it has, up to its timeout.
func estimateFor(a *cluster.Agent, tasks int, line *reserver, now time.Time) estimate {
	t := line.task
	e := estimate{agent: a, missing: t.Amounts.Minus(a.FreeFor(t.Role).Amounts).Share(t.Amounts)}
	e.ready, _ = readyAt(a, t, tasks, now, func(h *cluster.Holding) time.Time {
		end := now.Add(max(now.Sub(h.Since), time.Second))
		if h.Timeout > 0 && h.Deadline().Before(end) {
			return h.Deadline()
		}
		return end
	})
	for _, h := range a.Holdings {
		e.runsAlike = e.runsAlike || (h.Queue == line.account.Queue && h.Load().Holds(t.Load()) && t.Load().Holds(h.Load()))
	}
	return e
}

func byEstimate(a, b estimate) int {
	return cmp.Or(
		falseFirst(a.ready.IsZero(), b.ready.IsZero()),
		falseFirst(a.runsAlike, b.runsAlike),
		a.ready.Compare(b.ready),
		cmp.Compare(a.missing, b.missing),
		cmp.Compare(a.agent.Number, b.agent.Number),
	)
}

// readyAt is when the agent will have enough free for that many tasks if its attempts end as end
// says, and what is then free. If it never will, that is zero and what is free now.
func readyAt(a *cluster.Agent, t task, tasks int, now time.Time, end func(*cluster.Holding) time.Time) (time.Time, cluster.Load) {
	type release struct {
		in time.Duration
		*cluster.Holding
	}
	releases, wait := make([]release, 0, 32), time.Duration(0)
	for _, h := range a.Holdings {
		at, hasPort := end(&h.Holding), t.NeedsAnyOf(h.Ports)
		switch {
		case at.IsZero() && hasPort:
			return time.Time{}, a.FreeFor(t.Role)
		case at.IsZero():
			continue
		case hasPort:
			wait = max(wait, at.Sub(now))
		}
		releases = append(releases, release{at.Sub(now), &h.Holding})
	}
	slices.SortFunc(releases, func(x, y release) int { return cmp.Compare(x.in, y.in) })
	for need, available, used := t.Load().Times(tasks), a.AvailableTo(t.Role), a.Used; ; wait = releases[0].in {
		for ; len(releases) > 0 && releases[0].in <= wait; releases = releases[1:] {
			used = used.Minus(releases[0].Load())
		}
		if free := available.Minus(used); free.Holds(need) {
			return now.Add(wait), free
		} else if len(releases) == 0 {
			return time.Time{}, a.FreeFor(t.Role)
		}
	}
}
