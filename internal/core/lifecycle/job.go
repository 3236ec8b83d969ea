package lifecycle

import (
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Policy is the part of a job's spec that the state machine obeys. A zero cap or
// timeout is none.
type Policy struct {
	Count       int32
	MaxParallel int32
	MaxFailures int32
	RetryLimit  int32 // −1 is for ever
	Backoff     time.Duration
	MaxBackoff  time.Duration
	Timeout     time.Duration
	AtMostOnce  bool
	// UnreachableGrace is how long an unreachable attempt has to come back. Zero is no time.
	UnreachableGrace time.Duration
	// Fatal are the failures that are not retried.
	Fatal ExitCodes
	// Gang is set if its tasks start together, and are retried together.
	Gang bool
}

// Counts is a job's tasks by state. They add up to its Policy.Count.
type Counts struct {
	Pending, Running, Succeeded, Failed, Killed, Skipped int32
}

// Job is the state of a job.
type Job struct {
	ID     JobID
	Policy Policy
	Counts Counts
	// Begun is how many tasks have had an attempt. Tasks begin in order of index, unless Parents.PerTask.
	Begun int32
	// Ready is how many tasks are in the phase Ready, and Suspects how many of those are Suspect.
	Ready, Suspects int32
	// Stop is why the job is to end early, if it is.
	Stop tenderv1.StopCause
	// LiftedStop is the Stop that a retry of single tasks has lifted. It comes back at the end, if tasks that it killed are left.
	LiftedStop tenderv1.StopCause
	// StartedAt is that of its first attempt, whatever retries follow.
	StartedAt, EndedAt time.Time
	// IdleSince is its last end, from a retry until its next attempt. Idle is the sum of such gaps that are over.
	IdleSince time.Time
	Idle      time.Duration
	// Held keeps its tasks from starting.
	Held    bool
	Pool    Pool
	Parents Parents
	Gang    Gang
	// StartAt holds its tasks back, at first or for a gang's backoff. It is zero once it has come.
	StartAt time.Time
}

// Stopped reports whether the job was killed or skipped, reached its MaxFailures or lost its lease.
func (j Job) Stopped() bool { return j.Stop != tenderv1.StopCause_STOP_CAUSE_UNSPECIFIED }

// Ended reports whether all of the job's tasks have ended, and no more can come.
func (j Job) Ended() bool {
	return j.Counts.Pending+j.Counts.Running == 0 && (!j.IsPool() || j.Stopped())
}

// WasKilled reports whether a retry of all its tasks would undo a user's kill.
func (j Job) WasKilled() bool {
	return j.State() == tenderv1.JobState_JOB_STATE_KILLED || j.LiftedStop == tenderv1.StopCause_STOP_CAUSE_KILLED && j.Counts.Killed > 0
}

// Stopping reports whether the job waits for its attempts to be killed.
func (j Job) Stopping() bool { return j.Stopped() && !j.Ended() }

// requeued reports whether the job has run, ended, and been retried, and has had no attempt since.
func (j Job) requeued() bool { return !j.IdleSince.IsZero() }

// reopen takes back the job's end, if it has one.
func (j *Job) reopen() {
	if !j.StartedAt.IsZero() && !j.EndedAt.IsZero() {
		j.IdleSince = j.EndedAt
	}
	j.EndedAt = time.Time{}
}

func (j *Job) endIdle(now time.Time) {
	if j.requeued() {
		j.Idle, j.IdleSince = j.Idle+now.Sub(j.IdleSince), time.Time{}
	}
}

// State is where the job stands.
func (j Job) State() tenderv1.JobState {
	switch {
	case !j.Ended() && (j.StartedAt.IsZero() || j.requeued()):
		return tenderv1.JobState_JOB_STATE_QUEUED
	case !j.Ended():
		return tenderv1.JobState_JOB_STATE_RUNNING
	case j.IsPool():
		return tenderv1.JobState_JOB_STATE_KILLED
	case j.Counts.Succeeded == j.Policy.Count:
		return tenderv1.JobState_JOB_STATE_SUCCEEDED
	case j.Stop == tenderv1.StopCause_STOP_CAUSE_KILLED:
		return tenderv1.JobState_JOB_STATE_KILLED
	case (j.Skipped() || j.Stop == tenderv1.StopCause_STOP_CAUSE_NOT_NEEDED) && j.Counts.Failed == 0:
		return tenderv1.JobState_JOB_STATE_SKIPPED
	default:
		return tenderv1.JobState_JOB_STATE_FAILED
	}
}

// Startable is how many of the job's tasks could start now: ready ones first, then
// ones that have not begun. For a pool these are units.
func (j Job) Startable() (retries, fresh int32) {
	if j.Stopped() || j.Held || j.Blocked() || !j.StartAt.IsZero() {
		return 0, 0
	}
	if j.IsPool() {
		return 0, j.Counts.Pending - j.Pool.Delayed
	}
	allowed := j.Counts.Pending
	if j.Policy.MaxParallel > 0 {
		allowed = min(allowed, j.Policy.MaxParallel-j.Counts.Running)
	}
	retries = min(j.Ready, allowed)
	if j.Parents.PerTask { // Its tasks are made Ready one by one.
		return retries, 0
	}
	return retries, min(j.Policy.Count-j.Begun, allowed-retries)
}

// UnbegunState is the state of the tasks that have had no attempt.
func (j Job) UnbegunState() tenderv1.TaskState {
	switch {
	case j.Skipped():
		return tenderv1.TaskState_TASK_STATE_SKIPPED
	case j.Stopped():
		return tenderv1.TaskState_TASK_STATE_KILLED
	default:
		return tenderv1.TaskState_TASK_STATE_PENDING
	}
}
