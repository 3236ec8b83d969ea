// Package jobchange does what users ask of jobs and pools that exist: kill, retry, hold, reprioritize, resize and renew.
package jobchange

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// KillJob stops a job: its pending tasks end at once, and the launcher kills the running ones.
func KillJob(ctx context.Context, s *store.Store, id lifecycle.JobID) (*tenderv1.Job, error) {
	return changeJob(ctx, s, s.Write, id, func(_ *store.Writer, batch *lifecycle.Batch, _ db.Job) error {
		batch.Apply(id, lifecycle.KillAsked{})
		return nil
	})
}

// KillWorkflow is KillJob for each job of a job's workflow, in one transaction. It leaves one that has ended as it is.
func KillWorkflow(ctx context.Context, s *store.Store, id lifecycle.JobID) (*tenderv1.Job, error) {
	return change(ctx, s, s.Write, id, func(w *store.Writer) (*lifecycle.Batch, error) {
		batch, rows, err := loadWorkflow(ctx, w, id, true)
		if slices.ContainsFunc(rows, func(row db.Job) bool { return !store.JobOf(row).Ended() }) {
			applyToAll(batch, rows, lifecycle.KillAsked{})
		}
		return batch, err
	}, jobMessage)
}

// HoldJob holds a job and, if whole, the rest of its workflow.
func HoldJob(ctx context.Context, s *store.Store, id lifecycle.JobID, whole bool) (*tenderv1.Job, error) {
	return change(ctx, s, s.Write, id, func(w *store.Writer) (*lifecycle.Batch, error) {
		batch, rows, err := loadWorkflow(ctx, w, id, whole)
		applyToAll(batch, rows, lifecycle.HoldAsked{Held: true})
		return batch, err
	}, jobMessage)
}

// ReleaseJob undoes HoldJob, if mayRun passes the spec of each job that is held.
func ReleaseJob(ctx context.Context, s *store.Store, id lifecycle.JobID, whole bool, mayRun func(*tenderv1.JobSpec) error) (*tenderv1.Job, error) {
	return change(ctx, s, s.Write, id, func(w *store.Writer) (*lifecycle.Batch, error) {
		batch, rows, err := loadWorkflow(ctx, w, id, whole)
		rows = slices.DeleteFunc(rows, func(row db.Job) bool { return !row.Held })
		applyToAll(batch, rows, lifecycle.HoldAsked{})
		return batch, cmp.Or(err, checkSpecs(ctx, w, rows, mayRun))
	}, jobMessage)
}

func applyToAll(batch *lifecycle.Batch, rows []db.Job, fact lifecycle.Fact) {
	for _, row := range rows {
		batch.Apply(lifecycle.JobID(row.ID), fact)
	}
}

// loadWorkflow loads a job and, if whole, the rest of its workflow.
func loadWorkflow(ctx context.Context, w *store.Writer, id lifecycle.JobID, whole bool) (*lifecycle.Batch, []db.Job, error) {
	rows, err := jobview.WorkflowRows(ctx, w.Queries, id, whole)
	return w.BatchOfAll(rows), rows, err
}

// SetJobPriority moves a job's waiting tasks within their lines.
func SetJobPriority(ctx context.Context, s *store.Store, id lifecycle.JobID, priority int32) (*tenderv1.Job, error) {
	return changeJob(ctx, s, s.Write, id, func(w *store.Writer, batch *lifecycle.Batch, row db.Job) error {
		switch {
		case store.JobOf(row).Ended():
			return status.Errorf(codes.FailedPrecondition, "job %v has ended, so it has no tasks to give a priority", id)
		case row.Priority == priority:
			return nil
		}
		batch.Apply(id, lifecycle.Reprioritized{})
		entries := store.LineEntries(store.JobOf(row), row.Line)
		w.NoteLines(entries[:]...)
		return w.JobSetPriority(ctx, priority, row.ID)
	})
}

// changeJob is change for a fact about the job alone.
func changeJob(ctx context.Context, s *store.Store, write store.WriteFunc, id lifecycle.JobID, apply func(*store.Writer, *lifecycle.Batch, db.Job) error) (*tenderv1.Job, error) {
	return change(ctx, s, write, id, func(w *store.Writer) (*lifecycle.Batch, error) {
		row, err := jobview.ReadRow(ctx, w.Queries, id)
		if err != nil {
			return nil, err
		}
		batch := w.BatchOf(row, nil)
		return batch, apply(w, batch, row)
	}, jobMessage)
}

func jobMessage(_ context.Context, _ *db.Queries, job *jobview.Job) (*tenderv1.Job, error) {
	return job.Message, nil
}

// change stores the batch that apply makes, and tells the launcher. It has the reply made before
// the commit, so that a change that is stored is never reported as failed.
func change[Reply any](ctx context.Context, s *store.Store, write store.WriteFunc, id lifecycle.JobID,
	apply func(*store.Writer) (*lifecycle.Batch, error), describe func(context.Context, *db.Queries, *jobview.Job) (*Reply, error),
) (reply *Reply, err error) {
	var job *jobview.Job
	err = write(ctx, func(w *store.Writer) error {
		batch, err := apply(w)
		if err != nil {
			return err
		}
		if err := errors.Join(w.Save(ctx, batch.Changes()), w.NotifyLauncher(ctx)); err != nil {
			return err
		}
		if job, err = jobview.ReadJob(ctx, w.Queries, id); err == nil {
			reply, err = describe(ctx, w.Queries, job)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	jobview.ExplainCommitted(ctx, s, []*jobview.Job{job}, true)
	return reply, nil
}
