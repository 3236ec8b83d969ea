package matcher

import (
	"slices"
	"time"

	"github.com/tender-scheduler/tender/internal/lifecycle"
)

const (
	// jobsToRest is how many jobs must fail on an agent, with no success between,
	// before the agent is suspected rather than the jobs.
	jobsToRest = 3
	// maxRestDoublings bounds a rest at 16 times the first.
	maxRestDoublings = 4
)

// health is what an agent's recent attempts say of it.
type health struct {
	failed     []lifecycle.JobID // since its last success or rest
	rests      int               // since its last success
	restsUntil time.Time
}

func (h health) resting(now time.Time) bool { return now.Before(h.restsUntil) }

// Succeeded clears an agent of suspicion. A rest goes on, since the attempt may
// have begun before the trouble.
func (c *Cluster) Succeeded(h Holding) {
	if a := c.agents[h.AgentID]; a != nil {
		a.health.failed, a.health.rests = nil, 0
	}
}

// Failed counts an attempt against its agent. It returns the end of the rest that
// this begins, or zero.
func (c *Cluster) Failed(h Holding, policy Policy, now time.Time) (restsUntil time.Time) {
	a := c.agents[h.AgentID]
	if a == nil || !a.present || a.health.resting(now) {
		return time.Time{}
	}
	health := &a.health
	if len(health.failed) < jobsToRest && !slices.Contains(health.failed, h.Job) {
		health.failed = append(health.failed, h.Job)
	}
	if len(health.failed) < jobsToRest || policy.RestFor == 0 || float64(c.resting(now)+1) > policy.RestShare*float64(len(c.present)) {
		return time.Time{}
	}
	health.restsUntil = now.Add(policy.RestFor << min(health.rests, maxRestDoublings))
	health.failed, health.rests = nil, health.rests+1
	return health.restsUntil
}

func (c *Cluster) resting(now time.Time) (count int) {
	for _, a := range c.present {
		if a.health.resting(now) {
			count++
		}
	}
	return count
}
