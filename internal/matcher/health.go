package matcher

import (
	"slices"
	"time"

	"github.com/tender-scheduler/tender/internal/lifecycle"
)

const (
	// An agent is suspected, rather than its tasks, after failures with no success
	// between: of this many kinds of work, or this many of work that thrives elsewhere.
	kindsToRest    = 3
	failuresToRest = 5
	// witnesses is how many of a job's other agents are asked how it fares.
	witnesses = 8
	// maxRestDoublings bounds a rest at 16 times the first.
	maxRestDoublings = 4
)

// Kind is equal for attempts that run the same command.
type Kind uint64

// health is what an agent's recent attempts say of it.
type health struct {
	// Since its last success or rest.
	kinds    []Kind
	failures int

	succeeded, failed Kind // last
	rests             int  // since its last success
	restsUntil        time.Time
}

func (h health) resting(now time.Time) bool { return now.Before(h.restsUntil) }

// Succeeded clears an agent of suspicion. A rest goes on, since the attempt may
// have begun before the trouble.
func (c *Cluster) Succeeded(h Holding) {
	if a := c.agents[h.AgentID]; a != nil {
		a.health = health{succeeded: h.Kind, failed: a.health.failed, restsUntil: a.health.restsUntil}
	}
}

// Rest is a time in which an agent gets no tasks.
type Rest struct {
	Hostname string
	Until    time.Time
}

// Failed counts an attempt against its agent, and returns the rest that this begins, if any.
func (c *Cluster) Failed(h Holding, policy Policy, now time.Time) (Rest, bool) {
	a := c.agents[h.AgentID]
	if a == nil || !a.present || a.health.resting(now) || policy.RestFor == 0 {
		return Rest{}, false
	}
	health := &a.health
	health.failed = h.Kind
	if health.failures++; len(health.kinds) < kindsToRest && !slices.Contains(health.kinds, h.Kind) {
		health.kinds = append(health.kinds, h.Kind)
	}
	suspect := len(health.kinds) == kindsToRest || (health.failures%failuresToRest == 0 && c.thrivesElsewhere(h, now))
	if !suspect || float64(c.index().resting(now).count()+1) > policy.RestShare*float64(len(c.present)) {
		return Rest{}, false
	}
	health.restsUntil, c.indexed = now.Add(policy.RestFor<<min(health.rests, maxRestDoublings)), nil
	health.kinds, health.failures, health.rests = nil, 0, health.rests+1
	return Rest{a.hostname, health.restsUntil}, true
}

// thrivesElsewhere reports whether such work does well on more agents than have also
// failed it, since a job with many bad inputs fails everywhere now and then. To run twice
// as long as the failed attempt is to do well: a broken agent fails fast, and would take
// a whole queue before the first success came in.
func (c *Cluster) thrivesElsewhere(failed Holding, now time.Time) bool {
	longAgo, balance, asked := failed.Since.Add(-now.Sub(failed.Since)), 0, 0
	for _, a := range c.present {
		switch {
		case a.id == failed.AgentID:
		case a.health.failed == failed.Kind:
			balance--
		case a.health.succeeded == failed.Kind:
			balance++
		case c.jobs[failed.Job][a] > 0 && asked < witnesses:
			if asked++; a.runsSince(failed.Job, longAgo) {
				balance++
			}
		}
	}
	return balance > 0
}

func (a *agent) runsSince(job lifecycle.JobID, since time.Time) bool {
	for _, h := range a.holdings {
		if h.Job == job && h.Since.Before(since) {
			return true
		}
	}
	return false
}
