package relay

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/offer-broker/internal/mesos"
)

const (
	tailBytes = 4 << 10
	// A status goes on without its tail after tailTimeout, or if maxTails wait already.
	tailTimeout = 5 * time.Second
	maxTails    = 10_000
)

type launcherStream = grpc.BidiStreamingServer[controlv1.SubscribeRequest, controlv1.SubscribeResponse]

// session is one launcher's stream, and the subscription that belongs to it.
type session struct {
	end      context.CancelCauseFunc
	watchers watcherSet
}

// Subscribe implements the BrokerService.
func (r *Relay) Subscribe(stream launcherStream) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	open := first.GetOpen()
	if open == nil {
		return status.Error(codes.InvalidArgument, "the first request must be open")
	}
	ctx, end := context.WithCancelCause(stream.Context())
	defer end(nil)
	t := &session{end: end}
	if err := r.beginSession(open, t); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { r.endSession(t) })

	sub, err := r.client.Subscribe(ctx, r.framework, open, r.meters, r.tracer)
	if err != nil {
		return asStatus(err)
	}
	defer sub.Close()
	r.log.Info("subscribed to Mesos", "master", sub.Subscribed.GetMaster(), "framework", open.GetFrameworkId(), "epoch", open.GetEpoch())

	// Only returning unblocks a Recv, so this is not waited for.
	go func() { end(relayCalls(sub, stream)) }()
	var tails errgroup.Group
	tails.SetLimit(maxTails)
	end(r.relayEvents(ctx, sub, stream, &t.watchers, &tails))
	_ = tails.Wait() // a failed send means that the stream has ended, as it now has
	return asStatus(context.Cause(ctx))
}

// beginSession makes t the current session, unless its epoch is out of date. Mesos would obey
// whoever subscribed last.
func (r *Relay) beginSession(open *controlv1.Open, t *session) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if highest := r.epochs[open.GetFrameworkId()]; open.GetEpoch() < highest {
		return status.Errorf(codes.FailedPrecondition, "epoch %d has been followed by %d", open.GetEpoch(), highest)
	}
	if r.current != nil {
		r.current.end(status.Errorf(codes.FailedPrecondition, "a launcher with epoch %d took over", open.GetEpoch()))
	}
	r.epochs[open.GetFrameworkId()], r.current = open.GetEpoch(), t
	return nil
}

func (r *Relay) endSession(t *session) {
	t.watchers.close()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current == t {
		r.current = nil
	}
}

func relayCalls(sub *mesos.Subscription, stream launcherStream) error {
	for {
		req, err := stream.Recv()
		if err != nil {
			return err
		}
		if req.GetCalls() == nil {
			return status.Error(codes.InvalidArgument, "only the first request may be open")
		}
		if err := sub.Do(req.GetCalls()); err != nil {
			return err
		}
	}
}

func (r *Relay) relayEvents(ctx context.Context, sub *mesos.Subscription, stream launcherStream, watchers *watcherSet, tails *errgroup.Group) error {
	var sending sync.Mutex
	send := func(event *controlv1.MesosEvent) error {
		sending.Lock()
		defer sending.Unlock()
		return stream.Send(&controlv1.SubscribeResponse{Event: event})
	}
	subscribed := &controlv1.MesosEvent{Event: &controlv1.MesosEvent_Subscribed{Subscribed: sub.Subscribed}}
	watchers.open(subscribed)
	if err := send(subscribed); err != nil {
		return err
	}
	searching := &searches{client: r.client, sub: sub, log: r.log, send: send, agents: map[string]*semaphore.Weighted{}, running: tails}
	for {
		event, err := sub.Next()
		if err != nil {
			return err
		}
		watchers.broadcast(event)
		// No status of a task follows one that needs a look at its sandbox until that is acknowledged, so later events may overtake it.
		if searching.take(ctx, event) || wantsTail(event.GetStatus()) && tails.TryGo(func() error { return send(r.withTail(ctx, sub, event)) }) {
			continue
		}
		if err := send(event); err != nil {
			return err
		}
	}
}

// wantsTail includes killed tasks, since a task that timed out was killed. A bundle's status has a message if it tells of either.
func wantsTail(s *controlv1.Status) bool {
	if lifecycle.BundleSize(s.GetTaskId()) > 0 && len(s.GetResult()) > 0 {
		return s.GetMessage() != ""
	}
	return len(s.GetUuid()) > 0 &&
		(s.GetState() == controlv1.MesosState_MESOS_STATE_FAILED || s.GetState() == controlv1.MesosState_MESOS_STATE_KILLED)
}

// withTail reads stderr before the status is stored, so that both are stored at once.
func (r *Relay) withTail(ctx context.Context, sub *mesos.Subscription, event *controlv1.MesosEvent) *controlv1.MesosEvent {
	ctx, cancel := context.WithTimeout(ctx, tailTimeout)
	defer cancel()
	event = proto.CloneOf(event) // the watchers have the original
	s := event.GetStatus()
	var err error
	if s.StderrTail, err = r.client.Tail(ctx, stderrOf(sub, s), tailBytes); err != nil {
		r.log.Debug("cannot read an ended task's stderr", "task", s.GetTaskId(), "error", err)
	}
	return event
}

func stderrOf(sub *mesos.Subscription, s *controlv1.Status) mesos.File {
	return mesos.File{
		FrameworkID: sub.Subscribed.GetFrameworkId(),
		Task:        &controlv1.TaskRef{TaskId: s.GetTaskId(), AgentId: s.GetAgentId()},
		ExecutorID:  s.GetExecutorId(),
		Name:        "stderr",
	}
}
