package main

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
)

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
