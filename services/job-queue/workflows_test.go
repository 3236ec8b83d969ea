package jobqueue_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func (r *replica) trySubmitAll(jobs ...string) ([]*tenderv1.Job, error) {
	var specs []*tenderv1.JobSpec
	for _, fields := range jobs {
		specs = append(specs, spec(fields))
	}
	return r.SubmitAll(r.ctx, specs...)
}

func (r *replica) submitAll(jobs ...string) (ids []string) {
	for _, job := range testkit.Must(r.trySubmitAll(jobs...)) {
		ids = append(ids, job.GetId())
	}
	return ids
}

// runAs gives one of a job's tasks an attempt, and ends that.
func (r *replica) runAs(end func(string) *controlv1.Status, id string) {
	r.t.Helper()
	tasks := r.assign(id, 1)
	same(r.t, "tasks of job "+id+" that started", len(tasks), 1)
	r.report(store.Each(tasks, end)...)
}

func (r *replica) states(ids ...string) string {
	return strings.Join(store.Each(ids, func(id string) string {
		return strings.ToLower(strings.TrimPrefix(r.job(id).GetState().String(), "JOB_STATE_"))
	}), " ")
}

func TestAWorkflowIsStoredWholeOrNotAtAll(t *testing.T) {
	r := start(t)
	pool := r.submit("pool: {workers: 0}")
	for want, jobs := range map[string][]string{
		`specs[0].after[0].job: is part of a cycle: "a" waits for "b"; specs[1].after[1].job`:         {"name: a, after: [b]", "name: b, after: [c, a]", "name: c", "after: [a]"},
		`specs[0].after[0].job: is part of a cycle: "a" waits for "a"`:                                {"name: a, after: [a]"},
		`specs[1].after[0].job: no job of this submission is named "typo"`:                            {"name: a", "after: [typo]"},
		`specs[1].after[0].job: there is no job 99`:                                                   {"name: a", "after: [99]"},
		`specs[2].after[0].job: 2 jobs of this submission are named "a"`:                              {"name: a", "name: a", "after: [a]"},
		`specs[1].after[0].per_task: the counts must be equal: this job's is 2, and that of "a" is 3`: {"name: a, count: 3", "count: 2, after: [{job: a, per_task: true}]"},
		`specs[1].after[0].outputs: "a" has no outputs`:                                               {"name: a", "after: [{job: a, outputs: true}]"},
		`cannot be the name of a directory`:                                                           {"name: ../a, outputs: [x]", "after: [{job: ../a, outputs: true}]"},
		`is a pool`:                                                                                   {"after: [" + pool + "]"},
		`specs[1].queue: there is no queue`:                                                           {"name: a", "after: [a], queue: absent"},
	} {
		_, err := r.trySubmitAll(jobs...)
		refused(t, err, codes.InvalidArgument, want)
	}
	same(t, "jobs and dependencies", []int{r.rows("jobs"), r.rows("dependencies")}, []int{1, 0})
}

func TestInvariant14ADependencyIsSettledWithItsParent(t *testing.T) {
	r := start(t)
	ids := r.submitAll("name: top", "name: left, after: [top]", "name: right, after: [top]", "name: bottom, after: [left, right]",
		"after: [{job: bottom, when: failed}]", "after: [{job: bottom, when: ended}]")
	top, left, right, bottom, alarm, last := ids[0], ids[1], ids[2], ids[3], ids[4], ids[5]
	r.runAs(finished, top)
	r.runAs(exited, left)
	same(t, "after a failure", r.states(bottom, alarm, last), "skipped queued queued")
	same(t, "why", r.job(bottom).GetSkipReason(), "job "+left+" (left) did not succeed")
	_, err := r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: bottom})
	refused(t, err, codes.FailedPrecondition, "was skipped")

	testkit.Must(r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: left}))
	same(t, "tasks that start too early", len(slices.Concat(r.assign(bottom, 1), r.assign(alarm, 1), r.assign(last, 1))), 0)
	r.runAs(finished, left)
	same(t, "why", r.job(bottom).GetWaitReason(), "waits for job "+right+" (right)")
	same(t, "what the last waits for", testkit.Must(r.Jobs.ExplainJob(r.ctx, &tenderv1.ExplainJobRequest{Id: last})).GetAwaited().GetId(), right)
	r.runAs(finished, right)
	tasks := r.assign(bottom, 2)
	same(t, "runs of the diamond's bottom", len(tasks), 1)
	same(t, "the launcher must read the lines again", r.report(finished(tasks[0])).GetSameLines(), false)
	same(t, "the alarm", r.job(alarm).GetStopCause(), tenderv1.StopCause_STOP_CAUSE_NOT_NEEDED)
	r.runAs(finished, last)

	late := testkit.Must(r.trySubmitAll("after: ["+bottom+"]", "after: ["+alarm+"]"))
	same(t, "children of parents that have ended", []tenderv1.JobState{late[0].GetState(), late[1].GetState()},
		[]tenderv1.JobState{tenderv1.JobState_JOB_STATE_QUEUED, tenderv1.JobState_JOB_STATE_SKIPPED})
	r.runAs(finished, late[0].GetId())
}

func TestInvariant14WhatOneTransactionLeavesIsCarriedOn(t *testing.T) {
	r := start(t)
	jobs := []string{"name: j0"}
	for i := 1; i < 3500; i++ { // a chain, and then a fan-out
		jobs = append(jobs, fmt.Sprintf("name: j%d, after: [j%d]", i, min(i-1, 999)))
	}
	ids := r.submitAll(jobs...)
	r.runAs(exited, ids[0])
	count := func(state tenderv1.JobState) int {
		return r.rows(fmt.Sprintf("jobs WHERE state = %d", state))
	}
	testkit.Eventually(t, func() error {
		if skipped := count(tenderv1.JobState_JOB_STATE_SKIPPED); skipped < len(ids)-1 {
			return fmt.Errorf("%d jobs are skipped", skipped)
		}
		return nil
	})
	testkit.Must(r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: ids[7], Workflow: true}))
	same(t, "queued after the retry", count(tenderv1.JobState_JOB_STATE_QUEUED), len(ids))
	testkit.Must(r.Jobs.KillJob(r.ctx, &tenderv1.KillJobRequest{Id: ids[7], Workflow: true}))
	same(t, "killed", count(tenderv1.JobState_JOB_STATE_KILLED), len(ids))
}

func TestInvariant15BlockedWorkIsNoDemand(t *testing.T) {
	r := start(t)
	ids := r.submitAll("name: a, count: 1000000", "name: b, count: 1000000, after: [{job: a, per_task: true}]", "after: [b]", "start_at: 2999-01-01T00:00:00Z")
	same(t, "rows of demand and of tasks", []int{r.rows("demand"), r.rows("live_tasks")}, []int{1, 0})
	same(t, "causes", []tenderv1.WaitCause{r.job(ids[1]).GetWaitCause(), r.job(ids[3]).GetWaitCause()},
		[]tenderv1.WaitCause{tenderv1.WaitCause_WAIT_CAUSE_DEPENDENCY, tenderv1.WaitCause_WAIT_CAUSE_START_TIME})
	parents := r.assign(ids[0], 3)
	r.report(finished(parents[2]))
	started := r.assign(ids[1], 3)
	same(t, "only task 2 of the child starts", len(started) == 1 && strings.HasPrefix(started[0], ids[1]+".2.1."), true)
	same(t, "rows of tasks", r.rows("live_tasks"), 3)

	r.kill(ids[0])
	r.report(killed(parents[0]), killed(parents[1]), finished(started[0]))
	same(t, "the child", r.job(ids[1]).GetCounts(), &tenderv1.TaskCounts{Succeeded: 1, Skipped: 999_999})
	page := testkit.Must(r.Jobs.ListTasks(r.ctx, &tenderv1.ListTasksRequest{Id: ids[1], State: tenderv1.TaskState_TASK_STATE_SKIPPED, PageSize: 3}))
	same(t, "its first skipped tasks", indexes(page.GetTasks()), []int32{0, 1, 3})
}

func TestTheLongestChainGoesFirst(t *testing.T) {
	r := start(t)
	ids := r.submitAll("name: short", "after: [short, middle]", "name: middle, after: [long]", "name: long", "name: apart")
	same(t, "ids, in the order of the specs", ids, []string{"2", "4", "3", "1", "5"})
	same(t, "the first in line", r.demand(1).GetLines()[0].GetJobs()[0].GetJobId(), 1)
	same(t, "workflows", []string{r.job("4").GetWorkflow(), r.job("5").GetWorkflow()}, []string{"1", ""})
}

func TestARepeatedWorkflowIsTheSameAndMayGrow(t *testing.T) {
	r := start(t)
	jobs := []string{"name: a, idempotency_key: a", "name: b, idempotency_key: b, after: [a]"}
	ids := r.submitAll(jobs...)
	r.runAs(finished, ids[0])
	more := r.submitAll(append(jobs, "after: [a]")...)
	same(t, "the repeats", more[:2], ids)
	same(t, "the new job's workflow", r.job(more[2]).GetWorkflow(), ids[0])
	r.runAs(finished, more[2])

	alone := r.submit("name: c, idempotency_key: c")
	child := r.submitAll("name: c, idempotency_key: c", "after: [c]")[1]
	same(t, "the workflows of a job that was alone, and of its child", []string{r.job(alone).GetWorkflow(), r.job(child).GetWorkflow()}, []string{alone, alone})
}

func TestAJobIsKeptWhileAChildOrItsWorkflowGoesOn(t *testing.T) {
	r := start(t)
	ids := r.submitAll("name: a", "after: [a]", "after: [a]", "name: apart", "name: apart too")
	late := r.submit("after: [" + ids[3] + "]")
	for _, id := range []string{ids[0], ids[2], ids[3], ids[4]} {
		r.runAs(finished, id)
	}
	joinKeeping(t, r.database, time.Millisecond)
	awaitRows := func(want int) {
		testkit.Eventually(t, func() error {
			if rows := r.rows("jobs") + r.rows("dependencies") + r.rows("expired_jobs"); rows != want {
				return fmt.Errorf("there are %d rows", rows)
			}
			return nil
		})
	}
	awaitRows(5 + 3)
	same(t, "those that are kept", r.states(ids[0], ids[2], ids[3]), "succeeded succeeded succeeded")
	r.runAs(finished, late)
	r.runAs(finished, ids[1])
	awaitRows(0)
}

func TestAnotherUsersOutputsAndParametersAreNotForTheTaking(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	parent := g.as("ada").submit("outputs: [x], matrix: {KEY: [private]}")
	_, err := g.as("bob").trySubmitAll("after: [{job: " + parent + ", outputs: true}]")
	refused(t, err, codes.InvalidArgument, "belongs to ada")
	g.as("bob").submit("after: [" + parent + "]")
	g.as("root").submit("after: [{job: " + parent + ", outputs: true}]")
	same(t, "parameters", []int{len(g.as("ada").tasks(parent, 0)[0].GetParameters()), len(g.as("bob").tasks(parent, 0)[0].GetParameters())}, []int{1, 0})
	resp, _ := g.browse("bob", "GET", "/v1/jobs/"+parent+"/tasks/0/outputs/x", "")
	same(t, "a download", resp.StatusCode, http.StatusForbidden)

	g.as("root").putQueue("name: other")
	ids := g.as("bob").submitAll("name: a", "after: [a], queue: other")
	testkit.Must(g.as("bob").Jobs.KillJob(g.ctx, &tenderv1.KillJobRequest{Id: ids[0], Workflow: true}))
	g.grant(strings.Replace(users, `["*"]`, "[default]", 1))
	testkit.Eventually(t, func() error {
		_, err := g.as("bob").trySubmitAll("queue: other")
		if err == nil {
			return errors.New("bob may still submit to the other queue")
		}
		return nil
	})
	_, err = g.as("bob").Jobs.RetryJob(g.ctx, &tenderv1.RetryJobRequest{Id: ids[0], Workflow: true, Killed: true})
	refused(t, err, codes.PermissionDenied, `queue "other"`)
}

func TestExitCodesDecideARetry(t *testing.T) {
	r := start(t)
	timedOut := func(id string) *controlv1.Status {
		s := exited(id)
		s.Message = "Command terminated with signal Killed"
		return s
	}
	with := func(code int) func(string) *controlv1.Status {
		return func(id string) *controlv1.Status {
			s := exited(id)
			s.Message = fmt.Sprint("Command exited with status ", code)
			return s
		}
	}
	for codes, want := range map[string]string{"only_on: [75, 255]": "running failed failed", "never_on: [75]": "failed running running"} {
		var ids []string
		for _, end := range []func(string) *controlv1.Status{with(75), with(1), timedOut} {
			ids = append(ids, r.submit("retry: {limit: 1, "+codes+"}"))
			r.runAs(end, ids[len(ids)-1])
		}
		same(t, codes, r.states(ids...), want)
	}
}
