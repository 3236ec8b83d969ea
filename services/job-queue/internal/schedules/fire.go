package schedules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/schedule"
	"github.com/tender-scheduler/tender/services/job-queue/internal/access"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
	"github.com/tender-scheduler/tender/services/job-queue/internal/submit"
)

const (
	// One commit takes schedules until their weights reach commitWeight: their bytes, and jobWeight for each job.
	commitWeight, jobWeight = 4 << 20, 4 << 10
	// waitPoll is how often a replica looks whether a run that another waits for has ended.
	waitPoll = 200 * time.Millisecond
	// longestTurn is how long Fire goes on before it lets other writers have the locks.
	longestTurn = 2 * time.Second
	// keyPatience is how long a replica that lacks the key of a run's secrets leaves that run to the others.
	keyPatience = time.Minute
)

// Fire fires what is due by the database's clock, and has Store.Schedules raised when more will be.
// It reports whether it has left some. One goroutine may call it.
func (s *Service) Fire(ctx context.Context) (more bool, _ error) {
	for began := time.Now(); time.Since(began) < longestTurn; {
		seen, err := s.Store.SchedulerQueries().ScheduleLook(ctx)
		if err == nil && seen.AnyWaits {
			err = s.killReplaced(ctx)
		}
		wait := time.Hour
		if next := time.Time(seen.NextAt); !next.IsZero() {
			wait = next.Sub(time.Time(seen.Now))
		}
		switch {
		case err != nil:
			return false, err
		case wait <= 0 || seen.AnyMayStart:
			if stepped, err := s.fireDue(ctx); err != nil || !stepped {
				s.wakeIn(waitPoll)
				return false, err
			}
		case seen.AnyWaits:
			s.wakeIn(min(wait, waitPoll))
			return false, nil
		default:
			s.wakeIn(wait)
			return false, nil
		}
	}
	return true, nil
}

func (s *Service) wakeIn(wait time.Duration) {
	if s.alarm != nil {
		s.alarm.Stop()
	}
	s.alarm = time.AfterFunc(wait, s.Store.Schedules.Raise)
}

// firing is a run whose jobs are to be submitted.
type firing struct {
	*draft
	run   *db.ScheduleRun
	order *submit.Order
}

// fireDue takes one step of some schedules. Their records and their jobs are one commit.
// It reports false if all that was due is for other replicas to fire.
func (s *Service) fireDue(ctx context.Context) (stepped bool, err error) {
	var drafts []*draft
	var firings []*firing
	stepped = true
	err = s.Submitter.SubmitOrders(ctx, func(w *store.Writer) ([]*submit.Order, error) {
		due, err := w.ScheduleListDue(ctx, zeronull.Timestamptz(w.Now), commitWeight/jobWeight)
		for weight := int32(0); err == nil && len(due) > 0 && weight < commitWeight; due = due[1:] {
			f := &firing{draft: &draft{Schedule: due[0].Schedule}}
			if drafts, err = append(drafts, f.draft), f.step(ctx, w, due[0].Busy); f.run != nil {
				firings, weight = append(firings, f), weight+f.Weight
			}
		}
		if err != nil {
			return nil, err
		}
		return s.orders(ctx, w, firings)
	}, func(w *store.Writer) error {
		for _, f := range firings {
			if f.conclude(); f.leftToOthers(w.Now) {
				drafts = slices.DeleteFunc(drafts, func(d *draft) bool { return d == f.draft })
				stepped = len(drafts) > 0
			}
		}
		if len(drafts) == 0 { // Another replica was first.
			return nil
		}
		return s.save(ctx, w, drafts...)
	})
	return stepped, err
}

func (f *firing) leftToOthers(now time.Time) bool {
	return errors.Is(f.order.Refusal, store.ErrKeyMissing) && now.Sub(time.Time(cmp.Or(f.run.RecordedAt, f.run.ScheduledAt))) < keyPatience
}

// step applies the schedule's plan, and sets f.run if that starts one.
func (f *firing) step(ctx context.Context, w *store.Writer, busy bool) (err error) {
	settings, times, damage := settingsOf(f.Schedule)
	if damage != nil {
		return f.giveUp(ctx, w, damage)
	}
	plan := schedule.Step(schedule.State{
		Times: times, Overlap: settings.GetOverlap(), CatchUp: settings.GetCatchUp().AsDuration(), Paused: f.Paused,
		Next: time.Time(f.NextAt), Busy: busy, ByHand: f.ByHand, Held: f.Held != 0, Asked: f.Asked > 0,
	}, w.Now)
	if plan.DropHeld {
		_, err = f.takeWaiting(ctx, w, skipped, schedule.Superseded)
	}
	if plan.StartWaiting && err == nil {
		f.run, err = f.takeWaiting(ctx, w, fired, "")
	}
	for _, record := range plan.Records {
		if run := f.add(record, ""); run.Outcome == fired {
			f.run = run
		}
	}
	f.NextAt = zeronull.Timestamptz(plan.Next)
	return err
}

// giveUp pauses a schedule whose times are unknown, so that it does not hold the others up.
func (d *draft) giveUp(ctx context.Context, w *store.Writer, damage error) (err error) {
	if d.Held != 0 || d.Asked > 0 {
		_, err = d.takeWaiting(ctx, w, refused, reasonOf(damage))
	} else {
		next := time.Time(d.NextAt)
		d.add(schedule.Record{Span: schedule.Only(next), Outcome: tenderv1.RunOutcome_RUN_OUTCOME_REFUSED, Reason: reasonOf(damage)}, "")
		d.Paused, d.NextAt = true, zeronull.Timestamptz(next.Add(time.Second))
	}
	return err
}

// orders gives each firing its order, and returns those that their owners may still make.
func (s *Service) orders(ctx context.Context, w *store.Writer, firings []*firing) (orders []*submit.Order, _ error) {
	if len(firings) == 0 {
		return nil, nil
	}
	rows, err := w.ScheduleJobsList(ctx, store.Each(firings, func(f *firing) int64 { return f.ID }))
	if err != nil {
		return nil, err
	}
	volumes, err := store.ReadAllowedVolumes(ctx, w.Queries)
	stored := map[int64]db.ScheduleJobsListRow{}
	for _, row := range rows {
		stored[row.ScheduleID] = row
	}
	for _, f := range firings {
		jobs, unread := wholeJobs(w, stored[f.ID])
		owner, refusal := s.ownerOf(f.Schedule, jobs, volumes)
		f.order = orderOf(owner, f.Name, jobs, "jobs", time.Time(f.run.ScheduledAt))
		if f.order.Refusal = cmp.Or(unread, refusal); f.order.Refusal == nil {
			orders = append(orders, f.order)
		}
	}
	return orders, err
}

// ownerOf returns a schedule's owner, and why that user may no longer submit its jobs.
func (s *Service) ownerOf(row db.Schedule, jobs []*tenderv1.JobSpec, volumes access.Volumes) (access.Caller, error) {
	owner, refusal := s.Authorizer.Recall(row.Owner, row.Groups)
	for _, job := range jobs {
		refusal = cmp.Or(refusal, owner.WithVolumes(volumes).MayRun(job))
	}
	return owner, refusal
}

func (f *firing) conclude() {
	if f.order.Refusal != nil {
		f.run.Outcome, f.run.Reason = refused, reasonOf(f.order.Refusal)
	} else {
		f.run.FirstJob, f.run.LastJob = f.order.First, f.order.Last
		f.FirstJob, f.LastJob, f.ByHand = f.order.First, f.order.Last, f.run.RequestID != ""
	}
}

func reasonOf(refusal error) string { return fmt.Sprintf("%.500s", status.Convert(refusal).Message()) }

// killReplaced kills the runs that a time waits to replace. It is asked again for as long as that waits.
func (s *Service) killReplaced(ctx context.Context) error {
	if runs, err := s.Store.SchedulerQueries().ScheduleListReplaced(ctx, 1); err != nil || len(runs) == 0 {
		return err
	}
	return s.Store.WriteWithSubmitLock(ctx, func(w *store.Writer) error {
		runs, err := w.ScheduleListReplaced(ctx, commitWeight/jobWeight)
		if err != nil {
			return err
		}
		var ids []int64
		for ; len(runs) > 0 && len(ids) < commitWeight/jobWeight; runs = runs[1:] {
			for id := runs[0].FirstJob; id <= runs[0].LastJob; id++ {
				ids = append(ids, id)
			}
		}
		batch, err := w.Load(ctx, ids, nil)
		if err != nil {
			return err
		}
		for id := range w.Jobs {
			batch.Apply(lifecycle.JobID(id), lifecycle.KillAsked{})
		}
		return errors.Join(w.Save(ctx, batch.Changes()), w.NotifyLauncher(ctx))
	})
}
