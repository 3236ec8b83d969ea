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

// A line's id is a hash, but for its lowest bits.
const (
	retryBit  = 1 << iota // its tasks have had an attempt
	spreadBit             // its shape has a max_per
	lineBits  = iota
)

// baseLine names the line that a job first stands in.
func baseLine(spec *tenderv1.JobSpec, shape []byte) int64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s", spec.GetQueue(), shape))
	line := int64(binary.BigEndian.Uint64(sum[:]) << lineBits)
	if slices.ContainsFunc(spec.GetConstraints(), func(c *tenderv1.Constraint) bool { return c.GetMaxPer() > 0 }) {
		line |= spreadBit
	}
	return line
}

// standing is how many tasks a job has in which line.
type standing struct {
	line  int64
	tasks int32
}

// standings places a job's new tasks and its retries. Where a job with max_per fits
// depends on its running tasks, so while it has any, it has its lines to itself.
func standings(job lifecycle.Job, line int64) [2]standing {
	if line&spreadBit != 0 && job.Counts.Running > 0 {
		line ^= int64(job.ID) << lineBits
	}
	retries, fresh := job.Startable()
	return [2]standing{{line, fresh}, {line | retryBit, retries}}
}

// saveDemand keeps the demand table equal to the jobs' startable tasks.
func (w *writer) saveDemand(ctx context.Context, c lifecycle.Changes) error {
	put := db.DemandPutParams{Now: zeronull.Timestamptz(w.now)}
	var goneJobs []int64
	var goneRetry []bool
	for _, change := range c.Jobs {
		job := w.jobs[int64(change.After.ID)]
		before := standings(change.Before, job.Line)
		for i, now := range standings(change.After, job.Line) {
			retry := now.line&retryBit != 0
			if now.tasks == 0 && before[i].tasks > 0 {
				goneJobs, goneRetry = append(goneJobs, job.ID), append(goneRetry, retry)
			} else if now.tasks > 0 && now != before[i] {
				put.JobID = append(put.JobID, job.ID)
				put.Retry = append(put.Retry, retry)
				put.Line = append(put.Line, now.line)
				put.Priority = append(put.Priority, job.Priority)
				put.Tasks = append(put.Tasks, now.tasks)
			}
		}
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
				Quota: resources.Amounts(jobspec.Quota(queue.GetQuota())).Proto(),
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
