package lifecycle

import (
	"cmp"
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
	case task.Attempt.Kill.final() && state != tenderv1.AttemptState_ATTEMPT_STATE_FAILED,
		(job.Policy.Gang || job.IsPool()) && end.Outcome == tenderv1.Outcome_OUTCOME_PREEMPTED:
		task.Phase = Killed
		job.Counts.Killed++
	case job.Stopped() || job.IsPool() || job.Policy.Gang || !t.retry():
		task.Phase = Failed
		job.Counts.Failed++
	}
	if job.IsPool() {
		t.replace()
	}
	retried := job.Policy.Gang && t.endInGang()
	t.emitAttempt(tenderv1.EventType_EVENT_TYPE_ATTEMPT_ENDED)
	if retried {
		t.emit(tenderv1.EventType_EVENT_TYPE_JOB_RETRIED)
	}

	if task.Phase == Failed && job.Policy.MaxFailures > 0 && job.Counts.Failed >= job.Policy.MaxFailures {
		t.stop(tenderv1.StopCause_STOP_CAUSE_MAX_FAILURES)
	}
}

// Endings is how the attempts that are retried together have ended: a task's one, or those of a gang. These bits are stored.
type Endings int32

const (
	endRan    Endings = 1 << iota // it was not dropped
	endFailed                     // by its own fault
	endFatal                      // in a way that Policy.Fatal names
	endDropped
	endLost
	endPreempted
	endInvalid
)

var endings = map[tenderv1.Outcome]Endings{
	tenderv1.Outcome_OUTCOME_SUCCEEDED: endRan,
	tenderv1.Outcome_OUTCOME_KILLED:    endRan,
	tenderv1.Outcome_OUTCOME_DROPPED:   endDropped,
	tenderv1.Outcome_OUTCOME_LOST:      endRan | endLost,
	tenderv1.Outcome_OUTCOME_PREEMPTED: endRan | endPreempted,
	tenderv1.Outcome_OUTCOME_INVALID:   endInvalid,
}

func (e Endings) any(of Endings) bool { return e&of != 0 }

// ending is that of the attempt that has just ended.
func (t *Transition) ending() Endings {
	end := t.Task.Attempt.End
	e := cmp.Or(endings[end.Outcome], endRan|endFailed)
	if e != endRan && t.Job.Policy.Fatal.has(end) {
		e |= endFatal
	}
	return e
}

// retryAfter reports whether there is another try and after what wait, and counts it.
func (p Policy) retryAfter(e Endings, failures, freeRetries *int32) (wait time.Duration, _ bool) {
	// A gang's other tasks have run in vain for one that was dropped.
	wasted := p.AtMostOnce && e.any(endDropped) && e.any(endRan)
	switch {
	case e.any(endInvalid), p.AtMostOnce && e.any(endLost), wasted && !e.any(endFailed):
		return 0, false
	case e.any(endPreempted): // A task that yields again and again lives long, and meets many faults that are none of its doing.
		*freeRetries = 0
	case e.any(endLost|endDropped) && !wasted && *freeRetries < MaxFreeRetries:
		wait = doubled(freeBackoff, *freeRetries, maxFreeBackoff)
		*freeRetries++
	case e.any(endFatal), p.RetryLimit >= 0 && *failures >= p.RetryLimit:
		return 0, false
	default:
		wait = doubled(p.Backoff, *failures, p.MaxBackoff)
		if *failures++; *failures > manyFailures {
			wait = max(wait, slowBackoff)
		}
	}
	return wait, true
}

// retry makes the task wait for another attempt, if it may have one.
func (t *Transition) retry() bool {
	task := &t.Task
	wait, again := t.Job.Policy.retryAfter(t.ending(), &task.Failures, &task.FreeRetries)
	if !again {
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
