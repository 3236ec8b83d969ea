package session

import (
	"slices"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
)

// A revive has the master allocate over all its agents. So refills are spaced by their number, and
// add at most the work of Mesos's own tick on 1,000 agents.
const refillGapPerAgent, minRefillGap = time.Millisecond, 10 * time.Millisecond

// refill decides when to revive for the resources of tasks that have ended. Mesos would offer those only at its next tick.
type refill struct {
	// unoffered are the agents that have not been offered since a task ended there.
	unoffered map[string]bool
	notBefore time.Time
}

var freeing = []controlv1.MesosState{
	controlv1.MesosState_MESOS_STATE_FINISHED, controlv1.MesosState_MESOS_STATE_FAILED, controlv1.MesosState_MESOS_STATE_KILLED,
}

func (r *refill) heard(status *controlv1.Status) {
	if slices.Contains(freeing, status.GetState()) {
		r.unoffered[status.GetAgentId()] = true
	}
}

func (r *refill) offered(agentID string) { delete(r.unoffered, agentID) }

// revived notes a revive for any reason.
func (r *refill) revived(agents int, now time.Time) {
	clear(r.unoffered)
	r.pauseUntil(now.Add(max(time.Duration(agents)*refillGapPerAgent, minRefillGap)))
}

func (r *refill) pauseUntil(at time.Time) {
	if at.After(r.notBefore) {
		r.notBefore = at
	}
}

// due returns when to revive, or else the time given.
func (r *refill) due(otherwise time.Time) time.Time {
	if len(r.unoffered) > 0 && r.notBefore.Before(otherwise) {
		return r.notBefore
	}
	return otherwise
}

// next takes the roles that have work waiting, and returns those to revive now.
func (r *refill) next(waiting []string, agents int, now time.Time) []string {
	if len(waiting) == 0 {
		clear(r.unoffered)
	}
	if len(r.unoffered) == 0 || now.Before(r.notBefore) {
		return nil
	}
	r.revived(agents, now)
	return waiting
}
