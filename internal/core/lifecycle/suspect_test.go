package lifecycle_test

import (
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/mesosstatus"
	"github.com/tender-scheduler/tender/internal/testing/statustest"
)

// onExecutor is a status of a task on a shared executor, which has ended with waitStatus unless that is nil.
func onExecutor(state, reason string, waitStatus *int32) lifecycle.Observation {
	s := statustest.New(state, reason, "")
	s.Executor = &controlv1.SharedExecutor{WaitStatus: waitStatus}
	return mesosstatus.Interpret(s)
}

var executorGone = onExecutor("FAILED", "EXECUTOR_TERMINATED", nil)

func TestTheMastersFinishedWaitsForTheAgentsResult(t *testing.T) {
	w := newWorld(lifecycle.Policy{Count: 1})
	withResult := onExecutor("FINISHED", "", nil)
	withResult.End.Result = "42"
	w.hear(w.assign(), onExecutor("FINISHED", "RECONCILIATION", nil), withResult)
	check(t, "result", w.tasks[0].Attempt.End.Result, "42")
	check(t, "state", w.job.State(), tenderv1.JobState_JOB_STATE_SUCCEEDED)
}

func TestAnExecutorsEndIsFreeUnlessItsTaskWasToBeKilled(t *testing.T) {
	gone := executorGone
	gone.End.StderrTail = "bye"
	w := newWorld(lifecycle.Policy{Count: 3, Timeout: time.Minute})
	lost, overdue, stopped := w.assign(), w.assign(), w.assign()
	w.hear(lost, gone)
	check(t, "phase", w.tasks[0].Phase, lifecycle.Backoff)
	check(t, "stderr", w.tasks[0].Attempt.End.StderrTail, "bye")

	w.hear(overdue, running)
	w.pass(time.Minute)
	w.hear(overdue, gone)
	check(t, "overdue", w.outcome(1), tenderv1.Outcome_OUTCOME_TIMED_OUT)

	w.apply(lifecycle.KillAsked{})
	w.hear(stopped, gone)
	check(t, "stopped", w.outcome(2), tenderv1.Outcome_OUTCOME_KILLED)
}

func TestInvariant7AnExecutorsEndThatIsReportedLateIsNoTimeout(t *testing.T) {
	w := newWorld(lifecycle.Policy{Count: 1, Timeout: time.Minute})
	id := w.assign()
	w.hear(id, running)
	gone := executorGone
	gone.Time = w.now.Add(time.Second)
	w.pass(time.Minute)
	w.hear(id, gone)
	check(t, "outcome", w.outcome(0), tenderv1.Outcome_OUTCOME_LOST)
	check(t, "retries used", w.tasks[0].Failures, 0)
}

// assignTo returns the Mesos task id, or "" if the job has nothing to start on such an executor.
func (w *world) assignTo(alone bool) (taskID string) {
	w.nonce++
	w.batch(func(b *lifecycle.Batch) {
		if id, ok := assignOne(b, lifecycle.Place{AgentID: "S0", ExecutorID: "E", Alone: alone}, w.nonce, false); ok {
			taskID = id.String()
		}
	})
	return taskID
}

func TestTasksWhoseExecutorEndedRunAloneAndOnlyTheCulpritFails(t *testing.T) {
	exit7 := onExecutor("FAILED", "EXECUTOR_TERMINATED", proto.Int32(7<<8))
	w := newWorld(lifecycle.Policy{Count: 3})
	check(t, "a new task on an executor of its own", w.assignTo(true), "")
	for _, id := range []string{w.assignTo(false), w.assignTo(false), w.assignTo(false)} {
		w.hear(id, exit7)
	}
	w.pass(time.Second)
	check(t, "suspects", w.job.Suspects, 3)
	check(t, "a suspect on a shared executor", w.assignTo(false), "")

	culprit, neighbour, unlucky := w.assignTo(true), w.assignTo(true), w.assignTo(true)
	w.hear(culprit, exit7)
	w.hear(neighbour, onExecutor("FINISHED", "", nil))
	w.hear(unlucky, executorGone) // as when its machine goes down
	check(t, "the culprit's reason", w.tasks[0].Attempt.End.Reason, "its executor exited with code 7, with no other task on it")
	check(t, "counts", w.job.Counts, lifecycle.Counts{Pending: 1, Succeeded: 1, Failed: 1})
	w.pass(time.Second)
	check(t, "suspects", w.job.Suspects, 1)
	w.apply(lifecycle.KillAsked{})
	check(t, "suspects of a killed job", w.job.Suspects, 0)
}
