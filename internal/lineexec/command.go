package lineexec

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tender-scheduler/tender/executor"
)

// hopelessAfter is how many of a batch's lines may fail before the command has
// answered any line at all.
const hopelessAfter = 20

// StoppedLine is the error of the line that was in flight at a kill or a timeout.
const StoppedLine = "it was running when the task was stopped"

// command is a job's command and its children: one for each task that runs at once.
type command struct {
	args []string
	// proven says that some child has answered a line while its input was open.
	proven atomic.Bool
	// nextGuess is nil until a child's input has been closed on a guess.
	nextGuess atomic.Pointer[guess]

	mu   sync.Mutex
	idle []*child
}

// brokenError is a fault of the command that any other line would meet too.
type brokenError struct{ error }

func (c *command) runTask(ctx context.Context, task executor.Task) ([]byte, error) {
	b := newBatch(task.Input, task.Partial)
	r := &run{command: c, batch: b, child: c.takeIdle()}
	err := r.askAll(ctx)
	if r.child != nil {
		c.mu.Lock()
		c.idle = append(c.idle, r.child)
		c.mu.Unlock()
	}
	return b.result(err)
}

// takeIdle returns nil if no child is fit for use.
func (c *command) takeIdle() *child {
	c.mu.Lock()
	if len(c.idle) == 0 {
		c.mu.Unlock()
		return nil
	}
	last := c.idle[len(c.idle)-1]
	c.idle = c.idle[:len(c.idle)-1]
	c.mu.Unlock()
	if last.hasOutput() {
		last.stop()
		return nil
	}
	return last
}

// close lets the idle children see the end of their input, and ends them.
func (c *command) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	var group sync.WaitGroup
	for _, idle := range c.idle {
		group.Go(func() {
			idle.closeInput()
			idle.awaitExit()
			idle.stop()
		})
	}
	group.Wait()
	c.idle = nil
}

// run is one attempt at a batch.
type run struct {
	*command
	batch *batch
	// child is nil until a line needs one.
	child *child
	// unconfirmed are the lines that child has answered. If it proves to have printed
	// too much, any of them may have another's answer.
	unconfirmed []int
}

// askAll returns an error if it ends before the last line.
func (r *run) askAll(ctx context.Context) error {
	defer r.confirm(ctx)
	failures := 0
	for _, i := range r.batch.open() {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		answer, err := r.ask(ctx, r.batch.lines[i])
		if err == nil {
			if err := r.batch.answer(i, answer); err != nil {
				return err
			}
			r.unconfirmed = append(r.unconfirmed, i)
			continue
		}
		if ctx.Err() != nil {
			r.batch.fail(i, errors.New(StoppedLine)) // It may hang, so a retry takes it last.
			r.dismiss(err)
			return ctx.Err()
		}
		r.batch.fail(i, err)
		r.dismiss(err)
		if errors.As(err, &brokenError{}) {
			return fmt.Errorf("stopped at line %d of the batch: %w", i+1, err)
		}
		if failures++; failures == hopelessAfter && r.batch.size == 0 && !r.proven.Load() {
			return fmt.Errorf("stopped, as the command has answered no line: %w", r.batch.failures())
		}
	}
	return nil
}

// ask gets a line answered, by a new child if the present one leaves without it.
func (r *run) ask(ctx context.Context, line []byte) ([]byte, error) {
	for ctx.Err() == nil {
		fresh := r.child == nil
		if fresh {
			var err error
			if r.child, err = startChild(r.args); err != nil {
				return nil, brokenError{fmt.Errorf("the command cannot start: %w", err)}
			}
		}
		answer, err := r.exchange(ctx, r.child, line)
		switch {
		case errors.Is(err, errUnread) && fresh:
			return nil, brokenError{err}
		case errors.Is(err, errUnread), errors.Is(err, errInterrupted):
			r.dismiss(err)
		default:
			return answer, err
		}
	}
	return nil, ctx.Err()
}

// confirm checks that the child has nothing more to say, before its answers count.
func (r *run) confirm(ctx context.Context) {
	if r.child == nil {
		return
	}
	_ = r.child.stdout.SetReadDeadline(time.Time{}) // or it would wake the idle executor
	r.child.settle(ctx)
	if r.child.hasOutput() {
		r.dismiss(errExtraOutput)
	} else if ctx.Err() != nil {
		r.dismiss(ctx.Err())
	}
}

// dismiss ends the child.
func (r *run) dismiss(why error) {
	if errors.Is(why, errExtraOutput) {
		for _, i := range r.unconfirmed {
			r.batch.fail(i, why)
		}
	}
	if r.child != nil {
		r.child.stop()
	}
	r.child, r.unconfirmed = nil, nil
}
