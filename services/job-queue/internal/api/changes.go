package api

import (
	"context"
	"math"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/services/job-queue/internal/access"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobchange"
	"github.com/tender-scheduler/tender/services/job-queue/internal/paging"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

func (s *jobService) KillJob(ctx context.Context, req *tenderv1.KillJobRequest) (*tenderv1.KillJobResponse, error) {
	kill := jobchange.KillJob
	if req.GetWorkflow() {
		kill = jobchange.KillWorkflow
	}
	job, err := withJob(ctx, s.store, req.GetId(), kill)
	return &tenderv1.KillJobResponse{Job: job}, err
}

func (s *jobService) RetryJob(ctx context.Context, req *tenderv1.RetryJobRequest) (*tenderv1.RetryJobResponse, error) {
	if req.GetWorkflow() && len(req.GetTasks()) > 0 {
		return nil, validation.Error{{Field: "tasks", Message: "are those of one job, and do not go with workflow"}}
	}
	mayRun, err := s.mayRun(ctx)
	if err != nil {
		return nil, err
	}
	job, err := withJob(ctx, s.store, req.GetId(), func(ctx context.Context, s *store.Store, id lifecycle.JobID) (*tenderv1.Job, error) {
		return jobchange.RetryJob(ctx, s, id, jobchange.Retry{
			RequestID: req.GetRequestId(), UndoKill: req.GetKilled(), Workflow: req.GetWorkflow(), Tasks: req.GetTasks(), DryRun: req.GetDryRun(), MayRun: mayRun,
		})
	})
	return &tenderv1.RetryJobResponse{Job: job}, err
}

// mayRun judges whether the caller could submit a spec now.
func (s *jobService) mayRun(ctx context.Context) (func(*tenderv1.JobSpec) error, error) {
	volumes, err := store.ReadAllowedVolumes(ctx, s.store.Queries())
	return access.CallerOf(ctx).WithVolumes(volumes).MayRun, err
}

func (s *jobService) HoldJob(ctx context.Context, req *tenderv1.HoldJobRequest) (*tenderv1.HoldJobResponse, error) {
	job, err := withJob(ctx, s.store, req.GetId(), func(ctx context.Context, s *store.Store, id lifecycle.JobID) (*tenderv1.Job, error) {
		return jobchange.HoldJob(ctx, s, id, req.GetWorkflow())
	})
	return &tenderv1.HoldJobResponse{Job: job}, err
}

func (s *jobService) ReleaseJob(ctx context.Context, req *tenderv1.ReleaseJobRequest) (*tenderv1.ReleaseJobResponse, error) {
	mayRun, err := s.mayRun(ctx)
	if err != nil {
		return nil, err
	}
	job, err := withJob(ctx, s.store, req.GetId(), func(ctx context.Context, s *store.Store, id lifecycle.JobID) (*tenderv1.Job, error) {
		return jobchange.ReleaseJob(ctx, s, id, req.GetWorkflow(), mayRun)
	})
	return &tenderv1.ReleaseJobResponse{Job: job}, err
}

func (s *jobService) SetJobPriority(ctx context.Context, req *tenderv1.SetJobPriorityRequest) (*tenderv1.SetJobPriorityResponse, error) {
	job, err := withJob(ctx, s.store, req.GetId(), func(ctx context.Context, s *store.Store, id lifecycle.JobID) (*tenderv1.Job, error) {
		return jobchange.SetJobPriority(ctx, s, id, req.GetPriority())
	})
	return &tenderv1.SetJobPriorityResponse{Job: job}, err
}

func (s *jobService) ChangeJobs(ctx context.Context, req *tenderv1.ChangeJobsRequest) (*tenderv1.ChangeJobsResponse, error) {
	many := jobchange.Many{
		Action: req.GetAction(), DryRun: req.GetDryRun(), Oversees: access.CallerOf(ctx).Oversees,
		Retry: jobchange.Retry{RequestID: req.GetRequestId(), UndoKill: req.GetKilled()},
	}
	var err error
	if many.Filter, err = filterOf(&tenderv1.ListJobsRequest{Label: req.GetLabel(), Queue: req.GetQueue(), Owner: req.GetOwner()}, time.Now()); err != nil {
		return nil, err
	} else if many.Before, err = paging.ParseToken(req.GetPageToken(), int64(math.MaxInt64)); err != nil {
		return nil, err
	} else if many.MayRun, err = s.mayRun(ctx); err != nil {
		return nil, err
	}
	for _, text := range req.GetIds() {
		id, err := resolveJobID(ctx, s.store, text)
		if err != nil {
			return nil, err
		}
		many.Filter.IDs = append(many.Filter.IDs, int64(id))
	}
	return jobchange.ChangeJobs(ctx, s.store, many)
}
