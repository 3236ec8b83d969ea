package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tender-scheduler/tender/bench/bare"
	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// settleTime lets a job's acknowledgements and declines pass, so that the next finds the cluster idle.
const settleTime = 10 * time.Millisecond

var oneAgent = rig.Agents{Count: 1, CPUs: slots}

func (b *bench) latency(ctx context.Context) error {
	samples := b.scaled(300)
	delays, err := alternate(ctx, b,
		bareSide(oneAgent, func(ctx context.Context, stack *rig.Stack, scheduler *bare.Scheduler) ([]float64, error) {
			delays, _, err := timeStarts(ctx, stack, samples, bareSubmitter(ctx, scheduler))
			return delays, err
		}),
		tenderSide("Tender", oneAgent, samples, func(ctx context.Context, stack *rig.Stack, samples int) ([]float64, error) {
			delays, _, err := timeStarts(ctx, stack, samples, tenderSubmitter(ctx, stack))
			return delays, err
		}),
	)
	if err != nil {
		return err
	}
	add := func(statistic string, of func([]float64) float64) {
		name := "Submit to start, " + statistic
		b.add(score.Figure{
			Name: name, What: fmt.Sprintf("%s of %s jobs", name, score.Count(samples)), Unit: score.Milliseconds,
			Rounds: each(delays[1], of), Beside: bareName, Baseline: each(delays[0], of), Goal: score.AtMost{Times: 2, OrMore: 20},
		})
	}
	add("median", score.Median)
	add("99th percentile", func(delays []float64) float64 { return score.Percentile(delays, 99) })
	return nil
}

// A submitter begins a job of one task. wait fails unless that succeeds.
type submitter func(args []string) (wait func() error, err error)

func tenderSubmitter(ctx context.Context, stack *rig.Stack) submitter {
	return func(args []string) (func() error, error) {
		job, err := stack.Client.Submit(ctx, &tenderv1.JobSpec{Args: args})
		return func() error { return awaitSuccess(ctx, stack, job) }, err
	}
}

func bareSubmitter(ctx context.Context, scheduler *bare.Scheduler) submitter {
	return func(args []string) (func() error, error) {
		done := make(chan error, 1)
		go func() { done <- scheduler.Run(ctx, bareJob(1, args...)) }()
		return func() error { return <-done }, nil
	}
}

// timeStarts runs one job after another. It returns the milliseconds from each submission
// until the job's process has written to a named pipe.
func timeStarts(ctx context.Context, stack *rig.Stack, samples int, submit submitter) (delays []float64, usage rig.Usage, err error) {
	pipe, err := openPipe(ctx, stack)
	if err != nil {
		return nil, usage, err
	}
	defer pipe.Close()
	usage, err = stack.Measure(ctx, func() error {
		for range samples {
			if err := rig.Pause(ctx, settleTime); err != nil {
				return err
			}
			start := time.Now()
			wait, err := submit(writeTo(pipe))
			if err != nil {
				return err
			}
			if _, err := pipe.Read(make([]byte, 1)); err != nil {
				return fmt.Errorf("no process started: %w", err)
			}
			delays = append(delays, milliseconds(time.Since(start)))
			if err := wait(); err != nil {
				return err
			}
		}
		return nil
	})
	return delays, usage, err
}

// openPipe makes a named pipe, which is closed when ctx ends.
func openPipe(ctx context.Context, stack *rig.Stack) (*os.File, error) {
	path := filepath.Join(stack.Dir, "started")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	pipe, err := os.OpenFile(path, os.O_RDWR, 0) // as a writer too, so that it never ends
	context.AfterFunc(ctx, func() { pipe.Close() })
	return pipe, err
}

// writeTo is the args of a process that writes one byte to a pipe.
func writeTo(pipe *os.File) []string { return []string{"/bin/sh", "-c", `echo >"$0"`, pipe.Name()} }

func milliseconds(span time.Duration) float64 { return span.Seconds() * 1000 }

// stalls are the longest that a small job took, in milliseconds.
type stalls struct{ quiet, listing, killing float64 }

// longJob is a job of many tasks. Those that never began have no rows, so some are made to fail and wait for a retry.
type longJob struct{ tasks, retrying int }

func (b *bench) stall(ctx context.Context) error {
	g, least := longJob{b.scaled(1_000_000), b.scaled(100_000)}, b.scaledTime(2*time.Second)
	job := fmt.Sprintf("a job of %s tasks, %s of them to be retried,", score.Count(g.tasks), score.Count(g.retrying))
	readings, err := alternate(ctx, b, side[stalls]{"quiet, listing, killing", func(ctx context.Context, stack *rig.Stack) (s stalls, err error) {
		id, err := g.prepare(ctx, stack)
		if err != nil {
			return s, err
		}
		if s.quiet, err = slowestSmallJob(ctx, stack, least, func(context.Context) error { return nil }); err != nil {
			return s, err
		}
		if s.listing, err = slowestSmallJob(ctx, stack, least, func(ctx context.Context) error { return g.list(ctx, stack, id) }); err != nil {
			return s, err
		}
		s.killing, err = slowestSmallJob(ctx, stack, least, func(ctx context.Context) error { return g.kill(ctx, stack, id) })
		return s, err
	}})
	if err != nil {
		return err
	}
	add := func(treated string, of func(stalls) float64) {
		b.add(score.Figure{
			Name: "A small job while a long one is " + treated, What: fmt.Sprintf("The slowest small job while %s is %s", job, treated),
			Unit: score.Milliseconds, Rounds: each(readings[0], of), Goal: score.AtMost{Times: 2, OrMore: 100},
			Beside: "left alone", Baseline: each(readings[0], func(s stalls) float64 { return s.quiet }),
		})
	}
	add("listed", func(s stalls) float64 { return s.listing })
	add("killed", func(s stalls) float64 { return s.killing })
	return nil
}

// prepare leaves Tender running on a cluster where none of the job's tasks fits.
func (g longJob) prepare(ctx context.Context, stack *rig.Stack) (id string, err error) {
	if err := stack.StartJobQueue(ctx); err != nil {
		return "", err
	}
	spec := oversized(g.tasks, 0)
	spec.Retry = &tenderv1.RetryPolicy{Limit: 1, Backoff: durationpb.New(24 * time.Hour)}
	job, err := stack.Client.Submit(ctx, spec)
	if err != nil {
		return "", err
	}
	if err := runFakeLauncher(ctx, stack, g.retrying, controlv1.MesosState_MESOS_STATE_FAILED); err != nil {
		return "", err
	}
	if err := stack.StartLauncher(ctx, rig.Agents{Count: 1, CPUs: slots, Simulated: true}); err != nil {
		return "", err
	}
	return job.GetId(), runToSuccess(ctx, stack, noOps(1))
}

func (g longJob) list(ctx context.Context, stack *rig.Stack, id string) error {
	var listed, retrying int
	for task, err := range stack.Client.ListTasks(ctx, &tenderv1.ListTasksRequest{Id: id, PageSize: batchSize}) {
		if err != nil {
			return err
		}
		if listed++; task.GetRetryAt() != nil {
			retrying++
		}
	}
	return errors.Join(expect("tasks were listed", listed, g.tasks), expect("tasks wait for a retry", retrying, g.retrying))
}

func (g longJob) kill(ctx context.Context, stack *rig.Stack, id string) error {
	if _, err := stack.Client.Jobs.KillJob(ctx, &tenderv1.KillJobRequest{Id: id}); err != nil {
		return err
	}
	job, err := stack.Client.Wait(ctx, id)
	if err != nil {
		return err
	}
	// The job's counts change at once. The cost of a kill is in the sweep that follows.
	conn, err := pgx.Connect(ctx, stack.Database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	err = rig.Await(ctx, func() (swept bool, err error) {
		err = conn.QueryRow(ctx, "SELECT NOT EXISTS (SELECT FROM sweeps)").Scan(&swept)
		return swept, err
	})
	return errors.Join(err, expect("tasks were killed", int(job.GetCounts().GetKilled()), g.tasks))
}

// slowestSmallJob runs one small job after another, until a disturbance is over and for at least a span.
func slowestSmallJob(ctx context.Context, stack *rig.Stack, least time.Duration, disturb func(context.Context) error) (longest float64, err error) {
	_, err = stack.Measure(ctx, func() error {
		var over atomic.Bool
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error {
			defer over.Store(true)
			return disturb(ctx)
		})
		group.Go(func() error {
			for until := time.Now().Add(least); longest == 0 || !over.Load() || time.Now().Before(until); {
				start := time.Now()
				if err := runToSuccess(ctx, stack, noOps(1)); err != nil {
					return err
				}
				longest = max(longest, milliseconds(time.Since(start)))
			}
			return nil
		})
		return group.Wait()
	})
	return longest, err
}
