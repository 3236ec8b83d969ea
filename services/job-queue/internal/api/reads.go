package api

import (
	"context"
	"path"
	"strings"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"

	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

// maxReads is how many of users' reads run at once. The others wait here, and not for a
// connection, which leaves one for the feed of events and for uploads.
const maxReads = 3

// reads lines up users' reads of the store.
type reads struct{ free *semaphore.Weighted }

func newReads() reads { return reads{semaphore.NewWeighted(maxReads)} }

// turnKey marks the context of a call that has its turn. To wait for a second could deadlock.
type turnKey struct{}

// inLine calls read when its turn has come. That must not wait for a client.
func inLine[T any](ctx context.Context, r reads, read func() (T, error)) (none T, err error) {
	if ctx.Value(turnKey{}) != nil {
		return read()
	}
	if err := r.free.Acquire(ctx, 1); err != nil {
		return none, err
	}
	defer r.free.Release(1)
	return read()
}

// intercept lines up the calls that only read.
func (r reads) intercept(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	for _, verb := range []string{"Get", "List", "Explain"} {
		if strings.HasPrefix(path.Base(info.FullMethod), verb) {
			return inLine(ctx, r, func() (any, error) { return handler(context.WithValue(ctx, turnKey{}, true), req) })
		}
	}
	return handler(ctx, req)
}

// linedLog lines up the watchers' own reads, and not the feed's one reader.
type linedLog struct {
	*store.Store
	reads reads
}

func (l linedLog) ListEvents(ctx context.Context, filter store.EventFilter, start store.Start) (store.EventPage, error) {
	return inLine(ctx, l.reads, func() (store.EventPage, error) { return l.Store.ListEvents(ctx, filter, start) })
}
