package jobview

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/paging"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

const (
	attemptsPerTask = 100
	attemptsPerPage = 5000
)

// ListTasks reads a page of a job's tasks from index first on, in one state if that
// is specified. It returns the index to go on from, or 0 after the last page. A page
// may be short, or empty, and not the last.
func ListTasks(
	ctx context.Context, s *store.Store, id lifecycle.JobID, state tenderv1.TaskState, view tenderv1.TaskView, first, size int32,
) (tasks []*tenderv1.Task, next int32, err error) {
	err = s.Read(ctx, func(q *db.Queries) error {
		job, err := readSwept(ctx, q, id)
		if err != nil {
			return err
		}
		if err := q.TaskWalkIndexes(ctx); err != nil {
			return err
		}
		var indexes []int32
		if indexes, next, err = findIndexes(ctx, q, job, state, first, size+1); err != nil {
			return err
		}
		if tasks, err = readTasks(ctx, q, job, indexes[:min(int(size), len(indexes))], view); err != nil {
			return err
		}
		if len(tasks) < len(indexes) {
			next = indexes[len(tasks)]
		}
		if view == tenderv1.TaskView_TASK_VIEW_STATES {
			return nil
		}
		return readParameters(ctx, q, id, tasks)
	})
	return tasks, next, err
}

// readTasks reads the tasks at rising indexes, or as many of them as fill a page.
func readTasks(ctx context.Context, q *db.Queries, job sweptJob, indexes []int32, view tenderv1.TaskView) ([]*tenderv1.Task, error) {
	perTask := int32(attemptsPerTask)
	if view == tenderv1.TaskView_TASK_VIEW_STATES {
		perTask = 1
	}
	ended, err := q.AttemptListLatest(ctx, db.AttemptListLatestParams{
		JobID: int64(job.ID), Index: indexes, PerTask: perTask, Most: attemptsPerPage, Tails: view == tenderv1.TaskView_TASK_VIEW_UNSPECIFIED,
	})
	if err != nil {
		return nil, err
	}
	if len(ended) == attemptsPerPage { // the last task's attempts may be cut short
		indexes = indexes[:slices.Index(indexes, ended[len(ended)-1].Index)]
	}
	liveRows, err := q.LiveTaskListByID(ctx, slices.Repeat([]int64{int64(job.ID)}, len(indexes)), indexes)
	if err != nil {
		return nil, err
	}
	live := make(map[int32]lifecycle.Task, len(liveRows))
	for _, row := range liveRows {
		live[row.Index] = store.LiveTaskOf(row)
	}

	var tasks []*tenderv1.Task
	bytes := 0
	for _, index := range indexes {
		id := lifecycle.TaskID{Job: job.ID, Index: index}
		task := &tenderv1.Task{Index: index, State: job.UnbegunState()}
		var attempts []*tenderv1.Attempt
		for ; len(ended) > 0 && ended[0].Index == index; ended = ended[1:] {
			attempts = append(attempts, store.AttemptMessage(id, endedAttemptOf(db.Attempt(ended[0]))))
			task.State = job.stateAfter(db.Attempt(ended[0]))
		}
		if t, ok := live[index]; ok {
			if t.Phase != lifecycle.Open && job.Stopped() { // its sweep has yet to come
				t.Phase = lifecycle.Killed
			}
			if task = store.TaskMessage(t); t.Phase == lifecycle.Open {
				attempts = append(attempts, store.AttemptMessage(id, t.Attempt))
			}
		}
		task.Attempts = attempts[max(0, len(attempts)-int(perTask)):]
		if view == tenderv1.TaskView_TASK_VIEW_STATES && len(attempts) > 0 {
			task.Attempts[0] = &tenderv1.Attempt{Number: task.Attempts[0].GetNumber(), State: task.Attempts[0].GetState()}
		}
		if bytes += proto.Size(task); bytes > paging.MaxBytes {
			break
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}

// FindAttempt reads a task's attempt by number, or its latest for 0. If the task has
// not ended and may yet have that attempt, it returns nil and no error.
func FindAttempt(ctx context.Context, s *store.Store, id lifecycle.TaskID, number int32) (attempt *tenderv1.Attempt, err error) {
	err = s.Read(ctx, func(q *db.Queries) error {
		job, err := readSwept(ctx, q, id.Job)
		if err != nil {
			return err
		}
		if job.Policy.Count == 0 {
			return status.Errorf(codes.NotFound, "pool %v has had no workers", id.Job)
		} else if id.Index >= job.Policy.Count {
			return status.Errorf(codes.NotFound, "job %v has no task %d: its last is %d", id.Job, id.Index, job.Policy.Count-1)
		}
		tasks, err := readTasks(ctx, q, job, []int32{id.Index}, tenderv1.TaskView_TASK_VIEW_UNSPECIFIED)
		if err != nil {
			return err
		}
		task := tasks[0]
		if job.IsPool() && id.Index < job.Begun && len(task.GetAttempts()) == 0 {
			return status.Errorf(codes.NotFound, "task %d of pool %v ended too long ago to be kept", id.Index, id.Job)
		}
		for _, candidate := range task.GetAttempts() {
			if number == 0 || candidate.GetNumber() == number {
				attempt = candidate
			}
		}
		if attempt != nil {
			return nil
		}
		if early, err := q.AttemptGet(ctx, int64(job.ID), id.Index, number); !errors.Is(err, pgx.ErrNoRows) {
			attempt = store.AttemptMessage(id, endedAttemptOf(early))
			return err
		}
		if task.GetState() == tenderv1.TaskState_TASK_STATE_PENDING || task.GetState() == tenderv1.TaskState_TASK_STATE_RUNNING {
			return nil
		} else if task.GetState() == tenderv1.TaskState_TASK_STATE_SKIPPED {
			return status.Errorf(codes.NotFound, "task %d of job %v was skipped, so it has no attempt", id.Index, id.Job)
		}
		return status.Errorf(codes.NotFound, "task %d of job %v ended without an attempt %d", id.Index, id.Job, max(number, 1))
	})
	return attempt, err
}

func endedAttemptOf(row db.Attempt) lifecycle.Attempt {
	return lifecycle.Attempt{
		Number: row.Attempt,
		Nonce:  uint32(row.Nonce),
		Place: lifecycle.Place{
			AgentID: row.AgentID, Hostname: row.Hostname, Ports: row.Ports, ExecutorID: row.ExecutorID, Units: row.Units,
			Bundle: lifecycle.Bundle{First: row.BundleFirst, Size: row.BundleSize},
		},
		AssignedAt: time.Time(row.AssignedAt),
		StartedAt:  time.Time(row.StartedAt),
		EndedAt:    time.Time(row.EndedAt),
		PeakMemory: row.PeakMemory,
		CPUTime:    row.CpuTime,
		End: lifecycle.End{
			Outcome: tenderv1.Outcome(row.Outcome), ExitCode: row.ExitCode, Reason: row.Reason, StderrTail: row.StderrTail,
		},
	}
}
