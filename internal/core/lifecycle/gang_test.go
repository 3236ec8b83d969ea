package lifecycle_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

// assignGang returns the Mesos task ids, or none.
func (w *world) assignGang(places int32) (ids []string) {
	w.batch(func(b *lifecycle.Batch) {
		nonce := func() uint32 { w.nonce++; return w.nonce }
		for _, id := range b.AssignTogether(jobID, slices.Repeat([]lifecycle.Place{{AgentID: "S0", Hostname: "agent1"}}, int(places)), nonce, false) {
			ids = append(ids, id.String())
		}
	})
	return ids
}

func TestInvariant18AGangIsWhole(t *testing.T) {
	statuses := rapid.SampledFrom([]lifecycle.Observation{running, finished, finished, exited, killed, invalid, dropped, neverHeard, agentGone, unreachable})
	rapid.Check(t, func(t *rapid.T) {
		count := rapid.Int32Range(1, 4).Draw(t, "count")
		w := newWorld(lifecycle.Policy{
			Gang: true, Count: count, RetryLimit: rapid.Int32Range(-1, 2).Draw(t, "retry limit"), AtMostOnce: rapid.Bool().Draw(t, "at most once"),
			Backoff: rapid.SampledFrom([]time.Duration{0, time.Second}).Draw(t, "backoff"), MaxBackoff: time.Minute, UnreachableGrace: time.Minute,
		})
		ids := []string{"unknown"}
		for range 60 {
			switch action := rapid.IntRange(0, 15).Draw(t, "action"); {
			case action < 7:
				w.hear(ids[len(ids)-1-rapid.IntRange(0, min(len(ids)-1, 5)).Draw(t, "attempt")], statuses.Draw(t, "status"))
			case action < 11:
				open := w.job.Counts.Running
				got := w.assignGang(count - rapid.SampledFrom([]int32{0, 0, 1}).Draw(t, "places short"))
				if ids = append(ids, got...); len(got) > 0 && (len(got) != int(count) || open > 0) {
					t.Fatalf("%v started beside %d others", got, open)
				}
			case action < 13:
				w.pass(time.Minute)
			default:
				[]func(){
					func() { w.applyToOpen(lifecycle.Preempted{For: 1}) }, func() { w.apply(lifecycle.RetryAsked{}) }, func() { w.apply(lifecycle.KillAsked{}) },
				}[action-13]()
			}
			checkGang(t, w)
		}
		for _, task := range w.tasks {
			w.hear(task.AttemptID().String(), killed)
		}
		w.pass(time.Hour)
		for _, id := range w.assignGang(count) {
			w.hear(id, finished)
		}
		if !w.job.Ended() {
			t.Fatalf("job %+v is stuck, with tasks %+v", w.job, w.tasks)
		}
	})
}

func checkGang(t *rapid.T, w *world) {
	phases := map[lifecycle.Phase]int32{}
	for _, task := range w.tasks {
		phases[task.Phase]++
	}
	if c := w.job.Counts; c.Running != phases[lifecycle.Open] || c.Succeeded != phases[lifecycle.Succeeded] || c.Pending != 0 && c.Pending != w.job.Policy.Count {
		t.Fatalf("job %+v, with tasks %v", w.job, phases)
	}
	for _, task := range w.tasks {
		unwanted := phases[lifecycle.Failed]+phases[lifecycle.Killed] > 0
		switch {
		case task.Attempt.Number != w.tasks[0].Attempt.Number:
			t.Fatalf("the tasks are at different attempts: %+v", w.tasks)
		case unwanted && task.Phase == lifecycle.Open && (task.WakeAt.IsZero() || task.WakeAt.After(w.now.Add(lifecycle.KillInterval))):
			t.Fatalf("%+v runs on in a broken gang", task)
		case w.job.Policy.AtMostOnce && task.Attempt.Kill.Cause == lifecycle.ForPreemption:
			t.Fatalf("at_most_once, and preempted: %+v", task)
		}
	}
}

func TestWhatAGangsEndCosts(t *testing.T) {
	for name, c := range map[string]struct {
		atMostOnce, preempted bool
		first                 lifecycle.Observation
		again                 bool
	}{
		"a failure costs a retry":                        {first: exited},
		"a loss is free":                                 {first: agentGone, again: true},
		"an eviction is free":                            {preempted: true, first: killed, again: true},
		"so is failing for want of an evicted task":      {preempted: true, first: exited, again: true},
		"a drop is free":                                 {first: dropped, again: true},
		"unless the others have run and may do so once":  {atMostOnce: true, first: dropped},
		"at_most_once does not run again after its loss": {atMostOnce: true, first: agentGone},
	} {
		w := newWorld(lifecycle.Policy{Gang: true, Count: 2, AtMostOnce: c.atMostOnce})
		ids := w.assignGang(2)
		if w.hear(ids[1], running); c.preempted {
			w.applyToOpen(lifecycle.Preempted{For: 1})
		}
		w.hear(ids[0], c.first)
		w.pass(0)
		w.hear(ids[1], killed)
		w.pass(time.Hour)
		if again := len(w.assignGang(2)) == 2; again != c.again || w.job.Ended() == again {
			t.Errorf("%s: ran again: %t, as %+v", name, again, w.job)
		}
	}
}
