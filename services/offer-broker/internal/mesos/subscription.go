package mesos

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	mesosv1 "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/httpcli"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
	"github.com/prometheus/client_golang/prometheus"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/platform/tracing"
)

const (
	streamIDHeader = "Mesos-Stream-Id"
	// failoverTimeout is how long Mesos keeps Tender's tasks running without Tender.
	failoverTimeout  = 4 * 7 * 24 * time.Hour
	missedHeartbeats = 3
)

// Framework is how Tender presents itself to Mesos.
type Framework struct {
	Name string
	// User is the Unix user that tasks run as.
	User string
	// WebURL is linked from Mesos's own pages. It may be empty.
	WebURL string
}

func (f Framework) info(open *controlv1.Open, principal string) *mesosv1.FrameworkInfo {
	return &mesosv1.FrameworkInfo{
		ID:              &mesosv1.FrameworkID{Value: open.GetFrameworkId()},
		Name:            f.Name,
		User:            f.User,
		Principal:       optional(principal),
		WebUiURL:        optional(f.WebURL),
		Roles:           open.GetRoles(),
		Checkpoint:      new(true),
		FailoverTimeout: new(failoverTimeout.Seconds()),
		Capabilities: []mesosv1.FrameworkInfo_Capability{
			{Type: mesosv1.FrameworkInfo_Capability_MULTI_ROLE},
			{Type: mesosv1.FrameworkInfo_Capability_PARTITION_AWARE},
			{Type: mesosv1.FrameworkInfo_Capability_GPU_RESOURCES},
			// Without this capability, Mesos hides what a role has reserved out of its parent's reservation.
			{Type: mesosv1.FrameworkInfo_Capability_RESERVATION_REFINEMENT},
		},
	}
}

// Subscription is one stream of events, and the calls that belong to it. Next and
// Do may run side by side, each in one goroutine.
type Subscription struct {
	// Subscribed is the stream's first event.
	Subscribed *controlv1.Subscribed

	client   *Client
	meters   *Meters
	tracer   tracing.Tracer
	master   url.URL
	streamID string
	tasks    taskBuilder
	events   *httpcli.Response
	// calls is for Do, and replies for Next.
	calls, replies *pipeline
	silence        time.Duration // after which the stream counts as dead
	ctx            context.Context
	end            context.CancelCauseFunc

	mu     sync.Mutex
	offers map[string][]mesosv1.Resource // not yet answered, by id
	asked  map[string]string             // executors, by task: see noteAsked
}

// subscribe asks for all of open's roles, and so fails if Mesos refuses any.
func (c *Client) subscribe(ctx context.Context, framework Framework, open *controlv1.Open, meters *Meters, tracer tracing.Tracer) (*Subscription, error) {
	call := calls.Subscribe(framework.info(open, c.credentials.Principal))
	call.Subscribe.SuppressedRoles = open.GetRoles()
	s := &Subscription{client: c, meters: meters, tracer: tracer, silence: callTimeout, offers: map[string][]mesosv1.Resource{}, asked: map[string]string{}}
	s.ctx, s.end = context.WithCancelCause(ctx)
	var err error
	if s.events, s.master, err = c.sendToLeader(s.ctx, schedulerPath, call); err != nil {
		s.end(err)
		return nil, err
	}
	s.streamID = s.events.Header.Get(streamIDHeader)
	s.calls, s.replies = s.newPipeline(), s.newPipeline()

	first, err := s.read()
	if err == nil && first.GetType() != scheduler.Event_SUBSCRIBED {
		err = fmt.Errorf("master %s began with %v, not SUBSCRIBED", s.master.Host, first.GetType())
	} else if err == nil {
		err = checkVersion(first.GetSubscribed().GetMasterInfo().GetVersion())
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	subscribed := first.GetSubscribed()
	if seconds := subscribed.GetHeartbeatIntervalSeconds(); seconds > 0 {
		s.silence = time.Duration(missedHeartbeats * seconds * float64(time.Second))
	}
	s.Subscribed = &controlv1.Subscribed{
		FrameworkId: open.GetFrameworkId(), Master: s.master.Host, Version: subscribed.GetMasterInfo().GetVersion(),
	}
	s.tasks = taskBuilder{open.GetFrameworkId(), c.masters.address(s.master), executors{}}
	c.agents.forget()
	meters.subscriptions.Inc()
	context.AfterFunc(s.ctx, meters.subscriptions.Dec)
	return s, nil
}

// checkVersion refuses a Mesos older than 1.5, which calls a lost launch UNKNOWN, does not report that
// a command is starting, and has no path to a sandbox by its executor's id.
func checkVersion(version string) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major < 1 || major == 1 && minor < 5 {
		return fmt.Errorf("the master's version is %.40q, and Tender needs Mesos 1.5 or later", version)
	}
	return nil
}

// Close ends the subscription. Its tasks keep running.
func (s *Subscription) Close() {
	s.end(context.Canceled)
	s.events.Close()
}

// Next waits for an event that Tender has a use for. Any error is final.
func (s *Subscription) Next() (*controlv1.MesosEvent, error) {
	for {
		event, err := s.read()
		if err != nil {
			return nil, err
		}
		s.trackOffers(event)
		if err := s.acceptInverseOffers(event.GetInverseOffers().GetInverseOffers()); err != nil {
			return nil, err
		}
		if translated := translateEvent(event); translated != nil {
			if status := translated.GetStatus(); status != nil {
				s.noteAnswer(status)
			}
			return translated, nil
		}
	}
}

func (s *Subscription) read() (*scheduler.Event, error) {
	// The timer for silence covers only the wait for Mesos, not the wait for a slow reader.
	silence := s.silence
	defer time.AfterFunc(silence, func() {
		s.client.leader.Store(nil)
		s.end(fmt.Errorf("no heartbeat for %v", silence))
	}).Stop()

	var event scheduler.Event
	err := s.events.Decode(&event)
	switch {
	case s.ctx.Err() != nil:
		err = context.Cause(s.ctx)
	case err != nil:
		s.client.leader.Store(nil)
		err = fmt.Errorf("the event stream ended: %w", err)
	case event.GetError().GetMessage() == "Framework has been removed":
		err = fmt.Errorf("the framework was %w: Mesos has removed it", ErrNotFound)
	case strings.Contains(event.GetError().GetMessage(), "framework's principal is not allowed"):
		err = s.client.credentials.changed()
	case event.GetType() == scheduler.Event_ERROR:
		err = refusalError(event.GetError().GetMessage())
	default:
		return &event, nil
	}
	return nil, fmt.Errorf("master %s: %w", s.master.Host, err)
}

// trackOffers keeps offers as Mesos wrote them, since a task must ask in the same terms.
func (s *Subscription) trackOffers(event *scheduler.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, offer := range event.GetOffers().GetOffers() {
		s.offers[offer.ID.Value] = offer.Resources
		s.meters.received.Inc()
	}
	if rescind := event.GetRescind(); rescind != nil {
		s.endOffer(rescind.OfferID.Value, s.meters.rescinded)
	}
}

// endOffer forgets an offer, and counts its outcome unless it has had one.
func (s *Subscription) endOffer(offerID string, outcome prometheus.Counter) {
	if _, open := s.offers[offerID]; open {
		delete(s.offers, offerID)
		outcome.Inc()
	}
}

// answer ends offers that are being accepted or declined. offered is the resources of those not yet rescinded.
func (s *Subscription) answer(offerIDs []string, outcome prometheus.Counter) (ids []mesosv1.OfferID, offered []mesosv1.Resource) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range offerIDs {
		ids = append(ids, mesosv1.OfferID{Value: id})
		offered = append(offered, s.offers[id]...)
		s.endOffer(id, outcome)
	}
	return ids, offered
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
