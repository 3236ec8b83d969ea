package api

import (
	"context"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

type eventService struct {
	tenderv1.UnimplementedEventServiceServer
	store *store.Store
}

// WatchEvents holds no transaction and no buffer while it sends, so a slow watcher
// slows only itself.
func (s *eventService) WatchEvents(req *tenderv1.WatchEventsRequest, stream grpc.ServerStreamingServer[tenderv1.WatchEventsResponse]) error {
	ctx := stream.Context()
	filter, err := s.filter(ctx, req)
	if err != nil {
		return err
	}
	after, err := s.start(ctx, req)
	if err != nil {
		return err
	}
	for first := true; ; first = false {
		stored := s.store.Events.Next()
		page, err := s.store.ListEvents(ctx, filter, after)
		if err != nil {
			return err
		}
		if first {
			if err := stream.SendHeader(metadata.Pairs(afterHeader, strconv.FormatInt(after, 10))); err != nil {
				return err
			}
		}
		for _, event := range page.Events {
			if err := stream.Send(&tenderv1.WatchEventsResponse{Event: event}); err != nil {
				return err
			}
		}
		if after = page.End; page.More {
			continue
		}
		if req.GetStoredOnly() {
			return nil
		}
		if err := await(ctx, stored, pollInterval); err != nil {
			return err
		}
	}
}

// afterHeader tells a watcher that its stream has begun, and the cursor to resume
// from should it break before its first event.
const afterHeader = "tender-after"

func (s *eventService) filter(ctx context.Context, req *tenderv1.WatchEventsRequest) (store.EventFilter, error) {
	filter := store.EventFilter{Queue: req.GetQueue(), Types: req.GetType()}
	if req.GetJobId() == "" {
		return filter, nil
	}
	var err error
	if filter.Job, err = parseJobID(req.GetJobId()); err == nil {
		_, err = s.store.GetJob(ctx, filter.Job)
	}
	return filter, err
}

func (s *eventService) start(ctx context.Context, req *tenderv1.WatchEventsRequest) (int64, error) {
	if req.After != nil {
		return req.GetAfter(), nil
	}
	expired, newest, err := s.store.EventCursors(ctx)
	if req.GetNewOnly() {
		return newest, err
	}
	return expired, err
}
