package store

import (
	"cmp"
	"context"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

const (
	jobsPerExpiry = 200
	rowsPerExpiry = 2000
	// piecesPerExpiry is lower, since each is 1 MiB.
	piecesPerExpiry = 64
)

// Expire deletes one batch each of the events, the ended jobs, their attempts and pools'
// ended workers that are older than retention. It reports whether there may be more.
func (s *Store) Expire(ctx context.Context, retention time.Duration) (more bool, err error) {
	q := s.Queries()
	events, err := q.EventExpire(ctx, rowsPerExpiry, retention)
	if err != nil {
		return false, err
	}
	// A job is deleted under the locks, so that it is not retried meanwhile. Its attempts,
	// which may be millions, are deleted afterwards with no lock.
	jobs, err := q.JobListToExpire(ctx, retention, 1)
	if err == nil && len(jobs) > 0 {
		err = s.WriteWithSubmitLock(ctx, func(w *Writer) error {
			ids, err := w.JobListToExpire(ctx, retention, jobsPerExpiry)
			return cmp.Or(err, w.JobExpire(ctx, ids))
		})
	}
	if err != nil {
		return false, err
	}
	more = len(jobs) > 0 || events == rowsPerExpiry
	for _, kind := range []struct {
		expire func(context.Context, int32) (int64, error)
		most   int32
	}{
		{q.AttemptExpire, rowsPerExpiry},
		{q.OutputExpire, rowsPerExpiry},
		{q.DependencyExpire, rowsPerExpiry},
		{q.SecretFetchExpire, rowsPerExpiry},
		{q.PieceExpire, piecesPerExpiry},
		{func(ctx context.Context, most int32) (int64, error) { return q.WorkerExpire(ctx, retention, most) }, rowsPerExpiry},
	} {
		rows, err := kind.expire(ctx, kind.most)
		if err != nil {
			return false, err
		}
		more = more || rows == int64(kind.most)
	}
	return more, q.ExpiredJobForget(ctx)
}

// keptAttempts bounds a task's history, since a job that retries for ever never expires.
const keptAttempts = 1000

// UnsureOutcomes are those of an attempt that may have run, though it was never heard to start.
var UnsureOutcomes = []int16{int16(tenderv1.Outcome_OUTCOME_LOST), int16(tenderv1.Outcome_OUTCOME_KILLED)}

func (w *Writer) forgetAttempts(ctx context.Context, c lifecycle.Changes) error {
	p := db.AttemptForgetParams{UnsureOutcomes: UnsureOutcomes}
	for _, task := range c.Ended {
		if old := task.Attempt.Number - keptAttempts; old > 0 {
			p.JobID, p.Index, p.Attempt = append(p.JobID, int64(task.ID.Job)), append(p.Index, task.ID.Index), append(p.Attempt, old)
		}
	}
	if len(p.JobID) == 0 {
		return nil
	}
	return w.AttemptForget(ctx, p)
}
