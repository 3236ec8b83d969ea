package lifecycle

import (
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// MaxFreeRetries is how often the cluster may fail a task before that counts
// against the task's own retry limit.
const MaxFreeRetries = 20

const (
	freeBackoff    = 100 * time.Millisecond
	maxFreeBackoff = time.Minute
	// After manyFailures a task waits for at least slowBackoff, so that it cannot flood the log of events.
	manyFailures, slowBackoff = 1000, 10 * time.Second
)

// end closes the open attempt and decides what becomes of its task.
func (t *Transition) end(end End, at time.Time) {
	job, task := &t.Job, &t.Task
	task.Attempt.End, task.Attempt.EndedAt = end, at
	task.WakeAt = time.Time{}
	job.Counts.Running--

	state := task.Attempt.State()
	switch {
	case state == tenderv1.AttemptState_ATTEMPT_STATE_SUCCEEDED:
		task.Phase = Succeeded
		job.Counts.Succeeded++
	case task.Attempt.Kill.final() && state != tenderv1.AttemptState_ATTEMPT_STATE_FAILED:
		task.Phase = Killed
		job.Counts.Killed++
	case job.Stopped() || job.IsPool() || !t.retry():
		task.Phase = Failed
		job.Counts.Failed++
	}
	if job.IsPool() {
		t.replace()
	}
	t.emitAttempt(tenderv1.EventType_EVENT_TYPE_ATTEMPT_ENDED)

	if job.Policy.MaxFailures > 0 && job.Counts.Failed >= job.Policy.MaxFailures {
		t.stop(tenderv1.StopCause_STOP_CAUSE_MAX_FAILURES)
	}
}

// retry makes the task wait for another attempt, if it may have one.
func (t *Transition) retry() bool {
	task, policy := &t.Task, t.Job.Policy
	outcome := task.Attempt.End.Outcome
	var wait time.Duration
	switch {
	case outcome == tenderv1.Outcome_OUTCOME_INVALID,
		outcome == tenderv1.Outcome_OUTCOME_LOST && policy.AtMostOnce:
		return false
	case t.lost() && task.FreeRetries < MaxFreeRetries:
		wait = doubled(freeBackoff, task.FreeRetries, maxFreeBackoff)
		task.FreeRetries++
	case policy.Fatal.has(task.Attempt.End):
		return false
	case policy.RetryLimit < 0 || task.Failures < policy.RetryLimit:
		wait = doubled(policy.Backoff, task.Failures, policy.MaxBackoff)
		if task.Failures++; task.Failures > manyFailures {
			wait = max(wait, slowBackoff)
		}
	default:
		return false
	}
	t.Job.Counts.Pending++
	task.Phase, task.WakeAt = Backoff, t.now.Add(wait)
	if wait == 0 {
		t.makeReady()
	}
	return true
}

// lost reports whether the attempt ended by the cluster's fault.
func (t *Transition) lost() bool {
	return t.Task.Attempt.State() == tenderv1.AttemptState_ATTEMPT_STATE_LOST
}

func (t *Transition) makeReady() {
	t.Task.Phase, t.Task.WakeAt = Ready, time.Time{}
	t.Job.Ready++
	if t.Task.Suspect {
		t.Job.Suspects++
	}
}

// doubled is wait × 2^times, or limit if that is less.
func doubled(wait time.Duration, times int32, limit time.Duration) time.Duration {
	if wait > limit>>times {
		return limit
	}
	return wait << times
}
