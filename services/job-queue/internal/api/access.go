package api

import (
	"context"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/access"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

type accessService struct {
	tenderv1.UnimplementedAccessServiceServer
}

func (accessService) GetCaller(ctx context.Context, _ *tenderv1.GetCallerRequest) (*tenderv1.GetCallerResponse, error) {
	return &tenderv1.GetCallerResponse{Caller: access.CallerOf(ctx).Message()}, nil
}

// limitedJobs counts the authorizer's reads among the users' own.
type limitedJobs struct {
	store *store.Store
	reads reads
}

func (l limitedJobs) Outline(ctx context.Context, id string) (access.Job, error) {
	row, err := readOfJob(ctx, l, id, jobview.JobOwner)
	return access.Job{Owner: row.Owner, Queues: []string{row.Queue}}, err
}

func (l limitedJobs) WithSpec(ctx context.Context, text string) (access.Job, error) {
	return readOfJob(ctx, l, text, func(ctx context.Context, s *store.Store, id lifecycle.JobID) (job access.Job, err error) {
		job.Owner, job.Spec, err = jobview.JobSpec(ctx, s, id)
		job.Queues = []string{job.Spec.GetQueue()}
		return job, err
	})
}

func (l limitedJobs) WorkflowQueues(ctx context.Context, text string) ([]string, error) {
	return readOfJob(ctx, l, text, func(ctx context.Context, s *store.Store, id lifecycle.JobID) ([]string, error) {
		return s.Queries().JobListWorkflowQueues(ctx, int64(id))
	})
}

func (l limitedJobs) Volumes(ctx context.Context) (access.Volumes, error) {
	return limited(ctx, l.reads, func() (access.Volumes, error) { return store.ReadAllowedVolumes(ctx, l.store.Queries()) })
}

func readOfJob[T any](ctx context.Context, l limitedJobs, text string, read func(context.Context, *store.Store, lifecycle.JobID) (T, error)) (T, error) {
	return limited(ctx, l.reads, func() (none T, _ error) {
		id, err := resolveJobID(ctx, l.store, text)
		if err != nil {
			return none, err
		}
		return read(ctx, l.store, id)
	})
}
