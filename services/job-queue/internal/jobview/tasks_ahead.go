package jobview

import (
	"context"

	"github.com/tender-scheduler/tender/internal/core/scheduler/explain"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// maxCounted is how many rows of a queue's demand are read to count what is ahead.
const maxCounted = 10_000

// countAhead adds to the jobs' facts how many tasks go before theirs. No job may be given twice.
func countAhead(ctx context.Context, q *db.Queries, jobs []*Job) error {
	byQueue := map[string][]*Job{}
	for _, job := range jobs {
		if cause, _ := job.facts.Cause(); explain.InLine(cause) {
			byQueue[job.Row.Queue] = append(byQueue[job.Row.Queue], job)
		}
	}
	if len(byQueue) == 0 {
		return nil
	}
	queues, err := q.QueueList(ctx)
	if err != nil {
		return err
	}
	for _, queue := range queues {
		if jobs := byQueue[queue.Name]; queue.FairUsers { // Its jobs have no one order.
			for _, job := range jobs {
				job.facts.Ahead.Above = pendingAbove(queues, queue.Priority)
			}
		} else if len(jobs) > 0 {
			if err := countInQueue(ctx, q, jobs, pendingAbove(queues, queue.Priority)); err != nil {
				return err
			}
		}
	}
	return nil
}

func pendingAbove(queues []db.Queue, priority float64) (pending int64) {
	for _, queue := range queues {
		if queue.Priority > priority && !queue.Paused {
			pending += queue.Pending
		}
	}
	return pending
}

func countInQueue(ctx context.Context, q *db.Queries, jobs []*Job, above int64) error {
	params := db.WaitCountAheadParams{Queue: jobs[0].Row.Queue, Bound: maxCounted, Wanted: int32(len(jobs))}
	for _, job := range jobs {
		if retries, _ := job.facts.Job.Startable(); retries > 0 {
			params.Retrying = append(params.Retrying, job.Row.ID)
		} else {
			params.Fresh = append(params.Fresh, job.Row.ID)
		}
	}
	rows, err := q.WaitCountAhead(ctx, params)
	counted, beyond := map[int64]int64{}, explain.Ahead{Above: above}
	for _, row := range rows {
		if _, met := counted[row.JobID]; !met {
			counted[row.JobID] = row.Ahead
		}
		if row.AtBound {
			beyond.Tasks, beyond.Over = row.Ahead, true
		}
	}
	for _, job := range jobs {
		job.facts.Ahead = beyond
		if tasks, met := counted[job.Row.ID]; met {
			job.facts.Ahead = explain.Ahead{Tasks: tasks, Above: above}
		}
	}
	return err
}
