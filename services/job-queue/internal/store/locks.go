package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// The keys of Postgres's advisory locks. Writers hold them until they commit.
const (
	// writeLock is needed to change a job, task or queue that others can see. It is "tend" in ASCII.
	writeLock = 1952804452
	// submitLock is needed to add jobs or pending tasks, and to delete a job or a queue, which a
	// submission may have read. Whoever needs the write lock too takes this one first.
	submitLock = writeLock + 1
	// schemaLock is held by a migration, and shared by every write: the tables' triggers take it.
	schemaLock = writeLock + 2
)

// stallLimit is how long a replica that has frozen with a lock holds the others up.
const stallLimit = 2 * time.Second

// launcherWriters is 2 so that a report can wait at the write lock while an assignment holds it.
const launcherWriters = 2

// A semaphore admits a replica's writers of one kind to the locks. The others wait without
// a connection, so many writers of one kind never delay another kind.
type semaphore chan struct{}

func (s semaphore) acquire(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s semaphore) release() { <-s }

// ErrEpochOver refuses a launcher that is no longer the leader.
var ErrEpochOver = status.Error(codes.FailedPrecondition, "the lease has moved on to a later epoch")

// A WriteFunc is Store.Write or Store.WriteWithSubmitLock.
type WriteFunc func(context.Context, func(*Writer) error) error

// Write runs fn under the write lock, and commits unless it fails.
func (s *Store) Write(ctx context.Context, fn func(*Writer) error) error {
	return s.write(ctx, s.otherWriters, fn, func(w *Writer) error { return s.lock(ctx, w, writeLock) })
}

// WriteWithSubmitLock is Write for a change that a submission could conflict with, such as
// one that brings a queue nearer to its max_pending.
func (s *Store) WriteWithSubmitLock(ctx context.Context, fn func(*Writer) error) error {
	return s.write(ctx, s.submitters, fn, func(w *Writer) error { return s.lock(ctx, w, submitLock, writeLock) })
}

// WriteSchedules runs fn under the submit lock alone, and has every replica look at the schedules again.
func (s *Store) WriteSchedules(ctx context.Context, fn func(*Writer) error) error {
	return s.write(ctx, s.submitters, func(w *Writer) error {
		if err := fn(w); err != nil {
			return err
		}
		return w.WriterNotify(ctx, schedulesChannel)
	}, func(w *Writer) error { return s.lock(ctx, w, submitLock) })
}

// WriteNewJobs lets insert add jobs under the submit lock alone, so that it does not hold up scheduling.
// Only then does it take the write lock, to save the queue counts and the events of their changes, and
// to let link tell them of the jobs that they depend on.
func (s *Store) WriteNewJobs(ctx context.Context, insert func(*Writer) (lifecycle.Changes, error), link func(*Writer) error) error {
	return s.write(ctx, s.submitters, func(w *Writer) error {
		changes, err := insert(w)
		if err != nil || len(changes.Events) == 0 {
			return err
		}
		if err := s.lock(ctx, w, writeLock); err != nil {
			return err
		}
		if err := w.inOrder(ctx, changes, w.saveQueueCounts, w.saveEvents); err != nil {
			return err
		}
		return errors.Join(link(w), w.NotifyLauncher(ctx))
	}, func(w *Writer) error { return s.lock(ctx, w, submitLock) })
}

// WriteAs is Write for the launcher of an epoch. It fails if that epoch is over, and no later one
// begins until it has committed.
func (s *Store) WriteAs(ctx context.Context, epoch int64, fn func(*Writer) error) error {
	return s.write(ctx, s.launcher, fn, func(w *Writer) error {
		defer s.terminateStalled(ctx)()
		if err := w.WriterLock(ctx, writeLock); err != nil {
			return err
		}
		found, err := w.LeaseHold(ctx, epoch)
		if errors.Is(err, pgx.ErrNoRows) {
			return ErrEpochOver
		}
		w.Now, w.newest = time.Time(found.Now), found.Newest
		return err
	})
}

// BeginEpoch gives holder the lease, or is pgx.ErrNoRows. It waits for the last epoch's writers.
func (s *Store) BeginEpoch(ctx context.Context, holder string, term time.Duration) (lease db.LeaseAcquireRow, err error) {
	if err := s.candidates.acquire(ctx); err != nil {
		return lease, err
	}
	defer s.candidates.release()
	defer s.terminateStalled(ctx)()
	return s.SchedulerQueries().LeaseAcquire(ctx, holder, term)
}

func (s *Store) write(ctx context.Context, kind semaphore, fn, lock func(*Writer) error) error {
	if err := kind.acquire(ctx); err != nil {
		return err
	}
	w := &Writer{Keys: s.Keys(), copiesLogs: s.settings.CopiesLogs, Jobs: map[int64]db.Job{}, changedLines: map[int64]bool{}}
	err := transact(ctx, s.scheduler, beginWriting, func(q *db.Queries) error {
		w.Queries = q
		if err := lock(w); err != nil {
			return err
		} else if err := fn(w); err != nil {
			return err
		}
		return w.saveChangedLines(ctx)
	})
	kind.release()
	if err == nil && w.savedLogCopies {
		s.LogCopies.Raise()
	}
	if err == nil && w.savedDeliveries {
		s.Deliveries.Raise()
	}
	if err != nil || s.settings.Observe == nil {
		return err
	}
	for _, event := range w.events {
		job := w.Jobs[int64(event.Job.ID)]
		s.settings.Observe(Committed{event, job.Queue, time.Time(job.SubmittedAt)})
	}
	return nil
}

// lock takes locks in order, and then gives w the time and the cursor of the last event.
func (s *Store) lock(ctx context.Context, w *Writer, locks ...int64) error {
	defer s.terminateStalled(ctx)()
	for _, lock := range locks {
		if err := w.WriterLock(ctx, lock); err != nil {
			return err
		}
	}
	found, err := w.WriterBegin(ctx)
	w.Now, w.newest = time.Time(found.Now), found.Newest
	return err
}

// terminateStalled disconnects any frozen replica that holds a lock, until stop is called.
func (s *Store) terminateStalled(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(stallLimit/4, func() {
		for ticks := time.Tick(stallLimit / 4); ctx.Err() == nil; <-ticks {
			_ = s.SchedulerQueries().WriterTerminateStalled(ctx, []int64{writeLock, submitLock}, stallLimit) // the next tick tries again
		}
	})
	return func() { timer.Stop(); cancel() }
}
