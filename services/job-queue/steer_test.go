package jobqueue_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

func (r *replica) hold(id string, whole bool) *tenderv1.Job {
	return testkit.Must(r.Jobs.HoldJob(r.ctx, &tenderv1.HoldJobRequest{Id: id, Workflow: whole})).GetJob()
}

func (r *replica) unhold(id string, whole bool) {
	testkit.Must(r.Jobs.ReleaseJob(r.ctx, &tenderv1.ReleaseJobRequest{Id: id, Workflow: whole}))
}

func (r *replica) retry(fields string) error {
	_, err := r.Jobs.RetryJob(r.ctx, fill(&tenderv1.RetryJobRequest{}, fields))
	return err
}

func (r *replica) changeJobs(fields string) *tenderv1.ChangeJobsResponse {
	return testkit.Must(r.ChangeJobs(r.ctx, fill(&tenderv1.ChangeJobsRequest{}, fields)))
}

func changed(resp *tenderv1.ChangeJobsResponse) string {
	return strings.Join(store.Each(resp.GetJobs(), (*tenderv1.JobSummary).GetId), " ")
}

func TestAHeldJobStartsNothingUntilItIsReleased(t *testing.T) {
	r := start(t)
	id := r.submit("count: 3, retry: {limit: 1, backoff: 0s}")
	first := r.assign(id, 1)[0]
	r.hold(id, false)
	same(t, "why it waits", r.hold(id, false).GetWaitCause(), tenderv1.WaitCause_WAIT_CAUSE_HELD)
	r.report(exited(first))
	same(t, "lines, and a launcher's late round", [][]string{r.lines(9), r.assign(id, 3)}, [][]string{nil, nil})
	same(t, "the held jobs", r.find("held: true"), id)
	r.unhold(id, false)
	r.unhold(id, false)
	same(t, "lines", r.lines(9), []string{"1×2", "retry 1×1"})
	same(t, "events", len(r.events(fill(&tenderv1.WatchEventsRequest{}, "type: [job_held, job_released]"))), 2)

	r.hold(id, false)
	r.kill(id)
	testkit.Must(0, r.retry("id: 1, killed: true"))
	same(t, "what starts after a kill and a retry", r.assign(id, 3), nil)

	id = r.submit("")
	last := r.assign(id, 1)[0]
	r.hold(id, false)
	r.report(finished(last))
	same(t, "held, once it has succeeded", []bool{r.job(id).GetHeld(), r.hold(id, false).GetHeld()}, []bool{false, false})
}

func TestAHoldOutlastsASkip(t *testing.T) {
	r := start(t)
	ids := r.submitAll("name: test", "name: deploy, after: [test], hold: true")
	r.runAs(exited, ids[0])
	same(t, "after the failure", r.states(ids...), "failed skipped")
	testkit.Must(0, r.retry("id: 1"))
	r.runAs(finished, ids[0])
	same(t, "what starts", r.assign(ids[1], 1), nil)
	r.unhold(ids[0], true)
	r.runAs(finished, ids[1])

	ids = r.submitAll("name: a", "after: [a]")
	r.hold(ids[1], true)
	same(t, "a whole workflow", r.find("held: true"), ids[1]+" "+ids[0])
}

func TestSingleTasksAreRetried(t *testing.T) {
	r := start(t)
	ids := r.submitAll("name: a, count: 4", "count: 4, after: [{job: a, per_task: true}]")
	tasks := r.assign(ids[0], 4)
	r.report(finished(tasks[0]), exited(tasks[1]), exited(tasks[2]), exited(tasks[3]))
	r.runAs(finished, ids[1])
	refused(t, r.retry("id: 1, tasks: [1, 0]"), codes.FailedPrecondition, "task 0 of job 1 has succeeded")
	refused(t, r.retry("id: 1, tasks: [1, 4]"), codes.NotFound, "no task 4")
	refused(t, r.retry("id: 1, tasks: [1], workflow: true"), codes.InvalidArgument, "tasks")
	same(t, "after the refusals", indexes(r.tasks(ids[0], tenderv1.TaskState_TASK_STATE_FAILED)), []int32{1, 2, 3})

	testkit.Must(0, r.retry("id: 1, tasks: [3, 1, 3], request_id: once"))
	testkit.Must(0, r.retry("id: 1, tasks: [1], request_id: twice")) // It is pending already.
	same(t, "failed", indexes(r.tasks(ids[0], tenderv1.TaskState_TASK_STATE_FAILED)), []int32{2})
	tasks = r.assign(ids[0], 4)
	same(t, "attempts", len(tasks), 2)
	r.report(exited(tasks[0]), finished(tasks[1]))
	testkit.Must(0, r.retry("id: 1, tasks: [1], request_id: twice"))
	r.runAs(finished, ids[1])
	same(t, "states", r.states(ids...), "failed skipped")
	same(t, "the child's tasks that ran", indexes(r.tasks(ids[1], tenderv1.TaskState_TASK_STATE_SUCCEEDED)), []int32{0, 3})

	testkit.Must(0, r.retry("id: 1"))
	r.finish(ids[0])
	r.finish(ids[1])
	same(t, "after a whole retry", r.states(ids...), "succeeded succeeded")
}

func TestSingleTasksOfAStoppedJob(t *testing.T) {
	r := start(t)
	id := r.submit("count: 4, max_failures: 1")
	tasks := r.assign(id, 4)
	r.report(exited(tasks[0]), exited(tasks[1]), killed(tasks[2]), killed(tasks[3]))
	testkit.Must(0, r.retry("id: 1, tasks: [0, 2]"))
	r.runAs(finished, id) // The failure that is left does not stop it again.
	r.runAs(finished, id)
	testkit.Must(0, r.retry("id: 1, tasks: [1]"))
	r.runAs(finished, id)
	same(t, "with a killed task left", []any{r.job(id).GetStopCause(), r.find("state: failed")}, []any{tenderv1.StopCause_STOP_CAUSE_MAX_FAILURES, id})
	testkit.Must(0, r.retry("id: 1"))
	r.runAs(finished, id)
	same(t, "at the end", r.states(id), "succeeded")

	r.runAs(exited, r.submit("count: 3, max_failures: 1"))
	refused(t, r.retry("id: 2, tasks: [0]"), codes.FailedPrecondition, "before 2 of its tasks had begun")
	r.kill(r.submit("count: 2, gang: true"))
	refused(t, r.retry("id: 3, tasks: [0], killed: true"), codes.FailedPrecondition, "is a gang")
}

func TestARetryOfOneTaskLeavesTheOthersKilled(t *testing.T) {
	r := start(t)
	id := r.submit("count: 2, labels: {a: b}")
	tasks := r.assign(id, 2)
	r.kill(id)
	r.report(killed(tasks[0]), killed(tasks[1]))
	testkit.Must(0, r.retry("id: 1, tasks: [0], killed: true"))
	refused(t, r.retry("id: 1"), codes.FailedPrecondition, "was killed")
	r.runAs(exited, id)
	same(t, "its state, and a retry by label", []string{r.states(id), changed(r.changeJobs("action: retry, label: [a]"))}, []string{"killed", ""})
}

func TestALabelReachesWhatAParentsRetryWouldRevive(t *testing.T) {
	r := start(t)
	ids := r.submitAll("name: a", "name: b", "after: [a], labels: {z: x}", "after: [{job: b, when: failed}], labels: {z: x}")
	r.runAs(exited, ids[0])
	r.runAs(finished, ids[1])
	same(t, "by id", changed(r.changeJobs("action: kill, dry_run: true, ids: ["+ids[3]+"]")), ids[3])
	same(t, "by label", changed(r.changeJobs("action: kill, label: [z]")), ids[2])
	testkit.Must(0, r.retry("id: "+ids[0]))
	r.runAs(finished, ids[0])
	same(t, "states", r.states(ids...), "succeeded succeeded killed skipped")
}

func TestOneJobThatCannotBeRetriedSparesNoOther(t *testing.T) {
	r := start(t)
	r.putQueue("name: gone")
	for _, id := range r.submitAll("labels: {a: b}", "labels: {a: b}", "labels: {a: b}, queue: gone") {
		r.runAs(exited, id)
	}
	testkit.Must(r.Queues.DeleteQueue(r.ctx, &tenderv1.DeleteQueueRequest{Name: "gone"}))
	r.putQueue("name: default, max_pending: 1")
	testkit.Must(0, r.retry("id: 1, dry_run: true"))
	resp := r.changeJobs("action: retry, label: [a]")
	same(t, "retried, and refused", []any{changed(resp), len(resp.GetRefusals()), r.states("1")}, []any{"2", 2, "failed"})
}

func TestTheTimeBeforeARetryIsIdle(t *testing.T) {
	r := start(t)
	id := r.submit("")
	r.runAs(exited, id)
	testkit.Must(r.connect().Exec(r.ctx, "UPDATE jobs SET started_at = started_at - interval '49h', ended_at = ended_at - interval '48h'"))
	testkit.Must(0, r.retry("id: 1"))
	r.runAs(finished, id)
	job := r.job(id)
	same(t, "the time that it ran", (job.GetEndedAt().AsTime().Sub(job.GetStartedAt().AsTime()) - job.GetIdleTime().AsDuration()).Round(time.Hour), time.Hour)
}

func TestJobsAreChangedByLabel(t *testing.T) {
	r := start(t)
	const sweep = "labels: {sweep: lr}"
	ids := r.submitAll(sweep, sweep, sweep, "name: p, "+sweep, "after: [{job: p, when: failed}], "+sweep, "labels: {sweep: other}")
	r.runAs(finished, ids[0])
	r.runAs(exited, ids[1])
	open := r.assign(ids[2], 1)[0]
	before := len(r.events(&tenderv1.WatchEventsRequest{}))
	for action, want := range map[string][]string{"kill": ids[2:5], "hold": ids[2:5], "retry": ids[1:2], "release": nil} {
		got := strings.Fields(changed(r.changeJobs("label: [sweep=lr], dry_run: true, action: " + action)))
		same(t, action, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	}
	same(t, "events of dry runs", len(r.events(&tenderv1.WatchEventsRequest{})), before)

	r.changeJobs("action: hold, label: [sweep]")
	same(t, "released", len(r.changeJobs("action: release, label: [sweep=lr]").GetJobs()), 3)
	same(t, "still held", r.find("held: true"), ids[5])
	r.changeJobs("action: kill, label: [sweep=lr]")
	same(t, "after the kill", r.states(ids...), "succeeded failed running killed killed queued")

	resp := r.changeJobs("action: retry, label: [sweep=lr], killed: true, request_id: once")
	same(t, "refusals", resp.GetRefusals(), []string{"job " + ids[2] + " is still stopping: retry it once it has ended"})
	r.report(killed(open))
	r.runAs(exited, ids[1])
	same(t, "a repeat", changed(r.changeJobs("action: retry, label: [sweep=lr], killed: true, request_id: once")), ids[2])
	same(t, "after the retry", r.states(ids...), "succeeded failed queued queued queued queued")

	for fields, want := range map[string]string{"action: kill": "label, ids", "action: kill, label: ['']": "the key is missing", "label: [a]": "action"} {
		_, err := r.ChangeJobs(r.ctx, fill(&tenderv1.ChangeJobsRequest{}, fields))
		refused(t, err, codes.InvalidArgument, want)
	}
}

func TestALabelReachesOnlyTheJobsThatTheCallerMayChange(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	ada, bob := g.as("ada").submit("labels: {a: b}"), g.as("bob").submit("labels: {a: b}")
	for user, want := range map[string]string{"vic": "", "ada": ada, "root": bob + " " + ada} {
		resp := g.as(user).changeJobs("action: kill, label: [a], dry_run: true")
		same(t, user, []any{changed(resp), int(resp.GetOfOthers())}, []any{want, 2 - len(resp.GetJobs())})
	}
	same(t, "by id", changed(g.as("bob").changeJobs("action: hold, ids: [1, 2]")), bob)
	g.as("ada").hold(ada, false)
	g.grant(strings.Replace(users, "queues: [default]", "queues: [other]", 1))
	testkit.Eventually(t, func() error {
		if resp := g.as("ada").changeJobs("action: release, label: [a], dry_run: true"); len(resp.GetRefusals()) != 1 || len(resp.GetJobs()) > 0 {
			return fmt.Errorf("ada may still release a job of a queue that is no longer hers: %v", resp)
		}
		return nil
	})
}

func TestOneCommandKillsMoreJobsThanOneCallTakes(t *testing.T) {
	r := start(t)
	r.submit("labels: {a: b}")
	testkit.Must(r.SubmitAll(r.ctx, slices.Repeat([]*tenderv1.JobSpec{spec("labels: {a: b}")}, 10_000)...))
	same(t, "killed", len(r.changeJobs("action: kill, label: [a]").GetJobs()), 10_001)
	same(t, "left", r.find("state: queued"), "")
}
