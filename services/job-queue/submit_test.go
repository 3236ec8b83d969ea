package jobqueue_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func (r *replica) batch(fields ...string) ([]*tenderv1.Job, error) {
	var req tenderv1.BatchSubmitJobsRequest
	for _, f := range fields {
		req.Specs = append(req.Specs, spec(f))
	}
	resp, err := r.Jobs.BatchSubmitJobs(r.ctx, &req)
	return resp.GetJobs(), err
}

func (r *replica) list(req *tenderv1.ListJobsRequest) (ids []string) {
	for _, job := range all(r.ListJobs(r.ctx, req)) {
		ids = append(ids, job.GetId())
	}
	return ids
}

func TestJobIsStoredWithItsDefaults(t *testing.T) {
	r := start(t)
	job := r.job(r.submit("name: \"Robert'); DROP TABLE jobs;--\""))
	same(t, "spec", job.GetSpec(), spec(`name: "Robert'); DROP TABLE jobs;--", queue: default, count: 1,
		resources: {cpus: 1, memory: 128MiB}, retry: {backoff: 1s, max_backoff: 60s}, unreachable_grace: 5m`))
	same(t, "state", job.GetState(), tenderv1.JobState_JOB_STATE_QUEUED)
	same(t, "wait reason", job.GetWaitReason(), "no launcher is connected to Mesos")
}

func TestReplicasThatStartTogetherShareOneSchemaAndOneKey(t *testing.T) {
	t.Parallel()
	database := dbtest.New(t)
	replicas := []*replica{join(t, database), join(t, database), join(t, database), join(t, database)}
	for _, r := range replicas {
		r.awaitReady()
	}
	var group errgroup.Group
	for i := range 12 {
		group.Go(func() error {
			_, err := replicas[i%len(replicas)].batch(fmt.Sprint("idempotency_key: k", i%2), fmt.Sprint("idempotency_key: k", 1-i%2))
			return err
		})
	}
	same(t, "error", group.Wait(), nil)
	same(t, "jobs", replicas[0].list(nil), []string{"2", "1"})
}

func TestIdempotencyKey(t *testing.T) {
	r := start(t)
	first := r.submit("idempotency_key: k")
	same(t, "with a default spelled out", r.submit("idempotency_key: k, count: 1"), first)
	_, err := r.Submit(r.ctx, spec("idempotency_key: k, count: 2"))
	refused(t, err, codes.AlreadyExists, `spec.idempotency_key "k" already names job 1`)

	jobs := testkit.Must(r.batch("idempotency_key: j", "idempotency_key: k", "idempotency_key: j", "", ""))
	same(t, "ids", []string{jobs[0].GetId(), jobs[1].GetId(), jobs[2].GetId(), jobs[3].GetId(), jobs[4].GetId()}, []string{"2", "1", "2", "3", "4"})
}

func TestRequestIDMakesARepeatHarmless(t *testing.T) {
	r := start(t)
	req := &tenderv1.BatchSubmitJobsRequest{RequestId: "r", Specs: []*tenderv1.JobSpec{spec(""), spec("")}}
	same(t, "repeat", testkit.Must(r.Jobs.BatchSubmitJobs(r.ctx, req)), testkit.Must(r.Jobs.BatchSubmitJobs(r.ctx, req)))
	same(t, "jobs", r.list(nil), []string{"2", "1"})
}

func TestBatchIsAllOrNothing(t *testing.T) {
	r := start(t)
	_, err := r.batch("", "queue: nowhere")
	refused(t, err, codes.InvalidArgument, `specs[1].queue: there is no queue "nowhere"`)
	_, err = r.batch("", "resources: {cpus: 0}")
	refused(t, err, codes.InvalidArgument, "specs[1].resources.cpus")
	_, err = r.batch("idempotency_key: k", "idempotency_key: k, name: other")
	refused(t, err, codes.AlreadyExists, "specs[1].idempotency_key")
	_, err = r.batch(make([]string, 10_001)...)
	refused(t, err, codes.InvalidArgument, "specs: must contain no more than 10000")
	same(t, "jobs", r.list(nil), nil)
	same(t, "events", len(r.events(&tenderv1.WatchEventsRequest{})), 0)

	same(t, "jobs of a full batch", len(testkit.Must(r.batch(make([]string, 10_000)...))), 10_000)
}

func TestMaxPendingCountsWhatWaits(t *testing.T) {
	r := start(t)
	r.putQueue("name: small, max_pending: 3")
	id := r.submit("queue: small, count: 3, idempotency_key: k, retry: {limit: 1}")
	_, err := r.Submit(r.ctx, spec("queue: small"))
	refused(t, err, codes.ResourceExhausted, "3 tasks are pending")
	same(t, "a repeat at a full queue", r.submit("queue: small, count: 3, idempotency_key: k, retry: {limit: 1}"), id)

	attempts := r.assign(id, 2)
	r.report(exited(attempts[0]))
	_, err = r.batch("queue: small", "queue: small")
	refused(t, err, codes.ResourceExhausted, "2 tasks are pending, 2 more")
	r.kill(id)
	r.submit("queue: small, count: 3")
}

func TestARetryByHandKeepsWithinMaxPendingAndKeepsTheJobsStart(t *testing.T) {
	r := start(t)
	r.putQueue("name: small, max_pending: 2")
	id := r.submit("queue: small, count: 2")
	attempts := r.assign(id, 2)
	r.report(exited(attempts[0]), exited(attempts[1]))
	started, other := r.job(id).GetStartedAt(), r.submit("queue: small")
	_, err := r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: id})
	refused(t, err, codes.ResourceExhausted, "1 tasks are pending, 2 more")

	r.kill(other)
	testkit.Must(r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: id}))
	same(t, "state", r.job(id).GetState(), tenderv1.JobState_JOB_STATE_QUEUED)
	r.assign(id, 1)
	same(t, "state", r.job(id).GetState(), tenderv1.JobState_JOB_STATE_RUNNING)
	same(t, "start", r.job(id).GetStartedAt(), started)
}

func TestListFiltersAndPages(t *testing.T) {
	r := start(t)
	r.putQueue("name: film")
	testkit.Must(r.batch("labels: {team: a, x: '%'}", "queue: film, labels: {team: b}", "queue: film", "labels: {team: a}"))
	r.kill("3")
	for name, tt := range map[string]struct {
		req  *tenderv1.ListJobsRequest
		want []string
	}{
		"all":        {&tenderv1.ListJobsRequest{PageSize: 3}, []string{"4", "3", "2", "1"}},
		"queue":      {&tenderv1.ListJobsRequest{PageSize: 1, Queue: "film"}, []string{"3", "2"}},
		"state":      {&tenderv1.ListJobsRequest{State: tenderv1.JobState_JOB_STATE_KILLED}, []string{"3"}},
		"label":      {&tenderv1.ListJobsRequest{Label: []string{"team=a"}}, []string{"4", "1"}},
		"label key":  {&tenderv1.ListJobsRequest{Label: []string{"team"}}, []string{"4", "2", "1"}},
		"two labels": {&tenderv1.ListJobsRequest{Label: []string{"team=a", "x=%"}}, []string{"1"}},
		"no pattern": {&tenderv1.ListJobsRequest{Label: []string{"team=%"}}, nil},
	} {
		same(t, name, r.list(tt.req), tt.want)
	}
	_, err := r.Jobs.ListJobs(r.ctx, &tenderv1.ListJobsRequest{PageToken: "?"})
	refused(t, err, codes.InvalidArgument, "page_token")
}

func TestListFindsJobsInEveryState(t *testing.T) {
	r := start(t)
	queued, started, succeeded, failed, stopped := r.submit(""), r.submit("count: 2"), r.submit(""), r.submit(""), r.submit("")
	r.report(exited(r.assign(started, 1)[0]), finished(r.assign(succeeded, 1)[0]), exited(r.assign(failed, 1)[0]))
	r.kill(stopped)
	for i, id := range []string{queued, started, succeeded, failed, stopped} {
		state := tenderv1.JobState(i + 1)
		same(t, state.String(), r.list(&tenderv1.ListJobsRequest{State: state}), []string{id})
	}
}

func TestInvariant13PagesAreBoundedInBytes(t *testing.T) {
	r := start(t)
	large := "constraints: [{attribute: a, in: [" + strings.Repeat("x", 100_000) + "]}]"
	for range 40 {
		r.submit(large)
	}
	page := testkit.Must(r.Jobs.ListJobs(r.ctx, &tenderv1.ListJobsRequest{}))
	same(t, "jobs on the first page", len(page.GetJobs()), 31)
	same(t, "jobs on all pages", len(r.list(nil)), 40)

	id := r.submit("count: 1000, " + large)
	same(t, "attempts of one round", len(r.assign(id, 1000)), 167)
}

func TestQueues(t *testing.T) {
	r := start(t)
	remove := func(name string) error {
		_, err := r.Queues.DeleteQueue(r.ctx, &tenderv1.DeleteQueueRequest{Name: name})
		return err
	}
	r.putQueue("name: film, priority: 1.5, quota: {cpus: 4}, paused: true")
	id := r.submit("queue: film, count: 2")
	same(t, "queues", testkit.Must(r.Queues.ListQueues(r.ctx, &tenderv1.ListQueuesRequest{})).GetQueues(), []*tenderv1.Queue{
		fill(&tenderv1.Queue{}, `name: default, weight: 1, role: "*"`),
		fill(&tenderv1.Queue{}, `name: film, priority: 1.5, weight: 1, role: "*", quota: {cpus: 4}, paused: true, pending: 2`),
	})
	same(t, "demand while paused", r.lines(1), nil)
	same(t, "attempts while paused", r.assign(id, 1), nil)
	same(t, "wait reason", r.job(id).GetWaitReason(), "queue film is paused")

	refused(t, remove("default"), codes.FailedPrecondition, "cannot be deleted")
	refused(t, remove("film"), codes.FailedPrecondition, "2 pending")
	r.kill(id)
	same(t, "delete", remove("film"), nil)
	refused(t, remove("film"), codes.NotFound, "no queue")
	_, err := r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: id, Killed: true})
	refused(t, err, codes.FailedPrecondition, "queue film was deleted")
}

func TestALimitTakesALabelAsListingDoes(t *testing.T) {
	r := start(t)
	submit := func(limit, labels string) error {
		_, err := r.Jobs.SubmitJob(r.ctx, &tenderv1.SubmitJobRequest{
			Spec: spec("labels: {" + labels + "}"), Limit: &tenderv1.LabelLimit{Label: limit, MaxJobs: 1},
		})
		return err
	}
	r.submit("labels: {team: print}")
	long := strings.Repeat("v", 1024)
	for _, value := range []string{"film", "", "a=b", long} {
		labels := "team: '" + value + "'"
		same(t, "the first job of "+labels, submit("team="+value, labels), nil)
		refused(t, submit("team="+value, labels), codes.ResourceExhausted, "the limit is 1")
	}
	refused(t, submit("team", "team: other"), codes.ResourceExhausted, "5 jobs with the label")
	r.expect("POST /v1/jobs?limit.label=team=film&limit.maxJobs=1", "{command: x, labels: {team: film}}", 429, "the limit is 1")
	for _, impossible := range []string{"=film", long, "team=" + long + "v"} {
		refused(t, submit(impossible, "team: film"), codes.InvalidArgument, "limit.label")
	}
}

func TestALimitOnAValueHoldsForJobsThatArriveTogether(t *testing.T) {
	r := start(t)
	release := r.holdUpSubmissions()
	const calls = 20
	errs := flood(calls, func() error {
		_, err := r.Jobs.SubmitJob(r.ctx, &tenderv1.SubmitJobRequest{
			Spec: spec("labels: {team: film}"), Limit: &tenderv1.LabelLimit{Label: "team=film", MaxJobs: 3},
		})
		return err
	})
	release()
	for range calls {
		if err := <-errs; err != nil {
			refused(t, err, codes.ResourceExhausted, "the limit is 3")
		}
	}
	same(t, "jobs", len(r.list(&tenderv1.ListJobsRequest{Label: []string{"team"}})), 3)
}
