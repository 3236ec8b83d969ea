package jobchange

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/paging"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

const (
	// jobsPerChange is as many as one submission may have.
	jobsPerChange = 10_000
	maxRefusals   = 100
)

// Many is a request to change the jobs that pass a filter.
type Many struct {
	Action tenderv1.JobAction
	Filter jobview.JobFilter
	// Before is the id that an earlier call has reached.
	Before int64
	DryRun bool
	Retry  Retry
	// MayRun judges the spec of each job to retry or release.
	MayRun func(*tenderv1.JobSpec) error
	// Oversees says whether the caller may change a job.
	Oversees func(owner, queue string) bool
}

// ChangeJobs goes from the newest job to the oldest. So if it takes several calls, a child is killed before its parent's end could start it.
func ChangeJobs(ctx context.Context, s *store.Store, m Many) (*tenderv1.ChangeJobsResponse, error) {
	var found selection
	if err := s.Read(ctx, func(q *db.Queries) error { return found.read(ctx, q, m) }); err != nil || len(found.rows) == 0 {
		return found.reply(), err
	}
	write := s.Write
	if m.Action == tenderv1.JobAction_JOB_ACTION_RETRY {
		write = s.WriteWithSubmitLock
	}
	var resp *tenderv1.ChangeJobsResponse
	err := afterSweeps(ctx, s, func() error {
		return write(ctx, func(w *store.Writer) (err error) {
			resp, err = m.apply(ctx, w, found)
			return err
		})
	})
	return resp, err
}

// apply reads the jobs again, since they were selected without the lock.
func (m Many) apply(ctx context.Context, w *store.Writer, found selection) (*tenderv1.ChangeJobsResponse, error) {
	batch, err := w.Load(ctx, idsOf(found.rows), nil)
	if err != nil {
		return nil, err
	}
	var rows []db.Job
	for _, id := range idsOf(found.rows) {
		if row, kept := w.Jobs[id]; kept && m.changes(row) {
			rows = append(rows, row)
		}
	}
	if m.Action == tenderv1.JobAction_JOB_ACTION_RETRY {
		var refusals []error
		rows, refusals, err = m.Retry.sift(ctx, w, rows, endedTasks)
		found.refusals = slices.Concat(found.refusals, store.Each(refusals, func(refusal error) string { return status.Convert(refusal).Message() }))
	}
	if err == nil && !m.DryRun {
		err = m.save(ctx, w, batch, rows)
	}
	resp := found.reply()
	for _, row := range rows {
		resp.Jobs = append(resp.Jobs, jobview.Summary(batch.Job(lifecycle.JobID(row.ID)), row, found.titles[row.ID].Name))
	}
	return resp, err
}

func (m Many) save(ctx context.Context, w *store.Writer, batch *lifecycle.Batch, rows []db.Job) error {
	var err error
	switch m.Action {
	case tenderv1.JobAction_JOB_ACTION_RETRY:
		err = m.Retry.applyToJobs(ctx, w, batch, rows)
	case tenderv1.JobAction_JOB_ACTION_KILL:
		applyToAll(batch, rows, lifecycle.KillAsked{})
	default:
		applyToAll(batch, rows, lifecycle.HoldAsked{Held: m.Action == tenderv1.JobAction_JOB_ACTION_HOLD})
	}
	return errors.Join(err, w.Save(ctx, batch.Changes()), w.NotifyLauncher(ctx))
}

// byID reports whether the jobs are named. Each is then treated as a call for it alone would.
func (m Many) byID() bool { return len(m.Filter.IDs) > 0 }

// narrowed leaves Postgres to pass over most of the jobs that the action would not change.
func (m Many) narrowed() jobview.JobFilter {
	filter := m.Filter
	switch {
	case m.byID():
	case m.Action == tenderv1.JobAction_JOB_ACTION_RETRY:
		filter.Troubled = true
	case m.Action == tenderv1.JobAction_JOB_ACTION_RELEASE:
		filter.Held = true
	default:
		filter.Unfinished = true
	}
	return filter
}

func (m Many) changes(row db.Job) bool {
	job := store.JobOf(row)
	// A parent's retry revives what was skipped for its failure. To kill a job that was not needed would set off those that wait for a failure.
	mayStart := !job.Ended() && !job.Stopped() || job.Skipped() && (m.byID() || job.Stop == tenderv1.StopCause_STOP_CAUSE_ANCESTOR_FAILED)
	switch m.Action {
	case tenderv1.JobAction_JOB_ACTION_RETRY:
		return hasTasksToRetry(job) && !m.Retry.repeats(row) && (m.byID() || m.Retry.UndoKill || !job.WasKilled() && job.Stop != tenderv1.StopCause_STOP_CAUSE_KILLED)
	case tenderv1.JobAction_JOB_ACTION_RELEASE:
		return job.Held
	case tenderv1.JobAction_JOB_ACTION_HOLD:
		return !job.Held && (mayStart || m.byID() && job.Holdable())
	default:
		return mayStart
	}
}

// selection is the jobs that a request is to change, and what became of the others.
type selection struct {
	rows     []db.Job
	titles   map[int64]db.JobTitleListByIDRow
	refusals []string
	ofOthers int32
	next     int64
}

func (s *selection) read(ctx context.Context, q *db.Queries, m Many) error {
	rows, err := m.narrowed().Rows(ctx, q, m.Before, jobsPerChange+1)
	if err != nil {
		return err
	} else if len(rows) > jobsPerChange {
		rows, s.next = rows[:jobsPerChange], rows[jobsPerChange-1].ID
	}
	rows = slices.DeleteFunc(rows, func(row db.Job) bool { return !m.changes(row) })
	if s.titles, err = jobview.ReadTitles(ctx, q, rows); err != nil {
		return err
	}
	s.rows = slices.DeleteFunc(slices.Clone(rows), func(row db.Job) bool { return !m.Oversees(s.titles[row.ID].Owner, row.Queue) })
	s.ofOthers = int32(len(rows) - len(s.rows))
	if m.Action != tenderv1.JobAction_JOB_ACTION_RETRY && m.Action != tenderv1.JobAction_JOB_ACTION_RELEASE {
		return nil
	}
	rows, s.rows = s.rows, nil
	for some := range slices.Chunk(rows, store.SpecsPerRead) {
		specs, err := store.ReadSpecs(ctx, q, idsOf(some))
		if err != nil {
			return err
		}
		for _, row := range some {
			if denial := m.MayRun(specs[row.ID].Spec); denial == nil {
				s.rows = append(s.rows, row)
			} else {
				s.refusals = append(s.refusals, fmt.Sprintf("job %d: %s", row.ID, status.Convert(denial).Message()))
			}
		}
	}
	return nil
}

func (s *selection) reply() *tenderv1.ChangeJobsResponse {
	refusals := s.refusals
	if more := len(refusals) - maxRefusals; more > 0 {
		refusals = append(refusals[:maxRefusals:maxRefusals], fmt.Sprintf("%d more jobs were refused", more))
	}
	return &tenderv1.ChangeJobsResponse{Refusals: refusals, OfOthers: s.ofOthers, NextPageToken: paging.Token(s.next)}
}
