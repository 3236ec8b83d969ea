package monitor

import (
	"context"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// To bound its cost, the search for a queue's oldest wait reads the first statsDepth jobs of its
// lowest statsRanks ranks. A rank is the new tasks of one priority, or its retries.
const (
	statsRanks = 100
	statsDepth = 32
)

// A schedule shows for recentLapse that a time has not fired. At most troubledSchedules are named.
const recentLapse, troubledSchedules = time.Hour, 100

// reading is what the metrics show of the database, read in one snapshot.
type reading struct {
	Framework  *tenderv1.Framework
	Queues     map[string]*queueStats
	SecretKeys map[store.KeyUse]bool
	// Lateness is how long the oldest time of any schedule has been due.
	Lateness time.Duration
	Troubled []db.ScheduleListTroubledRow
	// DeliverySeconds is the age of the oldest delivery.
	DeliverySeconds float64
}

// queueStats counts a queue's tasks. Retrying ones are among the Pending.
type queueStats struct {
	Pending, Running, Retrying, MaxPending int64
	Paused                                 bool
	// OldestWait is the longest that a job has had a task that could start.
	OldestWait time.Duration
}

// readStats costs the same however many tasks wait, and however many jobs have yet to begin.
func readStats(ctx context.Context, s *store.Store) (reading, error) {
	stats := reading{Queues: map[string]*queueStats{}}
	err := s.Read(ctx, func(q *db.Queries) error {
		if err := q.StatsKeepToIndexes(ctx); err != nil {
			return err
		}
		queues, err := q.QueueList(ctx)
		if err != nil {
			return err
		}
		for _, row := range queues {
			stats.Queues[row.Name] = &queueStats{Pending: row.Pending, Running: row.Running, MaxPending: row.MaxPending, Paused: row.Paused}
		}
		retrying, err := q.StatsRetrying(ctx)
		if err != nil {
			return err
		}
		for _, row := range retrying {
			if queue, ok := stats.Queues[row.Queue]; ok {
				queue.Retrying = row.Tasks
			}
		}
		oldest, err := q.StatsOldest(ctx, statsDepth, statsRanks)
		if err != nil {
			return err
		}
		for _, row := range oldest {
			stats.Queues[row.Queue].OldestWait = time.Duration(row.Seconds * float64(time.Second))
		}
		if stats.SecretKeys, err = s.KeysInUse(ctx, q); err != nil {
			return err
		}
		seen, err := q.ScheduleLook(ctx)
		if err != nil {
			return err
		} else if next := time.Time(seen.NextAt); !next.IsZero() {
			stats.Lateness = max(0, time.Time(seen.Now).Sub(next))
		}
		if stats.Troubled, err = q.ScheduleListTroubled(ctx, recentLapse, troubledSchedules); err != nil {
			return err
		}
		if stats.DeliverySeconds, err = q.DeliveryOldestSeconds(ctx); err != nil {
			return err
		}
		stats.Framework, err = store.ReadFramework(ctx, q)
		return err
	})
	return stats, err
}
