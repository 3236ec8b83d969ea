package lifecycle

import (
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// RetryAsked is a user's request that a job's failed and killed tasks should run
// again, or all of an ended gang's. It has no effect on a pool, a running gang, or a job that is stopping or Obsolete. See Changes.Retried.
type RetryAsked struct{}

func (RetryAsked) apply(t *Transition) {
	job := &t.Job
	again := job.Counts.Failed + job.Counts.Killed
	if again == 0 || job.Stopping() || job.IsPool() || job.Obsolete() || job.Policy.Gang && !job.Ended() {
		return
	}
	if job.Policy.Gang {
		again, job.Counts.Succeeded, job.Gang = job.Policy.Count, 0, Gang{}
	}
	job.Ready += again - job.KilledUnbegun()
	t.resume()
	job.Counts.Pending += again
	job.Counts.Failed, job.Counts.Killed = 0, 0
	job.LiftedStop, t.sweeps = tenderv1.StopCause_STOP_CAUSE_UNSPECIFIED, true
	t.emit(tenderv1.EventType_EVENT_TYPE_JOB_RETRIED)
}

// KilledUnbegun is how many tasks a stop has killed before their first attempt. They are only a number, and so are retried together.
func (j Job) KilledUnbegun() int32 {
	if !j.Stopped() || j.Skipped() {
		return 0
	}
	return j.Policy.Count - j.Begun
}

// resume takes back a job's end, skip and stop.
func (t *Transition) resume() {
	t.Job.reopen()
	t.unskip()
	t.Job.rescan()
	t.Job.Stop = tenderv1.StopCause_STOP_CAUSE_UNSPECIFIED
}

// RetryTasks is RetryAsked for some tasks, which are Failed or Killed. Their job must be one that RetryAsked
// has an effect on, be no gang, and have no KilledUnbegun.
func (b *Batch) RetryTasks(id JobID, tasks []Task) {
	for i, task := range tasks {
		b.step(id, task, taskRetried{last: i == len(tasks)-1})
	}
}

type taskRetried struct {
	last bool // of a request, which has one event
}

func (f taskRetried) apply(t *Transition) {
	counts := &t.Job.Counts
	if t.Job.Stopped() && t.Job.LiftedStop != tenderv1.StopCause_STOP_CAUSE_KILLED {
		t.Job.LiftedStop = t.Job.Stop
	}
	t.resume()
	if t.Task.Phase == Failed {
		counts.Failed--
	} else {
		counts.Killed--
	}
	if counts.Pending++; counts.Killed == 0 {
		t.Job.LiftedStop = tenderv1.StopCause_STOP_CAUSE_UNSPECIFIED
	}
	t.Task = Task{ID: t.Task.ID, Attempt: t.Task.Attempt}
	t.makeReady()
	if f.last {
		t.emit(tenderv1.EventType_EVENT_TYPE_JOB_RETRIED)
	}
}
