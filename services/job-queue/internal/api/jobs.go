package api

import (
	"context"
	"math"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/explain"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/services/job-queue/internal/access"
	"github.com/tender-scheduler/tender/services/job-queue/internal/estimate"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobfile"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/paging"
	"github.com/tender-scheduler/tender/services/job-queue/internal/storage"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/submit"
	"github.com/tender-scheduler/tender/services/job-queue/internal/tasklog"
)

type jobService struct {
	tenderv1.UnimplementedJobServiceServer
	streams
	store     *store.Store
	submitter *submit.Submitter
	sandboxes *tasklog.Sandboxes
	storage   *storage.Storage
	downloads *semaphore.Weighted
	estimator *estimate.Estimator
}

func submitterOf(ctx context.Context) submit.Caller {
	caller := access.CallerOf(ctx)
	return submit.Caller{Name: caller.Name, ReadsAll: caller.IsAdmin()}
}

func (s *jobService) SubmitJob(ctx context.Context, req *tenderv1.SubmitJobRequest) (*tenderv1.SubmitJobResponse, error) {
	jobs, err := s.submitter.Submit(ctx, submitterOf(ctx), req.GetRequestId(), []submit.Submission{{Spec: req.GetSpec(), Path: "spec", Limit: req.GetLimit()}})
	if err != nil {
		return nil, err
	}
	return &tenderv1.SubmitJobResponse{Job: jobs[0]}, nil
}

func (s *jobService) BatchSubmitJobs(ctx context.Context, req *tenderv1.BatchSubmitJobsRequest) (*tenderv1.BatchSubmitJobsResponse, error) {
	submissions := make([]submit.Submission, len(req.GetSpecs()))
	for i, spec := range req.GetSpecs() {
		submissions[i] = submit.Submission{Spec: spec, Path: validation.Index("specs", i)}
	}
	jobs, err := s.submitter.Submit(ctx, submitterOf(ctx), req.GetRequestId(), submissions)
	return &tenderv1.BatchSubmitJobsResponse{Jobs: jobs}, err
}

func (s *jobService) GetJob(ctx context.Context, req *tenderv1.GetJobRequest) (*tenderv1.GetJobResponse, error) {
	job, err := withJob(ctx, s.store, req.GetId(), jobview.GetJob)
	return &tenderv1.GetJobResponse{Job: job}, err
}

func (s *jobService) GetJobFile(ctx context.Context, req *tenderv1.GetJobFileRequest) (*tenderv1.GetJobFileResponse, error) {
	id, err := resolveJobID(ctx, s.store, req.GetId())
	if err != nil {
		return nil, err
	}
	jobs, err := jobview.ReadWithParents(ctx, s.store, id, req.GetWorkflow(), paging.MaxBytes)
	if err != nil {
		return nil, err
	}
	var resp tenderv1.GetJobFileResponse
	for _, job := range jobs {
		access.CallerOf(ctx).Redact(job)
		resp.Redacted = resp.GetRedacted() || job.GetRedacted()
	}
	if resp.Text, err = jobfile.Write(jobs); len(resp.GetText()) > paging.MaxBytes {
		return nil, jobview.ErrFileTooLarge
	}
	return &resp, err
}

func (s *jobService) GetWorkflow(ctx context.Context, req *tenderv1.GetWorkflowRequest) (*tenderv1.GetWorkflowResponse, error) {
	return withJob(ctx, s.store, req.GetId(), jobview.GetWorkflow)
}

func (s *jobService) ExplainJob(ctx context.Context, req *tenderv1.ExplainJobRequest) (*tenderv1.ExplainJobResponse, error) {
	id, err := resolveJobID(ctx, s.store, req.GetId())
	if err != nil {
		return nil, err
	}
	resp, err := jobview.ExplainJob(ctx, s.store, id)
	// How much of their grace victims will take is not known.
	if cause := resp.GetJob().GetWaitCause(); req.GetEstimate() && explain.WaitsForResources(cause) && cause != tenderv1.WaitCause_WAIT_CAUSE_PREEMPTING {
		resp.EstimatedStart = store.Timestamp(s.estimator.Start(ctx, id))
	}
	return resp, err
}

func withJob[Reply tenderv1.Job | tenderv1.Pool | tenderv1.GetWorkflowResponse](ctx context.Context, jobs *store.Store, text string, do func(context.Context, *store.Store, lifecycle.JobID) (*Reply, error)) (*Reply, error) {
	id, err := resolveJobID(ctx, jobs, text)
	if err != nil {
		return nil, err
	}
	return do(ctx, jobs, id)
}

func (s *jobService) ListJobs(ctx context.Context, req *tenderv1.ListJobsRequest) (*tenderv1.ListJobsResponse, error) {
	before, err := paging.ParseToken(req.GetPageToken(), int64(math.MaxInt64))
	if err != nil {
		return nil, err
	}
	filter, err := filterOf(req, time.Now())
	if err != nil {
		return nil, err
	}
	jobs, next, err := jobview.ListJobs(ctx, s.store, filter, before, paging.Size(req.GetPageSize()))
	return &tenderv1.ListJobsResponse{Jobs: jobs, NextPageToken: paging.Token(next)}, err
}

func (s *jobService) ListTasks(ctx context.Context, req *tenderv1.ListTasksRequest) (*tenderv1.ListTasksResponse, error) {
	id, err := resolveJobID(ctx, s.store, req.GetId())
	if err != nil {
		return nil, err
	}
	first, err := paging.ParseToken(req.GetPageToken(), int32(0))
	if err != nil {
		return nil, err
	}
	tasks, next, err := jobview.ListTasks(ctx, s.store, id, req.GetState(), req.GetView(), max(first, req.GetFirst()), paging.Size(req.GetPageSize()))
	return &tenderv1.ListTasksResponse{Tasks: tasks, NextPageToken: paging.Token(next)}, err
}

func (s *jobService) GetAttempt(ctx context.Context, req *tenderv1.GetAttemptRequest) (*tenderv1.GetAttemptResponse, error) {
	id, err := resolveJobID(ctx, s.store, req.GetId())
	if err != nil {
		return nil, err
	}
	task := lifecycle.TaskID{Job: id, Index: req.GetIndex()}
	attempt, err := jobview.FindAttempt(ctx, s.store, task, req.GetNumber())
	if err == nil && attempt == nil {
		err = noAttemptYet(task, req.GetNumber())
	}
	return &tenderv1.GetAttemptResponse{Attempt: attempt}, err
}

func noAttemptYet(task lifecycle.TaskID, number int32) error {
	return status.Errorf(codes.NotFound, "task %d of job %v has no attempt %d yet", task.Index, task.Job, max(number, 1))
}
