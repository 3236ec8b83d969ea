package api

import (
	"context"
	"strconv"
	"time"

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
	stored := s.store.Events.Next()
	page, err := s.store.ListEvents(ctx, filter, startOf(req))
	if err != nil {
		return err
	}
	if err := stream.SendHeader(metadata.Pairs(afterHeader, strconv.FormatInt(page.After, 10))); err != nil {
		return err
	}
	for told, toldAt := page.After, time.Now(); ; {
		if req.GetBookmarks() && len(page.Events) == 0 && page.End > told && time.Since(toldAt) >= bookmarkInterval {
			page.Events = []*tenderv1.Event{{Cursor: page.End, Type: tenderv1.EventType_EVENT_TYPE_BOOKMARK}}
		}
		for _, event := range page.Events {
			if err := stream.Send(&tenderv1.WatchEventsResponse{Event: event}); err != nil {
				return err
			}
			told, toldAt = event.GetCursor(), time.Now()
		}
		if !page.More {
			if req.GetStoredOnly() {
				return nil
			}
			if err := await(ctx, stored, pollInterval); err != nil {
				return err
			}
		}
		stored = s.store.Events.Next()
		if page, err = s.store.ListEvents(ctx, filter, store.After(page.End)); err != nil {
			return err
		}
	}
}

const bookmarkInterval = time.Second

// afterHeader tells a watcher that its stream has begun, and the cursor to resume
// from should it break before its first event.
const afterHeader = "tender-after"

func (s *eventService) filter(ctx context.Context, req *tenderv1.WatchEventsRequest) (store.EventFilter, error) {
	filter := store.EventFilter{Queue: req.GetQueue(), Types: req.GetType()}
	if req.GetJobId() == "" {
		return filter, nil
	}
	var err error
	if filter.Job, err = resolveJobID(ctx, s.store, req.GetJobId()); err == nil {
		_, err = s.store.GetJob(ctx, filter.Job)
	}
	return filter, err
}

func startOf(req *tenderv1.WatchEventsRequest) store.Start {
	switch {
	case req.After != nil:
		return store.After(req.GetAfter())
	case req.GetNewOnly():
		return store.Newest
	default:
		return store.Oldest
	}
}
