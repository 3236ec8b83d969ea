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

// unswept are the jobs whose sweeps must first be finished.
type unswept []db.Sweep

func (unswept) Error() string { return "a job has a sweep" }

// RetryJob makes a job's failed tasks pending again.
func RetryJob(ctx context.Context, s *store.Store, id lifecycle.JobID, r Retry) (*tenderv1.Job, error) {
	for {
		job, err := change(ctx, s, s.WriteWithSubmitLock, id, func(w *store.Writer) (*lifecycle.Batch, error) { return r.apply(ctx, w, id) }, jobMessage)
		sweeps, mustSweep := errors.AsType[unswept](err)
		if !mustSweep {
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
			job := store.JobOf(row)
			return job.IsPool() || job.Obsolete() || row.Failed+row.Killed == 0 && !job.Stopping()
		})
	}
	ids := store.Each(rows, func(row db.Job) int64 { return row.ID })
	if err := r.check(ctx, w, rows); err != nil {
		return nil, err
	} else if err := checkTaskChildren(ctx, w, ids); err != nil {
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
	w.TellsAllChildren = true // or one that waits for an end could start beside its parent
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
	case job.Policy.Gang && !job.Ended():
		return status.Errorf(codes.FailedPrecondition, "job %v is a gang, whose tasks are retried together: retry it once it has ended", job.ID)
	case state == tenderv1.JobState_JOB_STATE_KILLED && !r.UndoKill:
		return status.Errorf(codes.FailedPrecondition, "job %v was killed: to run it again all the same, retry with `killed` set (--killed)", job.ID)
	case job.Obsolete():
		return status.Errorf(codes.FailedPrecondition, "job %v runs only if its parent fails, and that no longer holds", job.ID)
	case state == tenderv1.JobState_JOB_STATE_SKIPPED && job.Counts.Killed == 0:
		return status.Errorf(codes.FailedPrecondition, "job %v was skipped, and runs once its parents allow it: retry the job that failed, or its `workflow` (--workflow)", job.ID)
	default:
		return nil
	}
}

// checkTaskChildren keeps a task from starting for an end of its parent's task that a retry takes back.
// A dependency on a whole job needs no such check, since it blocks its child anew.
func checkTaskChildren(ctx context.Context, w *store.Writer, ids []int64) error {
	found, err := w.DependencyListUndone(ctx, ids)
	if err != nil || len(found) == 0 {
		return err
	}
	advice := "retry once its waiting tasks have started, or kill it"
	if slices.Contains(ids, found[0].ChildID) {
		advice = "retry it by itself, once that job has ended"
	}
	return status.Errorf(codes.FailedPrecondition, "job %d follows the failures of job %d task by task: %s", found[0].ChildID, found[0].ParentID, advice)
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
