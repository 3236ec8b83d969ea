package lifecycle

import (
	"maps"
	"slices"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Batch applies facts to the jobs and tasks of one transaction.
type Batch struct {
	now          time.Time
	before, jobs map[JobID]Job
	tasks        map[TaskID]Task
	ready        map[JobID][]TaskID
	changed      map[TaskID]struct{}
	changes      Changes
	latest       Transition // reused, since a batch has thousands
}

// Changes is what to store after a batch, in the order of its fields, and what to
// tell Mesos once that is committed.
type Changes struct {
	Jobs []*JobChange
	// Tasks have changed. Those that are no longer live are to be forgotten.
	Tasks []Task
	// Ended holds each attempt that ended, in its task as that left it.
	Ended []*Task
	// Stopped jobs' other live tasks need not be loaded, however many they are.
	// The store ends the waiting ones as Killed and sets WakeAt of the open ones to now.
	Stopped []JobID
	// Retried jobs' Failed and Killed tasks are to be made Ready, with no failures
	// and no free retries counted.
	Retried []JobID
	// Regrouped gangs' tasks are all to be made Ready, however they have ended.
	Regrouped []JobID
	// Broken gangs' open attempts need not be loaded. The store sets their WakeAt to now.
	Broken []JobID
	Events []*Event

	// Freed are the ids of the Mesos tasks whose last attempt has ended.
	Freed             []string
	Kills, Reconciles []Ref
}

// JobChange is a job as it was loaded and as it is now.
type JobChange struct {
	Before, After Job
}

// Ref names a task to Mesos.
type Ref struct {
	TaskID, AgentID string
}

// NewBatch starts from stored jobs and some of their live tasks. Ready tasks are
// assigned in the order given.
func NewBatch(now time.Time, jobs []Job, tasks []Task) *Batch {
	b := &Batch{
		now:     now,
		jobs:    make(map[JobID]Job, len(jobs)),
		tasks:   make(map[TaskID]Task, len(tasks)),
		ready:   map[JobID][]TaskID{},
		changed: map[TaskID]struct{}{},
	}
	for _, job := range jobs {
		b.jobs[job.ID] = job
	}
	b.before = maps.Clone(b.jobs)
	for _, task := range tasks {
		b.tasks[task.ID] = task
		if task.Phase == Ready {
			b.ready[task.ID.Job] = append(b.ready[task.ID.Job], task.ID)
		}
	}
	return b
}

// Add loads a further job, unless the batch has it.
func (b *Batch) Add(job Job) {
	if _, loaded := b.jobs[job.ID]; !loaded {
		b.jobs[job.ID], b.before[job.ID] = job, job
	}
}

// MakeReady applies ParentTasksEnded to a task that has had no attempt, and has no row.
func (b *Batch) MakeReady(id TaskID) {
	b.step(id.Job, Task{ID: id, Phase: b.tasks[id].Phase}, ParentTasksEnded{})
}

// Apply applies a fact that is about no task to a loaded job.
func (b *Batch) Apply(id JobID, fact Fact) { b.step(id, Task{}, fact) }

// ApplyToTask applies Drained, Preempted, Uncordoned or Released to a loaded task, and returns the result.
func (b *Batch) ApplyToTask(id TaskID, fact Fact) Task { return b.step(id.Job, b.tasks[id], fact) }

// assign opens an attempt for the job's next task or, if onlyFresh, for the next that
// has not begun. It reports false if the job has none to start in such a place.
func (b *Batch) assign(id JobID, place Place, nonce uint32, onlyFresh bool) (AttemptID, bool) {
	job := b.jobs[id]
	task := Task{ID: TaskID{id, job.Begun}}
	switch retries, fresh := job.Startable(); {
	case !onlyFresh && retries > 0 && len(b.ready[id]) > 0:
		if task = b.tasks[b.ready[id][0]]; task.Suspect && !place.Alone {
			return AttemptID{}, false
		}
		b.ready[id] = b.ready[id][1:]
	case fresh == 0 || place.Alone:
		return AttemptID{}, false
	}
	return b.step(id, task, Assigned{place, nonce}).AttemptID(), true
}

// Job is a job as the facts so far have left it.
func (b *Batch) Job(id JobID) Job { return b.jobs[id] }

// Task is a task as the facts so far have left it.
func (b *Batch) Task(id TaskID) Task { return b.tasks[id] }

// Resize gives a pool another size, and releases its newest workers until the rest
// fit. Enough of those must be loaded.
func (b *Batch) Resize(id JobID, size int32) {
	for _, task := range slices.Backward(slices.SortedFunc(maps.Keys(b.tasks), TaskID.compare)) {
		if task.Job == id && b.jobs[id].Pool.Units > size {
			b.ApplyToTask(task, shed{})
		}
	}
	b.Apply(id, resized{size})
}

// Observe applies an observation to the open attempts of its Mesos task, which must be loaded. If there
// are none it changes nothing, but a Mesos task that it shows to be alive is killed.
func (b *Batch) Observe(o Observation) {
	attempts := AttemptsOf(o.TaskID)
	if !slices.ContainsFunc(attempts, b.isOpen) {
		if o.Condition == Staging || o.Condition == Running {
			b.changes.Kills = append(b.changes.Kills, Ref{o.TaskID, o.AgentID})
		}
		return
	}
	b.observeBundled(o, attempts)
	for _, id := range attempts {
		if b.isOpen(id) {
			b.step(id.Job, b.tasks[id.TaskID], o)
		}
	}
	if !slices.ContainsFunc(attempts, b.isOpen) {
		b.changes.Freed = append(b.changes.Freed, o.TaskID)
	}
}

// Wake applies Woken to a loaded task.
func (b *Batch) Wake(id TaskID) { b.ApplyToTask(id, Woken{}) }

func (b *Batch) step(id JobID, task Task, fact Fact) Task {
	t := &b.latest
	*t = Transition{State: State{b.jobs[id], task}, Events: t.Events[:0], now: b.now}
	t.step(fact)
	b.jobs[id] = t.Job
	// A task changes only with an event, another phase, a new time to wake, or another kill.
	if t.Task.Phase != "" && (len(t.Events) > 0 || t.Task.Phase != task.Phase || !t.Task.WakeAt.Equal(task.WakeAt) || t.Task.Attempt.Kill != task.Attempt.Kill) {
		b.tasks[task.ID] = t.Task
		b.changed[task.ID] = struct{}{}
	}
	b.record(t)
	return t.Task
}

func (b *Batch) record(t *Transition) {
	c := &b.changes
	for _, event := range t.Events {
		c.Events = append(c.Events, &event)
		switch {
		case event.Type == tenderv1.EventType_EVENT_TYPE_ATTEMPT_ENDED:
			c.Ended = append(c.Ended, &event.Task)
		case !event.Job.underway() && !b.before[event.Job.ID].underway(): // It has no tasks to sweep.
		case event.Type == tenderv1.EventType_EVENT_TYPE_JOB_STOPPING:
			c.Stopped = append(c.Stopped, event.Job.ID)
		case event.Type == tenderv1.EventType_EVENT_TYPE_JOB_RETRIED && event.Job.Policy.Gang:
			c.Regrouped = append(c.Regrouped, event.Job.ID)
		case event.Type == tenderv1.EventType_EVENT_TYPE_JOB_RETRIED && t.sweeps:
			c.Retried = append(c.Retried, event.Job.ID)
		}
	}
	switch t.Call {
	case SendKill:
		c.Kills = append(c.Kills, t.Task.Ref())
	case SendReconcile:
		c.Reconciles = append(c.Reconciles, t.Task.Ref())
	case SendNothing:
	}
}

// Ref names the task's latest attempt to Mesos.
func (t Task) Ref() Ref { return Ref{t.Attempt.MesosTaskID(t.ID), t.Attempt.AgentID} }

// Changes is what the facts so far have done.
func (b *Batch) Changes() Changes {
	c := b.changes
	c.Kills, c.Reconciles = distinct(c.Kills), distinct(c.Reconciles)
	c.Tasks = slices.Grow(c.Tasks, len(b.changed))
	for _, id := range slices.Sorted(maps.Keys(b.jobs)) {
		if b.jobs[id] != b.before[id] {
			c.Jobs = append(c.Jobs, &JobChange{b.before[id], b.jobs[id]})
		}
		if b.jobs[id].Gang.Broken() && !b.before[id].Gang.Broken() {
			c.Broken = append(c.Broken, id)
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(b.changed), TaskID.compare) {
		c.Tasks = append(c.Tasks, b.tasks[id])
	}
	return c
}

// distinct names a bundle once, for all its attempts.
func distinct(refs []Ref) []Ref {
	seen := map[Ref]bool{}
	return slices.DeleteFunc(slices.Clone(refs), func(ref Ref) bool {
		repeated := seen[ref]
		seen[ref] = true
		return repeated
	})
}
