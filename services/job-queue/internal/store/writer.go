package store

import (
	"context"
	"slices"
	"time"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/platform/trust"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// Writer is a transaction that holds the write lock or the submit lock.
type Writer struct {
	*db.Queries
	Now  time.Time // by the database's clock
	Keys trust.Keyring
	// Jobs has the row of each job that a batch may change, as it was loaded.
	Jobs map[int64]db.Job
	// ChangedChildren is set once Save has changed other jobs than its batch's.
	ChangedChildren bool
	// TellsAllChildren has Save go past its usual budget, to leave no child that has not seen its parent's change.
	TellsAllChildren bool

	copiesLogs, savedLogCopies, savedDeliveries bool
	newest                                      int64 // the cursor of the log's last event
	changedLines                                map[int64]bool
	events                                      []*lifecycle.Event // that it has saved
}

// NotifyLauncher hints that what should run has changed.
func (w *Writer) NotifyLauncher(ctx context.Context) error { return w.WriterNotify(ctx, demandChannel) }

// Load reads jobs, by ids that may repeat or not exist, into a batch with tasks.
func (w *Writer) Load(ctx context.Context, jobIDs []int64, tasks []db.LiveTask) (*lifecycle.Batch, error) {
	rows, err := w.JobListByID(ctx, Distinct(jobIDs))
	if err != nil {
		return nil, err
	}
	return w.BatchOfAll(rows, tasks...), nil
}

// BatchOfAll is Load for jobs whose rows are at hand.
func (w *Writer) BatchOfAll(rows []db.Job, tasks ...db.LiveTask) *lifecycle.Batch {
	for _, row := range rows {
		w.Jobs[row.ID] = row
	}
	return lifecycle.NewBatch(w.Now, Each(rows, JobOf), Each(tasks, LiveTaskOf))
}

// ReadAttempts reads the live tasks of the attempts that some Mesos tasks carry.
func (w *Writer) ReadAttempts(ctx context.Context, mesosTaskIDs []string) ([]db.LiveTask, error) {
	ids := slices.Concat(Each(mesosTaskIDs, lifecycle.AttemptsOf)...)
	return w.LiveTaskListByID(ctx, Each(ids, func(id lifecycle.AttemptID) int64 { return int64(id.Job) }), Each(ids, func(id lifecycle.AttemptID) int32 { return id.Index }))
}

// Observe stores what statuses change.
func (w *Writer) Observe(ctx context.Context, statuses []lifecycle.Observation) (lifecycle.Changes, error) {
	tasks, err := w.ReadAttempts(ctx, Each(statuses, func(o lifecycle.Observation) string { return o.TaskID }))
	if err != nil {
		return lifecycle.Changes{}, err
	}
	batch, err := w.Load(ctx, Each(tasks, func(t db.LiveTask) int64 { return t.JobID }), tasks)
	if err != nil {
		return lifecycle.Changes{}, err
	}
	for _, status := range statuses {
		batch.Observe(status)
	}
	changes := batch.Changes()
	return changes, w.Save(ctx, changes)
}

// BatchOf is Load for one job whose row is at hand.
func (w *Writer) BatchOf(job db.Job, tasks []db.LiveTask) *lifecycle.Batch {
	return w.BatchOfAll([]db.Job{job}, tasks...)
}

// Committed is an event that this replica has stored.
type Committed struct {
	*lifecycle.Event
	Queue string
	// SubmittedAt is its job's.
	SubmittedAt time.Time
}
