package main

import (
	"context"
	"fmt"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
)

// pastJobs is how many jobs the finished tasks are in.
const pastJobs = 10

// history ages one site by running tasks on it, and keeps that site for all rounds.
func (b *bench) history(ctx context.Context) error {
	tasks, pastEach, agents := b.scaled(50_000), b.scaled(1_000_000/pastJobs), b.simulated(1000)
	past := score.Count(pastJobs*pastEach) + " finished tasks"
	return b.onSite(ctx, func(ctx context.Context, aged *rig.Site) error {
		if err := aged.StartTender(ctx, agents); err != nil {
			return err
		}
		for job := range pastJobs {
			fmt.Fprintf(b.progress, "history: running job %d of %d\n", job+1, pastJobs)
			if err := succeed(ctx, aged, noOps(pastEach)); err != nil {
				return err
			}
		}
		empty := array("an empty database", agents, tasks)
		return b.duel(ctx,
			score.Figure{Name: "Throughput with a long history", What: score.Count(tasks) + " instant tasks, after " + past, Goal: score.AtLeast(0.7)},
			side[lap]{"after " + past, func(ctx context.Context, _ *rig.Site) (lap, error) { return arrayLap(ctx, aged, tasks) }},
			side[lap]{empty.name, func(ctx context.Context, site *rig.Site) (lap, error) {
				if err := aged.Vacuum(ctx); err != nil {
					return lap{}, err
				}
				return empty.trial(ctx, site)
			}},
		)
	})
}
