package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

const never = 100_000 * time.Hour

func (b *bench) schedules(ctx context.Context) error {
	return errors.Join(b.lateness(ctx), b.dueAtOnce(ctx), b.idleSchedules(ctx))
}

func putSchedules(ctx context.Context, stack *rig.Stack, count int, every time.Duration, start time.Time) error {
	for i := range count {
		if _, err := stack.Client.Schedules.PutSchedule(ctx, &tenderv1.PutScheduleRequest{Schedule: &tenderv1.Schedule{
			Name: fmt.Sprint("s", i), Every: durationpb.New(every), Start: timestamppb.New(start.Truncate(time.Second)),
			Overlap: tenderv1.Overlap_OVERLAP_ALLOW, Jobs: []*tenderv1.JobSpec{noOps(1)},
		}}); err != nil {
			return err
		}
	}
	return nil
}

// startSoon starts the job-queue alone, with schedules that share their first time. It sets them once beforehand, to learn how long that takes.
func startSoon(ctx context.Context, stack *rig.Stack, count int, every time.Duration) (time.Time, error) {
	if err := stack.StartJobQueue(ctx); err != nil {
		return time.Time{}, err
	}
	began := time.Now()
	if err := putSchedules(ctx, stack, count, every, began.Add(never)); err != nil {
		return time.Time{}, err
	}
	start := time.Now().Add(2*time.Since(began) + 3*time.Second).Truncate(time.Second)
	return start, putSchedules(ctx, stack, count, every, start)
}

// submissions returns when a watcher heard of each of the first jobs.
func submissions(ctx context.Context, stack *rig.Stack, jobs int) (heard []time.Time, _ error) {
	for _, err := range stack.Client.Watch(ctx, &tenderv1.WatchEventsRequest{Type: []tenderv1.EventType{tenderv1.EventType_EVENT_TYPE_JOB_SUBMITTED}}) {
		if heard = append(heard, time.Now()); err != nil || len(heard) == jobs {
			return heard, err
		}
	}
	return nil, errors.New("the events have ended")
}

func (b *bench) lateness(ctx context.Context) error {
	count, seconds := b.scaled(100), b.scaled(20)
	readings, err := alternate(ctx, b, side[float64]{"every second", func(ctx context.Context, stack *rig.Stack) (float64, error) {
		start, err := startSoon(ctx, stack, count, time.Second)
		if err != nil {
			return 0, err
		}
		heard, err := submissions(ctx, stack, count*seconds)
		if err != nil {
			return 0, err
		}
		late := make([]float64, len(heard))
		for i, at := range heard {
			late[i] = milliseconds(at.Sub(start) - time.Duration(i/count)*time.Second)
		}
		return score.Percentile(late, 99), nil
	}})
	if err == nil {
		b.add(score.Figure{
			Name: "Lateness of firing, p99", What: fmt.Sprintf("Lateness of firing, 99th percentile, with %d schedules every second", count),
			Unit: score.Milliseconds, Rounds: readings[0], Goal: score.Under(100),
		})
	}
	return err
}

func (b *bench) dueAtOnce(ctx context.Context) error {
	count := b.scaled(10_000)
	took, err := alternate(ctx, b, side[float64]{"due at once", func(ctx context.Context, stack *rig.Stack) (float64, error) {
		start, err := startSoon(ctx, stack, count, never)
		if err == nil {
			_, err = submissions(ctx, stack, count)
		}
		return time.Since(start).Seconds(), err
	}}, side[float64]{"in batches", func(ctx context.Context, stack *rig.Stack) (float64, error) {
		if err := stack.StartJobQueue(ctx); err != nil {
			return 0, err
		}
		began, heard := time.Now(), make(chan error, 1)
		go func() { _, err := submissions(ctx, stack, count); heard <- err }()
		_, err := submitAll(ctx, stack, count, func(int) *tenderv1.JobSpec { return noOps(1) })
		if err == nil {
			err = <-heard
		}
		return time.Since(began).Seconds(), err
	}})
	if err == nil {
		b.add(score.Figure{
			Name: "Schedules that are due at once", What: score.Count(count) + " schedules that are due at once", Unit: score.Seconds,
			Rounds: took[0], Beside: "as many jobs in batches", Baseline: took[1], Goal: score.AtMost{Times: 2},
		})
	}
	return err
}

func (b *bench) idleSchedules(ctx context.Context) error {
	count, span := b.scaled(10_000), b.scaledTime(2*idleSpan)
	idle := func(ctx context.Context, stack *rig.Stack, count int) (percent float64, _ error) {
		if err := errors.Join(putSchedules(ctx, stack, count, never, time.Now().Add(never)), stack.Vacuum(ctx), rig.Pause(ctx, span/5)); err != nil {
			return 0, err
		}
		usage, err := stack.Measure(ctx, func() error { return rig.Pause(ctx, span) })
		for _, process := range append([]string{rig.Postgres}, rig.Services...) {
			percent += 100 * usage.CPU[process].Seconds() / usage.Wall.Seconds()
		}
		return percent, err
	}
	shares, err := alternate(ctx, b, tenderSide("idle", oneAgent, count, idle), tenderSide("idle with none", oneAgent, 0, idle))
	if err == nil {
		b.add(score.Figure{
			Name: "Idle CPU with schedules", What: fmt.Sprintf("Share of a core for the services and Postgres, idle with %s schedules", score.Count(count)), Unit: score.Percent,
			Rounds: shares[0], Beside: "none", Baseline: shares[1], Goal: score.AtMost{Times: 1.2},
		})
	}
	return err
}
