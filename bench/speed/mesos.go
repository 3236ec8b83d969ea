package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tender-scheduler/tender/bench/bare"
	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
)

var realMesos = rig.Agents{Real: true, CPUs: slots}

const releasedName = "the last release"

// released is a side with the programs of the last release.
func released[Reading any](s side[Reading]) side[Reading] {
	return side[Reading]{s.name, func(ctx context.Context, stack *rig.Stack) (Reading, error) {
		stack.Released = true
		return s.trial(ctx, stack)
	}}
}

func (b *bench) mesos(ctx context.Context) error {
	tasks := b.scaled(120)
	reviving := bareJob(tasks, "true")
	reviving.Refills = true
	rates, err := b.measureRates(ctx,
		array("Tender", realMesos, tasks),
		released(array(releasedName, realMesos, tasks)),
		bareArray(realMesos, reviving),
	)
	if err != nil {
		return err
	}
	add := func(beside string, baseline []float64, goal score.Goal) {
		b.add(score.Figure{
			Name: "On real Mesos, beside " + beside, What: fmt.Sprintf("%s `true` on %d slots of real Mesos", score.Count(tasks), slots),
			Unit: score.PerSecond, Rounds: rates[0], Beside: beside, Baseline: baseline, Goal: goal,
		})
	}
	add(bareName+", reviving", rates[2], score.AtLeast(0.8))
	add(releasedName, rates[1], nil)
	return b.tinyTasks(ctx, realMesos, "of real Mesos")
}

func (b *bench) tick(ctx context.Context) error {
	return b.tinyTasks(ctx, withTick, "with Mesos's tick")
}

// tinyTasks gives the last release fewer, since it starts one on each slot with each tick.
func (b *bench) tinyTasks(ctx context.Context, agents rig.Agents, where string) error {
	many, few := b.scaled(20_000), b.scaled(80)
	return b.compareRates(ctx,
		score.Figure{
			Name: "Tiny tasks on slots " + where, Goal: score.AtLeast(100),
			What: fmt.Sprintf("%s no-op tasks on a Go executor, on %d slots %s", score.Count(many), slots, where),
		},
		tenderSide("a Go executor", agents, many, timeExecutor(b.goExecutor())),
		released(tenderSide(fmt.Sprintf("%s on %s", score.Count(few), releasedName), agents, few, timeExecutor(b.goExecutor()))),
	)
}

// crowding is what a busy Tender does to others: waits are milliseconds, and master is a percentage of a core.
type crowding struct {
	waits  []float64
	master float64
}

func (b *bench) neighbour(ctx context.Context) error {
	samples := b.scaled(20)
	readings, err := alternate(ctx, b, tenderSide("Tender", realMesos, samples, b.timeNeighbour), released(tenderSide(releasedName, realMesos, samples, b.timeNeighbour)))
	if err != nil {
		return err
	}
	add := func(name string, unit score.Unit, of func(crowding) float64) {
		b.add(score.Figure{
			Name: name, What: name + ", while Tender refills 8 slots of real Mesos", Unit: unit,
			Rounds: each(readings[0], of), Beside: releasedName, Baseline: each(readings[1], of),
		})
	}
	add("A second framework's median wait for an offer", score.Milliseconds, func(c crowding) float64 { return score.Median(c.waits) })
	add("Its longest wait", score.Milliseconds, func(c crowding) float64 { return score.Percentile(c.waits, 100) })
	add("The master's share of a core", score.Percent, func(c crowding) float64 { return c.master })
	return nil
}

// timeNeighbour keeps the agent full of tiny at_most_once tasks. Those go in no bundle, so Tender revives as often as it ever does.
func (b *bench) timeNeighbour(ctx context.Context, stack *rig.Stack, samples int) (c crowding, err error) {
	id, err := tender(ctx, stack, "{"+b.goExecutor()+", count: 1000000, at_most_once: true}", "submit", "--cpus", taskCPUs, "-")
	if err != nil {
		return c, err
	}
	succeeded := func() (int32, error) {
		job, err := stack.Client.Get(ctx, strings.TrimSpace(id))
		return job.GetCounts().GetSucceeded(), err
	}
	if err := rig.Await(ctx, func() (bool, error) { n, err := succeeded(); return n > 0, err }); err != nil {
		return c, err
	}
	other, err := bare.Subscribe(ctx, stack.Master)
	if err != nil {
		return c, err
	}
	defer func() { err = errors.Join(err, other.Close()) }()
	usage, err := stack.Measure(ctx, func() error {
		for range samples {
			job, asked, placed := bareJob(1, "true"), time.Now(), make(chan time.Time, 1)
			job.Placed = func() { placed <- time.Now() }
			if err := other.Run(ctx, job); err != nil {
				return err
			}
			c.waits = append(c.waits, milliseconds((<-placed).Sub(asked)))
		}
		return nil
	})
	c.master = 100 * usage.CPU[rig.Master].Seconds() / usage.Wall.Seconds()
	return c, err
}
