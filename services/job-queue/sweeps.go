package jobqueue

import (
	"context"
	"time"
)

// sweepInterval stands behind the notifications of sweeps, which can be lost.
const sweepInterval = 5 * time.Second

// sweep carries stops and retries to the tasks of large jobs, until ctx ends. It rests
// between chunks for as long as the last one took, which leaves the turns to other jobs.
func (d *database) sweep(ctx context.Context) {
	for {
		begun, rest := d.store.Sweeps.Next(), sweepInterval
		if began := time.Now(); d.migrated.Load() && d.sweepChunk(ctx) {
			rest = time.Since(began)
		}
		select {
		case <-begun:
		case <-time.After(rest):
		case <-ctx.Done():
			return
		}
	}
}

func (d *database) sweepChunk(ctx context.Context) (more bool) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	more, err := d.store.Sweep(ctx)
	if err != nil && !passing(err) {
		d.log.Warn("cannot carry a kill or a retry to a job's tasks", "error", err)
	}
	return more && err == nil
}
