package executor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/tender-scheduler/tender/internal/core/bundle"
)

const (
	inputSizeLabel = "tender.input_size"
	// quietPeriod spares a short task its TASK_RUNNING, which would hold back its
	// result for a round trip through Tender.
	quietPeriod   = 50 * time.Millisecond
	maxReasonSize = 4096
)

var errKilled = errors.New("the task was killed")

// outcome is what the user's code returned.
type outcome struct {
	data []byte
	err  error
	took time.Duration
}

// launch starts a task, unless the executor has it already or is stopping. The agent
// reports a task that came too late when the process has ended.
func (s *session) launch(info taskInfo, launch record) {
	ctx, cancel := context.WithCancelCause(s.work)
	if closed(s.work.Done()) || !s.tracker.admit(info.TaskID, launch, cancel) {
		cancel(nil)
		return
	}
	go func() {
		defer cancel(nil)
		if _, ok := info.label(bundle.TaskLabel); ok {
			s.tracker.record(info.TaskID, s.runBundle(ctx, info))
			return
		}
		result := s.supervise(ctx, info)
		s.tracker.record(info.TaskID, result.status(context.Cause(ctx)).busyFor(result.took))
	}()
}

// supervise runs a task, and says when it is running.
func (s *session) supervise(ctx context.Context, info taskInfo) outcome {
	var slow <-chan time.Time
	if closed(s.tracker.firstAck) {
		slow = time.After(quietPeriod)
	} else {
		// Tender takes an executor that dies before any update for one that cannot
		// start. So none of the user's code runs until the agent has one.
		s.tracker.record(info.TaskID, status{State: taskRunning})
		select {
		case <-s.tracker.firstAck:
		case <-ctx.Done():
			return outcome{err: ctx.Err()}
		}
	}
	task, err := info.task(s.executor)
	if err != nil {
		return outcome{err: err}
	}
	for done := s.goRun(ctx, task); ; {
		select {
		case <-slow:
			s.tracker.record(info.TaskID, status{State: taskRunning})
		case result := <-done:
			return result
		}
	}
}

// goRun runs a task in a goroutine, once the executor has started.
func (s *session) goRun(ctx context.Context, task Task) <-chan outcome {
	done := make(chan outcome, 1)
	go func() {
		if err := s.start(ctx); err != nil {
			done <- outcome{err: err}
			return
		}
		recovering(done, func() ([]byte, error) { return s.cfg.Task(ctx, task) })
	}()
	return done
}

// start waits for Config.Start, and calls it unless it has succeeded or is running.
func (s *session) start(ctx context.Context) error {
	if closed(s.started) || ctx.Err() != nil {
		return ctx.Err()
	}
	attempt := s.starting.DoChan("", func() (any, error) {
		if closed(s.started) {
			return nil, nil
		}
		if s.cfg.Start != nil {
			result := <-goRecovering(func() ([]byte, error) { return nil, s.cfg.Start(s.work, s.executor) })
			if result.err != nil {
				return nil, fmt.Errorf("the executor could not start: %w", result.err)
			}
		}
		close(s.started)
		return nil, nil
	})
	select {
	case result := <-attempt:
		return cmp.Or(result.Err, ctx.Err())
	case <-ctx.Done():
		return ctx.Err()
	}
}

func goRecovering(f func() ([]byte, error)) <-chan outcome {
	done := make(chan outcome, 1)
	go recovering(done, f)
	return done
}

// recovering sends f's outcome, and turns a panic or runtime.Goexit into an error.
func recovering(done chan<- outcome, f func() ([]byte, error)) {
	began, result := time.Now(), outcome{err: errors.New("the function ended its goroutine without returning")}
	defer func() {
		if value := recover(); value != nil {
			result.err = fmt.Errorf("panic: %v", value)
			fmt.Fprintf(os.Stderr, "%v\n\n%s\n", result.err, debug.Stack())
		}
		result.took = time.Since(began)
		done <- result
	}()
	data, err := f()
	// The update may be sent long after the function has reused its buffer.
	result = outcome{data: bytes.Clone(data), err: err}
}

func newTask(id string, input []byte, executor *Executor) Task {
	task := Task{ID: id, Input: input, Executor: executor}
	if parts := strings.Split(task.ID, "."); len(parts) == 4 {
		index, indexErr := strconv.Atoi(parts[1])
		attempt, attemptErr := strconv.Atoi(parts[2])
		if indexErr == nil && attemptErr == nil {
			task.JobID, task.Index, task.Attempt = parts[0], index, attempt
		}
	}
	return task
}

func (info taskInfo) task(executor *Executor) (Task, error) {
	task := newTask(info.TaskID.Value, info.Data, executor)
	if value, ok := info.label(inputSizeLabel); ok {
		size, err := strconv.Atoi(value)
		if err != nil || size < 0 || size > len(info.Data) {
			return task, fmt.Errorf("the label %s is %q, and the task has %d bytes", inputSizeLabel, value, len(info.Data))
		}
		task.Input, task.Partial = info.Data[:size:size], info.Data[size:]
	}
	return task, nil
}

func (info taskInfo) label(key string) (value string, ok bool) {
	for _, label := range info.Labels.Labels {
		if label.Key == key {
			return label.Value, true
		}
	}
	return "", false
}

// busyFor tells Tender how long the work took, and so that it may send bundles.
func (s status) busyFor(took time.Duration) status {
	s.Labels.Labels = []label{{bundle.BusyLabel, strconv.FormatFloat(took.Seconds(), 'f', 6, 64)}}
	return s
}

// status is a task's last. cancelled is why its context ended, if it did.
func (o outcome) status(cancelled error) status {
	s := status{State: taskKilled}
	switch {
	case errors.Is(cancelled, errKilled):
		s.Message = errKilled.Error()
	case cancelled != nil:
		s.Message = "the executor was told to stop"
	case o.err != nil:
		s.State, s.Message = taskFailed, shorten(fmt.Sprint(o.err))
	case len(o.data) > MaxResultSize:
		return status{State: taskFailed, Message: fmt.Sprintf("the result has %d bytes, and the limit is 1 MiB", len(o.data))}
	default:
		return status{State: taskFinished, Data: o.data}
	}
	switch {
	case o.err == nil: // Only what comes with an error is a partial result.
	case len(o.data) > MaxResultSize:
		s.Message += fmt.Sprintf(" (its partial result was dropped: it has %d bytes, and the limit is 1 MiB)", len(o.data))
	default:
		s.Data = o.data
	}
	return s
}

func shorten(reason string) string {
	if len(reason) > maxReasonSize {
		return strings.ToValidUTF8(reason[:maxReasonSize], "") + "…"
	}
	return reason
}
