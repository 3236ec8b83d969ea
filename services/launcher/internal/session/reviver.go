package session

import (
	"maps"
	"slices"
	"time"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

// reviver decides when to suppress offers and when to revive them.
//
// Mesos does not offer again what Tender has declined, or anything smaller, until a revive. That is
// harmless for a line that has found no offer in every round since the last revive. Any other
// line that waits for an offer needs a revive.
type reviver struct {
	revivePace
	refused map[waitKey]bool         // the waits for which the declined offers were no use
	freed   map[lifecycle.JobID]bool // jobs with an attempt that ended since the last round
	// What closed agents to some tasks in the last round.
	cordoned     map[string]bool
	reserved     []string           // agents' ids
	openings     map[time.Time]bool // the ends of quarantines and of maintenance
	consideredAt time.Time
}

// waitKey identifies a waiting line and its needs. If it changes, offers that were declined may now serve.
type waitKey struct {
	line     match.LineID
	role     string
	reason   match.Reason
	required uint
	// gang is the job that awaits offers, since the offers that an earlier one has left are of use to it.
	gang lifecycle.JobID
}

// reconsider forgets the refusals if an agent may have opened to tasks that it was
// closed to, or if a newly reserved agent's declined resources are wanted back.
func (r *reviver) reconsider(cordoned map[string]bool, reserved []string, now time.Time) {
	closed := len(r.openings)
	maps.DeleteFunc(r.openings, func(at time.Time, _ bool) bool { return !now.Before(at) })
	if len(r.openings) < closed || !slices.Equal(reserved, r.reserved) || !maps.Equal(cordoned, r.cordoned) {
		r.forgetRefusals()
	}
	r.cordoned, r.reserved, r.consideredAt = cordoned, reserved, now
}

// update takes the lines that a round left waiting, and returns the roles to suppress.
func (r *reviver) update(waits []match.Wait) (suppress []string) {
	active, refused := map[string]bool{}, map[waitKey]bool{}
	for _, wait := range waits {
		if wait.Reason == match.OverQuota {
			continue
		}
		w := waitKey{wait.Line.ID, wait.Line.Queue.Role, wait.Reason, wait.Required, wait.Gang}
		belowCapAgain := len(wait.Line.Shape.Caps) > 0 && r.freed[wait.Line.Jobs[0].Job]
		active[w.role] = true
		refused[w] = wait.Reason != match.NotReached
		if !r.refused[w] || !refused[w] || belowCapAgain {
			r.needed[w.role] = true
		}
	}
	r.refused = refused
	clear(r.freed)
	return r.activate(active)
}

// added notes a new line. A round may rule it out for lack of offers, without a wait of its own.
func (r *reviver) added(role string) { r.needed[role] = true }

func (r *reviver) opensAt(at time.Time) { r.openings[at] = true }

// released notes that one of a job's attempts has ended.
func (r *reviver) released(job lifecycle.JobID) { r.freed[job] = true }

// forgetRefusals has the next round revive for every line that waits for an offer.
func (r *reviver) forgetRefusals() { clear(r.refused) }
