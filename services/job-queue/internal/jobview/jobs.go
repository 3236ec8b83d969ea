// Package jobview reads jobs, tasks, results and pools in the API's form, with why each job waits.
package jobview

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/explain"
	"github.com/tender-scheduler/tender/services/job-queue/internal/paging"
	"github.com/tender-scheduler/tender/services/job-queue/internal/pools"
	"github.com/tender-scheduler/tender/services/job-queue/internal/spark"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// NoSuchJob is the error for an id that names no job.
func NoSuchJob(id string) error { return status.Errorf(codes.NotFound, "there is no job %.64q", id) }

// GetJob reads one job.
func GetJob(ctx context.Context, s *store.Store, id lifecycle.JobID) (message *tenderv1.Job, err error) {
	err = s.Read(ctx, func(q *db.Queries) error {
		job, err := readExplained(ctx, s, q, id)
		if err == nil {
			message = job.Message
		}
		return err
	})
	return message, err
}

// ListJobs reads a page of the jobs before an id, newest first. It returns the id
// to go on before, or 0 after the last page.
func ListJobs(ctx context.Context, s *store.Store, filter JobFilter, before int64, size int32) (jobs []*tenderv1.Job, next int64, err error) {
	err = s.Read(ctx, func(q *db.Queries) error {
		var page []*Job
		page, next, err = readPage(ctx, s, q, filter, before, size)
		jobs = jobMessages(page)
		return err
	})
	return jobs, next, err
}

func readPage(ctx context.Context, s *store.Store, q *db.Queries, filter JobFilter, before int64, size int32) (page []*Job, next int64, err error) {
	rows, err := filter.Rows(ctx, q, before, size+1)
	if err != nil {
		return nil, 0, err
	}
	bytes := 0
	for i, row := range rows {
		if bytes += int(row.SpecBytes); i == int(size) || bytes > paging.MaxBytes {
			rows, next = rows[:i], rows[i-1].ID
			break
		}
	}
	if page, err = describe(ctx, q, rows); err != nil {
		return nil, 0, err
	}
	return page, next, explainWaits(ctx, s, q, page, true)
}

// ReadRow reads a job's row alone.
func ReadRow(ctx context.Context, q *db.Queries, id lifecycle.JobID) (db.Job, error) {
	rows, err := q.JobListByID(ctx, []int64{int64(id)})
	if err != nil {
		return db.Job{}, err
	}
	if len(rows) == 0 {
		return db.Job{}, NoSuchJob(id.String())
	}
	return rows[0], nil
}

// ReadJob reads one job, without why it waits.
func ReadJob(ctx context.Context, q *db.Queries, id lifecycle.JobID) (*Job, error) {
	row, err := ReadRow(ctx, q, id)
	if err != nil {
		return nil, err
	}
	jobs, err := describe(ctx, q, []db.Job{row})
	if err != nil {
		return nil, err
	}
	return jobs[0], nil
}

// Job is a job's row and the API's message for it. Only explainWaits fills in why it waits.
type Job struct {
	Row       db.Job
	Message   *tenderv1.Job
	facts     explain.Facts
	damaged   bool
	fairUsers bool // its queue's
	// awaited names the first parent that it waits for.
	awaited string
}

// describe makes rows into the API's jobs.
func describe(ctx context.Context, q *db.Queries, rows []db.Job) ([]*Job, error) {
	specs, err := store.ReadSpecs(ctx, q, store.Each(rows, func(row db.Job) int64 { return row.ID }))
	if err != nil {
		return nil, err
	}
	return store.Each(rows, func(row db.Job) *Job { return Describe(row, specs[row.ID]) }), nil
}

// Describe makes a Job of its row and its spec, which it changes.
func Describe(row db.Job, stored store.OwnedSpec) *Job {
	job := store.JobOf(row)
	// The stored spec keeps its first priority and size, for a repeated submission to match.
	stored.Spec.Priority = row.Priority
	pools.ShowSize(stored.Spec, job.Pool)
	message := &tenderv1.Job{
		Id:          job.ID.String(),
		Owner:       stored.Owner,
		Spec:        stored.Spec,
		State:       job.State(),
		Counts:      store.CountsMessage(job.Counts),
		StopCause:   job.Stop,
		SubmittedAt: store.Timestamp(time.Time(row.SubmittedAt)),
		StartedAt:   store.Timestamp(job.StartedAt),
		EndedAt:     store.Timestamp(job.EndedAt),
		Held:        job.Held,
		IdleTime:    idleTime(job),
	}
	if row.Workflow != 0 {
		message.Workflow = lifecycle.JobID(row.Workflow).String()
	}
	if stored.Damaged {
		message.Spec.Queue, message.Warnings = row.Queue, []string{store.DamagedSpec}
	}
	message.SubmissionId = spark.SubmissionID(message)
	return &Job{Row: row, Message: message, damaged: stored.Damaged}
}

func idleTime(job lifecycle.Job) *durationpb.Duration {
	if job.Idle == 0 {
		return nil
	}
	return durationpb.New(job.Idle)
}

func jobMessages(jobs []*Job) []*tenderv1.Job {
	return store.Each(jobs, func(job *Job) *tenderv1.Job { return job.Message })
}

// JobOwner reads whose a job is and its queue, without its spec.
func JobOwner(ctx context.Context, s *store.Store, id lifecycle.JobID) (db.JobOwnerGetRow, error) {
	owner, err := s.Queries().JobOwnerGet(ctx, int64(id))
	if errors.Is(err, pgx.ErrNoRows) {
		err = NoSuchJob(id.String())
	}
	return owner, err
}

// JobSpec reads whose a job is, and its spec as it was submitted.
func JobSpec(ctx context.Context, s *store.Store, id lifecycle.JobID) (owner string, _ *tenderv1.JobSpec, _ error) {
	specs, err := store.ReadSpecs(ctx, s.Queries(), []int64{int64(id)})
	if err == nil && len(specs) == 0 {
		err = NoSuchJob(id.String())
	}
	stored := specs[int64(id)]
	return stored.Owner, stored.Spec, err
}

// ExecutorKey reads the key of a job's executors. It fails for a job that has none.
func ExecutorKey(ctx context.Context, s *store.Store, id lifecycle.JobID) (string, error) {
	shape, err := readShape(ctx, s.Queries(), id)
	if err != nil {
		return "", err
	}
	if shape.GetExecutor() == nil {
		return "", status.Errorf(codes.FailedPrecondition, "job %v has no executor, so it has neither results nor messages", id)
	}
	return shape.GetExecutor().GetKey(), nil
}

// readShape reads a job's stored shape, which has its executor's key.
func readShape(ctx context.Context, q *db.Queries, id lifecycle.JobID) (*controlv1.Shape, error) {
	stored, err := q.ExecutorShapeGet(ctx, int64(id))
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, NoSuchJob(id.String())
	} else if err != nil {
		return nil, err
	}
	var shape controlv1.Shape
	return &shape, proto.Unmarshal(stored, &shape)
}
