package matcher

import (
	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/internal/resources"
)

// Holding is what one open attempt holds.
type Holding struct {
	Job     lifecycle.JobID
	Queue   string
	AgentID string
	Amounts resources.Amounts
}

// Usage sums what the open attempts hold, for quotas and spreads.
type Usage struct {
	queues map[string]resources.Amounts
	jobs   map[lifecycle.JobID]map[string]int // tasks by agent id
	agents map[string]Agent
}

// NewUsage is the usage of an idle cluster.
func NewUsage() *Usage {
	return &Usage{
		queues: map[string]resources.Amounts{},
		jobs:   map[lifecycle.JobID]map[string]int{},
		agents: map[string]Agent{},
	}
}

// Meet notes an agent's attributes, which spreads need also while it offers nothing.
func (u *Usage) Meet(agent Agent) { u.agents[agent.ID] = agent }

// Forget drops an agent that has left the cluster.
func (u *Usage) Forget(agentID string) { delete(u.agents, agentID) }

// Add counts an attempt that was opened.
func (u *Usage) Add(h Holding) {
	u.queues[h.Queue] = u.queues[h.Queue].Plus(h.Amounts)
	if u.jobs[h.Job] == nil {
		u.jobs[h.Job] = map[string]int{}
	}
	u.jobs[h.Job][h.AgentID]++
}

// Remove undoes Add.
func (u *Usage) Remove(h Holding) {
	u.queues[h.Queue] = u.queues[h.Queue].Minus(h.Amounts)
	agents := u.jobs[h.Job]
	if agents[h.AgentID]--; agents[h.AgentID] == 0 {
		delete(agents, h.AgentID)
	}
	if len(agents) == 0 {
		delete(u.jobs, h.Job)
	}
}
