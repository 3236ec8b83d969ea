package main

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func (b *bench) queue(ctx context.Context) error {
	jobs := b.scaled(100_000)
	return b.duel(ctx,
		score.Figure{Name: "Jobs through the job-queue", What: score.Count(jobs) + " jobs through the job-queue alone", Goal: score.AtLeast(1)},
		side[lap]{"Tender", func(ctx context.Context, site *rig.Site) (lap, error) { return queueLap(ctx, site, jobs) }},
		side[lap]{"River", func(ctx context.Context, site *rig.Site) (lap, error) { return riverLap(ctx, site, jobs) }},
	)
}

func queueLap(ctx context.Context, site *rig.Site, jobs int) (lap, error) {
	if err := site.StartJobQueue(ctx); err != nil {
		return lap{}, err
	}
	l, err := timeLap(ctx, site, jobs, func() error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error {
			_, err := submitAll(ctx, site, jobs, func(int) *tenderv1.JobSpec { return noOps(1) })
			return err
		})
		group.Go(func() error { return playLauncher(ctx, site, jobs, controlv1.MesosState_MESOS_STATE_FINISHED) })
		return group.Wait()
	})
	if err != nil {
		return lap{}, err
	}
	return l, expectSucceeded(ctx, site, jobs)
}
