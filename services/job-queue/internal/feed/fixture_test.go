package feed_test

import (
	"context"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	"github.com/tender-scheduler/tender/services/job-queue/internal/feed"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobchange"
	"github.com/tender-scheduler/tender/services/job-queue/internal/load"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/submit"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

// world is a feed of a real store, whose reads are counted.
type world struct {
	*store.Store
	t    *testing.T
	ctx  context.Context
	feed *feed.Feed

	lists atomic.Int64
	// scanning holds the reader back while it is locked.
	scanning sync.Mutex
	priority atomic.Int32
}

var roomy = feed.Limits{Events: 1000, Pages: 100}

func newWorld(t *testing.T, limits feed.Limits) *world {
	t.Helper()
	t.Parallel()
	w := &world{t: t, ctx: testkit.Context(t)}
	w.Store = testkit.Must(store.Open(w.ctx, dbtest.New(t), store.Settings{}))
	t.Cleanup(w.Close)
	if err := w.Migrate(w.ctx); err != nil {
		t.Fatal(err)
	}
	w.feed = feed.New(w, &w.Events, limits)
	return w
}

func (w *world) listen() *world {
	testkit.Background(w.t, func(ctx context.Context) error { _ = w.Listen(ctx); return nil })
	return w
}

func (w *world) ListEvents(ctx context.Context, filter store.EventFilter, start store.Start) (store.EventPage, error) {
	w.lists.Add(1)
	return w.Store.ListEvents(ctx, filter, start)
}

func (w *world) ScanEvents(ctx context.Context, after int64) ([]store.RawEvent, bool, error) {
	w.scanning.Lock()
	defer w.scanning.Unlock()
	return w.Store.ScanEvents(ctx, after)
}

func (w *world) submit(queue string, n int) (ids []lifecycle.JobID) {
	submissions := make([]submit.Submission, n)
	for i := range submissions {
		submissions[i].Spec = &tenderv1.JobSpec{Command: "x", Queue: queue}
	}
	for _, job := range testkit.Must(submit.New(w.Store, load.Unit{}, nil).Submit(w.ctx, submit.Caller{Name: "test"}, "", submissions)) {
		ids = append(ids, lifecycle.JobID(testkit.Must(strconv.Atoi(job.GetId()))))
	}
	return ids
}

// touch gives a job one event.
func (w *world) touch(id lifecycle.JobID) {
	testkit.Must(jobchange.SetJobPriority(w.ctx, w.Store, id, w.priority.Add(1)))
}

// caughtUp returns a watcher of new events that has joined the reader.
func (w *world) caughtUp(filter store.EventFilter) *feed.Watcher {
	watcher := testkit.Must(w.feed.Watch(w.ctx, feed.Request{Filter: filter, Start: store.Newest}))
	w.t.Cleanup(watcher.Close)
	impatient, cancel := context.WithCancel(w.ctx)
	cancel()
	if event, _ := watcher.Next(impatient); event != nil {
		w.t.Fatalf("a new watcher got %v", event)
	}
	return watcher
}

// stored is what the log itself has for a filter.
func (w *world) stored(filter store.EventFilter) (events []*tenderv1.Event) {
	for page := (store.EventPage{More: true}); page.More; {
		page = testkit.Must(w.Store.ListEvents(w.ctx, filter, store.After(page.End)))
		events = append(events, store.Each(page.Events, received)...)
	}
	return events
}

func (w *world) expireAll() {
	for testkit.Must(w.Expire(w.ctx, 0)) {
	}
}
