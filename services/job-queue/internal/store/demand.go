package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/jobspec"
	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/internal/resources"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// retryBit tells a line of retries from the line of new tasks of the same shape.
const retryBit = 1

// lineOf names the line that a job's new tasks stand in. Where a job with max_per
// fits depends on its own tasks, so it gets a line to itself.
func lineOf(job int64, spec *tenderv1.JobSpec, shape []byte) int64 {
	if !slices.ContainsFunc(spec.GetConstraints(), func(c *tenderv1.Constraint) bool { return c.GetMaxPer() > 0 }) {
		job = 0
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", spec.GetQueue(), job, shape))
	return int64(binary.BigEndian.Uint64(sum[:])) &^ retryBit
}

// saveDemand keeps the demand table equal to the jobs' startable tasks.
func (w *writer) saveDemand(ctx context.Context, c lifecycle.Changes) error {
	put := db.DemandPutParams{Now: zeronull.Timestamptz(w.now)}
	var goneJobs []int64
	var goneRetry []bool
	update := func(job db.Job, line int64, before, after int32) {
		retry := line != job.Line
		switch after {
		case before:
		case 0:
			goneJobs, goneRetry = append(goneJobs, job.ID), append(goneRetry, retry)
		default:
			put.JobID = append(put.JobID, job.ID)
			put.Retry = append(put.Retry, retry)
			put.Line = append(put.Line, line)
			put.Priority = append(put.Priority, job.Priority)
			put.Tasks = append(put.Tasks, after)
		}
	}
	for _, change := range c.Jobs {
		job := w.jobs[int64(change.After.ID)]
		retriesBefore, freshBefore := change.Before.Startable()
		retries, fresh := change.After.Startable()
		update(job, job.Line|retryBit, retriesBefore, retries)
		update(job, job.Line, freshBefore, fresh)
	}
	if len(put.JobID) > 0 {
		if err := w.DemandPut(ctx, put); err != nil {
			return err
		}
	}
	if len(goneJobs) == 0 {
		return nil
	}
	return w.DemandDelete(ctx, goneJobs, goneRetry)
}

// GetDemand reads the queues, and the front of each line of those not paused.
func (s *Store) GetDemand(ctx context.Context, req *controlv1.GetDemandRequest) (*controlv1.GetDemandResponse, error) {
	var demand controlv1.GetDemandResponse
	return &demand, s.read(ctx, func(q *db.Queries) error {
		queues, err := q.QueueList(ctx)
		if err != nil {
			return err
		}
		paused := map[string]bool{}
		for _, row := range queues {
			queue, err := queueMessage(row)
			if err != nil {
				return err
			}
			paused[row.Name] = row.Paused
			demand.Queues = append(demand.Queues, &controlv1.QueueRules{
				Name: row.Name, Priority: row.Priority, Weight: row.Weight, Role: row.Role,
				Quota: jobspec.Amounts(queue.GetQuota(), resources.Unlimited).Proto(),
			})
		}
		lines, err := q.DemandLines(ctx)
		if err != nil {
			return err
		}
		lines = slices.DeleteFunc(lines, func(line db.DemandLinesRow) bool { return paused[line.Queue] })
		demand.Lines, err = readFronts(ctx, q, lines, req)
		return err
	})
}

func readFronts(ctx context.Context, q *db.Queries, rows []db.DemandLinesRow, req *controlv1.GetDemandRequest) ([]*controlv1.Line, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	depth := func(line int64) int32 { return max(req.GetDepth(), req.GetDepths()[line]) }
	fronts, err := q.DemandFronts(ctx,
		each(rows, func(row db.DemandLinesRow) int64 { return row.Line }),
		each(rows, func(row db.DemandLinesRow) int32 { return depth(row.Line) + 1 }))
	if err != nil {
		return nil, err
	}
	lines := make([]*controlv1.Line, len(rows))
	byID := make(map[int64]*controlv1.Line, len(rows))
	for i, row := range rows {
		lines[i] = &controlv1.Line{Id: row.Line, Queue: row.Queue, Retry: row.Retry, Shape: &controlv1.Shape{}}
		byID[row.Line] = lines[i]
		if err := proto.Unmarshal(row.Shape, lines[i].Shape); err != nil {
			return nil, err
		}
	}
	for _, front := range fronts {
		line := byID[front.Line]
		if line.More = len(line.Jobs) == int(depth(front.Line)); !line.More {
			line.Jobs = append(line.Jobs, &controlv1.Waiting{
				JobId: front.JobID, Priority: front.Priority, Tasks: front.Tasks, Since: timestamp(time.Time(front.Since)),
			})
		}
	}
	return lines, nil
}
