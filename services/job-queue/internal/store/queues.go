package store

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// WithinMaxPending refuses tasks that would take a queue past its max_pending.
func WithinMaxPending(queue db.Queue, arriving int64) error {
	if queue.MaxPending > 0 && queue.Pending+arriving > queue.MaxPending {
		return status.Errorf(codes.ResourceExhausted,
			"queue %s is full: %d tasks are pending, %d more were asked for, and its max_pending is %d",
			queue.Name, queue.Pending, arriving, queue.MaxPending)
	}
	return nil
}

// ReadQueues leaves out the names that no queue has.
func ReadQueues(ctx context.Context, q *db.Queries, names []string) (map[string]db.Queue, error) {
	rows, err := q.QueueListByName(ctx, Distinct(names))
	queues := make(map[string]db.Queue, len(rows))
	for _, row := range rows {
		queues[row.Name] = row
	}
	return queues, err
}

// QueueMessage is the API's form of a row.
func QueueMessage(row db.Queue) (*tenderv1.Queue, error) {
	queue := &tenderv1.Queue{
		Name: row.Name, Priority: row.Priority, Weight: &row.Weight, MaxPending: row.MaxPending,
		Role: row.Role, Paused: row.Paused, Pending: row.Pending, Running: row.Running, Preemptible: row.Preemptible, FairUsers: row.FairUsers,
	}
	proto.Merge(queue, QueueLimits(row))
	if len(row.Quota) == 0 {
		return queue, nil
	}
	queue.Quota = &tenderv1.Resources{}
	return queue, proto.Unmarshal(row.Quota, queue.Quota)
}

// QueueLimits has a queue's allowed_volumes and max_kill_grace, or neither if they are damaged.
func QueueLimits(row db.Queue) *tenderv1.Queue {
	var limits tenderv1.Queue
	if proto.Unmarshal(row.Limits, &limits) != nil {
		return &tenderv1.Queue{}
	}
	return &limits
}

// GraceCap is the queue's max_kill_grace if that is less than the spec's kill_grace, and otherwise nil. It never cuts the default.
func GraceCap(queue db.Queue, spec *tenderv1.JobSpec) *durationpb.Duration {
	if most := QueueLimits(queue).GetMaxKillGrace(); most.AsDuration() < spec.GetKillGrace().AsDuration() {
		return most
	}
	return nil
}

// ReadAllowedVolumes reads them by queue.
func ReadAllowedVolumes(ctx context.Context, q *db.Queries) (map[string][]*tenderv1.AllowedVolume, error) {
	rows, err := q.QueueListWithLimits(ctx)
	volumes := map[string][]*tenderv1.AllowedVolume{}
	for _, row := range rows {
		volumes[row.Name] = QueueLimits(row).GetAllowedVolumes()
	}
	return volumes, err
}

// QueueRules is the launcher's form of a row.
func QueueRules(row db.Queue) (*controlv1.QueueRules, error) {
	queue, err := QueueMessage(row)
	return &controlv1.QueueRules{
		Name: row.Name, Priority: row.Priority, Weight: row.Weight, Role: row.Role, Preemptible: row.Preemptible, FairUsers: row.FairUsers,
		Quota: resources.Amounts(jobspec.Quota(queue.GetQuota())).Proto(),
	}, err
}
