package agent

import (
	"context"
	"crypto/rand"
	"syscall"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/tender-scheduler/tender/internal/localcluster/loop"
	"github.com/tender-scheduler/tender/internal/localcluster/process"
	"github.com/tender-scheduler/tender/internal/localcluster/resource"
)

// defaultGrace is the time from SIGTERM to SIGKILL for a task with no kill policy.
const defaultGrace = 3 * time.Second

// A Launch is a task that the master has validated.
type Launch struct {
	Framework mesos.FrameworkID
	Task      mesos.TaskInfo
	// User is the framework's, which the task's command may override.
	User string
	// Role is the one to which the task's resources are allocated.
	Role string
	// Resources are the task's, as the master counted them.
	Resources resource.Set
	// ReportKilling is set if the framework understands TASK_KILLING.
	ReportKilling bool
}

type phase int

const (
	staging  phase = iota // fetching; a kill prevents the start
	starting              // forking; a kill waits for the process
	running
	ended
)

// A verdict is why the agent ends a task.
type verdict int

const (
	none verdict = iota
	killed
	outOfTime
)

type task struct {
	key    TaskKey
	run    string // unique among tasks that reuse an id
	launch Launch

	phase     phase
	verdict   verdict
	abandoned bool                    // its framework is gone
	interrupt context.CancelCauseFunc // ends the fetch, or sends the group SIGKILL
	group     *process.Group          // from phase running
	deadline  *loop.Timer             // of the fetch, the run or the grace period

	state          mesos.TaskState    // of its latest status
	unacknowledged []mesos.TaskStatus // oldest first; only that one has been sent
	resend         *loop.Timer
}

// Launch starts a task. It runs on the loop.
func (a *Agent) Launch(launch Launch) {
	if a.ctx.Err() != nil {
		return
	}
	ctx, interrupt := context.WithCancelCause(a.ctx)
	t := &task{key: TaskKey{launch.Framework, launch.Task.TaskID}, run: rand.Text(), launch: launch, interrupt: interrupt, state: mesos.TASK_STAGING}
	a.tasks[t.key] = t
	if len(launch.Task.Command.URIs) > 0 {
		a.setDeadline(t, a.host.FetchTimeout, func() { interrupt(errFetchTimeout) })
	}
	a.running.Go(func() {
		defer interrupt(nil)
		a.execute(ctx, t)
	})
}

// Kill ends a task, if the agent has it. It runs on the loop.
func (a *Agent) Kill(key TaskKey) {
	if t := a.tasks[key]; t != nil {
		a.condemn(t, killed)
	}
}

// Abandon kills a task whose framework is gone and reports nothing more of it.
// It runs on the loop.
func (a *Agent) Abandon(key TaskKey) {
	if t := a.tasks[key]; t != nil {
		t.abandoned = true
		a.condemn(t, killed)
		a.forget(t)
	}
}

// condemn starts to end t. The first verdict stands.
func (a *Agent) condemn(t *task, v verdict) {
	if t.verdict != none {
		return
	}
	t.verdict = v
	switch t.phase {
	case staging:
		t.interrupt(nil)
	case running:
		a.terminate(t)
	case starting, ended:
	}
}

// terminate gives all of t's processes the grace period to end.
func (a *Agent) terminate(t *task) {
	if t.launch.ReportKilling {
		a.report(t, fromExecutor(mesos.TASK_KILLING))
	}
	grace := defaultGrace
	if period := t.launch.Task.KillPolicy.GetGracePeriod(); period != nil {
		grace = time.Duration(period.Nanoseconds)
	}
	t.group.Signal(syscall.SIGTERM)
	a.setDeadline(t, grace, func() { t.interrupt(nil) })
}

func (a *Agent) setDeadline(t *task, d time.Duration, f func()) {
	t.deadline.Stop()
	t.deadline = a.host.Loop.After(d, f)
}

// staged records the outcome of the fetch and reports whether t is to start.
func (a *Agent) staged(t *task, failure error) bool {
	t.deadline.Stop()
	switch {
	case t.verdict != none:
		a.end(t, killedDuringLaunch())
	case a.ctx.Err() != nil: // cut short by Close, as its checkpoint says
	case failure != nil:
		a.end(t, launchFailed(failure))
	default:
		t.phase = starting
		a.report(t, fromExecutor(mesos.TASK_STARTING))
	}
	return t.phase == starting
}

func (a *Agent) started(t *task, group *process.Group) {
	t.phase, t.group = running, group
	a.report(t, fromExecutor(mesos.TASK_RUNNING))
	a.log.Debug("task started", "task", t.key.Task.Value)
	if t.verdict != none {
		a.terminate(t)
	} else if limit := t.launch.Task.MaxCompletionTime; limit != nil {
		a.setDeadline(t, time.Duration(limit.Nanoseconds), func() { a.condemn(t, outOfTime) })
	}
}

// exited records the end of t's command. The processes it leaves keep the rest
// of their grace period, if one has begun.
func (a *Agent) exited(t *task, how syscall.WaitStatus) {
	if t.verdict == none {
		t.deadline.Stop()
		t.interrupt(nil)
		if a.ctx.Err() != nil && how.Signal() == syscall.SIGKILL {
			t.phase = ended
			return // cut short by Close, as its checkpoint says
		}
	}
	a.end(t, commandEnded(how, t.verdict))
}

func (a *Agent) end(t *task, status mesos.TaskStatus) {
	t.phase = ended
	a.report(t, status)
	if t.abandoned {
		a.forget(t) // Its goroutine may have checkpointed since Abandon.
	}
	a.log.Debug("task ended", "task", t.key.Task.Value, "state", status.GetState(), "message", status.GetMessage())
}
