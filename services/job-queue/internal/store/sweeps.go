package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// A stop or a retry changes a job's counts at once. A sweep carries it to the rows of the
// job's tasks, one chunk in each transaction. Until it is done, readers show the rows as they will be.
//
// A job has at most one sweep of each kind, since a retry waits for those before it. A
// stop cannot wait, so the two may go side by side, in any order.
const tasksPerChunk = 1000

const anyJob lifecycle.JobID = 0

// Sweep does one chunk of the sweep that has waited longest. It reports whether there may be more.
func (s *Store) Sweep(ctx context.Context) (more bool, err error) {
	if some, err := s.Queries().SweepAny(ctx); err != nil || !some {
		return false, err
	}
	return s.sweepJob(ctx, anyJob)
}

func (s *Store) sweepJob(ctx context.Context, id lifecycle.JobID) (more bool, err error) {
	err = s.Write(ctx, func(w *Writer) error {
		sweep, err := w.SweepNext(ctx, int64(id))
		if more = err == nil; errors.Is(err, pgx.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		if _, err := w.advance(ctx, sweep, tasksPerChunk); err != nil || sweep.Retry {
			return err
		}
		return w.NotifyLauncher(ctx) // attempts may be due for their kills
	})
	return more, err
}

// FinishSweeps does all that is left of a job's sweeps.
func (s *Store) FinishSweeps(ctx context.Context, id lifecycle.JobID) error {
	for {
		if more, err := s.sweepJob(ctx, id); err != nil || !more {
			return err
		}
	}
}

// sweep begins the sweeps of a batch's stops and retries, and keeps earlier retries' sweeps ahead of the launcher.
func (w *Writer) sweep(ctx context.Context, c lifecycle.Changes) error {
	if err := w.beginSweeps(ctx, c.Stopped, false); err != nil {
		return err
	}
	if err := w.beginSweeps(ctx, c.Retried, true); err != nil {
		return err
	}
	return w.sweepAhead(ctx, c)
}

// beginSweeps stores a sweep for each job, and does one chunk of the first job's. For most jobs that is all of it.
func (w *Writer) beginSweeps(ctx context.Context, jobs []lifecycle.JobID, retry bool) error {
	if len(jobs) == 0 {
		return nil
	}
	if err := w.SweepInsert(ctx, jobNumbers(jobs), retry); err != nil {
		return err
	}
	first, err := w.SweepNext(ctx, int64(jobs[0]))
	if err != nil {
		return err
	}
	if done, err := w.advance(ctx, first, tasksPerChunk); err != nil || (done && len(jobs) == 1) {
		return err
	}
	return w.WriterNotify(ctx, sweepsChannel)
}

// sweepAhead sweeps as many of a retried job's tasks as a round took, so that the next
// round finds rows for the demand that it is shown.
func (w *Writer) sweepAhead(ctx context.Context, c lifecycle.Changes) error {
	var jobs []int64
	taken := map[int64]int32{}
	for _, change := range c.Jobs {
		if job := change.After; 0 < job.Ready && job.Ready < change.Before.Ready {
			jobs, taken[int64(job.ID)] = append(jobs, int64(job.ID)), change.Before.Ready-job.Ready
		}
	}
	if len(jobs) == 0 {
		return nil
	}
	sweeps, err := w.SweepListByJob(ctx, jobs)
	if err != nil {
		return err
	}
	for _, sweep := range sweeps {
		if _, err := w.advance(ctx, sweep, taken[sweep.JobID]); err != nil {
			return err
		}
	}
	return nil
}

// advance takes a sweep past size more tasks, or to its end.
func (w *Writer) advance(ctx context.Context, sweep db.Sweep, size int32) (done bool, err error) {
	var next db.SweepRetryRow
	if sweep.Retry {
		next, err = w.SweepRetry(ctx, db.SweepRetryParams{
			JobID: sweep.JobID, FirstEnd: sweep.NextEnd, First: sweep.NextIndex, Size: size, Serial: sweep.Serial,
		})
	} else {
		next.NextIndex, err = w.SweepStop(ctx, db.SweepStopParams{JobID: sweep.JobID, First: sweep.NextIndex, Size: size, Now: zeronull.Timestamptz(w.Now)})
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return true, w.SweepDelete(ctx, sweep.JobID, sweep.Retry)
	} else if err != nil {
		return false, err
	}
	return false, w.SweepMove(ctx, db.SweepMoveParams{JobID: sweep.JobID, Retry: sweep.Retry, NextEnd: next.NextEnd, NextIndex: next.NextIndex})
}
