package lifecycle

import (
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// State is what a fact is about: a job and, for some facts, one of its tasks.
type State struct {
	Job  Job
	Task Task
}

// A Fact is something that has happened: Submitted, KillAsked, RetryAsked, HoldAsked,
// Reprioritized, Assigned, an Observation, Woken, Drained, Preempted, Uncordoned or StartTimeCame, for a child
// ParentChanged, ParentTasksEnded or Scanned, and for a pool Released, Resumed or LeaseExpired.
type Fact interface {
	apply(t *Transition)
}

// Event is a change worth telling, with the state just after it. A job's own
// events have no Task.
type Event struct {
	Type tenderv1.EventType
	State
}

// AboutAttempt reports whether the event has a Task.
func (e Event) AboutAttempt() bool { return e.Task.Phase != "" }

// Call is what to send Mesos about an attempt.
type Call int

// The calls.
const (
	SendNothing Call = iota
	SendKill
	SendReconcile
)

// Transition is the result of a step: the new state and what follows from it.
type Transition struct {
	State
	Events []Event
	Call   Call
	// sweeps is set if its retry is of all the job's tasks, whose rows the store must then find.
	sweeps bool
	now    time.Time
}

// step applies a fact. A fact that is repeated or out of date changes nothing.
func (t *Transition) step(fact Fact) {
	t.inheritStop()
	fact.apply(t)
	t.followParents()
	if t.Job.Ended() && t.Job.EndedAt.IsZero() {
		t.endJob()
	}
}

func (t *Transition) endJob() {
	job := &t.Job
	job.EndedAt = t.now
	job.endIdle(t.now)
	if !job.Stopped() && job.Counts.Killed > 0 {
		job.Stop = job.LiftedStop
	}
	job.Held = job.Held && job.Holdable()
	t.emit(tenderv1.EventType_EVENT_TYPE_JOB_ENDED)
}

func (t *Transition) emit(event tenderv1.EventType) {
	t.Events = append(t.Events, Event{event, State{Job: t.Job}})
}

func (t *Transition) emitAttempt(event tenderv1.EventType) {
	t.Events = append(t.Events, Event{event, t.State})
}

// Submitted begins a job that has only its ID, Policy and StartAt, and its Parents, none of which has ended.
type Submitted struct {
	// Pool has a Kind and a Size, if the job is to be one.
	Pool Pool
}

func (f Submitted) apply(t *Transition) {
	t.Job.Counts.Pending, t.Job.Pool = t.Job.Policy.Count, f.Pool
	if t.Job.IsPool() {
		t.countLack()
	}
	t.emit(tenderv1.EventType_EVENT_TYPE_JOB_SUBMITTED)
}

// KillAsked is a user's request that a job should end. It kills skipped tasks too, which a parent could revive.
type KillAsked struct{}

func (KillAsked) apply(t *Transition) {
	if t.Job.Skipped() {
		t.unskip()
		t.Job.reopen()
	}
	t.stop(tenderv1.StopCause_STOP_CAUSE_KILLED)
}

// stop counts the pending tasks as killed at once. See Changes.Stopped.
func (t *Transition) stop(cause tenderv1.StopCause) {
	job := &t.Job
	if job.Stopped() || job.Ended() {
		return
	}
	job.Stop = cause
	if job.IsPool() {
		t.countLack()
	}
	job.Counts.Killed += job.Counts.Pending
	job.Counts.Pending, job.Ready, job.Suspects = 0, 0, 0
	t.emit(tenderv1.EventType_EVENT_TYPE_JOB_STOPPING)
}

// HoldAsked is a user's request that a job should be held, or else released. A hold outlasts any end that a retry could undo.
type HoldAsked struct {
	Held bool
}

func (f HoldAsked) apply(t *Transition) {
	job := &t.Job
	if job.Held == f.Held || f.Held && !job.Holdable() {
		return
	}
	if job.Held = f.Held; f.Held {
		t.emit(tenderv1.EventType_EVENT_TYPE_JOB_HELD)
	} else {
		t.emit(tenderv1.EventType_EVENT_TYPE_JOB_RELEASED)
	}
}

// Holdable reports whether any of the job's tasks could ever start again.
func (j Job) Holdable() bool {
	return j.State() != tenderv1.JobState_JOB_STATE_SUCCEEDED && (!j.IsPool() || !j.Stopped())
}

// Reprioritized says that a job has another priority, which only the store keeps.
type Reprioritized struct{}

func (Reprioritized) apply(t *Transition) { t.emit(tenderv1.EventType_EVENT_TYPE_JOB_REPRIORITIZED) }

// StartTimeCame says that a job's StartAt may have come.
type StartTimeCame struct{}

func (StartTimeCame) apply(t *Transition) {
	if t.reached(t.Job.StartAt) {
		t.Job.StartAt = time.Time{}
	}
}
