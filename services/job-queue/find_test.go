package jobqueue_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

func (r *replica) find(filters string) string {
	return strings.Join(r.list(fill(&tenderv1.ListJobsRequest{PageSize: 2}, filters)), " ")
}

func TestAJobIsFoundByAnyPartOfItsNameInAnyCase(t *testing.T) {
	r := start(t)
	r.submitAll("name: Render-Übung", "name: 'a_b 100%'", "name: axb 1000", `name: 'ΟΔΟΣ 日本 \d [x]'`, "", "name: render-öbung")
	for part, want := range map[string]string{
		"RENDER": "6 1", "r-üBUNG": "1", "a_b": "2", "0%": "2", "%": "2", "οδος": "4", "οδοσ 日": "4", `\d [`: "4", `\`: "4", ".": "", "b 1": "3 2",
	} {
		same(t, part, r.find("name: '"+part+"'"), want)
	}
}

func TestJobsAreFoundByTimeAndBySeveralStates(t *testing.T) {
	r := start(t)
	ids := r.submitAll("", "", "", "", "")
	r.runAs(exited, ids[0])
	r.runAs(finished, ids[1])
	r.kill(ids[2])
	r.assign(ids[3], 1)
	testkit.Must(r.connect().Exec(r.ctx, "UPDATE jobs SET submitted_at = '2020-01-01Z'::timestamptz + id * interval '1 day' WHERE id < 4"))
	for filters, want := range map[string]string{
		"since: 24h": "5 4", "until: 1 day": "3 2 1", "since: '2020-01-03T01:00:00+01:00', until: '2020-01-04T00:00:00Z'": "2",
		"states: [failed, killed]": "3 1", "state: running, states: [failed]": "4 1", "states: [queued, succeeded], since: 1h": "5",
	} {
		same(t, filters, r.find(filters), want)
	}
	r.expect("GET /v1/jobs?state=succeeded&state=FAILED&until=1d&pageSize=1", "", http.StatusOK, `"id":"2"`)
	for query, want := range map[string]string{
		"since=yesterday": "since: must be a length of time", "until=2020-01-01": "until: must be", "since=-1h": "since: must be", "since=1h&until=2h": "until: must be later",
		"label==x": "label: must be KEY", "state=done": `state: \"done\" is not one of queued`,
	} {
		r.expect("GET /v1/jobs?"+query, "", http.StatusBadRequest, want)
	}
}

func TestEveryEventNamesItsJob(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	var jobs []string
	for i := range 70 { // more than are read at once
		jobs = append(jobs, fmt.Sprintf("name: n%d, labels: {n: '%[1]d'}", i+1))
	}
	g.runAs(exited, g.as("ada").submitAll(jobs...)[0])
	for _, user := range []string{"root", "vic"} {
		events := g.as(user).events(&tenderv1.WatchEventsRequest{})
		same(t, "events", len(events), 74)
		for _, event := range events {
			same(t, "its job", []any{event.GetName(), event.GetOwner(), event.GetQueue(), event.GetLabels(), event.GetCounts() != nil},
				[]any{"n" + event.GetJobId(), "ada", "default", map[string]string{"n": event.GetJobId()}, true})
		}
	}
}

func TestAWorkflowsGraphHasItsCriticalPath(t *testing.T) {
	r := start(t)
	outside := r.submit("")
	r.runAs(finished, outside)
	ids := r.submitAll("name: a, after: ['"+outside+"']", "name: quick, after: [a]", "name: slow, after: [a]", "name: z, after: [quick, slow, slow]")
	read := func(id string) *tenderv1.GetWorkflowResponse {
		return testkit.Must(r.Jobs.GetWorkflow(r.ctx, &tenderv1.GetWorkflowRequest{Id: id}))
	}
	same(t, "before any start", read(ids[2]).GetCriticalPath(), nil)
	r.runAs(finished, ids[0])
	slow := r.assign(ids[2], 1)[0]
	r.runAs(finished, ids[1])
	same(t, "while it runs", read(ids[3]).GetCriticalPath(), []string{ids[0], ids[2]})
	r.report(finished(slow))
	r.runAs(finished, ids[3])
	graph := read(ids[1])
	same(t, "at the end", graph.GetCriticalPath(), []string{ids[0], ids[2], ids[3]})
	same(t, "parents", [][]int32{graph.GetJobs()[0].GetParents(), graph.GetJobs()[3].GetParents()}, [][]int32{nil, {1, 2}})
	same(t, "a job with no workflow", len(read(r.submit("")).GetJobs()), 1)
	_, err := r.Jobs.GetWorkflow(r.ctx, &tenderv1.GetWorkflowRequest{Id: "99"})
	refused(t, err, codes.NotFound, "no job")
}
