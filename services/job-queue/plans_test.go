package jobqueue_test

import (
	"slices"
	"testing"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func (r *replica) assignAll(placements []*controlv1.Placement) *controlv1.AssignResponse {
	return testkit.Must(r.control.Assign(r.ctx, &controlv1.AssignRequest{Epoch: r.epoch, Placements: placements}))
}

// startFirst assigns a task of each of the first n jobs in line, and returns their ends.
func (r *replica) startFirst(n int32) (ends []*controlv1.Status) {
	var next []*controlv1.Placement
	for _, job := range r.demand(n).GetLines()[0].GetJobs() {
		next = append(next, &controlv1.Placement{JobId: job.GetJobId(), AgentId: "S0", Hostname: "agent1", Fresh: true})
	}
	for _, assignment := range r.assignAll(next).GetAssignments() {
		ends = append(ends, finished(assignment.GetTaskId()))
	}
	return ends
}

// pagesRead counts the pages of Tender's tables and indexes that have been looked at. A
// connection reports its counts when it ends, so this ends the job-queue's.
func (r *replica) pagesRead() (pages int64) {
	conn := r.connect()
	defer conn.Close(r.ctx)
	testkit.Must(conn.Exec(r.ctx, "UPDATE report_cursor SET cursor = 1e15")) // or reports would read the events in the background
	testkit.Must(conn.Exec(r.ctx, `SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
		WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'`))
	same(r.t, "counting", conn.QueryRow(r.ctx,
		"SELECT sum(heap_blks_read + heap_blks_hit + coalesce(idx_blks_read + idx_blks_hit, 0)) FROM pg_statio_user_tables").Scan(&pages), nil)
	for range 10 { // more than there were connections
		r.awaitReady()
	}
	return pages
}

func TestInvariant9RoundsReadFewPagesWhateverTheStatisticsSay(t *testing.T) {
	const backlog, batch, jobsInARound = 6000, 1000, 50
	for name, past := range map[string]struct{ jobs, survivors int }{
		"analysed when new": {0, 0}, "when emptied": {batch, 0}, "with one row in many pages": {batch, 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			submit := func(n int) {
				testkit.Must(r.Jobs.BatchSubmitJobs(r.ctx, &tenderv1.BatchSubmitJobsRequest{Specs: slices.Repeat([]*tenderv1.JobSpec{spec("")}, n)}))
			}
			conn := r.connect()
			for _, table := range []string{"jobs", "job_specs", "demand", "live_tasks", "attempts"} {
				testkit.Must(conn.Exec(r.ctx, "ALTER TABLE "+table+" SET (autovacuum_enabled = false, vacuum_truncate = false)"))
			}
			if past.jobs > 0 {
				submit(past.jobs)
				r.report(r.startFirst(int32(past.jobs - past.survivors))[past.survivors:]...)
			}
			testkit.Must(conn.Exec(r.ctx, `WITH expired AS (DELETE FROM jobs WHERE ended_at IS NOT NULL RETURNING id),
				specs AS (DELETE FROM job_specs WHERE job_id IN (SELECT id FROM expired)) DELETE FROM attempts`))
			testkit.Must(conn.Exec(r.ctx, "VACUUM ANALYZE"))
			for range backlog / batch {
				submit(batch)
			}
			for range backlog / batch / 2 {
				r.startFirst(batch)
			}
			r.demand(1) // which passes over the rows that have just gone

			before := r.pagesRead()
			r.report(r.startFirst(jobsInARound)...)
			for range jobsInARound / 10 {
				testkit.Must(r.Jobs.SubmitJob(r.ctx, &tenderv1.SubmitJobRequest{Spec: spec("labels: {few: x}"), Limit: &tenderv1.LabelLimit{Label: "few", MaxJobs: 99}}))
			}
			pages := (r.pagesRead() - before) / jobsInARound
			if pages > 100 { // it takes about 80
				t.Errorf("a job took %d pages", pages)
			}
		})
	}
}
