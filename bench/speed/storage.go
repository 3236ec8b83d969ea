package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// logs measures what the copying of logs costs tiny tasks.
func (b *bench) logs(ctx context.Context) error {
	for _, work := range []struct {
		name   string
		agents rig.Agents
		tasks  int
	}{{"instant tasks", b.simulated(1000), b.scaled(50_000)}, {"`true` tasks on 8 slots", oneAgent, b.scaled(3000)}} {
		with := array("logs kept", work.agents, work.tasks)
		without := side[throughput]{"no logs kept", func(ctx context.Context, stack *rig.Stack) (throughput, error) {
			stack.KeepsNoLogs = true
			return with.trial(ctx, stack)
		}}
		figure := score.Figure{Name: "Keeping the logs of " + work.name, What: score.Count(work.tasks) + " " + work.name + ", with their logs kept", Goal: score.AtLeast(0.9)}
		if err := b.compareRates(ctx, figure, with, without); err != nil {
			return err
		}
	}
	return nil
}

// outputs passes one large file to a child, and to a user.
func (b *bench) outputs(ctx context.Context) error {
	size := b.scaled(2_000_000_000)
	readings, err := alternate(ctx, b, tenderSide("a large output", oneAgent, size, func(ctx context.Context, stack *rig.Stack, size int) (peaks, error) {
		jobs, err := stack.Client.SubmitAll(ctx,
			&tenderv1.JobSpec{Name: "make", Command: fmt.Sprintf("head -c %d /dev/urandom > big && cksum < big > sum", size), Outputs: []string{"big", "sum"}},
			&tenderv1.JobSpec{
				Command: `cd inputs/make/0 && cksum < big | cmp - sum && grep VmHWM /proc/$PPID/status | tr -cd 0-9 > ../../../peak`,
				After:   []*tenderv1.Dependency{{Job: "make", Outputs: true}}, Outputs: []string{"peak"},
			})
		if err != nil {
			return nil, err
		} else if err := awaitSuccess(ctx, stack, jobs[1]); err != nil {
			return nil, err
		}
		var got counter
		var peak strings.Builder
		err = errors.Join(stack.Client.CopyOutput(ctx, &got, jobs[0].GetId(), 0, "big"), stack.Client.CopyOutput(ctx, &peak, jobs[1].GetId(), 0, "peak"))
		kibibytes, notNumber := strconv.ParseUint(peak.String(), 10, 64)
		memory, unread := stack.PeakMemory()
		if err = errors.Join(err, notNumber, unread, expect("bytes were downloaded", int(got), size)); err == nil {
			memory[wrapperName] = kibibytes << 10
		}
		return memory, err
	}))
	if err != nil {
		return err
	}
	for _, process := range []string{rig.JobQueue, wrapperName} {
		b.add(score.Figure{
			Name: "Memory of the " + process + " with a large output", What: fmt.Sprintf("Peak memory of the %s, with an output of %s bytes", process, score.Count(size)),
			Unit: score.Mebibytes, Rounds: each(readings[0], peakOf(process)), Goal: memoryGoal,
		})
	}
	return nil
}

const wrapperName = "child's wrapper"

type counter int

func (c *counter) Write(data []byte) (int, error) {
	*c += counter(len(data))
	return len(data), nil
}
