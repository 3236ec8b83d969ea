package jobqueue_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func (r *replica) metric(series string) float64 {
	r.t.Helper()
	_, rest, found := strings.Cut(r.answer(http.MethodGet, "/metrics", nil), "\n"+series+" ")
	same(r.t, series+" is there", found, true)
	value, _, _ := strings.Cut(rest, "\n")
	return testkit.Must(strconv.ParseFloat(value, 64))
}

func TestOldestWaitIsFoundBehindHigherPriorities(t *testing.T) {
	r := start(t)
	r.putQueue("name: other")
	r.submit("priority: -1")
	old := r.submit("priority: 3")
	testkit.Must(r.Jobs.BatchSubmitJobs(r.ctx, &tenderv1.BatchSubmitJobsRequest{Specs: slices.Repeat([]*tenderv1.JobSpec{spec("priority: 5")}, 100)}))
	r.submit("queue: other")
	testkit.Must(r.connect().Exec(r.ctx, "UPDATE demand SET since = since - interval '7 hours' WHERE job_id = "+old))
	for queue, hours := range map[string]int{"default": 7, "other": 0} {
		same(t, queue, int(r.metric(fmt.Sprintf("tender_queue_oldest_wait_seconds{queue=%q}", queue))/3600), hours)
	}
}

func TestRetryingTasksFollowAKillAndARetry(t *testing.T) {
	r := start(t)
	const retrying = `tender_queue_retrying_tasks{queue="default"}`
	id := r.submit("count: 10, retry: {limit: 1, backoff: 1h, max_backoff: 1h}")
	attempts := r.assign(id, 3)
	r.report(exited(attempts[0]), exited(attempts[1]))
	same(t, "in backoff", r.metric(retrying), 2)
	r.kill(id)
	same(t, "killed", r.metric(retrying), 0)
	r.report(killed(attempts[2]))
	testkit.Must(r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: id, Killed: true}))
	same(t, "retried by hand", r.metric(retrying), 3)
}

func TestInvariant9AScrapeReadsFewPagesWhateverWaits(t *testing.T) {
	const backlog, batch = 10_000, 1000
	const scrapes = 20 // so that the pages of work in the background count for little
	for name, statistics := range map[string]string{"not analysed": "SELECT", "analysed": "ANALYZE"} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			conn := r.connect()
			for _, table := range []string{"jobs", "job_specs", "demand", "live_tasks", "events"} { // whose pages would count
				testkit.Must(conn.Exec(r.ctx, "ALTER TABLE "+table+" SET (autovacuum_enabled = false)"))
			}
			r.putQueue("name: other")
			r.assign(r.submit("count: 1000"), batch)
			for range backlog / batch {
				testkit.Must(r.Jobs.BatchSubmitJobs(r.ctx, &tenderv1.BatchSubmitJobsRequest{Specs: slices.Repeat([]*tenderv1.JobSpec{spec("")}, batch)}))
			}
			r.submit("queue: other")
			testkit.Must(conn.Exec(r.ctx, statistics))
			before := r.pagesRead()
			for range scrapes {
				testkit.Eventually(t, func() error {
					if r.metric("tender_postgres_up") != 1 {
						return errors.New("the scrape got a connection that counting had ended")
					}
					return nil
				})
			}
			if pages := (r.pagesRead() - before) / scrapes; pages > 300 { // it takes about 90, and a scan takes 1,000
				t.Errorf("a scrape took %d pages", pages)
			}
		})
	}
}
