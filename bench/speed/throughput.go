package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/tender-scheduler/tender/bench/bare"
	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
	"github.com/tender-scheduler/tender/bench/slurm"
	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// slots is the cpus of an agent, and so how many tasks it runs at once.
const slots = 8

const bareName = "the bare scheduler"

func (b *bench) simulated(agents int) rig.Agents {
	return rig.Agents{Count: b.scaled(agents), CPUs: slots, Simulated: true}
}

func (b *bench) tasks(ctx context.Context) error {
	tasks, agents := b.scaled(100_000), b.simulated(1000)
	what := fmt.Sprintf("%s instant tasks on %s simulated agents", score.Count(tasks), score.Count(agents.Count))
	return b.compareRates(ctx,
		score.Figure{Name: "Instant tasks", What: what, Goal: score.AtLeast(0.8)},
		array("Tender", agents, tasks),
		bareArray(agents, bareJob(tasks, "true")),
	)
}

// array is Tender running one job of `true`.
func array(name string, agents rig.Agents, tasks int) side[throughput] {
	return tenderSide(name, agents, tasks, timeArray)
}

func timeArray(ctx context.Context, stack *rig.Stack, tasks int) (throughput, error) {
	return timeTasks(ctx, stack, tasks, func() error { return runToSuccess(ctx, stack, noOps(tasks)) })
}

// bareSide starts a cluster, and the bare scheduler inside the harness. It warms up as startWarm does.
func bareSide[Reading any](agents rig.Agents, measure func(context.Context, *rig.Stack, *bare.Scheduler) (Reading, error)) side[Reading] {
	return side[Reading]{bareName, func(ctx context.Context, stack *rig.Stack) (none Reading, err error) {
		if err := stack.StartCluster(ctx, agents); err != nil {
			return none, err
		}
		scheduler, err := bare.Subscribe(ctx, stack.Master)
		if err != nil {
			return none, err
		}
		defer func() { err = errors.Join(err, scheduler.Close()) }()
		if err := scheduler.Run(ctx, bareJob(1, "true")); err != nil {
			return none, err
		}
		return measure(ctx, stack, scheduler)
	}}
}

// bareJob has tasks of Tender's default size.
func bareJob(count int, args ...string) bare.Job {
	return bare.Job{Count: count, CPUs: 1, Memory: 128, Args: args}
}

// processes measures on few slots, which shows the delay of a round of offers, and on many, which shows its
// cost. The bare scheduler shows how much of the gap to xargs is the cluster's.
func (b *bench) processes(ctx context.Context) error {
	tasks := b.scaled(2000)
	for _, width := range []int{slots, 8 * slots} {
		name, agent := fmt.Sprintf("processes on %d slots", width), rig.Agents{Count: 1, CPUs: width}
		sides := []side[throughput]{array(fmt.Sprintf("Tender, %d slots", width), agent, tasks), xargs(width, tasks)}
		if width == slots {
			sides = append(sides, bareArray(agent, bareJob(tasks, "true")))
		}
		rates, err := b.measureRates(ctx, sides...)
		if err != nil {
			return err
		}
		for i, baseline := range sides[1:] {
			f := score.Figure{Name: "Real " + name, What: score.Count(tasks) + " `true` " + name, Unit: score.PerSecond, Rounds: rates[0], Beside: baseline.name, Baseline: rates[1+i]}
			if i == 0 {
				f.Goal = score.AtLeast(0.5)
			}
			b.add(f)
		}
	}
	return nil
}

func bareArray(agents rig.Agents, job bare.Job) side[throughput] {
	return bareSide(agents, func(ctx context.Context, stack *rig.Stack, scheduler *bare.Scheduler) (throughput, error) {
		return timeTasks(ctx, stack, job.Count, func() error { return scheduler.Run(ctx, job) })
	})
}

// xargs succeeds only if each process does. Its CPU time counts as the harness's.
func xargs(width, tasks int) side[throughput] {
	return side[throughput]{fmt.Sprintf("`xargs -P %d`", width), func(ctx context.Context, stack *rig.Stack) (throughput, error) {
		cmd := exec.CommandContext(ctx, "xargs", "-n", "1", "-P", strconv.Itoa(width), "true")
		cmd.Stdin = strings.NewReader(numbers(tasks))
		timed, err := timeTasks(ctx, stack, tasks, cmd.Run)
		if err == nil {
			timed.CPU[rig.Harness] += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
		return timed, err
	}}
}

// withTick is an agent whose offers come as often as Mesos's do by default.
var withTick = rig.Agents{Count: 1, CPUs: slots, Tick: time.Second}

// slurm has two baselines, since a setting that Slurm's guide does not name makes it much faster.
func (b *bench) slurm(ctx context.Context) error {
	tasks := b.scaled(120)
	baselines := []side[throughput]{
		slurmArray("Slurm", slurm.Config{CPUs: slots}, tasks),
		slurmArray("Slurm with an empty epilog", slurm.Config{CPUs: slots, Eager: true}, tasks),
	}
	rates, err := b.measureRates(ctx, append([]side[throughput]{array("Tender", withTick, tasks)}, baselines...)...)
	if err != nil {
		return err
	}
	for i, baseline := range baselines {
		b.add(score.Figure{
			Name: "Beside " + baseline.name, What: fmt.Sprintf("%s `true` on %d slots, with Mesos's tick", score.Count(tasks), slots),
			Unit: score.PerSecond, Rounds: rates[0], Beside: baseline.name, Baseline: rates[1+i], Goal: score.AtLeast(3),
		})
	}
	return nil
}

func slurmArray(name string, cfg slurm.Config, tasks int) side[throughput] {
	return side[throughput]{name, func(ctx context.Context, stack *rig.Stack) (throughput, error) {
		cluster, err := slurm.Start(ctx, stack, cfg)
		if err != nil {
			return throughput{}, err
		}
		if err := cluster.RunArray(ctx, 1); err != nil { // to warm up, as Tender does
			return throughput{}, err
		}
		timed, err := timeTasks(ctx, stack, tasks, func() error { return cluster.RunArray(ctx, tasks) })
		if err != nil {
			return throughput{}, err
		}
		timed.CPU = nil // slurmstepd leaves its parent, so Slurm's cost cannot be read
		completed, err := cluster.Completed(ctx)
		if err != nil {
			return throughput{}, err
		}
		return timed, expect("tasks completed", completed, 1+tasks)
	}}
}

// pastJobs is how many jobs the finished tasks are in.
const pastJobs = 10

// history fills one stack with finished tasks, and keeps it for all rounds.
func (b *bench) history(ctx context.Context) error {
	tasks, pastEach, agents := b.scaled(30_000), b.scaled(1_000_000/pastJobs), b.simulated(1000)
	past := score.Count(pastJobs*pastEach) + " finished tasks"
	return b.onStack(ctx, func(ctx context.Context, aged *rig.Stack) error {
		fmt.Fprintln(b.progress, "history: making", past)
		if err := fillHistory(ctx, aged, pastEach, agents); err != nil {
			return err
		}
		empty := array("an empty database", agents, tasks)
		return b.compareRates(ctx,
			score.Figure{Name: "Throughput with a long history", What: score.Count(tasks) + " instant tasks, after " + past, Goal: score.AtLeast(0.7)},
			side[throughput]{"after " + past, func(ctx context.Context, _ *rig.Stack) (throughput, error) { return timeArray(ctx, aged, tasks) }},
			side[throughput]{empty.name, func(ctx context.Context, stack *rig.Stack) (throughput, error) {
				if err := aged.Vacuum(ctx); err != nil {
					return throughput{}, err
				}
				return empty.trial(ctx, stack)
			}},
		)
	})
}

// fillHistory passes the past tasks through the job-queue with no cluster, which is quicker, and
// then starts the cluster and the other services.
func fillHistory(ctx context.Context, stack *rig.Stack, tasksEach int, agents rig.Agents) error {
	if err := stack.StartJobQueue(ctx); err != nil {
		return err
	}
	if _, err := submitAll(ctx, stack, pastJobs, func(int) *tenderv1.JobSpec { return noOps(tasksEach) }); err != nil {
		return err
	}
	if err := runFakeLauncher(ctx, stack, pastJobs*tasksEach, controlv1.MesosState_MESOS_STATE_FINISHED); err != nil {
		return err
	}
	if err := expectSucceeded(ctx, stack, pastJobs*tasksEach); err != nil {
		return err
	}
	if err := stack.StartLauncher(ctx, agents); err != nil {
		return err
	}
	return runToSuccess(ctx, stack, noOps(1))
}
