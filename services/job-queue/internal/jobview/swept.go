package jobview

import (
	"context"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// sweptJob is a job, with what a reader needs to see its tasks as its sweeps will leave them.
type sweptJob struct {
	lifecycle.Job
	// retrySerial is the serial of a retry's sweep, or 0 if there is none. A task whose last attempt
	// has a lower serial is pending again, though that attempt says that it failed or was killed.
	retrySerial int64
}

func readSwept(ctx context.Context, q *db.Queries, id lifecycle.JobID) (sweptJob, error) {
	row, err := ReadRow(ctx, q, id)
	if err != nil {
		return sweptJob{}, err
	}
	job := sweptJob{Job: store.JobOf(row)}
	sweeps, err := q.SweepListByJob(ctx, []int64{row.ID})
	for _, sweep := range sweeps {
		if sweep.Retry {
			job.retrySerial = sweep.Serial
		}
	}
	return job, err
}

// frontier is the index from which no task has begun, as far as the job's row tells.
func (j sweptJob) frontier() int32 {
	if j.Parents.PerTask {
		return j.Policy.Count
	}
	return j.Begun
}

// stateAfter is the state of a task that is not live, given its last attempt.
func (j sweptJob) stateAfter(last db.Attempt) tenderv1.TaskState {
	end := lifecycle.Phase(last.TaskEnd)
	if end != lifecycle.Succeeded && last.Serial < j.retrySerial {
		return j.UnbegunState()
	}
	return end.State()
}
