package lifecycle

import (
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Conclusion is how a job or a task has ended, as its children see it. These numbers are stored.
type Conclusion int16

// The conclusions.
const (
	NotEnded Conclusion = iota
	EndedWell
	// EndedBadly is for what failed, was killed, or was skipped because an ancestor was.
	EndedBadly
	// NotNeeded is for what was skipped though nothing failed.
	NotNeeded
)

// Conclusion is how the job has ended, if it has.
func (j Job) Conclusion() Conclusion {
	switch state := j.State(); {
	case !j.Ended():
		return NotEnded
	case state == tenderv1.JobState_JOB_STATE_SUCCEEDED:
		return EndedWell
	case state == tenderv1.JobState_JOB_STATE_SKIPPED:
		return stopConclusion(j.Stop)
	default:
		return EndedBadly
	}
}

func stopConclusion(cause tenderv1.StopCause) Conclusion {
	switch cause {
	case tenderv1.StopCause_STOP_CAUSE_UNSPECIFIED:
		return NotEnded
	case tenderv1.StopCause_STOP_CAUSE_NOT_NEEDED:
		return NotNeeded
	default:
		return EndedBadly
	}
}

// TaskConclusion is the Conclusion of a task in a phase, which is empty if it has not begun, given why its job was stopped.
func TaskConclusion(phase Phase, stop tenderv1.StopCause) Conclusion {
	switch phase {
	case Succeeded:
		return EndedWell
	case Failed:
		return EndedBadly
	case Killed:
		return max(stopConclusion(stop), EndedBadly)
	case Open:
		return NotEnded
	default:
		return stopConclusion(stop)
	}
}

// Dependency is what a job asks of one parent.
type Dependency struct {
	When    tenderv1.When
	PerTask bool
}

// Holds reports whether a parent, or its task, has ended as the dependency asks.
func (d Dependency) Holds(parent Conclusion) bool {
	switch d.When {
	case tenderv1.When_WHEN_ENDED:
		return parent != NotEnded
	case tenderv1.When_WHEN_FAILED:
		return parent == EndedBadly
	default:
		return parent == EndedWell
	}
}

// Unmet counts the dependencies that do not hold: since the parent has not ended, since it has ended
// badly, or since it has not. One that is per task is counted unless it is sure to hold for every task.
type Unmet struct {
	Waiting, Failed, NotNeeded int32
}

// Unmet counts one dependency.
func (d Dependency) Unmet(parent Conclusion) Unmet {
	wantsFailure := d.When == tenderv1.When_WHEN_FAILED
	switch {
	case parent == NotEnded:
		return Unmet{Waiting: 1}
	case d.Holds(parent) && (!wantsFailure || !d.PerTask):
		return Unmet{}
	case parent == EndedBadly && !wantsFailure:
		return Unmet{Failed: 1}
	default:
		return Unmet{NotNeeded: 1}
	}
}

func (u *Unmet) add(other Unmet, times int32) {
	u.Waiting += times * other.Waiting
	u.Failed += times * other.Failed
	u.NotNeeded += times * other.NotNeeded
}

// Parents is how a job's dependencies stand.
type Parents struct {
	// Jobs are the dependencies on whole jobs, and Tasks those that are per task.
	Jobs, Tasks Unmet
	// PerTask is set if the job's tasks wait to be made Ready one by one, in any order.
	PerTask bool
	// Unscanned is how many of its last tasks must yet be compared with its parents', since those
	// may have ended while the job could not hear of it.
	Unscanned int32
}

// Add gives a new job a dependency.
func (p *Parents) Add(d Dependency) { p.unmet(d).Waiting++ }

func (p *Parents) unmet(d Dependency) *Unmet {
	if d.PerTask {
		return &p.Tasks
	}
	return &p.Jobs
}

// underway reports whether some of the job's tasks are more than a count.
func (j Job) underway() bool { return j.Begun > 0 || j.Ready > 0 }

// Blocked reports whether a dependency keeps any attempt from starting. A parent's retry blocks a job anew.
func (j Job) Blocked() bool { return j.Parents.Jobs != Unmet{} }

// Obsolete reports whether the job began for a parent's failure, and that parent has since ended without one.
func (j Job) Obsolete() bool { return j.Parents.Jobs.NotNeeded > 0 && j.underway() }

// AwaitsParents reports whether nothing but a parent's progress would let another of its tasks start.
func (j Job) AwaitsParents() bool {
	return j.Blocked() || j.Parents.PerTask && j.Ready == 0 && j.Counts.Pending > 0 && j.Counts.Pending == j.Policy.Count-j.Begun
}

// TakesTasks reports whether ParentTasksEnded would make a task Ready.
func (j Job) TakesTasks() bool { return j.Parents.PerTask && !j.Stopped() && !j.Blocked() }

// Skipped reports whether the tasks that have not begun never will, for a dependency.
func (j Job) Skipped() bool { return j.Counts.Skipped > 0 }

// ParentChanged says that the parent of one of a job's dependencies has another Conclusion.
type ParentChanged struct {
	Dependency
	From, To Conclusion
}

func (f ParentChanged) apply(t *Transition) {
	job := &t.Job
	blocked, unmet := job.Blocked(), job.Parents.unmet(f.Dependency)
	unmet.add(f.Unmet(f.From), -1)
	unmet.add(f.Unmet(f.To), 1)
	// A parent that is stopped ends its waiting tasks with no fact about each.
	if blocked || f.PerTask && f.Holds(EndedBadly) {
		job.rescan()
	}
}

func (j *Job) rescan() {
	if j.Parents.PerTask {
		j.Parents.Unscanned = j.Policy.Count
	}
}

// ParentTasksEnded says that all of its job's dependencies per task hold for a task that has not begun.
type ParentTasksEnded struct{}

func (ParentTasksEnded) apply(t *Transition) {
	if t.Task.Phase == "" && t.Job.TakesTasks() {
		t.makeReady()
	}
}

// Scanned says that ParentTasksEnded has been applied to each task that it holds for, but for the last Left.
type Scanned struct {
	Left int32
}

func (f Scanned) apply(t *Transition) { t.Job.Parents.Unscanned = f.Left }

// followParents skips a job's remaining tasks once they can never run, and takes that back if they can again.
func (t *Transition) followParents() {
	job := &t.Job
	if job.Skipped() && job.skipCause() != job.Stop {
		t.unskip()
		job.rescan()
		job.reopen()
		t.emit(tenderv1.EventType_EVENT_TYPE_JOB_REVIVED)
	}
	// If its dependencies hold for every task before any has begun, they begin in order as usual.
	if perTask := job.Parents.Tasks != (Unmet{}); perTask != job.Parents.PerTask && !job.underway() {
		job.Parents.PerTask = perTask
		job.rescan()
	}
	if !job.TakesTasks() { // It is scanned afresh when it does again.
		job.Parents.Unscanned = 0
	}
	if cause := job.skipCause(); cause != tenderv1.StopCause_STOP_CAUSE_UNSPECIFIED && !job.Stopped() && !job.Ended() {
		job.Stop, job.Counts.Skipped, job.Counts.Pending = cause, job.Counts.Pending, 0
	}
	if job.Obsolete() && job.Counts.Running == 0 {
		t.stop(tenderv1.StopCause_STOP_CAUSE_NOT_NEEDED)
	}
}

// skipCause is why the tasks that have not begun can never run, if that is so. Per task, it waits
// until the parents have ended and the job has nothing else to do, so that a skip is only a count.
func (j Job) skipCause() tenderv1.StopCause {
	unmet, left := j.Parents.Tasks, j.Counts.Pending+j.Counts.Skipped+j.Counts.Running
	switch {
	case j.Blocked() && !j.underway():
		unmet = j.Parents.Jobs
	case j.Blocked(), !j.Parents.PerTask, unmet.Waiting > 0, j.Parents.Unscanned > 0, j.Ready > 0, left != j.Policy.Count-j.Begun:
		unmet = Unmet{}
	}
	switch {
	case unmet.Failed > 0:
		return tenderv1.StopCause_STOP_CAUSE_ANCESTOR_FAILED
	case unmet.NotNeeded > 0:
		return tenderv1.StopCause_STOP_CAUSE_NOT_NEEDED
	default:
		return tenderv1.StopCause_STOP_CAUSE_UNSPECIFIED
	}
}

// unskip leaves the job's end time to its caller.
func (t *Transition) unskip() {
	if job := &t.Job; job.Skipped() {
		job.Stop, job.Counts.Pending, job.Counts.Skipped = tenderv1.StopCause_STOP_CAUSE_UNSPECIFIED, job.Counts.Skipped, 0
	}
}
