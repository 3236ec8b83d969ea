// Package cluster is what the scheduler knows of the agents and of what runs on them, and the
// filter that says on which of them a task fits. Offers alone would not do: they show only
// what is free, and only on some agents.
package cluster

import (
	"iter"
	"slices"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

// Holding is what one open attempt holds. With no Job, it is what a shared executor holds.
type Holding struct {
	Job     lifecycle.JobID
	Queue   string
	AgentID string
	Amounts resources.Amounts
	Ports   []int32
	Since   time.Time
	// Timeout is zero if it has none.
	Timeout time.Duration
	Command CommandID
	// Owner, Priority and Gang are those of its job and its shape.
	Owner    string
	Priority int32
	Gang     int
	// Evictable is set if it could be preempted, and Leaving once it is being killed.
	Evictable, Leaving bool
	// KilledAt is about when it began to leave, or zero if that was before this State.
	KilledAt time.Time
}

// HoldingFromProto reads an attempt as the job-queue sends it. The job's id stands in for its command.
func HoldingFromProto(a *controlv1.OpenAttempt) Holding {
	return Holding{
		Job: lifecycle.JobID(a.GetJobId()), Queue: a.GetQueue(), AgentID: a.GetTask().GetAgentId(),
		Amounts: resources.FromProto(a.GetAmounts()), Ports: a.GetPorts(),
		Since: a.GetAssignedAt().AsTime(), Timeout: a.GetTimeout().AsDuration(), Command: CommandID(a.GetJobId()),
		Owner: a.GetOwner(), Priority: a.GetPriority(), Gang: int(a.GetGang()), Evictable: a.GetEvictable(), Leaving: a.GetLeaving(),
	}
}

// Load is the holding's resources.
func (h *Holding) Load() Load { return Load{h.Amounts, len(h.Ports)} }

// Deadline is zero for an attempt that has no timeout.
func (h *Holding) Deadline() time.Time {
	if h.Timeout == 0 {
		return time.Time{}
	}
	return h.Since.Add(h.Timeout)
}

// State is the cluster state. It is for one goroutine at a time, since even a read may fill in its index.
type State struct {
	agents    map[string]*Agent // by id, with those that have left and still have open attempts
	present   []*Agent          // sorted by hostname
	total     resources.Amounts
	holdings  map[string]Holding // by Mesos task id
	accounts  map[Account]*Use
	agedAt    time.Time
	jobs      map[lifecycle.JobID]map[*Agent]int // how many open attempts each job has on each agent
	successes successes
	index     *Index // nil when it is outdated
}

// New is a cluster with no agents.
func New() *State {
	return &State{
		agents:    map[string]*Agent{},
		holdings:  map[string]Holding{},
		accounts:  map[Account]*Use{},
		jobs:      map[lifecycle.JobID]map[*Agent]int{},
		successes: successes{latest: map[CommandID]int64{}},
	}
}

// Size is how many agents there are.
func (c *State) Size() int { return len(c.present) }

// Total is all the agents' resources.
func (c *State) Total() resources.Amounts { return c.total }

// Agent is nil unless the agent is in the cluster now.
func (c *State) Agent(id string) *Agent {
	if a := c.agents[id]; a != nil && a.present {
		return a
	}
	return nil
}

// Hostname is empty for an agent that is not known.
func (c *State) Hostname(agentID string) string { return c.record(agentID).Hostname }

// Holdings are the open attempts', by Mesos task id. The caller must not change them.
func (c *State) Holdings() map[string]Holding { return c.holdings }

// Hold counts an attempt that was opened.
func (c *State) Hold(taskID string, h Holding) {
	c.holdings[taskID] = h
	c.countTasks(h.Job, c.charge(taskID, h), 1)
}

// Release undoes Hold, and returns what was held.
func (c *State) Release(taskID string) (Holding, bool) {
	h, ok := c.holdings[taskID]
	if ok {
		delete(c.holdings, taskID)
		c.countTasks(h.Job, c.refund(taskID, h), -1)
	}
	return h, ok
}

// NoteKill notes that an attempt is being killed, and reports whether that is news.
func (c *State) NoteKill(taskID string) bool {
	h, ok := c.holdings[taskID]
	if !ok || h.Leaving {
		return false
	}
	c.account(h, resources.Amounts.Minus)
	h.Leaving, h.KilledAt = true, c.agedAt
	c.account(h, resources.Amounts.Plus)
	a := c.agents[h.AgentID]
	c.holdings[taskID], a.Holdings[a.find(taskID)].Holding = h, h
	return true
}

// CountOf is how many holdings a job has.
func (c *State) CountOf(job lifecycle.JobID) (count int) {
	for _, n := range c.jobs[job] {
		count += n
	}
	return count
}

// HoldingsOf yields a job's open attempts, in no order.
func (c *State) HoldingsOf(job lifecycle.JobID) iter.Seq[*NamedHolding] {
	return func(yield func(*NamedHolding) bool) {
		for a := range c.jobs[job] {
			for _, h := range a.Holdings {
				if h.Job == job && !yield(h) {
					return
				}
			}
		}
	}
}

func (c *State) charge(id string, h Holding) *Agent {
	a := c.record(h.AgentID)
	a.Holdings = append(a.Holdings, &NamedHolding{id, h})
	c.account(h, resources.Amounts.Plus)
	a.Used, a.Ports = a.Used.Plus(h.Load()), append(a.Ports, h.Ports...)
	c.index.noteUsage(a)
	return a
}

func (c *State) refund(id string, h Holding) *Agent {
	a := c.agents[h.AgentID]
	i := a.find(id)
	a.Holdings = slices.Delete(a.Holdings, i, i+1)
	c.account(h, resources.Amounts.Minus)
	a.Used, a.releasedInSync = a.Used.Minus(h.Load()), a.releasedInSync.Plus(h.Load())
	for _, port := range h.Ports {
		i := slices.Index(a.Ports, port)
		a.Ports = slices.Delete(a.Ports, i, i+1)
	}
	c.index.noteUsage(a)
	return a
}

func (c *State) countTasks(job lifecycle.JobID, a *Agent, tasks int) {
	if c.jobs[job] == nil {
		c.jobs[job] = map[*Agent]int{}
	}
	if c.jobs[job][a] += tasks; c.jobs[job][a] == 0 {
		delete(c.jobs[job], a)
	}
	if len(c.jobs[job]) == 0 {
		delete(c.jobs, job)
	}
	if x := c.index; x != nil {
		for _, counts := range x.capCounts[job] {
			counts.add(a, tasks)
		}
		if c.jobs[job] == nil {
			delete(x.capCounts, job)
		}
	}
}

// record finds or makes an agent's record. An attempt may be known before its agent is.
func (c *State) record(id string) *Agent {
	if c.agents[id] == nil {
		c.agents[id] = &Agent{ID: id, executors: map[ExecutorKey]string{}}
	}
	return c.agents[id]
}
