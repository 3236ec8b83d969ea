package api

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/uploads"
	"github.com/tender-scheduler/tender/services/job-queue/internal/wake"
)

// begunHeader tells the reader of a stream that may be quiet for long that it has begun.
const begunHeader = "tender-begun"

// messageInterval is how often to look for messages anyway, since their notifications can be lost.
const messageInterval = 5 * time.Second

type executorService struct {
	tenderv1.UnimplementedExecutorServiceServer
	streams
	store         *store.Store
	newestMessage *wake.Recent
}

// find resolves the id of a job that has an executor.
func (s *executorService) find(ctx context.Context, text string) (id lifecycle.JobID, key string, err error) {
	if id, err = resolveJobID(ctx, s.store, text); err == nil {
		key, err = jobview.ExecutorKey(ctx, s.store, id)
	}
	return id, key, err
}

func (s *executorService) GetResult(ctx context.Context, req *tenderv1.GetResultRequest) (*tenderv1.GetResultResponse, error) {
	id, _, err := s.find(ctx, req.GetId())
	if err != nil {
		return nil, err
	}
	result, err := jobview.GetResult(ctx, s.store, lifecycle.TaskID{Job: id, Index: req.GetIndex()})
	if err == nil && result.GetPieces() > 0 && !req.GetPieces() {
		return nil, inPieces(result)
	}
	return &tenderv1.GetResultResponse{Result: result}, err
}

// inPieces keeps a caller that does not know of pieces from taking a result's end for all of it.
func inPieces(result *tenderv1.Result) error {
	return status.Errorf(codes.FailedPrecondition,
		"the result of task %d is over 1 MiB: ask with `pieces`, and read those with GetResultPiece", result.GetIndex())
}

func (s *executorService) GetResultPiece(ctx context.Context, req *tenderv1.GetResultPieceRequest) (*tenderv1.GetResultPieceResponse, error) {
	id, _, err := s.find(ctx, req.GetId())
	if err != nil {
		return nil, err
	}
	data, err := uploads.GetResultPiece(ctx, s.store, lifecycle.TaskID{Job: id, Index: req.GetIndex()}, req.GetAttempt(), req.GetPiece())
	return &tenderv1.GetResultPieceResponse{Data: data}, err
}

func (s *executorService) ReadResults(req *tenderv1.ReadResultsRequest, stream grpc.ServerStreamingServer[tenderv1.ReadResultsResponse]) error {
	ctx := stream.Context()
	id, err := limited(ctx, s.reads, func() (lifecycle.JobID, error) {
		id, _, err := s.find(ctx, req.GetId())
		return id, err
	})
	if err != nil {
		return err
	}
	if err := stream.SendHeader(metadata.Pairs(begunHeader, "true")); err != nil {
		return err
	}
	notifier := s.feed.Notifier(id)
	defer notifier.Close()
	for next, left := req.GetFirst(), cmp.Or(int(req.GetMost()), math.MaxInt); ; {
		page, err := limited(ctx, s.reads, func() (jobview.ResultPage, error) {
			return jobview.ListResults(ctx, s.store, id, next, req.GetFollow())
		})
		page.Results = page.Results[:min(len(page.Results), left)]
		left -= len(page.Results)
		if i := slices.IndexFunc(page.Results, func(r *tenderv1.Result) bool { return r.GetPieces() > 0 }); i >= 0 && !req.GetPieces() {
			return inPieces(page.Results[i])
		}
		if err == nil && len(page.Results) > 0 {
			err = stream.Send(&tenderv1.ReadResultsResponse{Results: page.Results})
		}
		if err != nil || page.Done || left == 0 {
			return err
		}
		if page.Next == next {
			if _, err := notifier.Wait(ctx, nil); err != nil {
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
	var key string
	after, err := limited(ctx, s.reads, func() (_ int64, err error) {
		if _, key, err = s.find(ctx, req.GetId()); err != nil {
			return 0, err
		}
		return s.store.NewestMessage(ctx)
	})
	if err != nil {
		return err
	}
	if err := stream.SendHeader(metadata.Pairs(begunHeader, "true")); err != nil {
		return err
	}
	for newest := after; ; {
		stored := s.store.Messages.Next()
		messages, err := limited(ctx, s.reads, func() (page []*tenderv1.WatchMessagesResponse, err error) {
			page, after, err = s.store.ListMessages(ctx, key, after)
			return page, err
		})
		if err != nil {
			return err
		}
		for _, message := range messages {
			if err := stream.Send(message); err != nil {
				return err
			}
		}
		if len(messages) == 0 {
			if newest, err = s.awaitMessage(ctx, stored, newest); err != nil {
				return err
			}
		}
	}
}

// awaitMessage waits for a hint, or until the newest message is not the known one. It
// returns the one that is then known.
func (s *executorService) awaitMessage(ctx context.Context, hint <-chan struct{}, known int64) (int64, error) {
	for {
		select {
		case <-hint:
			return known, nil
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-time.After(messageInterval):
		}
		if newest, err := s.newestMessage.Get(ctx); err != nil || newest != known {
			return newest, err
		}
	}
}
