package executor

import (
	"bytes"
	"context"
	"crypto/rand"
	"slices"
	"sync"
)

// ledger holds each task until the agent has acknowledged its end, and each update
// until the agent has acknowledged it.
type ledger struct {
	executor id
	// recorded hints that there is an update to send, and shrunk that count has fallen.
	recorded, shrunk chan struct{}
	// heard is closed at the first acknowledgement.
	heard chan struct{}

	mu    sync.Mutex
	tasks map[id]*entry
	// running counts the tasks whose end has not been recorded.
	running int
	// unsent holds, oldest first, the updates that this subscription has yet to carry.
	unsent []update
}

type entry struct {
	// launch is nil once any update is acknowledged.
	launch  record
	updates []update
	cancel  context.CancelCauseFunc
}

func newLedger(executor id) *ledger {
	return &ledger{
		executor: executor,
		recorded: make(chan struct{}, 1),
		shrunk:   make(chan struct{}, 1),
		heard:    make(chan struct{}),
		tasks:    map[id]*entry{},
	}
}

// admit reports whether the task is new.
func (l *ledger) admit(task id, launch record, cancel context.CancelCauseFunc) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tasks[task] != nil {
		return false
	}
	l.tasks[task] = &entry{launch: launch, cancel: cancel}
	l.running++
	return true
}

func (l *ledger) kill(task id) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.tasks[task]; e != nil {
		e.cancel(errKilled)
	}
}

// record queues the next status of an admitted task.
func (l *ledger) record(task id, s status) {
	s.TaskID, s.ExecutorID, s.Source, s.UUID = task, l.executor, "SOURCE_EXECUTOR", newUUID()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tasks[task].updates = append(l.tasks[task].updates, update{s})
	l.unsent = append(l.unsent, update{s})
	hint(l.recorded)
	if s.State != taskRunning {
		l.running--
		hint(l.shrunk)
	}
}

func (l *ledger) takeUnsent() []update {
	l.mu.Lock()
	defer l.mu.Unlock()
	updates := l.unsent
	l.unsent = nil
	return updates
}

// acknowledge forgets an update, and those of its task that came before it.
func (l *ledger) acknowledge(task id, uuid []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.tasks[task]
	if e == nil {
		return
	}
	i := slices.IndexFunc(e.updates, func(u update) bool { return bytes.Equal(u.Status.UUID, uuid) })
	if i < 0 {
		return
	}
	if e.updates[i].Status.State != taskRunning {
		delete(l.tasks, task)
		hint(l.shrunk)
	}
	e.launch, e.updates = nil, e.updates[i+1:]
	if !closed(l.heard) {
		close(l.heard)
	}
}

// resubscribe returns all that is unacknowledged, for a new subscription to carry.
func (l *ledger) resubscribe() *subscribe {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsent = nil
	var s subscribe
	for _, e := range l.tasks {
		s.Updates = append(s.Updates, e.updates...)
		if e.launch != nil {
			s.Tasks = append(s.Tasks, e.launch.task())
		}
	}
	return &s
}

func (l *ledger) count() (held, running int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.tasks), l.running
}

// newUUID sets the bits of version 4, since Mesos refuses an unknown version.
func newUUID() []byte {
	uuid := make([]byte, 16)
	rand.Read(uuid)
	uuid[6], uuid[8] = uuid[6]&0x0f|0x40, uuid[8]&0x3f|0x80
	return uuid
}

func hint(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
