package lifecycle_test

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func TestMain(m *testing.M) {
	testkit.SeedProperties()
	os.Exit(m.Run())
}

// wander drives a job through any facts in any order, and calls step after each.
func wander(t *rapid.T, step func(w *world, heard string, status lifecycle.Observation)) *world {
	w := newWorld(lifecycle.Policy{
		Count:            rapid.Int32Range(1, 5).Draw(t, "count"),
		MaxParallel:      rapid.Int32Range(0, 3).Draw(t, "max parallel"),
		MaxFailures:      rapid.Int32Range(0, 3).Draw(t, "max failures"),
		RetryLimit:       rapid.Int32Range(-1, 2).Draw(t, "retry limit"),
		Backoff:          rapid.SampledFrom([]time.Duration{0, time.Second}).Draw(t, "backoff"),
		MaxBackoff:       time.Minute,
		Timeout:          rapid.SampledFrom([]time.Duration{0, time.Minute}).Draw(t, "timeout"),
		AtMostOnce:       rapid.Bool().Draw(t, "at most once"),
		UnreachableGrace: rapid.SampledFrom([]time.Duration{0, time.Minute, lifecycle.ForEver}).Draw(t, "grace"),
	})
	statuses := rapid.SampledFrom([]lifecycle.Observation{
		starting, running, finished, exited, killed, invalid, dropped, neverHeard, agentGone, unreachable, endedSomehow,
	})
	ids := []string{"unknown"}
	for range 60 {
		var heard string
		var status lifecycle.Observation
		switch action := rapid.IntRange(0, 21).Draw(t, "action"); {
		case action < 7:
			heard, status = ids[len(ids)-1-rapid.IntRange(0, len(ids)-1).Draw(t, "attempt")], statuses.Draw(t, "status")
			w.hear(heard, status)
		case action < 11:
			if id := w.assign(); id != "" && w.job.Held {
				t.Fatalf("%s of a held job has started", id)
			} else if id != "" {
				ids = append(ids, id)
			}
		case action < 14:
			w.pass(rapid.SampledFrom([]time.Duration{0, time.Second, time.Minute, time.Hour}).Draw(t, "time"))
		case action < 15:
			w.apply(lifecycle.RetryAsked{})
		case action < 17:
			w.drain(rapid.SampledFrom([]time.Duration{0, time.Second, time.Hour}).Draw(t, "drain's grace"))
		case action < 18:
			w.uncordon()
		case action < 19:
			w.apply(lifecycle.HoldAsked{Held: !w.job.Held})
		case action < 21:
			w.retryTask(rapid.IntRange(0, 4).Draw(t, "task"))
		default:
			w.apply(lifecycle.KillAsked{})
		}
		step(w, heard, status)
	}
	return w
}

func TestCountsAlwaysAgreeWithTheTasks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wander(t, func(w *world, _ string, _ lifecycle.Observation) {
			phases := map[lifecycle.Phase]int32{}
			for _, task := range w.tasks {
				phases[task.Phase]++
			}
			want := lifecycle.Counts{
				Pending: phases[lifecycle.Backoff] + phases[lifecycle.Ready], Running: phases[lifecycle.Open],
				Succeeded: phases[lifecycle.Succeeded], Failed: phases[lifecycle.Failed], Killed: phases[lifecycle.Killed],
			}
			if unbegun := w.job.Policy.Count - int32(len(w.tasks)); w.job.Stopped() {
				want.Killed += unbegun
			} else {
				want.Pending += unbegun
			}
			if w.job.Counts != want || w.job.Ready != phases[lifecycle.Ready] || w.job.Ended() == w.job.EndedAt.IsZero() {
				t.Fatalf("job %+v, with tasks %v", w.job, phases)
			}
			if w.job.Ended() && want.Killed > 0 && !w.job.Stopped() {
				t.Fatalf("job %+v has killed tasks, and no cause", w.job)
			}
			if limit := w.job.Policy.MaxParallel; limit > 0 && want.Running > limit {
				t.Fatalf("%d running, past %d", want.Running, limit)
			}
		})
	})
}

func TestInvariant2StatusesAreIdempotentAndLateOnesChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var before []lifecycle.Task
		wander(t, func(w *world, heard string, status lifecycle.Observation) {
			defer func() { before = slices.Clone(w.tasks) }()
			if heard == "" {
				return
			}
			open := slices.ContainsFunc(before, func(task lifecycle.Task) bool {
				return task.Phase == lifecycle.Open && task.AttemptID().String() == heard
			})
			if open {
				w.hear(heard, status)
			}
			w.last.Kills = nil
			if diff := cmp.Diff(lifecycle.Changes{}, w.last); diff != "" {
				t.Fatalf("a repeated or late %v changed something: %s", status, diff)
			}
		})
	})
}

func TestAJobCanAlwaysEndOnceItsTasksSucceed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := wander(t, func(*world, string, lifecycle.Observation) {})
		w.apply(lifecycle.HoldAsked{})
		for range 2 * w.job.Policy.Count {
			w.pass(time.Minute)
			w.assign()
			for _, task := range w.tasks {
				w.hear(task.AttemptID().String(), finished)
			}
		}
		if !w.job.Ended() {
			t.Fatalf("job %+v is stuck, with tasks %+v", w.job, w.tasks)
		}
	})
}

func TestOnlyTheUnwantedAreKilledAndTheEvictedAreNeverForgotten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wander(t, func(w *world, _ string, _ lifecycle.Observation) {
			for _, task := range w.tasks {
				if task.Phase != lifecycle.Open {
					continue
				}
				attempt, timeout := task.Attempt, w.job.Policy.Timeout
				drained := attempt.Kill.Cause == lifecycle.ForDrain
				evicted := drained && !attempt.Kill.At.After(w.now)
				overdue := timeout > 0 && !attempt.StartedAt.IsZero() && w.now.Sub(attempt.StartedAt) >= timeout
				unwanted, wakeBy := evicted || overdue || w.job.Stopped(), attempt.Kill.At
				if unwanted {
					wakeBy = w.now.Add(lifecycle.KillInterval)
				}
				switch {
				case drained && w.job.Policy.AtMostOnce:
					t.Fatalf("at_most_once, and to be evicted: %+v", task)
				case !attempt.Kill.At.IsZero() && (task.WakeAt.IsZero() || task.WakeAt.After(wakeBy)):
					t.Fatalf("not woken by %v: %+v", wakeBy, task)
				case slices.Contains(w.last.Kills, task.Ref()) && !unwanted:
					t.Fatalf("wanted, and killed at %v: %+v", w.now, task)
				}
			}
		})
	})
}

func TestAnEvictionThatHasComeStandsAndCostsNoRetry(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var before []lifecycle.Task
		var then time.Time
		wander(t, func(w *world, heard string, status lifecycle.Observation) {
			for i, was := range before {
				if was.Phase != lifecycle.Open || was.Attempt.Kill.Cause != lifecycle.ForDrain || was.Attempt.Kill.At.After(then) {
					continue
				}
				task := w.tasks[i]
				if !task.Attempt.Kill.At.Equal(was.Attempt.Kill.At) {
					t.Fatalf("the eviction moved from %+v to %+v", was, task)
				}
				byTheKill := heard == was.AttemptID().String() && status.Killed && !w.job.Stopped() && w.job.Policy.Timeout == 0
				if byTheKill && (w.outcome(i) != tenderv1.Outcome_OUTCOME_LOST || task.Phase != lifecycle.Backoff || task.Failures != was.Failures) {
					t.Fatalf("%+v was evicted as %+v", was, task)
				}
			}
			before, then = slices.Clone(w.tasks), w.now
		})
	})
}
