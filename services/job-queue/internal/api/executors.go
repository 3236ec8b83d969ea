package api

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

// begunHeader tells the reader of a stream that may be quiet for long that it has begun.
const begunHeader = "tender-begun"

type executorService struct {
	tenderv1.UnimplementedExecutorServiceServer
	store *store.Store
}

// find resolves the id of a job that has an executor.
func (s *executorService) find(ctx context.Context, text string) (id lifecycle.JobID, key string, err error) {
	if id, err = resolveJobID(ctx, s.store, text); err == nil {
		key, err = s.store.ExecutorKey(ctx, id)
	}
	return id, key, err
}

func (s *executorService) GetResult(ctx context.Context, req *tenderv1.GetResultRequest) (*tenderv1.GetResultResponse, error) {
	id, _, err := s.find(ctx, req.GetId())
	if err != nil {
		return nil, err
	}
	result, err := s.store.GetResult(ctx, lifecycle.TaskID{Job: id, Index: req.GetIndex()})
	return &tenderv1.GetResultResponse{Result: result}, err
}

func (s *executorService) ReadResults(req *tenderv1.ReadResultsRequest, stream grpc.ServerStreamingServer[tenderv1.ReadResultsResponse]) error {
	ctx := stream.Context()
	id, _, err := s.find(ctx, req.GetId())
	if err != nil {
		return err
	}
	if err := stream.SendHeader(metadata.Pairs(begunHeader, "true")); err != nil {
		return err
	}
	for next := req.GetFirst(); ; {
		stored := s.store.Events.Next()
		page, err := s.store.ListResults(ctx, id, next, req.GetFollow())
		if err == nil && len(page.Results) > 0 {
			err = stream.Send(&tenderv1.ReadResultsResponse{Results: page.Results})
		}
		if err != nil || page.Done {
			return err
		}
		if page.Next == next {
			if err := await(ctx, stored, pollInterval); err != nil {
				return err
			}
		}
		next = page.Next
	}
}

func (s *executorService) SendMessage(ctx context.Context, req *tenderv1.SendMessageRequest) (*tenderv1.SendMessageResponse, error) {
	_, key, err := s.find(ctx, req.GetId())
	if err != nil {
		return nil, err
	}
	return &tenderv1.SendMessageResponse{}, s.store.SendMessage(ctx, &controlv1.KeyedMessage{Key: key, Hostname: req.GetHostname(), Data: req.GetData()})
}

func (s *executorService) WatchMessages(req *tenderv1.WatchMessagesRequest, stream grpc.ServerStreamingServer[tenderv1.WatchMessagesResponse]) error {
	ctx := stream.Context()
	_, key, err := s.find(ctx, req.GetId())
	if err != nil {
		return err
	}
	after, err := s.store.NewestMessage(ctx)
	if err != nil {
		return err
	}
	if err := stream.SendHeader(metadata.Pairs(begunHeader, "true")); err != nil {
		return err
	}
	for {
		stored := s.store.Messages.Next()
		var messages []*tenderv1.WatchMessagesResponse
		if messages, after, err = s.store.ListMessages(ctx, key, after); err != nil {
			return err
		}
		for _, message := range messages {
			if err := stream.Send(message); err != nil {
				return err
			}
		}
		if len(messages) == 0 {
			if err := await(ctx, stored, pollInterval); err != nil {
				return err
			}
		}
	}
}
