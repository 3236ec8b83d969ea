package lifecycle_test

import (
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/mesosstatus"
	"github.com/tender-scheduler/tender/internal/testing/statustest"
)

const jobID = lifecycle.JobID(7)

// world keeps one job as a store would, and applies each fact in a batch of its own.
type world struct {
	now   time.Time
	job   lifecycle.Job
	tasks []lifecycle.Task // those that have begun, by index
	last  lifecycle.Changes
	nonce uint32
}

func newWorld(policy lifecycle.Policy) *world { return newPool(policy, lifecycle.NoPool, 0) }

func newPool(policy lifecycle.Policy, kind lifecycle.PoolKind, size int32) *world {
	w := &world{now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), job: lifecycle.Job{ID: jobID, Policy: policy}}
	w.apply(lifecycle.Submitted{Pool: lifecycle.Pool{Kind: kind, Size: size}})
	return w
}

func (w *world) batch(do func(*lifecycle.Batch)) {
	var live []lifecycle.Task
	for _, task := range w.tasks {
		if task.Phase.Live() {
			live = append(live, task)
		}
	}
	batch := lifecycle.NewBatch(w.now, []lifecycle.Job{w.job}, live)
	do(batch)
	w.last = batch.Changes()
	for _, change := range w.last.Jobs {
		w.job = change.After
	}
	for _, task := range w.last.Tasks {
		if int(task.ID.Index) == len(w.tasks) {
			w.tasks = append(w.tasks, task)
		}
		w.tasks[task.ID.Index] = task
	}
	for i, task := range w.tasks {
		switch stopped := len(w.last.Stopped) > 0; {
		case len(w.last.Regrouped) > 0:
			w.tasks[i] = lifecycle.Task{ID: task.ID, Phase: lifecycle.Ready, Attempt: task.Attempt}
		case (stopped || len(w.last.Broken) > 0) && task.Phase == lifecycle.Open:
			w.tasks[i].WakeAt = w.now
		case stopped && task.Phase.Live():
			w.tasks[i].Phase = lifecycle.Killed
		case len(w.last.Retried) > 0 && (task.Phase == lifecycle.Failed || task.Phase == lifecycle.Killed):
			w.tasks[i] = lifecycle.Task{ID: task.ID, Phase: lifecycle.Ready, Attempt: task.Attempt}
		}
	}
}

func (w *world) apply(fact lifecycle.Fact) {
	w.batch(func(b *lifecycle.Batch) { b.Apply(jobID, fact) })
}

func assignOne(b *lifecycle.Batch, place lifecycle.Place, nonce uint32, onlyFresh bool) (lifecycle.AttemptID, bool) {
	ids := b.AssignTogether(jobID, []lifecycle.Place{place}, func() uint32 { return nonce }, onlyFresh)
	if len(ids) == 0 {
		return lifecycle.AttemptID{}, false
	}
	return ids[0], true
}

// assign returns the Mesos task id, or "" if the job has nothing to start.
func (w *world) assign() string { return w.assignUnits(0) }

func (w *world) assignUnits(units int32) (taskID string) {
	w.nonce++
	w.batch(func(b *lifecycle.Batch) {
		if id, ok := assignOne(b, lifecycle.Place{AgentID: "S0", Hostname: "agent1", Units: units}, w.nonce, false); ok {
			taskID = id.String()
		}
	})
	return taskID
}

func (w *world) hear(taskID string, statuses ...lifecycle.Observation) {
	for _, status := range statuses {
		status.TaskID, status.AgentID = taskID, "S0"
		w.batch(func(b *lifecycle.Batch) { b.Observe(status) })
	}
}

// pass moves the clock, and wakes the tasks that are due.
func (w *world) pass(d time.Duration) {
	w.now = w.now.Add(d)
	w.batch(func(b *lifecycle.Batch) {
		for _, task := range w.tasks {
			if task.Phase.Live() && !task.WakeAt.IsZero() && !task.WakeAt.After(w.now) {
				b.Wake(task.ID)
			}
		}
		b.Apply(jobID, lifecycle.Resumed{})
		b.Apply(jobID, lifecycle.StartTimeCame{})
	})
}

// retryTask retries one task, if a store would allow that.
func (w *world) retryTask(index int) {
	if index < len(w.tasks) && (w.tasks[index].Phase == lifecycle.Failed || w.tasks[index].Phase == lifecycle.Killed) && !w.job.Stopping() && w.job.KilledUnbegun() == 0 {
		w.batch(func(b *lifecycle.Batch) { b.RetryTasks(jobID, w.tasks[index:index+1]) })
	}
}

func (w *world) drain(grace time.Duration) { w.applyToOpen(lifecycle.Drained{At: w.now.Add(grace)}) }

func (w *world) uncordon() { w.applyToOpen(lifecycle.Uncordoned{}) }

func (w *world) applyToOpen(fact lifecycle.Fact) {
	w.batch(func(b *lifecycle.Batch) {
		for _, task := range w.tasks {
			if task.Phase == lifecycle.Open {
				b.ApplyToTask(task.ID, fact)
			}
		}
	})
}

func (w *world) outcome(index int) tenderv1.Outcome { return w.tasks[index].Attempt.End.Outcome }

func status(state, reason, message string) lifecycle.Observation {
	return mesosstatus.Interpret(statustest.New(state, reason, message))
}

var (
	starting     = status("STARTING", "", "")
	running      = status("RUNNING", "", "")
	finished     = status("FINISHED", "", "Command exited with status 0")
	exited       = status("FAILED", "", "Command exited with status 3")
	killed       = status("KILLED", "", "Command terminated with signal Terminated")
	invalid      = status("ERROR", "TASK_INVALID", "Task uses no resources")
	dropped      = status("DROPPED", "INVALID_OFFERS", "Offer O1 is no longer valid")
	neverHeard   = status("GONE", "RECONCILIATION", "Reconciliation: Task is unknown to the agent")
	agentGone    = status("GONE_BY_OPERATOR", "AGENT_REMOVED_BY_OPERATOR", "Agent has been marked gone")
	unreachable  = status("UNREACHABLE", "AGENT_REMOVED", "health check timed out")
	endedSomehow = status("FAILED", "RECONCILIATION", "Reconciliation: Latest task state")
)
