package jobchange

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Retry is a request to run failed tasks again.
type Retry struct {
	// RequestID, if it is not empty, makes a repeat do nothing.
	RequestID string
	// UndoKill retries a job that was killed, and Workflow every job of its workflow.
	UndoKill, Workflow bool
	// MayRun judges each of the workflow's specs.
	MayRun func(*tenderv1.JobSpec) error
}

// maxSettles is how many transactions a retry waits for, to have its job's descendants revived when it returns.
const maxSettles = 200

// unswept are the jobs whose sweeps must first be finished.
type unswept []db.Sweep

func (unswept) Error() string { return "a job has a sweep" }

// RetryJob makes a job's failed tasks pending again.
func RetryJob(ctx context.Context, s *store.Store, id lifecycle.JobID, r Retry) (*tenderv1.Job, error) {
	for {
		job, err := change(ctx, s, s.WriteWithSubmitLock, id, func(w *store.Writer) (*lifecycle.Batch, error) { return r.apply(ctx, w, id) }, jobMessage)
		sweeps, mustSweep := errors.AsType[unswept](err)
		if !mustSweep {
			for i, more := 0, err == nil; more && i < maxSettles; i++ {
				more, _ = s.Settle(ctx) // The retry is stored, and any replica carries this on.
			}
			return job, err
		}
		for _, sweep := range sweeps {
			if err := s.FinishSweeps(ctx, lifecycle.JobID(sweep.JobID)); err != nil {
				return nil, err
			}
		}
	}
}

func (r Retry) apply(ctx context.Context, w *store.Writer, id lifecycle.JobID) (*lifecycle.Batch, error) {
	batch, rows, err := loadWorkflow(ctx, w, id, r.Workflow)
	if err != nil || (r.RequestID != "" && r.RequestID == w.Jobs[int64(id)].LastRetry) {
		return batch, err
	}
	if len(rows) > 1 {
		rows = slices.DeleteFunc(rows, func(row db.Job) bool {
			return row.PoolKind != 0 || row.Failed+row.Killed == 0 && !store.JobOf(row).Stopping()
		})
	}
	ids := store.Each(rows, func(row db.Job) int64 { return row.ID })
	if err := r.check(ctx, w, rows); err != nil {
		return nil, err
	}
	if sweeps, err := w.SweepListByJob(ctx, ids); err != nil {
		return nil, err
	} else if len(sweeps) > 0 {
		return nil, unswept(sweeps)
	}
	for _, id := range ids {
		batch.Apply(lifecycle.JobID(id), lifecycle.RetryAsked{})
	}
	return batch, w.JobNoteRetry(ctx, r.RequestID, append(ids, int64(id)))
}

func (r Retry) check(ctx context.Context, w *store.Writer, rows []db.Job) error {
	queues, err := store.ReadQueues(ctx, w.Queries, store.Each(rows, func(row db.Job) string { return row.Queue }))
	if err != nil {
		return err
	}
	again := map[string]int64{}
	for _, row := range rows {
		if _, ok := queues[row.Queue]; !ok {
			return status.Errorf(codes.FailedPrecondition, "job %v's queue %s was deleted: create it again first", row.ID, row.Queue)
		} else if err := r.refusal(store.JobOf(row)); err != nil {
			return err
		}
		again[row.Queue] += int64(row.Failed + row.Killed)
	}
	for name, tasks := range again {
		if err := store.WithinMaxPending(queues[name], tasks); tasks > 0 && err != nil {
			return err
		}
	}
	if !r.Workflow {
		return nil
	}
	return r.checkSpecs(ctx, w, rows)
}

func (r Retry) refusal(job lifecycle.Job) error {
	switch state := job.State(); {
	case job.IsPool():
		return status.Errorf(codes.FailedPrecondition, "job %v is a pool, which replaces its workers by itself and cannot be retried", job.ID)
	case job.Stopping():
		return status.Errorf(codes.FailedPrecondition, "job %v is still stopping: retry it once it has ended", job.ID)
	case state == tenderv1.JobState_JOB_STATE_KILLED && !r.UndoKill:
		return status.Errorf(codes.FailedPrecondition, "job %v was killed: to run it again all the same, retry with `killed` set (--killed)", job.ID)
	case state == tenderv1.JobState_JOB_STATE_SKIPPED:
		return status.Errorf(codes.FailedPrecondition, "job %v was skipped, and runs once its parents allow it: retry the job that failed, or its `workflow` (--workflow)", job.ID)
	default:
		return nil
	}
}

func (r Retry) checkSpecs(ctx context.Context, w *store.Writer, rows []db.Job) error {
	for some := range slices.Chunk(rows, store.SpecsPerRead) {
		specs, err := store.ReadSpecs(ctx, w.Queries, store.Each(some, func(row db.Job) int64 { return row.ID }))
		for _, stored := range specs {
			err = cmp.Or(err, r.MayRun(stored.Spec))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
