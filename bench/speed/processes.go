package main

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
	"github.com/tender-scheduler/tender/bench/slurm"
)

// mesosTick is Mesos's default allocation interval.
const mesosTick = time.Second

// processes has two widths, since few slots measure a round's delay, and many its cost.
func (b *bench) processes(ctx context.Context) error {
	tasks := b.scaled(2000)
	for _, width := range []int{slots, 8 * slots} {
		name := fmt.Sprintf("processes on %d slots", width)
		if err := b.duel(ctx,
			score.Figure{Name: "Real " + name, What: score.Count(tasks) + " `true` " + name, Goal: score.AtLeast(0.3)},
			array(fmt.Sprintf("Tender, %d slots", width), rig.Agents{Count: 1, CPUs: width}, tasks),
			xargs(width, tasks),
		); err != nil {
			return err
		}
	}
	return nil
}

// xargs succeeds only if each process does. Its CPU time is booked as the harness's.
func xargs(width, tasks int) side[lap] {
	return side[lap]{fmt.Sprintf("`xargs -P %d`", width), func(ctx context.Context, site *rig.Site) (lap, error) {
		cmd := exec.CommandContext(ctx, "xargs", "-n", "1", "-P", strconv.Itoa(width), "true")
		cmd.Stdin = strings.NewReader(numbers(tasks))
		l, err := timeLap(ctx, site, tasks, cmd.Run)
		if err == nil {
			l.CPU[rig.Harness] += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
		return l, err
	}}
}

func (b *bench) slurm(ctx context.Context) error {
	tasks := b.scaled(120)
	rates, err := b.race(ctx,
		side[lap]{"Slurm", func(ctx context.Context, site *rig.Site) (lap, error) { return slurmLap(ctx, site, tasks) }},
		array("Tender, with the tick", rig.Agents{Count: 1, CPUs: slots, Tick: mesosTick}, tasks),
		array("Tender, without it", oneAgent, tasks),
	)
	if err != nil {
		return err
	}
	add := func(offers string, rounds []float64, goal score.AtLeast) {
		b.add(score.Figure{
			Name: "Beside Slurm, " + offers, What: fmt.Sprintf("An array of %s `true` on %d slots, %s", score.Count(tasks), slots, offers),
			Unit: score.PerSecond, Rounds: rounds, Beside: "Slurm", Baseline: rates[0], Goal: goal,
		})
	}
	add("with Mesos's tick", rates[1], 1)
	add("with no tick", rates[2], 20)
	return nil
}

func slurmLap(ctx context.Context, site *rig.Site, tasks int) (lap, error) {
	cluster, err := slurm.Start(ctx, site, slots)
	if err != nil {
		return lap{}, err
	}
	l, err := timeLap(ctx, site, tasks, func() error { return cluster.RunArray(ctx, tasks) })
	if err != nil {
		return lap{}, err
	}
	l.CPU = nil // slurmstepd leaves its parent, so Slurm's cost cannot be read
	completed, err := cluster.Completed(ctx)
	if err != nil {
		return lap{}, err
	}
	return l, expect("tasks completed", completed, tasks)
}
