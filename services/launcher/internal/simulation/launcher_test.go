package simulation

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/services/launcher/internal/session"
)

var errCrashed = errors.New("crashed")

// launcher takes the lease and runs sessions, as the real launcher does. It is a coroutine: while it
// sleeps, also inside a call in the middle of a Step, the rest of the world runs.
type launcher struct {
	*world
	name   string
	lives  int // crashes so far
	yield  func(struct{}) bool
	resume func() (struct{}, bool)
	alarm  int  // counts wake-ups, so that a new one cancels the one before
	over   bool // the simulation has ended
}

// leader is a launcher while it holds one epoch of the lease.
type leader struct {
	*launcher
	epoch  int64
	stream *stream
	inbox  []*controlv1.MesosEvent
	hinted bool
	listed *[]*controlv1.Agent // the answer to an agent sync
	idle   bool                // waiting for an event, a hint or the session's timer
	paused bool                // the process is suspended, so it does not renew the lease
	// err ends the epoch. A Step under way does not notice, unless it is a crash.
	err error
}

func startLauncher(w *world, name string) (stop func()) {
	l := &launcher{world: w, name: name}
	l.resume, stop = iter.Pull(func(yield func(struct{}) bool) {
		l.yield = yield
		l.run()
	})
	l.wakeAfter(w.latency())
	return stop
}

func (l *launcher) wakeAfter(wait time.Duration) {
	l.alarm++
	alarm := l.alarm
	l.after(wait, func() {
		if alarm == l.alarm {
			l.resume()
		}
	})
}

func (l *launcher) sleep(wait time.Duration) {
	l.wakeAfter(wait)
	l.over = l.over || !l.yield(struct{}{})
}

func (l *launcher) run() {
	for !l.over {
		if l.now < l.store.expires && l.store.holder != l.holder() {
			l.sleep(l.store.expires - l.now + l.latency()) // standing by
			continue
		}
		t := &leader{launcher: l}
		t.end(t.lead())
		l.logf(l.name, "ends epoch %d: %v", t.epoch, t.err)
		if t.crashed() {
			l.lives++
		} else if t.epoch > 0 && !l.strikesIn(lostRequest, "ReleaseLease") {
			l.store.release(t.epoch)
		}
		l.sleep(l.between(10*time.Millisecond, 2*time.Second))
	}
}

func (l *launcher) holder() string { return fmt.Sprint(l.name, l.lives) }

func (t *leader) lead() (err error) {
	ctx, client, holder := context.Background(), queueClient{leader: t}, t.holder()
	t.epoch, err = call(t, "AcquireLease", func() (int64, error) { return t.store.acquire(holder) })
	if err != nil {
		return err
	}
	t.logf(t.name, "has epoch %d", t.epoch)
	t.every(leaseTerm/3, t.keepLease)
	t.store.watchers = append(t.store.watchers, t)
	roles, err := session.Roles(ctx, client)
	if err != nil {
		return err
	}
	if _, err := call(t, "RenewLease", func() (any, error) { return nil, t.store.renew(t.epoch) }); err != nil {
		return err
	}
	if t.stream, err = t.broker.subscribe(t, roles); err != nil {
		return err
	}
	s, err := session.Open(ctx, session.Config{
		Queue: client, Send: t.send, Epoch: t.epoch, Roles: roles, Policy: t.policy, Log: slog.New(slog.DiscardHandler),
		Agents: &controlv1.ListAgentsResponse{Agents: t.master.listAgents()}, ListAgents: t.syncAgents,
	}, t.time())
	for steps, at := 0, t.time(); err == nil; steps++ {
		if err = t.await(s); err == nil {
			_, err = s.Step(ctx, t.time())
		}
		if t.time().After(at) {
			steps, at = 0, t.time()
		} else if steps > 1000 {
			t.violate("a launcher rests", "it has taken %d steps at one time", steps)
			return errCrashed
		}
	}
	return err
}

func (t *leader) keepLease() bool {
	if t.err == nil && !t.paused {
		if err := t.store.renew(t.epoch); err != nil {
			t.end(err)
		}
	}
	return t.err == nil
}

// await waits for work, and gives the session all that has come in.
func (t *leader) await(s *session.Session) error {
	if due := s.Due(); len(t.inbox) == 0 && !t.hinted && t.listed == nil && t.err == nil && due.After(t.time()) {
		t.idle = true
		t.sleep(due.Sub(t.time()))
		t.idle = false
	}
	if t.over {
		return errCrashed
	}
	for _, event := range t.inbox {
		s.Hear(event)
	}
	if t.hinted {
		s.Hint()
	}
	if t.listed != nil {
		s.AgentsListed(&controlv1.ListAgentsResponse{Agents: *t.listed}, nil, t.time())
	}
	t.inbox, t.hinted, t.listed = nil, false, nil
	return t.err
}

// syncAgents lists the master's agents. The list is out of date by the time it arrives.
func (t *leader) syncAgents() {
	agents := t.master.listAgents()
	t.after(t.between(time.Millisecond, 3*time.Second), func() {
		t.listed = &agents
		t.nudge()
	})
}

func (t *leader) nudge() {
	if t.idle {
		t.idle = false
		t.wakeAfter(t.latency())
	}
}

func (t *leader) send(calls *controlv1.Calls) error {
	if t.crashed() {
		return errCrashed
	}
	t.audit.sent(t.epoch, calls)
	t.stream.relay(calls)
	return nil
}

func (t *leader) end(err error) {
	if t.err == nil || errors.Is(err, errCrashed) {
		t.err = err
	}
	if t.stream != nil {
		t.stream.close()
	}
	t.nudge()
}

func (t *leader) crashed() bool { return t.over || errors.Is(t.err, errCrashed) }
