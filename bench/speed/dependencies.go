package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func step(i int, parents ...int) *tenderv1.JobSpec {
	spec := noOps(1)
	spec.Name = fmt.Sprint("j", i)
	for _, parent := range parents {
		spec.After = append(spec.After, &tenderv1.Dependency{Job: fmt.Sprint("j", parent)})
	}
	return spec
}

func (b *bench) hop(ctx context.Context) error {
	samples, blocked := b.scaled(300), b.scaled(100_000)
	starts := func(ctx context.Context, stack *rig.Stack, samples int) ([]float64, error) {
		delays, _, err := timeStarts(ctx, stack, samples, tenderSubmitter(ctx, stack))
		return delays, err
	}
	delays, err := alternate(ctx, b,
		tenderSide("alone", oneAgent, samples, starts),
		tenderSide("a chain", oneAgent, samples, timeHops),
		tenderSide("beside blocked jobs", oneAgent, samples, func(ctx context.Context, stack *rig.Stack, samples int) ([]float64, error) {
			parent := noOps(1)
			parent.StartAt = timestamppb.New(time.Now().Add(24 * time.Hour))
			job, err := stack.Client.Submit(ctx, parent)
			if err != nil {
				return nil, err
			}
			child := noOps(1)
			child.After = []*tenderv1.Dependency{{Job: job.GetId()}}
			if _, err := submitAll(ctx, stack, blocked, func(int) *tenderv1.JobSpec { return child }); err != nil {
				return nil, err
			} else if err := stack.Vacuum(ctx); err != nil {
				return nil, err
			}
			return starts(ctx, stack, samples)
		}),
	)
	if err != nil {
		return err
	}
	alone := each(delays[0], score.Median)
	b.add(score.Figure{
		Name: "One hop of a chain", What: fmt.Sprintf("From one process to the next, median in a chain of %s jobs", score.Count(samples)), Unit: score.Milliseconds,
		Rounds: each(delays[1], score.Median), Beside: "submit to start", Baseline: alone, Goal: score.AtMost{Times: 2},
	})
	b.add(score.Figure{
		Name: "Submit to start beside blocked jobs", What: fmt.Sprintf("Submit to start, median, beside %s blocked jobs", score.Count(blocked)), Unit: score.Milliseconds,
		Rounds: each(delays[2], score.Median), Beside: "none", Baseline: alone, Goal: score.AtMost{Times: 1.2},
	})
	return nil
}

// timeHops returns the milliseconds between the writes of a chain's processes to a named pipe.
func timeHops(ctx context.Context, stack *rig.Stack, hops int) (delays []float64, err error) {
	pipe, err := openPipe(ctx, stack)
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	specs := []*tenderv1.JobSpec{step(0)}
	for i := range hops {
		specs = append(specs, step(i+1, i))
	}
	for _, spec := range specs {
		spec.Args = writeTo(pipe)
	}
	jobs, err := stack.Client.SubmitAll(ctx, specs...)
	if err != nil {
		return nil, err
	}
	var last time.Time
	for range specs {
		if _, err := pipe.Read(make([]byte, 1)); err != nil {
			return nil, fmt.Errorf("no process started: %w", err)
		}
		delays, last = append(delays, milliseconds(time.Since(last))), time.Now()
	}
	return delays[1:], awaitSuccess(ctx, stack, jobs[hops])
}

// graphs runs large workflows of instant tasks, each from one submission to its end.
func (b *bench) graphs(ctx context.Context) error {
	jobs := max(b.scaled(10_000), 20)
	upTo := func(n int) (all []int) {
		for i := range n {
			all = append(all, i)
		}
		return all
	}
	last := upTo(jobs)
	for _, graph := range []struct {
		name    string
		parents func(job int) []int
	}{
		{"with 10 parents each", func(job int) []int { return last[max(0, job-110):max(0, job-100)] }},
		{"in a chain", func(job int) []int { return last[max(0, job-1):job] }},
		{"in a fan-out", func(job int) []int { return last[:min(job, 1)] }},
		{"in a fan-in", func(job int) []int { return last[:job/(jobs-1)*job] }},
	} {
		var peak []float64
		rates, err := alternate(ctx, b, tenderSide(graph.name, b.simulated(100), jobs, func(ctx context.Context, stack *rig.Stack, jobs int) (float64, error) {
			began := time.Now()
			if err := runWorkflow(ctx, stack, each(last, func(job int) *tenderv1.JobSpec { return step(job, graph.parents(job)...) })); err != nil {
				return 0, err
			}
			rate := float64(jobs) / time.Since(began).Seconds()
			memory, err := stack.PeakMemory()
			peak = append(peak, peakOf(rig.JobQueue)(memory))
			return rate, cmp.Or(err, expectSucceeded(ctx, stack, jobs+1))
		}))
		if err != nil {
			return err
		}
		what := fmt.Sprintf("%s instant jobs %s", score.Count(jobs), graph.name)
		b.add(score.Figure{Name: "Jobs " + graph.name, What: what + ", from one submission to their end", Unit: score.PerSecond, Rounds: rates[0]})
		b.add(score.Figure{Name: "Memory with jobs " + graph.name, What: "Peak memory of the job-queue, with " + what, Unit: score.Mebibytes, Rounds: peak, Goal: memoryGoal})
	}
	return nil
}

// runWorkflow returns once no task is left.
func runWorkflow(ctx context.Context, stack *rig.Stack, specs []*tenderv1.JobSpec) error {
	if _, err := stack.Client.SubmitAll(ctx, specs...); err != nil {
		return err
	}
	return rig.Await(ctx, func() (bool, error) {
		left, err := unended(ctx, stack)
		return left == 0, err
	})
}
