package lifecycle_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/lifecycle"
)

var executorGone = status("FAILED", "EXECUTOR_TERMINATED", "Executor terminated")

func shared(s lifecycle.Status) lifecycle.Status { return on(s, nil, false) }

func on(s lifecycle.Status, waitStatus *int32, mute bool) lifecycle.Status {
	s.Executor = &controlv1.SharedExecutor{WaitStatus: waitStatus, Mute: mute}
	return s
}

func TestASharedExecutorChangesSomeVerdicts(t *testing.T) {
	const (
		tooMuch = "Total resources cpus:1 required by task and its executor is more than available cpus:0.5"
		differs = "ExecutorInfo is not compatible with existing ExecutorInfo with same ExecutorID"
	)
	for _, tt := range []struct {
		status          lifecycle.Status
		outcome, reason string
	}{
		{on(executorGone, proto.Int32(1792), false), "LOST", "its executor exited with code 7"},
		{on(executorGone, proto.Int32(0), false), "LOST", "its executor exited with code 0"},
		{on(executorGone, proto.Int32(9), false), "LOST", "its executor was killed by signal 9"},
		{on(executorGone, nil, true), "LOST", "its executor ended"},
		{on(status("FAILED", "CONTAINER_LIMITATION_MEMORY", ""), proto.Int32(9), false), "LOST", "its executor ran out of memory"},
		{on(executorGone, proto.Int32(127<<8), true), "FAILED", "its executor could not start: it exited with code 127"},
		{shared(status("FAILED", "EXECUTOR_REGISTRATION_TIMEOUT", "late")), "FAILED", "its executor could not start: late"},
		{shared(status("FAILED", "CONTAINER_LAUNCH_FAILED", "Failed to fetch")), "FETCH_FAILED", "its executor could not be fetched: Failed to fetch"},
		{shared(status("DROPPED", "EXECUTOR_TERMINATED", "none running")), "DROPPED", "dropped before it ran: none running"},
		{shared(status("ERROR", "TASK_INVALID", tooMuch)), "DROPPED", "dropped before it ran: " + tooMuch},
		{shared(status("ERROR", "TASK_INVALID", differs)), "DROPPED", "dropped before it ran: " + differs},
		{shared(invalid), "INVALID", "Mesos refused the task: Task uses no resources"},
		{shared(exited), "FAILED", "Command exited with status 3"},
		{shared(status("FAILED", "", "two\n$ended: ")), "FAILED", "two\n$ended: "},
		{shared(status("FAILED", "", "")), "FAILED", "failed"},
	} {
		want := lifecycle.End{Outcome: tenderv1.Outcome(tenderv1.Outcome_value["OUTCOME_"+tt.outcome]), Reason: tt.reason}
		check(t, tt.reason, lifecycle.Judge(tt.status).End, want)
	}
}

func TestTheMastersFinishedWaitsForTheAgentsResult(t *testing.T) {
	w := newWorld(lifecycle.Policy{Count: 1})
	withResult := shared(finished)
	withResult.Result = "42"
	w.hear(w.assign(), shared(status("FINISHED", "RECONCILIATION", "")), withResult)
	check(t, "result", w.tasks[0].Attempt.End.Result, "42")
	check(t, "state", w.job.State(), tenderv1.JobState_JOB_STATE_SUCCEEDED)
}

func TestAnExecutorsEndIsFreeUnlessItsTaskWasToBeKilled(t *testing.T) {
	gone := shared(executorGone)
	gone.StderrTail = "bye"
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

func TestATaskThatAlwaysEndsItsExecutorFailsAlone(t *testing.T) {
	const poison, tasks = 0, 8
	for seed := range uint64(20) {
		w, nonces := newWorld(lifecycle.Policy{Count: tasks}), rand.New(rand.NewPCG(seed, 0))
		// Each second, all that is ready runs on one executor.
		for ; !w.job.Ended(); w.pass(time.Second) {
			var together []string
			end := shared(finished)
			w.batch(func(b *lifecycle.Batch) {
				for range tasks {
					if id, ok := b.Assign(jobID, lifecycle.Place{AgentID: "S0", ExecutorID: "E"}, nonces.Uint32(), false); ok {
						together = append(together, id.String())
						if id.Index == poison {
							end = shared(executorGone)
						}
					}
				}
			})
			for _, id := range together {
				w.hear(id, end)
			}
		}
		check(t, "counts", w.job.Counts, lifecycle.Counts{Succeeded: tasks - 1, Failed: 1})
		check(t, "the poison's attempts", w.tasks[poison].Attempt.Number, lifecycle.MaxFreeRetries+1)
	}
}
