package session

import (
	"maps"
	"slices"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
)

// A revive has the master allocate over all its agents at once. So revives are spaced by their
// number, and add at most the work of Mesos's own tick on 1,000 agents.
const (
	reviveGapPerAgent, minReviveGap = time.Millisecond, 10 * time.Millisecond
	// longestReviveDelay is how long a line waits for the revive that it needs, on the largest cluster.
	longestReviveDelay = time.Second
)

// revivePace decides when to send the revives that lines need, and refills: revives for the
// resources of tasks that have ended, which Mesos would otherwise offer only at its next tick.
type revivePace struct {
	active map[string]bool // the roles that are not suppressed
	needed map[string]bool // those of them that need a revive
	// unoffered are the agents that have not been offered since a task ended there.
	unoffered          map[string]bool
	neededAt, refillAt time.Time // at the earliest
}

var freeing = []controlv1.MesosState{
	controlv1.MesosState_MESOS_STATE_FINISHED, controlv1.MesosState_MESOS_STATE_FAILED, controlv1.MesosState_MESOS_STATE_KILLED,
}

func newRevivePace() revivePace {
	return revivePace{needed: map[string]bool{}, unoffered: map[string]bool{}}
}

func (r *revivePace) heard(status *controlv1.Status) {
	if slices.Contains(freeing, status.GetState()) {
		r.unoffered[status.GetAgentId()] = true
	}
}

func (r *revivePace) offered(agentID string) { delete(r.unoffered, agentID) }

// activate takes the roles that have a use for offers, and returns those to suppress. A role that was suppressed is revived at once.
func (r *revivePace) activate(roles map[string]bool) (suppress []string) {
	for role := range roles {
		if !r.active[role] {
			r.needed[role], r.neededAt = true, time.Time{}
		}
		delete(r.active, role)
	}
	maps.DeleteFunc(r.needed, func(role string, _ bool) bool { return !roles[role] })
	suppress, r.active = slices.Sorted(maps.Keys(r.active)), roles
	return suppress
}

func (r *revivePace) pauseRefills(until time.Time) {
	if until.After(r.refillAt) {
		r.refillAt = until
	}
}

// due returns when to revive, or else the time given.
func (r *revivePace) due(at time.Time) time.Time {
	if len(r.needed) > 0 && r.neededAt.Before(at) {
		at = r.neededAt
	}
	if len(r.unoffered) > 0 && r.refillAt.Before(at) {
		at = r.refillAt
	}
	return at
}

// next returns the roles to revive now.
func (r *revivePace) next(agents int, now time.Time) (roles []string) {
	switch {
	case len(r.active) == 0:
		clear(r.unoffered)
		return nil
	case len(r.unoffered) > 0 && !now.Before(r.refillAt):
		roles = slices.Sorted(maps.Keys(r.active))
	case len(r.needed) > 0 && !now.Before(r.neededAt):
		roles = slices.Sorted(maps.Keys(r.needed))
	default:
		return nil
	}
	clear(r.needed)
	if len(roles) == len(r.active) {
		clear(r.unoffered)
	}
	gap := max(time.Duration(agents)*reviveGapPerAgent, minReviveGap)
	r.neededAt = now.Add(min(gap, longestReviveDelay))
	r.pauseRefills(now.Add(gap))
	return roles
}
