package api

import (
	"context"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/access"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

type accessService struct {
	tenderv1.UnimplementedAccessServiceServer
}

func (accessService) GetCaller(ctx context.Context, _ *tenderv1.GetCallerRequest) (*tenderv1.GetCallerResponse, error) {
	caller := access.CallerOf(ctx)
	return &tenderv1.GetCallerResponse{Caller: &tenderv1.Caller{Name: caller.Name, Role: caller.Role, Queues: caller.Queues}}, nil
}

func (r reads) findJob(jobs *store.Store) access.FindJob {
	return func(ctx context.Context, text string) (access.Job, error) {
		return inLine(ctx, r, func() (job access.Job, err error) {
			id, err := resolveJobID(ctx, jobs, text)
			if err == nil {
				job.Owner, job.Queue, err = jobs.JobOwner(ctx, id)
			}
			return job, err
		})
	}
}
