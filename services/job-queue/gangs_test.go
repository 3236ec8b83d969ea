package jobqueue_test

import (
	"fmt"
	"slices"
	"testing"

	"google.golang.org/grpc/codes"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func TestInvariant18AGangIsAssignedWholeOrNotAtAll(t *testing.T) {
	r := start(t)
	id := r.submit("count: 3, gang: true")
	same(t, "for too few places", r.assign(id, 2), nil)
	r.see(agent("agent1"), agent("agent2"))
	same(t, "cordon", r.cordon("agent2"), nil)
	some := slices.Concat(placements(id, 2), placements(id, 1))
	some[2].Hostname = "agent2"
	same(t, "with one place cordoned", testkit.Must(r.control.Assign(r.ctx, &controlv1.AssignRequest{Epoch: r.epoch, Placements: some})).GetAssignments(), nil)
	same(t, "for enough", len(r.assign(id, 3)), 3)
}

func TestInvariant18AGangIsRetriedWholeOnceAllHaveEnded(t *testing.T) {
	r := start(t)
	id := r.submit("count: 3, gang: true, retry: {limit: 1, backoff: 0s}")
	for attempt, lines := range [][]string{{"retry 1×3"}, nil} {
		tasks := r.assign(id, 3)
		same(t, fmt.Sprint("tasks in attempt ", attempt+1), len(tasks), 3)
		r.report(finished(tasks[0]), running(tasks[2]))
		same(t, "kills", r.report(exited(tasks[1])).GetKills(), []*controlv1.TaskRef{{TaskId: tasks[2], AgentId: "S0"}})
		same(t, "lines while one runs", r.lines(9), nil)
		_, err := r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: id})
		refused(t, err, codes.FailedPrecondition, "retry it once it has ended")
		r.report(killed(tasks[2]))
		same(t, "lines", r.lines(9), lines)
	}
	same(t, "counts", r.job(id).GetCounts(), &tenderv1.TaskCounts{Succeeded: 1, Failed: 1, Killed: 1})
	same(t, "state", r.job(id).GetState(), tenderv1.JobState_JOB_STATE_FAILED)

	testkit.Must(r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: id}))
	tasks := r.assign(id, 3)
	r.report(finished(tasks[0]), finished(tasks[1]), finished(tasks[2]))
	same(t, "state after a retry by hand", r.job(id).GetState(), tenderv1.JobState_JOB_STATE_SUCCEEDED)
	for _, task := range r.tasks(id, 0) {
		same(t, "attempts", len(task.GetAttempts()), 3)
	}
}

func TestAGangWaitsOutItsBackoffAndCanBeKilledMeanwhile(t *testing.T) {
	r := start(t)
	id := r.submit("count: 2, gang: true, retry: {limit: 1, backoff: 1h, max_backoff: 1h}")
	tasks := r.assign(id, 2)
	r.report(exited(tasks[0]), finished(tasks[1]))
	same(t, "lines", r.lines(9), nil)
	same(t, "attempts", r.assign(id, 2), nil)
	r.subscribe()
	waits(t, r.job(id), "BACKOFF")
	same(t, "counts", r.kill(id).GetCounts(), &tenderv1.TaskCounts{Killed: 2})
}

func TestAChildSeesOnlyAGangsLastTry(t *testing.T) {
	r := start(t)
	testkit.Must(r.batch("name: ranks, count: 2, gang: true, retry: {limit: 1, backoff: 0s}", "after: [{job: ranks}]"))
	tasks := r.assign("1", 2)
	r.report(finished(tasks[0]), exited(tasks[1]))
	same(t, "lines", r.lines(9), []string{"retry 1×2"})
	tasks = r.assign("1", 2)
	r.report(finished(tasks[0]), finished(tasks[1]))
	testkit.Eventually(t, func() error {
		if lines := r.lines(9); !slices.Equal(lines, []string{"2×1"}) {
			return fmt.Errorf("the lines are %v", lines)
		}
		return nil
	})
}
