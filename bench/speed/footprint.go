package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/platform/dial"
)

const memoryGoal score.Under = 256

// peaks are bytes, by process.
type peaks = map[string]uint64

func peakOf(process string) func(peaks) float64 {
	return func(p peaks) float64 { return float64(p[process]) / (1 << 20) }
}

func (b *bench) memory(ctx context.Context) error {
	return errors.Join(b.memoryWith(ctx, b.simulated(10_000), memoryGoal), b.memoryWith(ctx, b.simulated(50_000), nil))
}

func (b *bench) memoryWith(ctx context.Context, agents rig.Agents, goal score.Goal) error {
	waiting := b.manyJobs(1_000_000)
	load := fmt.Sprintf("%s waiting tasks and %s agents", score.Count(waiting.tasks()), score.Count(agents.Count))
	readings, err := alternate(ctx, b, side[peaks]{load, func(ctx context.Context, stack *rig.Stack) (peaks, error) {
		if err := stack.StartTender(ctx, agents); err != nil {
			return nil, err
		}
		if _, err := stack.Measure(ctx, func() error { return fillCluster(ctx, stack, waiting, agents.Count) }); err != nil {
			return nil, err
		}
		return stack.PeakMemory()
	}})
	if err != nil {
		return err
	}
	for _, service := range rig.Services {
		name := "Peak memory of the " + service
		b.add(score.Figure{Name: name, What: name + ", with " + load, Unit: score.Mebibytes, Rounds: each(readings[0], peakOf(service)), Goal: goal})
	}
	return nil
}

// fillCluster submits a backlog, spreads a task for each agent past it, and lists the agents.
func fillCluster(ctx context.Context, stack *rig.Stack, waiting backlog, agents int) error {
	if err := waiting.submit(ctx, stack); err != nil {
		return err
	}
	everywhere := noOps(agents)
	everywhere.Placement = tenderv1.Placement_PLACEMENT_SPREAD
	if err := runToSuccess(ctx, stack, everywhere); err != nil {
		return err
	}
	if err := awaitAgents(ctx, stack, agents); err != nil {
		return err
	}
	return waiting.expectWaiting(ctx, stack)
}

// awaitAgents waits until the job-queue lists all of them.
func awaitAgents(ctx context.Context, stack *rig.Stack, agents int) error {
	return rig.Await(ctx, func() (bool, error) {
		listed, err := stack.Client.ListAgents(ctx)
		return len(listed.GetAgents()) == agents, err
	})
}

func (b *bench) overload(ctx context.Context) error {
	few, span := b.scaled(50), b.scaledTime(3*time.Second)
	many := growth * few
	readings, err := alternate(ctx, b, overloadSide(few, span), overloadSide(many, span))
	if err != nil {
		return err
	}
	b.add(score.Figure{
		Name: "Peak memory of an overloaded job-queue",
		What: fmt.Sprintf("Peak memory of the job-queue, as %s clients submit batches of %s for %v", score.Count(many), score.Count(batchSize), span),
		Unit: score.Mebibytes, Rounds: each(readings[1], peakOf(rig.JobQueue)),
		Beside: score.Count(few) + " clients", Baseline: each(readings[0], peakOf(rig.JobQueue)), Goal: memoryGoal,
	})
	return nil
}

// overloadSide has each client submit again and again on its own connection, for a span after the first
// batch is accepted. RESOURCE_EXHAUSTED is the only refusal that it allows.
func overloadSide(clients int, span time.Duration) side[peaks] {
	return side[peaks]{score.Count(clients) + " clients", func(ctx context.Context, stack *rig.Stack) (peaks, error) {
		if err := stack.StartJobQueue(ctx); err != nil {
			return nil, err
		}
		var accepted atomic.Int64
		submitting, stop := context.WithCancel(ctx)
		defer stop()
		group, submitting := errgroup.WithContext(submitting)
		for range clients {
			group.Go(func() error {
				return keepSubmitting(submitting, stack.Address, func() {
					if accepted.Add(batchSize) == batchSize {
						time.AfterFunc(span, stop)
					}
				})
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		stored, err := unended(ctx, stack)
		if err != nil {
			return nil, err
		} else if stored < int(accepted.Load()) {
			return nil, fmt.Errorf("%d jobs were accepted, and only %d are stored", accepted.Load(), stored)
		}
		return stack.PeakMemory()
	}}
}

func keepSubmitting(ctx context.Context, address string, accepted func()) error {
	const pauseWhenRefused = 100 * time.Millisecond
	conn, err := dial.Any(address)
	if err != nil {
		return err
	}
	defer conn.Close()
	batch := &tenderv1.BatchSubmitJobsRequest{Specs: slices.Repeat([]*tenderv1.JobSpec{noOps(1)}, batchSize)}
	for ctx.Err() == nil {
		switch _, err := tenderv1.NewJobServiceClient(conn).BatchSubmitJobs(ctx, batch); status.Code(err) {
		case codes.OK:
			accepted()
		case codes.ResourceExhausted:
			time.Sleep(pauseWhenRefused)
		case codes.Canceled:
		default:
			return err
		}
	}
	return nil
}

// idleSpan is the launcher's longest period with 1,000 agents: that of its agent sync.
const idleSpan = 10 * time.Second

func (b *bench) idle(ctx context.Context) error {
	agents, span := b.simulated(1000), b.scaledTime(idleSpan)
	readings, err := alternate(ctx, b, tenderSide("nothing to do", agents, agents.Count, func(ctx context.Context, stack *rig.Stack, count int) (rig.Usage, error) {
		if err := awaitAgents(ctx, stack, count); err != nil {
			return rig.Usage{}, err
		}
		if err := rig.Pause(ctx, span/5); err != nil {
			return rig.Usage{}, err
		}
		usage, err := stack.Measure(ctx, func() error { return rig.Pause(ctx, span) })
		if err != nil {
			return rig.Usage{}, err
		}
		return usage, runToSuccess(ctx, stack, noOps(1)) // so it was idle, and not dead
	}))
	if err != nil {
		return err
	}
	add := func(who string, goal score.Goal, processes ...string) {
		b.add(score.Figure{
			Name: "Idle CPU of " + who, What: fmt.Sprintf("Share of a core for %s, idle for %v with %s agents", who, span, score.Count(agents.Count)),
			Unit: score.Percent, Goal: goal, Rounds: each(readings[0], func(u rig.Usage) (percent float64) {
				for _, process := range processes {
					percent += 100 * u.CPU[process].Seconds() / u.Wall.Seconds()
				}
				return percent
			}),
		})
	}
	add("the three services", score.Under(1), rig.Services...)
	add("Postgres", nil, rig.Postgres)
	return nil
}
