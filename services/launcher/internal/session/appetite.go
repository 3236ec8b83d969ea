package session

import (
	"maps"
	"slices"

	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/internal/matcher"
)

// appetite decides when to suppress and when to revive.
//
// Mesos hides what Tender has refused, and anything smaller, until a revive. That is
// harmless for a line that has found no room in every round since the last revive.
// Any other line that wants room needs a revive.
type appetite struct {
	active  map[string]bool          // roles that are not suppressed
	refused map[want]bool            // what the refusals in force were measured against
	freed   map[lifecycle.JobID]bool // jobs with an attempt that ended since the last round
}

type want struct {
	line matcher.LineID
	role string
}

// update takes the lines that a round left waiting, and returns roles.
func (a *appetite) update(waits []matcher.Wait) (suppress, revive []string) {
	active, hungry, refused := map[string]bool{}, map[string]bool{}, map[want]bool{}
	for _, wait := range waits {
		if wait.Reason == matcher.OverQuota {
			continue
		}
		w := want{line: wait.Line.ID, role: wait.Line.Queue.Role}
		fitsAnew := len(wait.Line.Shape.Spreads) > 0 && a.freed[wait.Line.Jobs[0].Job]
		active[w.role] = true
		refused[w] = wait.Reason == matcher.NoRoom
		if !a.refused[w] || !refused[w] || fitsAnew {
			hungry[w.role] = true
		}
	}
	maps.DeleteFunc(a.active, func(role string, _ bool) bool { return active[role] })
	suppress = slices.Sorted(maps.Keys(a.active))
	a.active, a.refused = active, refused
	clear(a.freed)
	return suppress, slices.Sorted(maps.Keys(hungry))
}

// released notes that one of a job's attempts has ended.
func (a *appetite) released(job lifecycle.JobID) { a.freed[job] = true }

func (a *appetite) forgetRefusals() { clear(a.refused) }
