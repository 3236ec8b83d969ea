package jobqueue_test

import (
	"fmt"
	"slices"
	"testing"

	"google.golang.org/grpc/codes"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func (r *replica) retryWorkflow(id string) error {
	_, err := r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: id, Workflow: true, Killed: true})
	return err
}

func TestInvariant14ARetriedChildWaitsForItsRetriedParent(t *testing.T) {
	r := start(t)
	ids := r.submitAll("name: work", "after: [{job: work, when: ended}]", "after: [{job: work, when: failed}]")
	work, report, rollback := ids[0], ids[1], ids[2]
	for _, id := range ids {
		r.runAs(exited, id)
	}
	same(t, "retrying", r.retryWorkflow(work), nil)
	same(t, "tasks that start beside their parent", len(slices.Concat(r.assign(report, 1), r.assign(rollback, 1))), 0)
	same(t, "what the report waits for", testkit.Must(r.Jobs.ExplainJob(r.ctx, &tenderv1.ExplainJobRequest{Id: report})).GetAwaited().GetId(), work)
	r.runAs(finished, work)
	r.runAs(finished, report)
	same(t, "at the end", r.states(ids...), "succeeded succeeded skipped")
	same(t, "why", r.job(rollback).GetSkipReason(), "job "+work+" (work) did not fail")
	same(t, "retrying once more", r.retryWorkflow(work), nil)
	_, err := r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: rollback})
	refused(t, err, codes.FailedPrecondition, "only if its parent fails")
}

func TestInvariant14ARetryBlocksAllChildrenAtOnce(t *testing.T) {
	r := start(t)
	ids := r.submitAll(append([]string{"name: work"}, slices.Repeat([]string{"after: [{job: work, when: ended}]"}, 2500)...)...)
	r.runAs(exited, ids[0])
	testkit.Eventually(t, func() error {
		if startable := r.rows("demand"); startable < len(ids)-1 {
			return fmt.Errorf("%d jobs could start", startable)
		}
		return nil
	})
	same(t, "retrying", r.retryWorkflow(ids[0]), nil)
	same(t, "transactions that changed a dependency", r.rows("(SELECT DISTINCT xmin::text FROM dependencies) AS transactions"), 1)
	same(t, "dependencies that have seen an end", r.rows("dependencies WHERE seen <> 0"), 0)
}

func TestInvariant14NoRetryTakesBackAFailureThatATaskIsAboutToStartFor(t *testing.T) {
	r := start(t)
	ids := r.submitAll("name: work, count: 2", "count: 2, after: [{job: work, when: failed, per_task: true}]")
	work, undo := ids[0], ids[1]
	r.runAs(exited, work)
	refused(t, r.retryWorkflow(work), codes.FailedPrecondition, "retry once its waiting tasks have started")
	r.runAs(exited, undo)
	refused(t, r.retryWorkflow(work), codes.FailedPrecondition, "retry it by itself")
	testkit.Must(r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: work}))
}

func TestAKilledJobIsNeverRevived(t *testing.T) {
	r := start(t)
	ids := r.submitAll("name: check", "name: build", "name: repair, after: [{job: check, when: failed}, build]", "after: [{job: repair, when: failed}]")
	r.runAs(finished, ids[0])
	build := r.assign(ids[1], 1)
	testkit.Must(r.Jobs.KillJob(r.ctx, &tenderv1.KillJobRequest{Id: ids[1], Workflow: true}))
	r.report(killed(build[0]))
	same(t, "after a kill of the workflow", r.states(ids...), "succeeded killed killed killed")

	ids = r.submitAll("name: parent", "after: [parent]")
	r.runAs(exited, ids[0])
	testkit.Must(r.Jobs.KillJob(r.ctx, &tenderv1.KillJobRequest{Id: ids[0], Workflow: true}))
	same(t, "a workflow that had ended", r.states(ids...), "failed skipped")
	r.kill(ids[1])
	testkit.Must(r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: ids[0]}))
	r.runAs(finished, ids[0])
	same(t, "after a kill of a skipped job", r.states(ids...), "succeeded killed")
}

func TestWhyNamesAParentThatWaitsBeforeOneThatRuns(t *testing.T) {
	r := start(t)
	ids := r.submitAll("name: slow", "name: stuck", "name: middle, after: [slow, stuck]", "after: [middle]")
	r.assign(ids[0], 1)
	same(t, "the awaited job", testkit.Must(r.Jobs.ExplainJob(r.ctx, &tenderv1.ExplainJobRequest{Id: ids[3]})).GetAwaited().GetId(), ids[1])
}
