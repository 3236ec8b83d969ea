// Package session is what a launcher does under one epoch and one Mesos
// subscription: relay statuses, match, kill and reconcile.
//
// One goroutine owns a Session. It passes in what it hears, and calls Step whenever
// Due has come. A session reads no clock and starts no goroutine.
//
// Every error ends the session, since what the failed call did is unknown. The next
// session has a new epoch, which fences this one's writes, and a new subscription,
// which voids its offers and has Mesos resend what it did not acknowledge.
package session

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

const (
	// batchSize bounds a report, a round's placements and a page of reconciliation.
	batchSize = 1000
	// A report is also bounded by its results, and by its executors' messages.
	maxResultBytes = 16 << 20
	maxMessages    = 256
	// pollInterval is how often the job-queue is asked anyway, since its hints can be lost.
	pollInterval = 5 * time.Second
	// Reports are reportInterval apart, unless 1 in waitingShare of the open attempts has a status to report.
	reportInterval = 25 * time.Millisecond
	waitingShare   = 4
)

// Config is what a session works with.
type Config struct {
	Queue controlv1.SchedulingServiceClient
	// Send passes calls to Mesos, where they arrive in order.
	Send  func(*controlv1.Calls) error
	Epoch int64
	// Subscribed is how Mesos answered the subscription.
	Subscribed *controlv1.Subscribed
	// Roles are those that the subscription asked for. It starts with all suppressed.
	Roles []string
	// Agents are those known when the subscription began, unless there is an AgentsErr.
	Agents    *controlv1.ListAgentsResponse
	AgentsErr error
	// ListAgents asks for the agents again, and does not wait. The answer goes to AgentsListed.
	ListAgents func()
	Policy     match.Policy
	Log        *slog.Logger
}

// Session is a launcher's state under one epoch.
type Session struct {
	Config
	cluster              *cluster.State
	reservations         match.Reservations
	offers               map[match.OfferID]match.Offer
	statuses             []*controlv1.Status
	resultBytes, bundled int // of the statuses
	// starting has the attempts whose last status was STARTING, and is committed. acknowledgements are for the RUNNING that follows.
	starting         map[string]bool
	acknowledgements []*controlv1.Acknowledgement
	runTimes         map[lifecycle.JobID]runTimes
	messages         []*controlv1.KeyedMessage
	evictions        []*controlv1.Eviction
	executors        executors
	demand           demand
	depths           map[int64]int32 // how many jobs of each line to read, going by the last round
	reviver          reviver
	reconciler       reconciler
	strays           strays
	sync             agentSync
	round            Round // of the present Step
	// When to report next, even with no status, and when to match. Zero is now.
	reportAt, matchAt time.Time
	// batchUntil is reportInterval after the last report of statuses.
	batchUntil time.Time
	openedAt   time.Time
}

// Open loads the attempts that earlier sessions left open, and publishes its first view.
func Open(ctx context.Context, cfg Config, now time.Time) (*Session, error) {
	s := &Session{
		Config:     cfg,
		cluster:    cluster.New(),
		offers:     map[match.OfferID]match.Offer{},
		reviver:    reviver{revivePace: newRevivePace(), freed: map[lifecycle.JobID]bool{}, openings: map[time.Time]bool{}},
		reconciler: reconciler{unheard: map[string]bool{}},
		starting:   map[string]bool{},
		runTimes:   map[lifecycle.JobID]runTimes{},
		openedAt:   now,
	}
	s.executors = newExecutors(s.cluster)
	recent, err := cfg.Queue.GetRecentUse(ctx, &controlv1.GetRecentUseRequest{})
	if err != nil {
		return nil, err
	}
	s.cluster.Recall(recent.GetRecentUse())
	pages, err := cfg.Queue.ListOpenAttempts(ctx, &controlv1.ListOpenAttemptsRequest{})
	if err != nil {
		return nil, err
	}
	for {
		page, err := pages.Recv()
		if errors.Is(err, io.EOF) {
			s.AgentsListed(cfg.Agents, cfg.AgentsErr, now)
			return s, s.publish(ctx, now)
		} else if err != nil {
			return nil, err
		}
		for _, a := range page.GetAttempts() {
			holding := cluster.HoldingFromProto(a)
			s.cluster.Hold(a.GetTask().GetTaskId(), holding)
			s.executors.adopt(a, holding)
		}
	}
}

// Hear notes an event for the next Step.
func (s *Session) Hear(event *controlv1.MesosEvent) {
	switch event := event.GetEvent().(type) {
	case *controlv1.MesosEvent_Offers:
		for _, o := range event.Offers.GetOffers() {
			offer := match.OfferFromProto(o)
			s.offers[offer.ID] = offer
			s.reviver.offered(offer.AgentID)
			if s.cluster.NoteOffer(o) {
				s.sync.newAgent = true
			}
			if end := o.GetAgent().GetMaintenance().GetEnd().AsTime(); end.After(s.reviver.consideredAt) {
				s.reviver.opensAt(end)
			}
		}
		s.matchAt, s.sync.viewStale = time.Time{}, true
	case *controlv1.MesosEvent_Rescind:
		delete(s.offers, match.OfferID(event.Rescind.GetOfferId()))
	case *controlv1.MesosEvent_Status:
		s.collect(event.Status)
		s.noteRunTime(event.Status)
		s.executors.heard(event.Status)
		s.reviver.heard(event.Status)
		s.reconciler.heard(event.Status.GetTaskId())
		s.strays.heard(event.Status.GetTaskId())
	case *controlv1.MesosEvent_Message:
		if m := s.executors.keyed(event.Message); m != nil && len(s.messages) < maxMessages {
			s.messages, s.reportAt = append(s.messages, m), time.Time{}
		}
	case *controlv1.MesosEvent_Failure:
		s.executors.ended(event.Failure)
		if event.Failure.GetExecutorId() == "" {
			s.cluster.RemoveAgent(event.Failure.GetAgentId())
			s.sync.viewStale = true
			s.reconciler.recheck(s.cluster.Holdings(), event.Failure.GetAgentId())
		}
	}
}

// Full reports whether the session should Step before it hears more.
func (s *Session) Full() bool {
	return len(s.statuses) >= batchSize || s.resultBytes >= maxResultBytes || s.bundled >= maxBundled || len(s.messages) == maxMessages
}

// Hint notes that a user has changed what should run.
func (s *Session) Hint() {
	s.reportAt, s.matchAt, s.batchUntil = time.Time{}, time.Time{}, time.Time{}
	s.demand.forget()
}

// Due is when Step next has work. It may be in the past.
func (s *Session) Due() time.Time {
	if len(s.acknowledgements) > 0 {
		return time.Time{}
	} else if len(s.statuses) > 0 {
		return s.batchEnd()
	}
	due := s.sync.due(slices.MinFunc([]time.Time{s.reportAt, s.matchAt, s.reconciler.due(), s.executors.due()}, time.Time.Compare))
	return slices.MaxFunc([]time.Time{s.reviver.due(due), s.batchEnd()}, time.Time.Compare)
}

// batchEnd is until when statuses may collect, to share one costly commit. They are reported
// at once if they concern many of the open attempts, whose resources would stand idle meanwhile.
func (s *Session) batchEnd() time.Time {
	if s.Full() || len(s.statuses) >= len(s.cluster.Holdings())/waitingShare {
		return time.Time{}
	}
	return s.batchUntil
}

// Batching reports whether Step would only let statuses collect.
func (s *Session) Batching(now time.Time) bool {
	return len(s.acknowledgements) == 0 && now.Before(s.batchEnd())
}

// Round is what a Step did about offers.
type Round struct {
	Matched bool
	// Placed has the job of each attempt that was committed.
	Placed []lifecycle.JobID
}

// Step does a bounded share of each kind of work that is due.
func (s *Session) Step(ctx context.Context, now time.Time) (Round, error) {
	s.round = Round{}
	err := s.step(ctx, now)
	return s.round, err
}

func (s *Session) step(ctx context.Context, now time.Time) error {
	acknowledgements := s.acknowledgements
	s.acknowledgements = nil
	if err := s.send(&controlv1.Calls{Acknowledgements: acknowledgements}); err != nil || s.Batching(now) {
		return err
	}
	s.cluster.Age(now, s.Policy.HalfLife)
	if len(s.statuses) > 0 || !now.Before(s.reportAt) {
		if err := s.report(ctx, now); err != nil {
			return err
		}
	}
	if shutdowns := s.executors.shutdowns(now); len(shutdowns) > 0 {
		s.matchAt, s.sync.viewStale = now, true // their part of a quota is free
		if err := s.send(&controlv1.Calls{Shutdowns: shutdowns}); err != nil {
			return err
		}
	}
	if !now.Before(s.matchAt) {
		if err := s.schedule(ctx, now); err != nil {
			return err
		}
	}
	if err := s.send(&controlv1.Calls{Revive: s.reviver.next(s.cluster.Size(), now)}); err != nil {
		return err
	}
	if err := s.send(s.reconciler.next(s.cluster.Holdings(), now)); err != nil {
		return err
	}
	return s.syncAgents(ctx, now)
}

func (s *Session) send(calls *controlv1.Calls) error {
	if proto.Size(calls) == 0 {
		return nil
	}
	for _, task := range slices.Concat(calls.GetReconciles(), calls.GetKills()) {
		if e := s.executors.byTask[task.GetTaskId()]; e != nil {
			task.ExecutorId = e.GetExecutorId()
		}
	}
	return s.Send(calls)
}
