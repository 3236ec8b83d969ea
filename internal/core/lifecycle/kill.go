package lifecycle

import (
	"fmt"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// KillInterval is how often a kill is sent until the attempt ends.
const KillInterval = 5 * time.Second

// Kill says from when an open attempt is to be killed, and why. The zero Kill is none.
type Kill struct {
	At    time.Time
	Cause KillCause
	// For is the job that a preempted attempt makes way for.
	For JobID
}

// KillCause is why an attempt is killed. These numbers are stored.
type KillCause int16

// The causes.
const (
	ForRelease KillCause = iota + 1
	ForShrinking
	ForDrain
	ForTimeout
	ForJobKill
	ForMaxFailures
	ForLeaseExpiry
	ForPreemption
	ForGang
)

// killEnds is how an attempt ends that is killed for each cause. After the outcome
// KILLED its task is not retried by itself.
var killEnds = map[KillCause]End{
	ForRelease:     {Outcome: tenderv1.Outcome_OUTCOME_KILLED, Reason: "released by its pool's owner"},
	ForShrinking:   {Outcome: tenderv1.Outcome_OUTCOME_KILLED, Reason: "released because its pool shrank"},
	ForDrain:       {Outcome: tenderv1.Outcome_OUTCOME_LOST, Reason: "evicted because its agent was drained"},
	ForTimeout:     {Outcome: tenderv1.Outcome_OUTCOME_TIMED_OUT, Reason: "timed out"},
	ForJobKill:     {Outcome: tenderv1.Outcome_OUTCOME_KILLED, Reason: "killed with its job"},
	ForMaxFailures: {Outcome: tenderv1.Outcome_OUTCOME_KILLED, Reason: "killed because its job reached max_failures"},
	ForLeaseExpiry: {Outcome: tenderv1.Outcome_OUTCOME_KILLED, Reason: "killed because its pool's lease ran out"},
	ForPreemption:  {Outcome: tenderv1.Outcome_OUTCOME_PREEMPTED, Reason: "preempted for job "},
	ForGang:        {Outcome: tenderv1.Outcome_OUTCOME_KILLED, Reason: "killed because another task of its gang did not succeed"},
}

var stopCauses = map[tenderv1.StopCause]KillCause{
	tenderv1.StopCause_STOP_CAUSE_KILLED:        ForJobKill,
	tenderv1.StopCause_STOP_CAUSE_MAX_FAILURES:  ForMaxFailures,
	tenderv1.StopCause_STOP_CAUSE_LEASE_EXPIRED: ForLeaseExpiry,
}

// final reports whether the kill ends the task, and not just the attempt.
func (k Kill) final() bool { return killEnds[k.Cause].Outcome == tenderv1.Outcome_OUTCOME_KILLED }

// scheduleKill gives the open attempt a kill, unless it has one that counts for more. The
// first final kill counts for most, and among the others the earliest.
func (t *Transition) scheduleKill(next Kill) {
	switch kill := &t.Task.Attempt.Kill; {
	case kill.final():
	case next.final(), kill.At.IsZero(), next.At.Before(kill.At):
		*kill = Kill{earlier(kill.At, next.At), next.Cause, next.For}
	}
}

func (t *Transition) scheduleTimeout() {
	if started := t.Task.Attempt.StartedAt; t.Job.Policy.Timeout > 0 && !started.IsZero() {
		t.scheduleKill(Kill{At: started.Add(t.Job.Policy.Timeout), Cause: ForTimeout})
	}
}

// inheritStop passes a job's stop, or its gang's break, on to the open attempt. A job may have a million, so
// each gets its kill only with the next fact about it.
func (t *Transition) inheritStop() {
	switch {
	case t.Task.Phase != Open:
	case t.Job.Stopped():
		t.scheduleKill(Kill{At: t.now, Cause: stopCauses[t.Job.Stop]})
	case t.Job.Gang.Broken() && !t.killDue():
		t.scheduleKill(Kill{At: t.now, Cause: ForGang})
	}
}

// killDue reports whether the open attempt is to be killed by now.
func (t *Transition) killDue() bool { return t.reached(t.Task.Attempt.Kill.At) }

// killedEnd is the end of an attempt that its kill has ended.
func (t *Transition) killedEnd() End {
	kill := t.Task.Attempt.Kill
	end := killEnds[kill.Cause]
	if kill.Cause == ForTimeout {
		end.Reason += fmt.Sprintf(" after %v", t.Job.Policy.Timeout)
	}
	if kill.Cause == ForPreemption {
		end.Reason += kill.For.String()
	}
	return end
}

// Preempted says that the open attempt is to make way for a job.
type Preempted struct {
	For JobID
}

func (f Preempted) apply(t *Transition) {
	if t.Task.Phase == Open && t.Job.Policy.Preemptible(t.Task.Attempt.ExecutorID) {
		t.scheduleKill(Kill{t.now, ForPreemption, f.For})
		t.scheduleWake()
	}
}

// Preemptible is false for at_most_once, and on a shared executor, which need not heed a kill, and frees little for it.
func (p Policy) Preemptible(executorID string) bool { return !p.AtMostOnce && executorID == "" }

// Drained says that the open attempt's host is to be empty by At. Whoever drains cannot
// tell Mesos, so the kill is sent with the next Woken.
type Drained struct {
	At time.Time
}

func (f Drained) apply(t *Transition) {
	if task := &t.Task; task.Phase == Open && t.Job.Evictable() {
		t.scheduleKill(Kill{At: f.At, Cause: ForDrain})
		task.WakeAt = earlier(task.WakeAt, task.Attempt.Kill.At)
	}
}

// Evictable is false for an at_most_once job. Its tasks could not run again, so they are left to end.
func (j Job) Evictable() bool { return !j.Policy.AtMostOnce }

// Uncordoned calls off a drain's kill, unless that may be on its way.
type Uncordoned struct{}

func (Uncordoned) apply(t *Transition) {
	if kill := &t.Task.Attempt.Kill; kill.Cause == ForDrain && !t.killDue() {
		*kill = Kill{}
		t.scheduleTimeout()
	}
}
