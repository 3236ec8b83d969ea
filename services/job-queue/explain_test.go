package jobqueue_test

import (
	"regexp"
	"strings"
	"testing"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func busy(hostname string) *controlv1.AgentView {
	a := agent(hostname)
	a.Used, a.Tasks = &controlv1.Load{Amounts: &controlv1.Amounts{Cpus: 8000}}, 1
	return a
}

func waits(t *testing.T, job *tenderv1.Job, pattern string) {
	t.Helper()
	got := strings.TrimPrefix(job.GetWaitCause().String(), "WAIT_CAUSE_") + ": " + job.GetWaitReason()
	if !regexp.MustCompile("^" + pattern).MatchString(got) {
		t.Errorf("job %s waits for %q, want %q", job.GetId(), got, pattern)
	}
}

// page lists jobs in one call, by id.
func (r *replica) page() map[string]*tenderv1.Job {
	jobs := map[string]*tenderv1.Job{}
	for _, job := range testkit.Must(r.Jobs.ListJobs(r.ctx, &tenderv1.ListJobsRequest{})).GetJobs() {
		jobs[job.GetId()] = job
	}
	return jobs
}

func TestAJobThatNeverFitsIsAcceptedWithAWarning(t *testing.T) {
	r := start(t)
	r.subscribe()
	r.putQueue("name: film, paused: true")
	early := testkit.Must(r.Submit(r.ctx, spec("resources: {cpus: 16}")))
	same(t, "warnings with no view", early.GetWarnings(), nil)

	r.see(agent("a"), agent("b"))
	warning := []string{"cannot run on the cluster as it is: needs 16 cpus; the largest agent has 8"}
	jobs := testkit.Must(r.batch("resources: {cpus: 16}", "resources: {cpus: 16}, queue: film", ""))
	same(t, "warnings", [][]string{jobs[0].GetWarnings(), jobs[1].GetWarnings(), jobs[2].GetWarnings()}, [][]string{warning, warning, nil})
	waits(t, jobs[0], "NEVER_FITS: needs 16 cpus")
	waits(t, jobs[1], "QUEUE_PAUSED: queue film is paused")
	waits(t, jobs[2], "TURN: all 2 agents have room")
	same(t, "warnings later", r.job(early.GetId()).GetWarnings(), warning)
	same(t, "warnings with nothing pending", r.kill(early.GetId()).GetWarnings(), nil)
}

func TestExplainJobGroupsTheAgents(t *testing.T) {
	r := start(t)
	r.subscribe()
	r.see(agent("a"), busy("b"), busy("c"))
	same(t, "cordon", r.cordon("a"), nil)
	id := r.submit("")
	why := testkit.Must(r.Jobs.ExplainJob(r.ctx, &tenderv1.ExplainJobRequest{Id: id}))
	waits(t, why.GetJob(), "NO_ROOM: 1 of 3 agents is cordoned; the others lack cpus")
	same(t, "agents", why.GetAgents(), []*tenderv1.AgentGroup{
		{Verdict: "is cordoned", Count: 1, Hostnames: []string{"a"}}, {Verdict: "lack cpus", Count: 2, Hostnames: []string{"b", "c"}},
	})
	r.kill(id)
	r.expect("GET /v1/jobs/1/why", "", 200, `"agents":[]`)
	r.expect("GET /v1/jobs/2/why", "", 404, "no job")
}

func TestTasksAheadAreThoseThatRankFirstAndCouldStart(t *testing.T) {
	r := start(t)
	r.subscribe()
	r.see(busy("a"), busy("b"))
	r.putQueue("name: low, priority: -1")
	r.putQueue("name: idle, priority: 1, paused: true")
	testkit.Must(r.batch("count: 200", "count: 99, max_parallel: 10, resources: {cpus: 2}", "count: 3, retry: {limit: 1, backoff: 0s}",
		"priority: 1", "", "queue: low", "queue: idle"))
	r.report(exited(r.assign("3", 1)[0]))
	page := r.page()
	for id, want := range map[string]string{
		"4": "all 2 agents lack cpus", "3": "1 task is ahead; all", "1": "2 tasks are ahead; all", "2": "202 tasks are ahead; all",
		"5": "214 tasks are ahead; all", "6": "304 tasks are pending in queues of higher priority; all",
	} {
		waits(t, page[id], "NO_ROOM: "+want)
		waits(t, r.job(id), "NO_ROOM: "+want)
	}
	waits(t, testkit.Must(r.setPriority("5", 1)), "NO_ROOM: 1 task is ahead")
}

func TestInvariant13CountingWhatIsAheadIsBounded(t *testing.T) {
	r := start(t)
	r.subscribe()
	first, last := r.submit("priority: 2"), r.submit("")
	conn := r.connect()
	crowd := func(from, to int) {
		testkit.Must(conn.Exec(r.ctx, `INSERT INTO demand (job_id, retry, line, queue, priority, tasks, since)
			SELECT -generate_series($1::int, $2::int), false, 0, 'default', 1, 2, now()`, from, to))
	}
	crowd(1, 9998)
	waits(t, r.page()[last], "TURN: 19997 tasks are ahead")
	crowd(9999, 20_000)
	waits(t, r.page()[last], "TURN: over 19997 tasks are ahead")
	waits(t, r.page()[first], "TURN: waiting")
}

func TestTheMigrationRanksWhatAlreadyWaits(t *testing.T) {
	r := upgraded(t, 1)
	r.subscribe()
	waits(t, r.job(r.submit("queue: film")), "TURN: 2 tasks are ahead")
}

func TestJobsOfOneLineAreToldApartWhereTheyDiffer(t *testing.T) {
	r := start(t)
	r.subscribe()
	const onePerHost, picky = "count: 2, constraints: [{attribute: hostname, max_per: 1}]", "preferences: [{attribute: hostname, in: [z], wait: 1h}]"
	testkit.Must(r.batch("resources: {cpus: 8}", "resources: {cpus: 8}", onePerHost, onePerHost, picky, picky))
	r.assign("3", 1)
	testkit.Must(r.connect().Exec(r.ctx, "UPDATE demand SET since = since - interval '2h' WHERE job_id = 5"))
	only := busy("a")
	only.Jobs = map[int64]int32{3: 1}
	r.putView(&controlv1.View{Agents: []*controlv1.AgentView{only}, Reservations: []*controlv1.Reservation{{JobId: 1, AgentId: "id-a"}}})
	page := r.page()
	for id, want := range map[string]string{
		"1": "GATHERING", "2": "NO_ROOM", "3": ".*max_per", "4": ".*lacks cpus", "5": ".*lacks cpus", "6": ".*preference",
	} {
		waits(t, page[id], want)
	}
}

func TestQuotaCapAndBackoffAreExplained(t *testing.T) {
	r := start(t)
	r.subscribe()
	r.putQueue("name: film, quota: {cpus: 4}")
	r.putView(&controlv1.View{Agents: []*controlv1.AgentView{agent("a")}, Queues: map[string]*controlv1.Amounts{"film": {Cpus: 4000}}})
	testkit.Must(r.batch("queue: film", "count: 2, max_parallel: 1", "count: 2, retry: {limit: 1, backoff: 90h, max_backoff: 90h}"))
	r.assign("2", 1)
	attempts := r.assign("3", 2)
	r.report(exited(attempts[0]), exited(attempts[1]))
	testkit.Must(r.connect().Exec(r.ctx, "UPDATE live_tasks SET wake_at = wake_at - interval '10h' WHERE index = 1"))
	page := r.page()
	waits(t, page["1"], "QUOTA: queue film is at its quota of 4 cpus")
	waits(t, page["2"], "MAX_PARALLEL: at its max_parallel of 1")
	waits(t, page["3"], "BACKOFF: next retry in 80 h")
}

func TestASubmissionStandsIfItCannotBeExplained(t *testing.T) {
	r := start(t)
	blocker := testkit.Must(r.connect().Begin(r.ctx))
	testkit.Must(blocker.Exec(r.ctx, "LOCK TABLE cluster_view"))
	job := testkit.Must(r.Submit(r.ctx, spec("")))
	waits(t, job, "UNSPECIFIED: $")
	same(t, "rollback", blocker.Rollback(r.ctx), nil)
	waits(t, r.job(job.GetId()), "DISCONNECTED")
}
