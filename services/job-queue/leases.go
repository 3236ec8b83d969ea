package jobqueue

import (
	"context"
	"time"

	"github.com/tender-scheduler/tender/services/job-queue/internal/pools"
)

// enforceLeases kills the pools whose owners have gone, until ctx ends.
func (d *database) enforceLeases(ctx context.Context) {
	var attendance pools.Attendance
	for ticks := time.Tick(pools.CheckInterval); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		if !d.migrated.Load() {
			continue
		}
		check, cancel := context.WithTimeout(ctx, callTimeout)
		err := d.store.ExpireLeases(check, func(term time.Duration) bool { return attendance.Covers(term, time.Now()) })
		cancel()
		if err == nil {
			attendance.Note(time.Now())
		} else if !passing(err) {
			d.log.Warn("cannot enforce the pools' leases", "error", err)
		}
	}
}
