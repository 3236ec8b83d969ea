package jobchange

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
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
	// Tasks are the only ones to retry, unless there are none.
	Tasks []int32
	// DryRun has only the refusals of a retry.
	DryRun bool
	// MayRun judges each of the workflow's specs.
	MayRun func(*tenderv1.JobSpec) error
}

// unswept are the jobs whose sweeps must first be finished.
type unswept []db.Sweep

func (unswept) Error() string { return "a job has a sweep" }

var errDryRun = errors.New("a dry run is rolled back")

// RetryJob makes a job's failed tasks pending again.
func RetryJob(ctx context.Context, s *store.Store, id lifecycle.JobID, r Retry) (job *tenderv1.Job, err error) {
	err = afterSweeps(ctx, s, func() error {
		job, err = change(ctx, s, s.WriteWithSubmitLock, id, func(w *store.Writer) (*lifecycle.Batch, error) {
			batch, err := r.apply(ctx, w, id)
			if r.DryRun {
				err = cmp.Or(err, errDryRun)
			}
			return batch, err
		}, jobMessage)
		return err
	})
	if errors.Is(err, errDryRun) {
		return jobview.GetJob(ctx, s, id)
	}
	return job, err
}

// afterSweeps calls try until it meets no sweep, and finishes those that it does meet.
func afterSweeps(ctx context.Context, s *store.Store, try func() error) error {
	for {
		err := try()
		sweeps, mustSweep := errors.AsType[unswept](err)
		if !mustSweep {
			return err
		}
		for _, sweep := range sweeps {
			if err := s.FinishSweeps(ctx, lifecycle.JobID(sweep.JobID)); err != nil {
				return err
			}
		}
	}
}

func (r Retry) repeats(row db.Job) bool { return r.RequestID != "" && r.RequestID == row.LastRetry }

// hasTasksToRetry picks a job from among many.
func hasTasksToRetry(job lifecycle.Job) bool {
	return !job.IsPool() && !job.Obsolete() && (job.Counts.Failed+job.Counts.Killed > 0 || job.Stopping())
}

func (r Retry) apply(ctx context.Context, w *store.Writer, id lifecycle.JobID) (*lifecycle.Batch, error) {
	batch, rows, err := loadWorkflow(ctx, w, id, r.Workflow)
	if err != nil || r.repeats(w.Jobs[int64(id)]) {
		return batch, err
	}
	if len(rows) > 1 {
		rows = slices.DeleteFunc(rows, func(row db.Job) bool { return !hasTasksToRetry(store.JobOf(row)) })
	}
	if len(r.Tasks) > 0 {
		rows, err = nil, r.applyToTasks(ctx, w, batch, rows[0])
	} else if err = r.check(ctx, w, rows, endedTasks); err == nil && r.Workflow {
		err = checkSpecs(ctx, w, rows, r.MayRun)
	}
	if err != nil {
		return nil, err
	}
	return batch, r.applyToJobs(ctx, w, batch, rows, int64(id))
}

// applyToJobs retries jobs that check has passed. They and the named ones remember the request.
func (r Retry) applyToJobs(ctx context.Context, w *store.Writer, batch *lifecycle.Batch, rows []db.Job, named ...int64) error {
	applyToAll(batch, rows, lifecycle.RetryAsked{})
	w.TellsAllChildren = true // or one that waits for an end could start beside its parent
	return w.JobNoteRetry(ctx, r.RequestID, append(idsOf(rows), named...))
}

func (r Retry) applyToTasks(ctx context.Context, w *store.Writer, batch *lifecycle.Batch, row db.Job) error {
	job, indexes := store.JobOf(row), store.Distinct(r.Tasks)
	last, err := w.AttemptReopen(ctx, row.ID, indexes) // A refusal rolls it back.
	if err != nil {
		return err
	} else if err := r.check(ctx, w, []db.Job{row}, func(db.Job) int64 { return int64(len(last)) }); err != nil {
		return err
	}
	switch highest := indexes[len(indexes)-1]; {
	case highest >= row.Count:
		return status.Errorf(codes.NotFound, "job %v has no task %d: its last is %d", job.ID, highest, row.Count-1)
	case job.Policy.Gang:
		return status.Errorf(codes.FailedPrecondition, "job %v is a gang, whose tasks are retried together: name no task", job.ID)
	case job.KilledUnbegun() > 0:
		return status.Errorf(codes.FailedPrecondition, "job %v was stopped before %d of its tasks had begun, and can only go on as a whole: name no task", job.ID, job.KilledUnbegun())
	}
	tasks := make([]lifecycle.Task, len(last))
	for i, attempt := range last {
		tasks[i] = lifecycle.Task{ID: lifecycle.TaskID{Job: job.ID, Index: attempt.Index}, Phase: lifecycle.Phase(attempt.TaskEnd), Attempt: lifecycle.Attempt{Number: attempt.Attempt}}
		if tasks[i].Phase == lifecycle.Succeeded {
			return status.Errorf(codes.FailedPrecondition, "task %d of job %v has succeeded, and never runs again: no task was retried", attempt.Index, job.ID)
		}
	}
	batch.RetryTasks(job.ID, tasks)
	return nil
}

func idsOf(rows []db.Job) []int64 { return store.Each(rows, func(row db.Job) int64 { return row.ID }) }

func endedTasks(row db.Job) int64 { return int64(row.Failed + row.Killed) }

// check judges a retry of all of some jobs, of each of which again says how many tasks would run.
func (r Retry) check(ctx context.Context, w *store.Writer, rows []db.Job, again func(db.Job) int64) error {
	_, refusals, err := r.sift(ctx, w, rows, again)
	if len(refusals) > 0 {
		return refusals[0]
	}
	return err
}

// sift is check for jobs that may be retried without each other. It returns those that can be.
func (r Retry) sift(ctx context.Context, w *store.Writer, rows []db.Job, again func(db.Job) int64) (passed []db.Job, refusals []error, _ error) {
	queues, err := store.ReadQueues(ctx, w.Queries, store.Each(rows, func(row db.Job) string { return row.Queue }))
	if err != nil {
		return nil, nil, err
	}
	pending := map[string]int64{}
	for _, row := range rows {
		queue, exists := queues[row.Queue]
		refusal, tasks := r.refusal(store.JobOf(row)), pending[row.Queue]+again(row)
		if !exists {
			refusal = status.Errorf(codes.FailedPrecondition, "job %v's queue %s was deleted: create it again first", row.ID, row.Queue)
		} else if full := store.WithinMaxPending(queue, tasks); refusal == nil && full != nil && again(row) > 0 {
			refusal = status.Errorf(status.Code(full), "job %d: %s", row.ID, status.Convert(full).Message())
		}
		if refusal != nil {
			refusals = append(refusals, refusal)
		} else {
			passed, pending[row.Queue] = append(passed, row), tasks
		}
	}
	passed, followed, err := siftTaskChildren(ctx, w, passed)
	if refusals = append(refusals, followed...); err != nil {
		return nil, refusals, err
	}
	sweeps, err := w.SweepListByJob(ctx, idsOf(passed))
	if len(sweeps) > 0 {
		err = unswept(sweeps)
	}
	return passed, refusals, err
}

func (r Retry) refusal(job lifecycle.Job) error {
	switch state := job.State(); {
	case job.IsPool():
		return status.Errorf(codes.FailedPrecondition, "job %v is a pool, which replaces its workers by itself and cannot be retried", job.ID)
	case job.Stopping():
		return status.Errorf(codes.FailedPrecondition, "job %v is still stopping: retry it once it has ended", job.ID)
	case job.Policy.Gang && !job.Ended():
		return status.Errorf(codes.FailedPrecondition, "job %v is a gang, whose tasks are retried together: retry it once it has ended", job.ID)
	case job.WasKilled() && !r.UndoKill:
		return status.Errorf(codes.FailedPrecondition, "job %v was killed: to run it again all the same, retry with `killed` set (--killed)", job.ID)
	case job.Obsolete():
		return status.Errorf(codes.FailedPrecondition, "job %v runs only if its parent fails, and that no longer holds", job.ID)
	case state == tenderv1.JobState_JOB_STATE_SKIPPED && job.Counts.Killed == 0:
		return status.Errorf(codes.FailedPrecondition, "job %v was skipped, and runs once its parents allow it: retry the job that failed, or its `workflow` (--workflow)", job.ID)
	default:
		return nil
	}
}

// siftTaskChildren keeps a task from starting for an end of its parent's task that a retry takes back.
// A dependency on a whole job needs no such check, since it blocks its child anew.
// It refuses all the jobs if it cannot tell which is the cause, or has refused maxRefusals.
func siftTaskChildren(ctx context.Context, w *store.Writer, rows []db.Job) (passed []db.Job, refusals []error, _ error) {
	for {
		ids := idsOf(rows)
		found, err := w.DependencyListUndone(ctx, ids)
		if err != nil || len(found) == 0 {
			return rows, refusals, err
		}
		cause, advice := slices.Index(ids, found[0].ChildID), "retry it by itself, once that job has ended"
		if cause < 0 {
			cause, advice = slices.Index(ids, found[0].ParentID), "retry once its waiting tasks have started, or kill it"
		}
		refusal := status.Errorf(codes.FailedPrecondition, "job %d follows the failures of job %d task by task: %s", found[0].ChildID, found[0].ParentID, advice)
		if cause < 0 || len(refusals) == maxRefusals {
			return nil, refusals, refusal
		}
		rows, refusals = slices.Delete(rows, cause, cause+1), append(refusals, refusal)
	}
}

func checkSpecs(ctx context.Context, w *store.Writer, rows []db.Job, mayRun func(*tenderv1.JobSpec) error) error {
	for some := range slices.Chunk(rows, store.SpecsPerRead) {
		specs, err := store.ReadSpecs(ctx, w.Queries, idsOf(some))
		for _, stored := range specs {
			err = cmp.Or(err, mayRun(stored.Spec))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
