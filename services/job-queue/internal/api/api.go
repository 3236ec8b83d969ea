// Package api serves Tender's public API, over gRPC and as REST.
package api

import (
	"context"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/internal/serve"
	"github.com/tender-scheduler/tender/internal/validation"
	"github.com/tender-scheduler/tender/services/job-queue/internal/spark"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
	// pollInterval stands behind Postgres's notifications, which can be lost.
	pollInterval = 5 * time.Second
)

// NewServer makes the gRPC server. Without a broker, it reads no sandboxes.
func NewServer(s *store.Store, broker controlv1.BrokerServiceClient, options ...grpc.ServerOption) *grpc.Server {
	server := serve.NewServer(append(options,
		grpc.MaxRecvMsgSize(validation.MaxRequestBytes),
		grpc.ChainUnaryInterceptor(validateUnary),
		grpc.ChainStreamInterceptor(validateStream),
	)...)
	jobs := &jobService{store: s, broker: broker}
	tenderv1.RegisterJobServiceServer(server, jobs)
	tenderv1.RegisterPoolServiceServer(server, &poolService{store: s, jobs: jobs})
	tenderv1.RegisterQueueServiceServer(server, &queueService{store: s})
	tenderv1.RegisterAgentServiceServer(server, &agentService{store: s})
	tenderv1.RegisterEventServiceServer(server, &eventService{store: s})
	tenderv1.RegisterFrameworkServiceServer(server, &frameworkService{store: s})
	tenderv1.RegisterExecutorServiceServer(server, &executorService{store: s})
	return server
}

func validateUnary(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	if err := validation.Check(req.(proto.Message)); err != nil {
		return nil, err
	}
	return handler(ctx, req)
}

func validateStream(srv any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	return handler(srv, validatingStream{stream})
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
		job, err := s.GetJob(ctx, id)
		if status.Code(err) == codes.NotFound || (err == nil && job.GetSubmissionId() != text) {
			err = store.NoSuchJob(text)
		}
		return id, err
	}
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id < 1 {
		return 0, store.NoSuchJob(text)
	}
	return lifecycle.JobID(id), nil
}

func pageSize(asked int32) int32 {
	if asked == 0 {
		return defaultPageSize
	}
	return min(asked, maxPageSize)
}

var errPageToken = validation.Error{{Field: "page_token", Message: "is not the next_page_token of a page"}}

// parsePageToken returns first for the empty token.
func parsePageToken[N int32 | int64](token string, first N) (N, error) {
	if token == "" {
		return first, nil
	}
	n, err := strconv.ParseInt(token, 36, 64)
	if err != nil || n < 1 || int64(N(n)) != n {
		return 0, errPageToken
	}
	return N(n), nil
}

// pageToken is empty for 0, which follows the last page.
func pageToken[N int32 | int64](next N) string {
	if next == 0 {
		return ""
	}
	return strconv.FormatInt(int64(next), 36)
}

// await waits for a hint, or for as long as one may be trusted to come.
func await(ctx context.Context, hint <-chan struct{}, limit time.Duration) error {
	select {
	case <-hint:
	case <-time.After(limit):
	case <-ctx.Done():
	}
	return ctx.Err()
}
