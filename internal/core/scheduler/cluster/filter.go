package cluster

import (
	"slices"
	"time"

	"github.com/tender-scheduler/tender/internal/core/scheduler/agentset"
)

// Task is the next task of one job, as the Filter needs to know it.
type Task struct {
	*Shape
	Role string
	// Waited is how long its job has been in line.
	Waited time.Duration
	Counts *JobCounts
}

// Filter is the one test of whether a task fits an agent, for rounds and for explanations alike.
// It judges sets of agents, 64 to a machine word. It is good until the State next changes.
type Filter struct {
	*Index
	now                   time.Time
	horizon               time.Duration
	cordoned, quarantined agentset.Set
}

// Filter takes how near maintenance must be to close an agent, and the cordoned hostnames.
func (c *State) Filter(now time.Time, horizon time.Duration, cordoned map[string]bool) *Filter {
	x := c.Index()
	return &Filter{x, now, horizon, x.named(cordoned), x.inQuarantine(now)}
}

// Matching is those of the agents whose attributes suit the task.
func (f *Filter) Matching(agents agentset.Set, t Task) agentset.Set {
	return f.apply(agents, t, f.dropUnmatched)
}

// Open is those of the agents that are not closed to the task for now, whatever their resources.
func (f *Filter) Open(agents agentset.Set, t Task) agentset.Set {
	return f.apply(agents, t, f.dropClosed)
}

// FitIfIdle is those of the agents that would take the task if nothing ran there.
func (f *Filter) FitIfIdle(agents agentset.Set, t Task) agentset.Set {
	return f.apply(agents, t, f.dropUnmatched, f.dropSmall, f.dropClosed)
}

// FitNow is those of the agents that would take the task now, if Mesos offered all that is free.
func (f *Filter) FitNow(agents agentset.Set, t Task) agentset.Set {
	agents = f.FitIfIdle(agents, t)
	// Each start or end of a task outdates the index of what is free. A full cluster need not rebuild it.
	for number := range agents.Numbers() {
		if f.unused[number].Holds(t.Amounts) {
			return f.apply(agents, t, f.dropBusy)
		}
	}
	return nil
}

// GangFitsIfIdle is how many of a gang's tasks the agents would hold if nothing ran there.
func (f *Filter) GangFitsIfIdle(agents agentset.Set, t Task) int {
	return f.countFitting(agents, t, (*Agent).SizeFor)
}

// GangFitsNow is how many of them what is free on the agents holds.
func (f *Filter) GangFitsNow(agents agentset.Set, t Task) int {
	return f.countFitting(agents, t, (*Agent).FreeFor)
}

func (f *Filter) countFitting(agents agentset.Set, t Task, has func(*Agent, string) Load) (tasks int) {
	counts := NewJobCounts(t.Shape)
	for number := range agents.Numbers() {
		a := f.Agents[number]
		for left := t.FitsIn(has(a, t.Role)); left > 0 && counts.Admits(a); left-- {
			if tasks++; tasks == t.Together() {
				return tasks
			}
			counts.Add(a)
		}
	}
	return tasks
}

// Reasons groups all agents by the first reason that keeps the task off each.
func (f *Filter) Reasons(t Task) map[Reason]agentset.Set {
	p := pass{slices.Clone(f.All), map[Reason]agentset.Set{}}
	for _, step := range []func(pass, Task){f.dropUnmatched, f.dropSmall, f.dropClosed, f.dropBusy} {
		step(p, t)
	}
	p.drop(Reason{Kind: Fits}, p.left)
	return p.dropped
}

func (f *Filter) apply(agents agentset.Set, t Task, steps ...func(pass, Task)) agentset.Set {
	p := pass{left: slices.Clone(agents)}
	for _, step := range steps {
		if !p.left.Empty() {
			step(p, t)
		}
	}
	return p.left
}

// pass is one run of the Filter.
type pass struct {
	left agentset.Set
	// dropped is nil if the caller does not need the reasons.
	dropped map[Reason]agentset.Set
}

func (p pass) drop(reason Reason, agents agentset.Set) {
	if p.dropped != nil && p.left.Intersects(agents) {
		dropped := p.left.Intersection(agents)
		dropped.AddAll(p.dropped[reason])
		p.dropped[reason] = dropped
	}
	p.left.RemoveAll(agents)
}

func (p pass) dropShort(kind ReasonKind, has *ResourceIndex, need Load) {
	for name, amount := range need.all() {
		if p.left.Empty() {
			return
		}
		p.drop(Reason{Kind: kind, Resource: name}, has.short(name, amount))
	}
}

func (f *Filter) dropUnmatched(p pass, t Task) {
	p.drop(Reason{Kind: Remote}, f.remote)
	for i := range t.Constraints {
		p.drop(Reason{Kind: FailsConstraint, Index: i}, f.Failing(&t.Constraints[i]))
	}
	for i, c := range t.Caps {
		p.drop(Reason{Kind: LacksAttribute, Index: i}, f.attribute(c.Attribute).lacking)
	}
}

func (f *Filter) dropSmall(p pass, t Task) {
	for i, port := range t.FixedPorts {
		p.drop(Reason{Kind: LacksFixedPort, Index: i}, f.lackingPort(t.Role, port))
	}
	p.dropShort(TooSmall, f.Size(t.Role), t.Load())
}

func (f *Filter) dropClosed(p pass, t Task) {
	p.drop(Reason{Kind: Inactive}, f.inactive)
	p.drop(Reason{Kind: Cordoned}, f.cordoned)
	p.drop(Reason{Kind: Quarantined}, f.quarantined)
	if len(f.maintenance) > 0 {
		closed := f.None()
		for w, agents := range f.maintenance {
			if !w.admits(t.Timeout, f.now, f.horizon) {
				agents.AddTo(closed)
			}
		}
		p.drop(Reason{Kind: NearMaintenance}, closed)
	}
	for i := range t.Caps {
		p.drop(Reason{Kind: AtCap, Index: i}, t.Counts.atCap(i, f.Index))
	}
	for i := range t.Preferences {
		if preference := &t.Preferences[i]; t.Waited < preference.Wait {
			p.drop(Reason{Kind: FailsPreference, Index: i}, f.Failing(&preference.Constraint))
		}
	}
}

func (f *Filter) dropBusy(p pass, t Task) {
	p.dropShort(HeldByOthers, f.Available(t.Role), t.Load())
	for i, port := range t.FixedPorts {
		p.drop(Reason{Kind: PortInUse, Index: i}, f.usingPort(port))
	}
	// Where the task's executor already runs, only the task itself needs resources.
	running := pass{p.left.Intersection(f.RunningExecutor(t.Shape)), p.dropped}
	p.left.RemoveAll(running.left)
	running.dropShort(TooLittleFree, f.Free(t.Role), t.Need(false))
	p.dropShort(TooLittleFree, f.Free(t.Role), t.Load())
	p.left.AddAll(running.left)
}
