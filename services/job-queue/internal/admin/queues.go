package admin

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/services/job-queue/internal/access"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

const maxQueues = 1000

// PutQueue creates a valid queue, or replaces its settings.
func (s *Service) PutQueue(ctx context.Context, req *tenderv1.PutQueueRequest) (*tenderv1.PutQueueResponse, error) {
	queue := req.GetQueue()
	quota, err := proto.Marshal(queue.GetQuota())
	if err != nil {
		return nil, err
	}
	limits, err := proto.Marshal(&tenderv1.Queue{AllowedVolumes: queue.GetAllowedVolumes(), MaxKillGrace: queue.GetMaxKillGrace()})
	if err != nil {
		return nil, err
	}
	var row db.Queue
	err = s.store.Write(ctx, func(w *store.Writer) error {
		row, err = w.QueuePut(ctx, db.QueuePutParams{
			Name: queue.GetName(), Priority: queue.GetPriority(), Weight: cmp.Or(queue.GetWeight(), 1),
			Quota: append([]byte{}, quota...), MaxPending: queue.GetMaxPending(),
			Role: cmp.Or(queue.GetRole(), "*"), Paused: queue.GetPaused(),
			Preemptible: queue.GetPreemptible(), FairUsers: queue.GetFairUsers(), Limits: append([]byte{}, limits...),
		})
		if err != nil {
			return err
		}
		if count, err := w.QueueCount(ctx); err != nil {
			return err
		} else if count > maxQueues {
			return status.Errorf(codes.ResourceExhausted, "there are already %d queues, which is the limit", maxQueues)
		}
		volumes, err := store.ReadAllowedVolumes(ctx, w.Queries)
		return cmp.Or(err, access.CheckVolumes(volumes), w.NotifyLauncher(ctx))
	})
	if err != nil {
		return nil, err
	}
	queue, err = store.QueueMessage(row)
	return &tenderv1.PutQueueResponse{Queue: queue}, err
}

// GetQueue reads one queue.
func (s *Service) GetQueue(ctx context.Context, req *tenderv1.GetQueueRequest) (*tenderv1.GetQueueResponse, error) {
	var resp tenderv1.GetQueueResponse
	return &resp, s.store.Read(ctx, func(q *db.Queries) error {
		row, err := readQueue(ctx, q, req.GetName())
		if err == nil {
			resp.Queue, err = store.QueueMessage(row)
		}
		if err != nil {
			return err
		}
		return s.addShares(ctx, q, resp.GetQueue())
	})
}

// ListQueues reads all queues, by name.
func (s *Service) ListQueues(ctx context.Context, _ *tenderv1.ListQueuesRequest) (*tenderv1.ListQueuesResponse, error) {
	var resp tenderv1.ListQueuesResponse
	return &resp, s.store.Read(ctx, func(q *db.Queries) (err error) {
		resp.Queues, err = s.listQueues(ctx, q)
		return err
	})
}

func (s *Service) addShares(ctx context.Context, q *db.Queries, queues ...*tenderv1.Queue) error {
	shares, err := s.store.ReadShares(ctx, q)
	for _, queue := range queues {
		queue.Share = shares[cluster.Account{Queue: queue.GetName()}]
	}
	return err
}

func (s *Service) listQueues(ctx context.Context, q *db.Queries) ([]*tenderv1.Queue, error) {
	rows, err := q.QueueList(ctx)
	if err != nil {
		return nil, err
	}
	queues := make([]*tenderv1.Queue, len(rows))
	for i, row := range rows {
		if queues[i], err = store.QueueMessage(row); err != nil {
			return nil, err
		}
	}
	return queues, s.addShares(ctx, q, queues...)
}

// DeleteQueue deletes a queue whose jobs have all ended.
func (s *Service) DeleteQueue(ctx context.Context, req *tenderv1.DeleteQueueRequest) (*tenderv1.DeleteQueueResponse, error) {
	name := req.GetName()
	if name == jobspec.DefaultQueue {
		return nil, status.Error(codes.FailedPrecondition, "the default queue cannot be deleted")
	}
	return &tenderv1.DeleteQueueResponse{}, s.store.WriteWithSubmitLock(ctx, func(w *store.Writer) error {
		queue, err := readQueue(ctx, w.Queries, name)
		if err != nil {
			return err
		}
		if queue.Pending+queue.Running > 0 {
			return status.Errorf(codes.FailedPrecondition,
				"queue %s has %d pending and %d running tasks: kill its jobs, or wait for them", name, queue.Pending, queue.Running)
		}
		return w.QueueDelete(ctx, name)
	})
}

func readQueue(ctx context.Context, q *db.Queries, name string) (db.Queue, error) {
	queue, err := q.QueueGet(ctx, name)
	if errors.Is(err, pgx.ErrNoRows) {
		err = status.Errorf(codes.NotFound, "there is no queue %.64q", name)
	}
	return queue, err
}
