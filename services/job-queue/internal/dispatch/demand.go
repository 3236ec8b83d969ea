package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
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

// GetDemand reads the queues, the cordons, and the fronts of a page of lines.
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
	readableKeys := store.ReadableKeyIDs(keys)
	ids, err := turnPage(ctx, q, req.GetCursor(), hashSettings(demand.Queues, paused, readableKeys), demand.GetDemandResponse)
	if ids = store.Distinct(slices.AppendSeq(ids, maps.Keys(req.GetDepths()))); err != nil || len(ids) == 0 {
		return demand, err
	}
	depth := func(line int64) int32 { return max(req.GetDepth(), req.GetDepths()[line]) }
	rows, err := q.DemandFronts(ctx, ids, store.Each(ids, func(line int64) int32 { return depth(line) + 1 }), readableKeys)
	if err != nil {
		return demand, err
	}
	retries := demand.addLines(slices.DeleteFunc(rows, func(row db.DemandFrontsRow) bool { return paused[row.Queue] }), depth)
	demand.EmptyLines = slices.DeleteFunc(ids, func(id int64) bool {
		_, found := slices.BinarySearchFunc(demand.Lines, id, func(l *controlv1.Line, id int64) int { return cmp.Compare(l.GetId(), id) })
		return found
	})
	return demand, readLastHosts(ctx, q, retries)
}

// addLines takes rows that are in order of their lines. It leaves out a line whose first job has a damaged shape.
func (d *Demand) addLines(rows []db.DemandFrontsRow, depth func(line int64) int32) (retries []retrying) {
	var line *controlv1.Line
	var left int32 // of the line's depth, which counts jobs, but tasks in a line of retries
	for _, row := range rows {
		if line == nil || line.GetId() != row.Line {
			line, left = &controlv1.Line{Id: row.Line, Queue: row.Queue, Owner: row.Owner, Retry: row.Retry, Shape: &controlv1.Shape{}}, depth(row.Line)
			if readShape(row, line.Shape) {
				d.Lines = append(d.Lines, line)
			} else {
				d.damagedJobs, left = append(d.damagedJobs, row.JobID), 0
			}
		}
		if left <= 0 {
			line.More = true
			continue
		}
		job := &controlv1.Waiting{JobId: row.JobID, Priority: row.Priority, Tasks: row.Tasks, Since: store.Timestamp(time.Time(row.Since))}
		line.Jobs = append(line.Jobs, job)
		if line.Retry {
			retries, left = append(retries, retrying{job, min(row.Tasks, left)}), left-row.Tasks
		} else {
			left--
		}
	}
	return retries
}

// readShape reports false if the shape is damaged.
func readShape(row db.DemandFrontsRow, shape *controlv1.Shape) bool {
	if proto.Unmarshal(row.Shape, shape) != nil || (row.Alone && shape.Executor == nil) {
		return false
	} else if row.Alone {
		shape.Executor.Alone = true
	}
	return true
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
