package executor

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/tender-scheduler/tender/internal/core/bundle"
)

const (
	// handBackAfter is how long a task may wait for its turn, while other slots might be free.
	handBackAfter = time.Second
	// flushBytes keeps a status within bundle.MaxStatusBytes, though its last task adds a whole result.
	flushBytes = 256 << 10
)

// bundleRun runs a bundle's tasks one after another, and collects their statuses into few of its own.
type bundleRun struct {
	*session
	id      id
	waiting []bundle.Task
	// unsent has about so many bytes, and so many tasks that have failed or were killed.
	unsent              []bundle.Status
	bytes, unsuccessful int
}

// runBundle returns the bundle's last status. It has finished if any of its tasks has.
func (s *session) runBundle(ctx context.Context, info taskInfo) status {
	b := &bundleRun{session: s, id: info.TaskID}
	if err := json.Unmarshal(info.Data, &b.waiting); err != nil {
		return status{State: taskFailed, Message: "the bundle cannot be read: " + err.Error()}
	}
	turns, cancel := context.WithTimeout(ctx, handBackAfter)
	defer cancel()
	state, began := taskFailed, time.Now()
	for len(b.waiting) > 0 && turns.Err() == nil {
		if b.bytes >= flushBytes {
			b.flush()
		}
		if b.runNext(ctx, turns.Done()) == taskFinished {
			state = taskFinished
		}
	}
	b.handBack()
	if ctx.Err() != nil {
		state = taskKilled
	}
	return b.status(state).busyFor(time.Since(began))
}

// runNext hands the other tasks back if their turns end meanwhile.
func (b *bundleRun) runNext(ctx context.Context, turnsEnd <-chan struct{}) taskState {
	next, started := b.waiting[0], time.Now()
	b.waiting = b.waiting[1:]
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done, slow := b.goRun(ctx, newTask(next.ID, next.Input, b.executor)), time.After(quietPeriod)
	for {
		select {
		case <-slow:
			slow = nil
			b.add(next.ID, status{State: taskRunning}, started, time.Time{})
			b.flush()
		case <-turnsEnd:
			turnsEnd = nil
			b.handBack()
			b.flush()
		case result := <-done:
			end := result.status(context.Cause(ctx))
			b.add(next.ID, end, started, time.Now())
			if slow == nil && len(b.waiting) > 0 { // Its timeout is running, and that kill would hit a later task.
				b.flush()
			}
			return end.State
		}
	}
}

func (b *bundleRun) handBack() {
	for _, task := range b.waiting {
		b.add(task.ID, status{State: taskDropped, Message: "its turn in a bundle did not come"}, time.Time{}, time.Time{})
	}
	b.waiting = nil
}

func (b *bundleRun) add(taskID string, s status, started, ended time.Time) {
	b.unsent = append(b.unsent, bundle.Status{ID: taskID, State: string(s.State), Message: s.Message, Data: s.Data, Started: started, Ended: ended})
	const escaped = len(`\u0000`)
	b.bytes += len(s.Data) + escaped*len(s.Message)
	if s.State == taskFailed || s.State == taskKilled {
		b.unsuccessful++
	}
}

func (b *bundleRun) flush() {
	if len(b.unsent) > 0 {
		b.tracker.record(b.id, b.status(taskRunning))
	}
}

// status takes what is unsent. A message has Tender read the end of stderr.
func (b *bundleRun) status(state taskState) status {
	s := status{State: state}
	s.Data, _ = json.Marshal(b.unsent) // None of its fields can fail.
	if b.unsuccessful > 0 {
		s.Message = fmt.Sprintf("tasks that did not succeed: %d", b.unsuccessful)
	}
	b.unsent, b.bytes, b.unsuccessful = nil, 0, 0
	return s
}
