package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// A backlog is jobs whose shapes differ in memory. Their tasks need more cpus than an agent has, unless they are
// runnable: then they come in no order of size, and need more cpus than a first job leaves free.
type backlog struct {
	jobs, tasksEach, shapes int
	runnable                bool
}

// manyJobs is so many tasks in 100,000 jobs, at full scale.
func (b *bench) manyJobs(tasks int) backlog {
	return backlog{jobs: b.scaled(100_000), tasksEach: tasks / 100_000, shapes: b.scaled(1000)}
}

func (l backlog) tasks() int { return l.jobs * l.tasksEach }

func (l backlog) String() string {
	switch {
	case l.jobs == 0:
		return "none"
	case l.tasksEach > 1:
		return fmt.Sprintf("%s tasks in %s jobs of %s shapes", score.Count(l.tasks()), score.Count(l.jobs), score.Count(l.shapes))
	case l.runnable:
		return score.Count(l.shapes) + " shapes that wait for a busy agent"
	default:
		return score.Count(l.shapes) + " shapes that no agent holds"
	}
}

func (l backlog) spec(job int) *tenderv1.JobSpec {
	spec := oversized(l.tasksEach, job%l.shapes)
	switch {
	case l.runnable && job == 0:
		spec.Args, spec.Resources = []string{"sleep", "3600"}, &tenderv1.Resources{Cpus: new(slots - 1.0)}
	case l.runnable:
		const prime = 7919 // which scatters the sizes
		spec.Resources = &tenderv1.Resources{Cpus: new(2.0 + float64(job%3)), Memory: fmt.Sprintf("%dKiB", 131_072+job*prime%l.shapes*64)}
	}
	return spec
}

func (l backlog) submit(ctx context.Context, stack *rig.Stack) error {
	_, err := submitAll(ctx, stack, l.jobs, l.spec)
	return err
}

func (l backlog) expectWaiting(ctx context.Context, stack *rig.Stack) error {
	waiting, err := unended(ctx, stack)
	if err != nil {
		return err
	}
	return expect("tasks wait", waiting, l.tasks())
}

func oversized(tasks, shape int) *tenderv1.JobSpec {
	spec := noOps(tasks)
	spec.Resources = &tenderv1.Resources{Cpus: new(2.0 * slots), Memory: fmt.Sprintf("%dMiB", 128+shape)}
	return spec
}

// behind is what a small job takes behind a backlog, in milliseconds, and the launcher's peak memory.
type behind struct{ start, cpu, mebibytes float64 }

func (b *bench) backlog(ctx context.Context) error {
	samples, few, many := b.scaled(200), b.scaled(100), b.scaled(100_000)
	for _, pair := range []struct {
		short, long backlog
		goal        float64
	}{
		{backlog{}, b.manyJobs(10_000_000), 1.2},
		{backlog{few, 1, few, false}, backlog{many, 1, many, false}, 2},
		{backlog{few, 1, few, true}, backlog{many, 1, many, true}, 2},
	} {
		readings, err := alternate(ctx, b, backlogSide(pair.short, samples), backlogSide(pair.long, samples))
		if err != nil {
			return err
		}
		add := func(measure string, unit score.Unit, goal score.Goal, of func(behind) float64) {
			name := fmt.Sprintf("%s, behind %s", measure, pair.long)
			b.add(score.Figure{Name: name, What: name, Unit: unit, Rounds: each(readings[1], of), Beside: pair.short.String(), Baseline: each(readings[0], of), Goal: goal})
		}
		if add("Submit to start", score.Milliseconds, score.AtMost{Times: pair.goal}, func(d behind) float64 { return d.start }); pair.long.runnable {
			add("A job's CPU time in Tender and Postgres", score.Milliseconds, nil, func(d behind) float64 { return d.cpu })
			add("The launcher's peak memory", score.Mebibytes, memoryGoal, func(d behind) float64 { return d.mebibytes })
		}
	}
	return nil
}

func backlogSide(l backlog, samples int) side[behind] {
	return side[behind]{l.String(), func(ctx context.Context, stack *rig.Stack) (d behind, _ error) {
		if err := stack.StartJobQueue(ctx); err != nil {
			return d, err
		} else if err := l.submit(ctx, stack); err != nil {
			return d, err
		} else if err := stack.StartLauncher(ctx, oneAgent); err != nil {
			return d, err
		} else if err := runToSuccess(ctx, stack, noOps(1)); err != nil { // The launcher has then read the backlog.
			return d, err
		}
		starts, usage, err := timeStarts(ctx, stack, samples, tenderSubmitter(ctx, stack))
		if err != nil {
			return d, err
		}
		for _, process := range append([]string{rig.Postgres}, rig.Services...) {
			d.cpu += milliseconds(usage.CPU[process] / time.Duration(samples))
		}
		memory, err := stack.PeakMemory()
		d.start, d.mebibytes = score.Median(starts), peakOf(rig.Launcher)(memory)
		return d, errors.Join(err, l.expectWaiting(ctx, stack))
	}}
}
