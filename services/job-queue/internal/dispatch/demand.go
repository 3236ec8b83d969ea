package dispatch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/platform/trust"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobchange"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// WatchDemand sends a hint at once, and then whenever a user has changed what should run.
func (s *Service) WatchDemand(_ *controlv1.WatchDemandRequest, stream grpc.ServerStreamingServer[controlv1.WatchDemandResponse]) error {
	for {
		changed := s.store.Demand.Next()
		if err := stream.Send(&controlv1.WatchDemandResponse{}); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-stream.Context().Done():
			return stream.Context().Err()
		}
	}
}

// GetDemand reads the queues, the front of each line of those not paused, and the cordons.
func (s *Service) GetDemand(ctx context.Context, req *controlv1.GetDemandRequest) (*controlv1.GetDemandResponse, error) {
	var demand Demand
	err := s.store.SchedulerRead(ctx, func(q *db.Queries) (err error) {
		demand, err = ReadDemand(ctx, q, s.store.Keys(), req)
		return err
	})
	for _, name := range demand.damagedQueues {
		s.damagedQuota.Note(s.log, "a queue starts no tasks", fmt.Errorf("the quota of %s is damaged in Postgres: set it again", name))
	}
	for _, id := range demand.damagedJobs { // Such a job would hold up the rest of its line.
		_, failure := jobchange.KillJob(ctx, s.store, lifecycle.JobID(id))
		s.log.Error("killing a job whose shape is damaged in Postgres", "job", id, "error", failure)
	}
	return demand.GetDemandResponse, err
}

// Demand leaves out the lines of what is damaged.
type Demand struct {
	*controlv1.GetDemandResponse
	damagedQueues []string
	damagedJobs   []int64
}

// ReadDemand is GetDemand within a snapshot, and changes nothing.
func ReadDemand(ctx context.Context, q *db.Queries, keys trust.Keyring, req *controlv1.GetDemandRequest) (Demand, error) {
	demand := Demand{GetDemandResponse: &controlv1.GetDemandResponse{}}
	queues, err := q.QueueList(ctx)
	if err != nil {
		return demand, err
	}
	paused := map[string]bool{}
	for _, row := range queues {
		rules, err := store.QueueRules(row)
		if paused[row.Name] = row.Paused || err != nil; err != nil {
			demand.damagedQueues = append(demand.damagedQueues, row.Name)
		}
		demand.Queues = append(demand.Queues, rules)
	}
	if demand.Cordoned, err = q.CordonHostnames(ctx); err != nil {
		return demand, err
	}
	readableKeys := store.ReadableKeyIDs(keys)
	lines, err := q.DemandLines(ctx, readableKeys)
	if err != nil {
		return demand, err
	}
	lines = slices.DeleteFunc(lines, func(line db.DemandLinesRow) bool { return paused[line.Queue] })
	demand.Lines, demand.damagedJobs, err = readFronts(ctx, q, lines, readableKeys, req)
	return demand, err
}

// readFronts leaves out a line whose first job has a damaged shape, and returns that job.
func readFronts(
	ctx context.Context, q *db.Queries, rows []db.DemandLinesRow, readableKeys []string, req *controlv1.GetDemandRequest,
) (lines []*controlv1.Line, damaged []int64, _ error) {
	depth := func(line int64) int32 { return max(req.GetDepth(), req.GetDepths()[line]) }
	byID := make(map[int64]*controlv1.Line, len(rows))
	var fronts []db.DemandFrontsRow
	var deep []int64
	for _, row := range rows {
		line := &controlv1.Line{Id: row.Line, Queue: row.Queue, Owner: row.Owner, Retry: row.Retry, Shape: &controlv1.Shape{}}
		if proto.Unmarshal(row.Shape, line.Shape) != nil || (row.Alone && line.Shape.Executor == nil) {
			damaged = append(damaged, row.JobID)
			continue
		}
		lines, byID[row.Line] = append(lines, line), line
		if row.Alone {
			line.Shape.Executor.Alone = true
		}
		if row.More && depth(row.Line) > 1 {
			deep = append(deep, row.Line)
		} else {
			line.More = row.More
			fronts = append(fronts, db.DemandFrontsRow{Line: row.Line, JobID: row.JobID, Priority: row.Priority, Tasks: row.Tasks, Since: row.Since})
		}
	}
	if len(deep) > 0 {
		rows, err := q.DemandFronts(ctx, deep, store.Each(deep, func(line int64) int32 { return depth(line) + 1 }), readableKeys)
		if err != nil {
			return nil, nil, err
		}
		fronts = append(fronts, rows...)
	}
	read := map[int64]int32{} // towards each line's depth, which counts jobs, but tasks in a line of retries
	var retries []retrying
	for _, front := range fronts {
		line, left := byID[front.Line], depth(front.Line)-read[front.Line]
		if left <= 0 {
			line.More = true
			continue
		}
		job := &controlv1.Waiting{JobId: front.JobID, Priority: front.Priority, Tasks: front.Tasks, Since: store.Timestamp(time.Time(front.Since))}
		line.Jobs = append(line.Jobs, job)
		if line.Retry {
			read[front.Line] += front.Tasks
			retries = append(retries, retrying{job, min(front.Tasks, left)})
		} else {
			read[front.Line]++
		}
	}
	return lines, damaged, readLastHosts(ctx, q, retries)
}

// retrying is a job in a line of retries, and how many of its tasks the depth reaches.
type retrying struct {
	job   *controlv1.Waiting
	tasks int32
}

// readLastHosts adds the hosts that each retry has run on, in the order in which Assign takes the tasks.
func readLastHosts(ctx context.Context, q *db.Queries, retries []retrying) error {
	if len(retries) == 0 {
		return nil
	}
	tasks, err := q.LiveTaskListReadyHosts(ctx,
		store.Each(retries, func(r retrying) int64 { return r.job.GetJobId() }),
		store.Each(retries, func(r retrying) int32 { return r.tasks }))
	hosts := map[int64][]*controlv1.Retry{}
	for _, task := range tasks {
		hosts[task.JobID] = append(hosts[task.JobID], &controlv1.Retry{Hostnames: task.Hostnames})
	}
	for _, r := range retries {
		r.job.Retries = hosts[r.job.GetJobId()]
	}
	return err
}
