package api

import (
	"context"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/feed"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

type eventService struct {
	tenderv1.UnimplementedEventServiceServer
	streams
	store  *store.Store
	titles *titles
}

func (s *eventService) WatchEvents(req *tenderv1.WatchEventsRequest, stream grpc.ServerStreamingServer[tenderv1.WatchEventsResponse]) error {
	ctx := stream.Context()
	filter, err := limited(ctx, s.reads, func() (store.EventFilter, error) { return s.filter(ctx, req) })
	if err != nil {
		return err
	}
	request := feed.Request{Filter: filter, Start: startOf(req), StoredOnly: req.GetStoredOnly()}
	if req.GetBookmarks() {
		request.BookmarkAfter = bookmarkInterval
	}
	watcher, err := s.feed.Watch(ctx, request)
	if err != nil {
		return err
	}
	defer watcher.Close()
	if err := stream.SendHeader(metadata.Pairs(afterHeader, strconv.FormatInt(watcher.After, 10))); err != nil {
		return err
	}
	jobs := int64(titlesPerRead)
	if filter.Job != 0 {
		jobs = 1
	}
	for {
		event, err := watcher.Next(ctx)
		if event == nil {
			return err
		} else if event, err = s.titles.addTo(ctx, event, jobs); err != nil {
			return err
		}
		if err := stream.Send(&tenderv1.WatchEventsResponse{Event: event}); err != nil {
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
		_, err = jobview.GetJob(ctx, s.store, filter.Job)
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
