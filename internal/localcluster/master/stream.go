package master

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/recordio"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/tender-scheduler/tender/internal/localcluster/wire"
)

// maxBacklog is how many events a subscriber may fall behind before it is cut off.
const maxBacklog = 1 << 20

var heartbeat = &scheduler.Event{Type: scheduler.Event_HEARTBEAT}

var errCut = errors.New("the master restarted")

// A stream carries events from the loop, which must not block, to a subscriber.
type stream struct {
	id     string
	wake   chan struct{}
	broken chan struct{}

	mu      sync.Mutex
	backlog []*scheduler.Event
	ended   bool
}

func newStream() *stream {
	return &stream{id: rand.Text(), wake: make(chan struct{}, 1), broken: make(chan struct{})}
}

func (s *stream) push(event *scheduler.Event) {
	s.change(func() {
		if !s.ended {
			s.backlog = append(s.backlog, event)
			s.ended = len(s.backlog) == maxBacklog
		}
	})
}

// end closes the stream once its backlog is written.
func (s *stream) end() { s.change(func() { s.ended = true }) }

// cut breaks the connection, whatever the backlog.
func (s *stream) cut() { close(s.broken) }

// fail ends the stream with an ERROR event.
func (s *stream) fail(message string) {
	s.push(&scheduler.Event{Type: scheduler.Event_ERROR, Error: &scheduler.Event_Error{Message: message}})
	s.end()
}

func (s *stream) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *stream) take() (events []*scheduler.Event, ended bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	events, s.backlog = s.backlog, nil
	return events, s.ended
}

// serve writes events and heartbeats until the stream ends or the subscriber leaves.
func (s *stream) serve(ctx context.Context, w http.ResponseWriter, mediaType wire.MediaType, heartbeats time.Duration) error {
	w.Header().Set("Content-Type", string(mediaType))
	w.Header().Set(streamIDHeader, s.id)
	records := recordio.NewWriter(w)
	for ticks := time.Tick(heartbeats); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-s.broken:
			return errCut
		case <-ticks:
			s.push(heartbeat)
			continue
		case <-s.wake:
		}
		events, ended := s.take()
		for _, event := range events {
			record, err := mediaType.Marshal(event)
			if err == nil {
				err = records.WriteFrame(record)
			}
			if err != nil {
				return err
			}
		}
		if err := http.NewResponseController(w).Flush(); err != nil || ended {
			return err
		}
	}
}
