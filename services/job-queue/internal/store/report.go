package store

import (
	"context"
	"time"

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
func (s *Store) Report(ctx context.Context, req *controlv1.ReportRequest) (resp *controlv1.ReportResponse, err error) {
	agenda, err := db.New(s.scheduler).AgendaGet(ctx)
	if err != nil {
		return nil, err
	}
	wait := nextDue(agenda)
	due := wait != nil && wait.AsDuration() == 0
	if len(req.GetStatuses()) == 0 && len(req.GetMessages()) == 0 && !agenda.Mail && !due {
		// An idle launcher asks often. Answer without taking a turn.
		return &controlv1.ReportResponse{NextDue: wait}, nil
	}
	statuses := each(req.GetStatuses(), lifecycle.StatusFromProto)
	var changes lifecycle.Changes
	resp = &controlv1.ReportResponse{}
	err = s.writeAs(ctx, req.GetEpoch(), func(w *writer) (err error) {
		var alarms alarms
		if due {
			if alarms, err = w.readAlarms(ctx); err != nil {
				return err
			}
		}
		if changes, err = w.observe(ctx, statuses, alarms); err != nil {
			return err
		}
		if err := w.save(ctx, changes); err != nil {
			return err
		}
		if err := w.saveMessages(ctx, fromExecutors, req.GetMessages()); err != nil {
			return err
		}
		if agenda.Mail {
			if resp.Messages, err = w.takeMessages(ctx); err != nil {
				return err
			}
		}
		agenda, err = w.AgendaGet(ctx)
		return err
	})
	resp.Ended = each(changes.Ended, func(t *lifecycle.Task) string { return t.AttemptID().String() })
	resp.Kills, resp.Reconciles = each(changes.Kills, refMessage), each(changes.Reconciles, refMessage)
	resp.DemandChanged, resp.NextDue = len(changes.Jobs) > 0, nextDue(agenda)
	return resp, err
}

// nextDue is nil if no task or pool waits for a time.
func nextDue(agenda db.AgendaGetRow) *durationpb.Duration {
	if time.Time(agenda.Due).IsZero() {
		return nil
	}
	return durationpb.New(max(time.Time(agenda.Due).Sub(time.Time(agenda.Now)), 0))
}

// alarms are the tasks and the pools whose time has come.
type alarms struct {
	tasks []db.LiveTask
	pools []int64
}

func (w *writer) readAlarms(ctx context.Context) (a alarms, err error) {
	if a.tasks, err = w.LiveTaskListDue(ctx, zeronull.Timestamptz(w.now), wakesPerReport); err != nil {
		return a, err
	}
	a.pools, err = w.PoolListDue(ctx, zeronull.Timestamptz(w.now), wakesPerReport)
	return a, err
}

func (w *writer) observe(ctx context.Context, statuses []lifecycle.Status, due alarms) (lifecycle.Changes, error) {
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
	tasks := append(named, due.tasks...)
	batch, err := w.begin(ctx, append(each(tasks, func(t db.LiveTask) int64 { return t.JobID }), due.pools...), tasks)
	if err != nil {
		return lifecycle.Changes{}, err
	}
	for _, id := range due.pools {
		batch.Apply(lifecycle.JobID(id), lifecycle.Resumed{})
	}
	for _, status := range statuses {
		batch.Observe(status)
	}
	for _, task := range due.tasks {
		batch.Wake(liveTaskOf(task).ID)
	}
	return batch.Changes(), nil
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
