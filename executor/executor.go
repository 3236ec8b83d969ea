// Package executor turns a Go function into a shared executor: a long-lived process on
// a Mesos agent that runs many of Tender's tasks, each from an input to a result.
//
// It speaks Mesos's v1 executor API. Tasks keep running while their agent restarts,
// and their results are sent when it is back. No task is run twice by one executor.
package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// Limits, in bytes.
const (
	MaxResultSize  = 1 << 20
	MaxMessageSize = 64 << 10
)

// Config holds an executor's code. Only Task is required.
type Config struct {
	// Task runs one task. Each has a goroutine of its own, and as many run at once as
	// Tender has given resources on this agent.
	//
	// An error or a panic fails the task. Bytes returned with an error are a partial
	// result, which the task's next attempt finds in [Task.Partial].
	//
	// ctx ends when the task is killed or times out, or the executor must stop. The
	// task then counts as killed, once the function has returned.
	Task func(ctx context.Context, task Task) ([]byte, error)

	// Start prepares the executor before its first task. An error or a panic fails the
	// tasks that wait for it, and the next task calls it again. ctx ends when the
	// executor must stop.
	Start func(ctx context.Context, executor *Executor) error

	// Message gets clients' messages, one at a time, once Start has succeeded. If 1,024
	// are waiting, later ones are dropped. A panic is logged.
	Message func(ctx context.Context, executor *Executor, data []byte)
}

// Task is one attempt at one of a job's tasks.
type Task struct {
	// ID names the attempt. It is its Mesos task id, unless it came in a bundle.
	ID string
	// JobID, Index (from 0) and Attempt (from 1) are zero unless Tender made the ID.
	JobID   string
	Index   int
	Attempt int
	Input   []byte
	// Partial is the latest partial result of an earlier attempt, if there is one.
	Partial []byte
	// Executor is where the task runs.
	Executor *Executor
}

// Executor describes the running executor, and sends its messages.
type Executor struct {
	// Data is the start-up data: the job's `executor.data`.
	Data []byte
	// Hostname is the agent's.
	Hostname string

	agent *agent
}

// Send sends a message to the clients that watch this executor's messages. It may be
// lost even if there is no error.
func (e *Executor) Send(ctx context.Context, data []byte) error {
	if len(data) > MaxMessageSize {
		return fmt.Errorf("the message has %d bytes, and the limit is 64 KiB", len(data))
	}
	if e == nil || e.agent == nil {
		return errors.New("the executor has no agent: it was not made by Run")
	}
	return e.agent.send(ctx, call{Type: callMessage, Message: &message{Data: append([]byte{}, data...)}})
}

// Run serves the agent that started this process. It returns nil after Mesos's
// SHUTDOWN, SIGTERM, an interrupt or the end of ctx, and an error if the agent refuses
// the executor or stays away for longer than its recovery timeout.
//
// In each case it first cancels the running tasks, and waits for them for most of the
// agent's grace period. Some may outlast that, so exit when Run returns.
func Run(ctx context.Context, cfg Config) error {
	if cfg.Task == nil {
		return errors.New("the executor's Config has no Task function")
	}
	env, err := readEnvironment(os.Getenv)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer stop()
	return serve(ctx, cfg, env)
}
