// Package api serves Tender's public API, over gRPC and as REST.
package api

import (
	"context"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/internal/platform/serve"
	"github.com/tender-scheduler/tender/services/job-queue/internal/access"
	"github.com/tender-scheduler/tender/services/job-queue/internal/admin"
	"github.com/tender-scheduler/tender/services/job-queue/internal/estimate"
	"github.com/tender-scheduler/tender/services/job-queue/internal/feed"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/overload"
	"github.com/tender-scheduler/tender/services/job-queue/internal/spark"
	"github.com/tender-scheduler/tender/services/job-queue/internal/storage"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/submit"
	"github.com/tender-scheduler/tender/services/job-queue/internal/tasklog"
	"github.com/tender-scheduler/tender/services/job-queue/internal/wake"
)

var feedLimits = feed.Limits{Events: 16384, Pages: 64}

// streams is what the streaming calls share. Each of their reads goes through limited.
type streams struct {
	reads reads
	feed  *feed.Feed
}

// NewServer makes the gRPC server.
// The observing options come before the others.
func NewServer(s *store.Store, submitter *submit.Submitter, schedules tenderv1.ScheduleServiceServer, webhooks tenderv1.WebhookServiceServer,
	authorizer *access.Authorizer, sandboxes *tasklog.Sandboxes, stored *storage.Storage, uploads UploadLimits,
	limits overload.Limits, observing []grpc.ServerOption, options ...grpc.ServerOption,
) *grpc.Server {
	reads := newReads()
	server := overload.NewServer(limits, func(admitting ...grpc.ServerOption) *grpc.Server {
		return serve.NewServer(append(slices.Concat(admitting, observing, []grpc.ServerOption{authorizer.Interceptor()}, options),
			grpc.MaxRecvMsgSize(validation.MaxRequestBytes),
			grpc.ChainUnaryInterceptor(validateUnary, reads.intercept),
		)...)
	})
	streams := streams{reads, feed.New(limitedLog{s, reads}, &s.Events, feedLimits)}
	jobs := &jobService{
		store: s, submitter: submitter, sandboxes: sandboxes, storage: stored, estimator: &estimate.Estimator{Store: s},
		downloads: semaphore.NewWeighted(maxDownloads), streams: streams,
	}
	agents := &wake.Recent{Read: s.AgentsDigest, MaxAge: agentInterval / 2}
	newestMessage := &wake.Recent{Read: s.NewestMessage, MaxAge: messageInterval / 2}
	checked := validatingRegistrar{authorizer.Registrar(server, limitedJobs{s, reads})}
	tenderv1.RegisterAccessServiceServer(checked, accessService{})
	tenderv1.RegisterJobServiceServer(checked, jobs)
	tenderv1.RegisterPoolServiceServer(checked, &poolService{store: s, jobs: jobs, streams: streams, agents: agents})
	tenderv1.RegisterScheduleServiceServer(checked, schedules)
	tenderv1.RegisterWebhookServiceServer(checked, webhooks)
	tenderv1.RegisterQueueServiceServer(checked, admin.New(s))
	tenderv1.RegisterAgentServiceServer(checked, admin.New(s))
	tenderv1.RegisterEventServiceServer(checked, &eventService{store: s, streams: streams, titles: &titles{store: s, reads: reads}})
	tenderv1.RegisterFrameworkServiceServer(checked, admin.New(s))
	tenderv1.RegisterExecutorServiceServer(checked, &executorService{store: s, streams: streams, newestMessage: newestMessage})
	tenderv1.RegisterUsageServiceServer(checked, admin.New(s))
	tenderv1.RegisterUploadServiceServer(checked, &uploadService{store: s, limits: uploads})
	return server.Server
}

func validateUnary(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if err := validation.Check(req.(proto.Message)); err != nil {
		return nil, err
	}
	return handler(ctx, req)
}

// validatingRegistrar checks streams' requests. An interceptor would see them before
// package overload has had them decoded.
type validatingRegistrar struct{ grpc.ServiceRegistrar }

func (r validatingRegistrar) RegisterService(service *grpc.ServiceDesc, impl any) {
	checked := *service
	checked.Streams = slices.Clone(service.Streams)
	for i, desc := range service.Streams {
		checked.Streams[i].Handler = func(impl any, stream grpc.ServerStream) error { return desc.Handler(impl, validatingStream{stream}) }
	}
	r.ServiceRegistrar.RegisterService(&checked, impl)
}

type validatingStream struct{ grpc.ServerStream }

func (s validatingStream) RecvMsg(req any) error {
	if err := s.ServerStream.RecvMsg(req); err != nil {
		return err
	}
	return validation.Check(req.(proto.Message))
}

// resolveJobID takes a job's id, or a Spark driver's submission id.
func resolveJobID(ctx context.Context, s *store.Store, text string) (lifecycle.JobID, error) {
	if id := lifecycle.JobID(spark.JobNumber(text)); id != 0 {
		job, err := jobview.GetJob(ctx, s, id)
		if status.Code(err) == codes.NotFound || (err == nil && job.GetSubmissionId() != text) {
			err = jobview.NoSuchJob(text)
		}
		return id, err
	}
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id < 1 {
		return 0, jobview.NoSuchJob(text)
	}
	return lifecycle.JobID(id), nil
}

// resolveLimited is resolveJobID for a stream.
func (s streams) resolveLimited(ctx context.Context, jobs *store.Store, text string) (lifecycle.JobID, error) {
	return limited(ctx, s.reads, func() (lifecycle.JobID, error) { return resolveJobID(ctx, jobs, text) })
}

// sleep fails if ctx ends first.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
