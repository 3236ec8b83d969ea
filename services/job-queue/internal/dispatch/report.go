package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/mesosstatus"
	"github.com/tender-scheduler/tender/services/job-queue/internal/artifacts"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

const wakesPerReport = 1000

// Report commits statuses and evictions, wakes the tasks whose time has come, and exchanges messages.
func (s *Service) Report(ctx context.Context, req *controlv1.ReportRequest) (*controlv1.ReportResponse, error) {
	if len(req.GetStatuses())+len(req.GetMessages())+len(req.GetEvictions()) == 0 {
		// An idle launcher asks often, so answer without the write lock unless there is work.
		if next, err := s.store.SchedulerQueries().DueGet(ctx); err != nil || (!isDue(next) && !next.Messages) {
			return &controlv1.ReportResponse{NextDue: nextDue(next)}, err
		}
	}
	statuses := store.Each(req.GetStatuses(), interpret)
	resp := &controlv1.ReportResponse{}
	return resp, s.store.WriteAs(ctx, req.GetEpoch(), func(w *store.Writer) error {
		observed, err := w.Observe(ctx, statuses)
		if err != nil {
			return err
		}
		addChanges(resp, observed)
		evicted, err := evict(ctx, w, req.GetEvictions())
		if err != nil {
			return err
		}
		addChanges(resp, evicted)
		if err := w.SaveMessages(ctx, store.FromExecutors, req.GetMessages()); err != nil {
			return err
		}
		err = handleDue(ctx, w, resp)
		resp.SameLines = !w.ChangedLines()
		return err
	})
}

// interpret keeps the job-queue's secret URLs out of what is stored.
func interpret(status *controlv1.Status) lifecycle.Observation {
	status.Message, status.StderrTail = artifacts.Mask(status.GetMessage()), artifacts.Mask(status.GetStderrTail())
	o := mesosstatus.Interpret(status)
	for i := range o.Bundled {
		one := &o.Bundled[i]
		one.End.Reason, one.LostReason = artifacts.Mask(one.End.Reason), artifacts.Mask(one.LostReason)
	}
	return o
}

// addChanges adds to resp what the launcher must know of changes.
func addChanges(resp *controlv1.ReportResponse, c lifecycle.Changes) {
	resp.Ended = append(resp.Ended, c.Freed...)
	resp.Kills = append(resp.Kills, store.Each(c.Kills, refMessage)...)
	resp.Reconciles = append(resp.Reconciles, store.Each(c.Reconciles, refMessage)...)
	resp.DemandChanged = resp.DemandChanged || len(c.Jobs) > 0
}

// handleDue hands over the messages for executors, wakes what is due, and says when more will be.
func handleDue(ctx context.Context, w *store.Writer, resp *controlv1.ReportResponse) error {
	next, err := w.DueGet(ctx)
	if err != nil {
		return err
	}
	if next.Messages {
		if resp.Messages, err = w.TakeMessages(ctx); err != nil {
			return err
		}
	}
	if isDue(next) {
		w.Now = time.Time(next.Now)
		woken, err := wake(ctx, w)
		if err != nil {
			return err
		}
		addChanges(resp, woken)
		if next, err = w.DueGet(ctx); err != nil {
			return err
		}
	}
	resp.NextDue = nextDue(next)
	return nil
}

// wake stores what becomes of the tasks, the pools and the jobs whose time has come.
func wake(ctx context.Context, w *store.Writer) (lifecycle.Changes, error) {
	tasks, err := w.LiveTaskListDue(ctx, zeronull.Timestamptz(w.Now), wakesPerReport)
	if err != nil {
		return lifecycle.Changes{}, err
	}
	pools, err := w.PoolListDue(ctx, zeronull.Timestamptz(w.Now), wakesPerReport)
	if err != nil {
		return lifecycle.Changes{}, err
	}
	starting, err := w.JobListToStart(ctx, zeronull.Timestamptz(w.Now), wakesPerReport)
	if err != nil {
		return lifecycle.Changes{}, err
	}
	batch, err := w.Load(ctx, slices.Concat(store.Each(tasks, func(t db.LiveTask) int64 { return t.JobID }), pools, starting), tasks)
	if err != nil {
		return lifecycle.Changes{}, err
	}
	for _, id := range starting {
		batch.Apply(lifecycle.JobID(id), lifecycle.StartTimeCame{})
	}
	for _, id := range pools {
		batch.Apply(lifecycle.JobID(id), lifecycle.Resumed{})
	}
	for _, task := range tasks {
		batch.Wake(store.LiveTaskOf(task).ID)
	}
	changes := batch.Changes()
	return changes, w.Save(ctx, changes)
}

func isDue(next db.DueGetRow) bool {
	return !time.Time(next.Due).IsZero() && !time.Time(next.Due).After(time.Time(next.Now))
}

// nextDue is nil if nothing waits for a time.
func nextDue(next db.DueGetRow) *durationpb.Duration {
	if time.Time(next.Due).IsZero() {
		return nil
	}
	return durationpb.New(max(time.Time(next.Due).Sub(time.Time(next.Now)), 0))
}

func refMessage(ref lifecycle.Ref) *controlv1.TaskRef {
	return &controlv1.TaskRef{TaskId: ref.TaskID, AgentId: ref.AgentID}
}
