package store

import (
	"context"

	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tender-scheduler/tender/internal/lifecycle"
)

// sweep carries a stop or a retry to the job's tasks that the batch did not load.
func (w *writer) sweep(ctx context.Context, c lifecycle.Changes) error {
	number := func(id lifecycle.JobID) int64 { return int64(id) }
	if stopped := each(c.Stopped, number); len(stopped) > 0 {
		if err := w.LiveTaskKillWaiting(ctx, stopped); err != nil {
			return err
		}
		if err := w.LiveTaskWakeOpen(ctx, zeronull.Timestamptz(w.now), stopped); err != nil {
			return err
		}
	}
	if len(c.Retried) == 0 {
		return nil
	}
	return w.LiveTaskRevive(ctx, each(c.Retried, number))
}
