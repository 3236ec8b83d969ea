package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
)

// trialLimit ends a trial that hangs.
const trialLimit = 30 * time.Minute

var costColumns = []string{rig.Postgres, rig.JobQueue, rig.Launcher, rig.OfferBroker, rig.Cluster, rig.Master, rig.Harness}

// bench is one run, and what it has found so far.
type bench struct {
	options
	rig      *rig.Rig
	progress io.Writer
	row      string
	figures  []score.Figure
	costs    []score.Cost
}

// scaled is a size of the full run at this run's scale, and at least 1.
func (b *bench) scaled(size int) int { return max(1, int(math.Round(float64(size)*b.scale))) }

func (b *bench) scaledTime(span time.Duration) time.Duration {
	return time.Duration(b.scaled(int(span.Milliseconds()))) * time.Millisecond
}

func (b *bench) add(f score.Figure) { b.figures = append(b.figures, f) }

// A side is one of the things that a row compares.
type side[Reading any] struct {
	name string
	// trial measures one round, on a stack of its own.
	trial func(context.Context, *rig.Stack) (Reading, error)
}

// alternate measures each side once in each round, and returns the readings by side and round.
func alternate[Reading any](ctx context.Context, b *bench, sides ...side[Reading]) ([][]Reading, error) {
	readings := make([][]Reading, len(sides))
	for round := range b.rounds {
		for i, s := range sides {
			fmt.Fprintf(b.progress, "%s, round %d: %s\n", b.row, round+1, s.name)
			err := b.onStack(ctx, func(ctx context.Context, stack *rig.Stack) error {
				reading, err := s.trial(ctx, stack)
				readings[i] = append(readings[i], reading)
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return readings, nil
}

func (b *bench) onStack(ctx context.Context, work func(context.Context, *rig.Stack) error) error {
	ctx, cancel := context.WithTimeout(ctx, trialLimit)
	defer cancel()
	return b.rig.WithStack(ctx, b.row, work)
}

// A throughput is how many tasks ran, and what they took.
type throughput struct {
	tasks int
	rig.Usage
}

func timeTasks(ctx context.Context, stack *rig.Stack, tasks int, work func() error) (throughput, error) {
	usage, err := stack.Measure(ctx, work)
	return throughput{tasks, usage}, err
}

// measureRates alternates the sides and records their CPU costs. It returns tasks a second by side and round.
func (b *bench) measureRates(ctx context.Context, sides ...side[throughput]) ([][]float64, error) {
	readings, err := alternate(ctx, b, sides...)
	if err != nil {
		return nil, err
	}
	rates := make([][]float64, len(sides))
	for i, s := range sides {
		cost := score.Cost{Name: b.row + ": " + s.name, CPU: map[string]time.Duration{}}
		for _, timed := range readings[i] {
			rates[i] = append(rates[i], float64(timed.tasks)/timed.Wall.Seconds())
			cost.Tasks += timed.tasks
			for process, spent := range timed.CPU {
				cost.CPU[process] += spent
			}
		}
		if len(cost.CPU) > 0 {
			b.costs = append(b.costs, cost)
		}
	}
	return rates, nil
}

// compareRates measures Tender beside one baseline, and adds the figure.
func (b *bench) compareRates(ctx context.Context, f score.Figure, tender, baseline side[throughput]) error {
	rates, err := b.measureRates(ctx, baseline, tender)
	if err != nil {
		return err
	}
	f.Unit, f.Beside, f.Baseline, f.Rounds = score.PerSecond, baseline.name, rates[0], rates[1]
	b.add(f)
	return nil
}

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// expect fails a trial that did not do all of its work.
func expect(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("%d %s, and there should be %d", got, what, want)
	}
	return nil
}
