package dispatch

import (
	"context"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// evict stores the kills of victims, unless what the launcher decided from has changed since it read that.
func evict(ctx context.Context, w *store.Writer, evictions []*controlv1.Eviction) (c lifecycle.Changes, _ error) {
	if len(evictions) == 0 {
		return c, nil
	}
	tasks, err := w.ReadAttempts(ctx, store.Each(evictions, (*controlv1.Eviction).GetTaskId))
	if err != nil {
		return c, err
	}
	jobs := append(store.Each(tasks, func(t db.LiveTask) int64 { return t.JobID }), store.Each(evictions, (*controlv1.Eviction).GetForJobId)...)
	batch, err := w.Load(ctx, jobs, tasks)
	if err != nil {
		return c, err
	}
	queues, err := store.ReadQueues(ctx, w.Queries, store.Each(jobs, func(id int64) string { return w.Jobs[id].Queue }))
	if err != nil {
		return c, err
	}
	for _, e := range evictions {
		victim, ok := lifecycle.ParseAttemptID(e.GetTaskId())
		job := batch.Job(lifecycle.JobID(e.GetForJobId()))
		if retries, fresh := job.Startable(); ok && retries+fresh > 0 && !queues[w.Jobs[e.GetForJobId()].Queue].Paused &&
			queues[w.Jobs[int64(victim.Job)].Queue].Preemptible && batch.Task(victim.TaskID).AttemptID() == victim {
			batch.ApplyToTask(victim.TaskID, lifecycle.Preempted{For: job.ID})
		}
	}
	c = batch.Changes()
	return c, w.Save(ctx, c)
}
