package lifecycle_test

import (
	"testing"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

func TestDrainKillsAfterItsGraceAndRetriesForFree(t *testing.T) {
	w := newWorld(lifecycle.Policy{Count: 2})
	slow, quick := w.assign(), w.assign()
	w.drain(time.Hour)
	w.drain(time.Minute)
	w.drain(time.Hour)
	w.hear(slow, running)
	w.hear(quick, running)
	w.pass(time.Minute - time.Second)
	check(t, "kills within the grace", len(w.last.Kills), 0)
	w.pass(time.Second)
	check(t, "kills at its end", len(w.last.Kills), 2)
	w.hear(quick, finished)
	w.pass(lifecycle.KillInterval)
	check(t, "kills sent again", len(w.last.Kills), 1)

	w.hear(slow, killed)
	check(t, "end", w.tasks[0].Attempt.End, lifecycle.End{Outcome: tenderv1.Outcome_OUTCOME_LOST, Reason: "evicted because its agent was drained"})
	check(t, "counts", w.job.Counts, lifecycle.Counts{Pending: 1, Succeeded: 1})
	w.pass(time.Second)
	w.hear(w.assign(), running)
	check(t, "kills of the next attempt", len(w.last.Kills), 0)
}

func TestUncordonSparesOnlyThoseWhoseTimeHasNotCome(t *testing.T) {
	for grace, kills := range map[time.Duration]int{0: 1, time.Second: 0} {
		w := newWorld(lifecycle.Policy{Count: 1})
		w.hear(w.assign(), running)
		w.drain(grace)
		w.uncordon()
		w.pass(time.Hour)
		check(t, "kills with a grace of "+grace.String(), len(w.last.Kills), kills)
	}
}

func TestAnUncordonedAttemptStillTimesOut(t *testing.T) {
	w := newWorld(lifecycle.Policy{Count: 1, Timeout: time.Hour})
	w.hear(w.assign(), running)
	w.drain(time.Minute)
	w.uncordon()
	w.pass(time.Hour - time.Second)
	check(t, "kills before the timeout", len(w.last.Kills), 0)
	w.pass(time.Second)
	check(t, "kills at the timeout", len(w.last.Kills), 1)
}

func TestTheEarlierOfEvictionAndTimeoutTakesTheBlame(t *testing.T) {
	for grace, want := range map[time.Duration]tenderv1.Outcome{
		time.Second: tenderv1.Outcome_OUTCOME_LOST, time.Hour: tenderv1.Outcome_OUTCOME_TIMED_OUT,
	} {
		w := newWorld(lifecycle.Policy{Count: 1, Timeout: time.Minute})
		id := w.assign()
		w.hear(id, running)
		w.drain(grace)
		w.pass(time.Hour)
		w.hear(id, killed)
		check(t, "outcome", w.outcome(0), want)
	}
}

func TestAPreemptionRenewsTheFreeRetries(t *testing.T) {
	w := newWorld(lifecycle.Policy{Count: 1})
	for range lifecycle.MaxFreeRetries + 1 {
		w.hear(w.assign(), dropped)
		w.pass(time.Minute)
		id := w.assign()
		w.hear(id, running)
		w.applyToOpen(lifecycle.Preempted{For: 9})
		w.hear(id, killed)
	}
	if w.job.Ended() {
		t.Fatalf("the task has failed: %+v", w.tasks[0])
	}
}
