package dispatch

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

const openAttemptsPerPage = 1000

// ListOpenAttempts sends the attempts that have not ended, a page at a time.
func (s *Service) ListOpenAttempts(_ *controlv1.ListOpenAttemptsRequest, stream grpc.ServerStreamingServer[controlv1.ListOpenAttemptsResponse]) error {
	return ReadOpenAttempts(stream.Context(), s.store.SchedulerQueries(), stream.Send)
}

// ReadOpenAttempts gives take each page, until that fails.
func ReadOpenAttempts(ctx context.Context, q *db.Queries, take func(*controlv1.ListOpenAttemptsResponse) error) error {
	bundles := map[lifecycle.Ref]bool{}
	inListedBundle := func(row db.LiveTaskListOpenRow) (listed bool) {
		if row.LiveTask.BundleSize > 0 {
			ref := store.LiveTaskOf(row.LiveTask).Ref()
			listed, bundles[ref] = bundles[ref], true
		}
		return listed
	}
	for after := (db.LiveTask{}); ; {
		rows, err := q.LiveTaskListOpen(ctx, after.JobID, after.Index, openAttemptsPerPage)
		if err != nil || len(rows) == 0 {
			return err
		}
		after = rows[len(rows)-1].LiveTask
		if err := take(&controlv1.ListOpenAttemptsResponse{Attempts: store.Each(slices.DeleteFunc(rows, inListedBundle), openAttempt)}); err != nil {
			return err
		}
	}
}

func openAttempt(row db.LiveTaskListOpenRow) *controlv1.OpenAttempt {
	var shape controlv1.Shape
	if proto.Unmarshal(row.Shape, &shape) != nil {
		shape.Reset() // The attempt must still be reconciled, and offers show what it holds.
	}
	task := store.LiveTaskOf(row.LiveTask)
	a := task.Attempt
	if shape.GetElastic() {
		shape.Amounts.Cpus *= int64(a.Units)
	}
	return &controlv1.OpenAttempt{
		Task: refMessage(task.Ref()), JobId: int64(task.ID.Job), Queue: row.Queue, Amounts: shape.GetAmounts(),
		Ports: a.Ports, ExecutorId: a.ExecutorID, Executor: shape.GetExecutor(),
		AssignedAt: store.Timestamp(time.Time(row.LiveTask.AssignedAt)), Timeout: shape.GetTimeout(),
		Owner: row.Owner, Priority: row.Priority, Gang: shape.GetGang(), Leaving: row.Leaving,
		Evictable: lifecycle.Policy{AtMostOnce: row.AtMostOnce}.Preemptible(a.ExecutorID),
	}
}
