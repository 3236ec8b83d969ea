package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

const (
	wakesPerReport      = 1000
	openAttemptsPerPage = 1000
)

// Report commits statuses, wakes the tasks whose time has come, and exchanges messages.
func (s *Store) Report(ctx context.Context, req *controlv1.ReportRequest) (*controlv1.ReportResponse, error) {
	q := db.New(s.pool)
	outgoing, err := q.ExecutorMessageAnyToTake(ctx)
	if err != nil {
		return nil, err
	}
	if len(req.GetStatuses()) == 0 && len(req.GetMessages()) == 0 && !outgoing {
		// An idle launcher asks often. Answer without taking a turn.
		if due, err := nextDue(ctx, q); err != nil || due == nil || due.AsDuration() > 0 {
			return &controlv1.ReportResponse{NextDue: due}, err
		}
	}
	var resp *controlv1.ReportResponse
	err = s.writeAs(ctx, req.GetEpoch(), func(w *writer) error {
		changes, err := w.observe(ctx, each(req.GetStatuses(), lifecycle.StatusFromProto))
		if err != nil {
			return err
		}
		if err := w.save(ctx, changes); err != nil {
			return err
		}
		resp = &controlv1.ReportResponse{
			Ended:         each(changes.Ended, func(t lifecycle.Task) string { return t.AttemptID().String() }),
			Kills:         each(changes.Kills, refMessage),
			Reconciles:    each(changes.Reconciles, refMessage),
			DemandChanged: len(changes.Jobs) > 0,
		}
		if err := w.saveMessages(ctx, fromExecutors, req.GetMessages()); err != nil {
			return err
		}
		if outgoing {
			if resp.Messages, err = w.takeMessages(ctx); err != nil {
				return err
			}
		}
		resp.NextDue, err = nextDue(ctx, w.Queries)
		return err
	})
	return resp, err
}

func (w *writer) observe(ctx context.Context, statuses []lifecycle.Status) (lifecycle.Changes, error) {
	var jobIDs []int64
	var indexes []int32
	for _, status := range statuses {
		if id, ok := lifecycle.ParseAttemptID(status.TaskID); ok {
			jobIDs, indexes = append(jobIDs, int64(id.Job)), append(indexes, id.Index)
		}
	}
	named, err := w.LiveTaskListByID(ctx, jobIDs, indexes)
	if err != nil {
		return lifecycle.Changes{}, err
	}
	due, err := w.LiveTaskListDue(ctx, zeronull.Timestamptz(w.now), wakesPerReport)
	if err != nil {
		return lifecycle.Changes{}, err
	}
	resuming, err := w.PoolListDue(ctx, zeronull.Timestamptz(w.now), wakesPerReport)
	if err != nil {
		return lifecycle.Changes{}, err
	}
	tasks := slices.Concat(named, due)
	batch, err := w.begin(ctx, append(each(tasks, func(t db.LiveTask) int64 { return t.JobID }), resuming...), tasks)
	if err != nil {
		return lifecycle.Changes{}, err
	}
	for _, id := range resuming {
		batch.Apply(lifecycle.JobID(id), lifecycle.Resumed{})
	}
	for _, status := range statuses {
		batch.Observe(status)
	}
	for _, task := range due {
		batch.Wake(liveTaskOf(task).ID)
	}
	return batch.Changes(), nil
}

// nextDue is nil if no task or pool waits for a time.
func nextDue(ctx context.Context, q *db.Queries) (*durationpb.Duration, error) {
	wait, err := q.LiveTaskNextWake(ctx)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return durationpb.New(max(wait, 0)), err
}

// ListOpenAttempts passes the attempts that have not ended to send, a page at a time.
func (s *Store) ListOpenAttempts(ctx context.Context, send func([]*controlv1.OpenAttempt) error) error {
	for after := (db.LiveTask{}); ; {
		rows, err := db.New(s.pool).LiveTaskListOpen(ctx, after.JobID, after.Index, openAttemptsPerPage)
		if err != nil || len(rows) == 0 {
			return err
		}
		page := make([]*controlv1.OpenAttempt, len(rows))
		for i, row := range rows {
			var shape controlv1.Shape
			if err := proto.Unmarshal(row.Shape, &shape); err != nil {
				return err
			}
			after = row.LiveTask
			if shape.GetElastic() {
				shape.Amounts.Cpus *= int64(after.Units)
			}
			page[i] = &controlv1.OpenAttempt{
				Task: refMessage(liveTaskOf(after).Ref()), JobId: after.JobID, Queue: row.Queue, Amounts: shape.GetAmounts(),
				Ports: after.Ports, ExecutorId: after.ExecutorID, Executor: shape.GetExecutor(),
				AssignedAt: timestamp(time.Time(after.AssignedAt)), Capped: capped(shape.GetConstraints()),
			}
			if row.Timeout > 0 { // the shapes of jobs from the first schema lack it
				page[i].Timeout = durationpb.New(row.Timeout)
			}
		}
		if err := send(page); err != nil {
			return err
		}
	}
}
