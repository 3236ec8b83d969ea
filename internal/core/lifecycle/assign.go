package lifecycle

import (
	"cmp"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Assigned gives an attempt to a task that is Ready, or is the next to begin, of a
// job with Startable tasks.
type Assigned struct {
	Place Place
	Nonce uint32
}

func (f Assigned) apply(t *Transition) {
	job, task := &t.Job, &t.Task
	_, startable := job.Startable()
	if task.Phase == Ready {
		job.Ready--
	}
	if task.Attempt.Number == 0 {
		job.Begun++
	}
	if task.Suspect {
		job.Suspects--
	}
	task.Suspect = f.Place.Alone
	job.Counts.Pending--
	job.Counts.Running++
	task.Phase = Open
	task.Attempt = Attempt{Number: task.Attempt.Number + 1, Nonce: f.Nonce, Place: f.Place, AssignedAt: t.now}
	if job.IsPool() {
		t.join(startable)
	} else {
		task.Attempt.Units = 0
	}
	if job.StartedAt.IsZero() || job.requeued() {
		job.StartedAt = cmp.Or(job.StartedAt, t.now)
		job.endIdle(t.now)
		t.emit(tenderv1.EventType_EVENT_TYPE_JOB_STARTED)
	}
	t.scheduleWake()
	t.emitAttempt(tenderv1.EventType_EVENT_TYPE_ATTEMPT_ASSIGNED)
}
