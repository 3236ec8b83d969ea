// Package estimate reads what package forecast needs to say when a job should start.
package estimate

import (
	"context"
	"errors"
	"sync"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/forecast"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
	"github.com/tender-scheduler/tender/services/job-queue/internal/dispatch"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// An estimate is given up at these limits of its time and its memory.
const (
	timeLimit                = 2 * time.Second
	maxWaiting, maxOpen      = 20_000, 50_000
	pastJobs, runTimesPerJob = 2000, 20
)

var errTooLarge = errors.New("too many lines wait, or too many attempts are open")

// Estimator makes one estimate at a time, since each may take a core.
type Estimator struct {
	Store *store.Store
	busy  sync.Mutex
}

// Start is zero if there is no basis for an estimate, or no time for one.
func (e *Estimator) Start(ctx context.Context, job lifecycle.JobID) time.Time {
	if !e.busy.TryLock() {
		return time.Time{}
	}
	defer e.busy.Unlock()
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	var in match.Input
	var past map[lifecycle.JobID]forecast.Past
	if e.Store.Read(ctx, func(q *db.Queries) (err error) {
		if in, err = e.readInput(ctx, q); err == nil {
			past, err = readPast(ctx, q, in)
		}
		return err
	}) != nil {
		return time.Time{}
	}
	return forecast.Start(ctx, in, job, func(id lifecycle.JobID) forecast.Past { return past[id] })
}

func (e *Estimator) readInput(ctx context.Context, q *db.Queries) (in match.Input, _ error) {
	view, err := e.Store.View(ctx, q)
	if err != nil {
		return in, err
	}
	now, err := q.ClockRead(ctx)
	if err != nil {
		return in, err
	}
	in = match.Input{Now: time.Time(now), Policy: match.PolicyOf(view.View), Cluster: cluster.IdleFromView(view.View)}
	if in.Demand, err = e.readDemand(ctx, q, 1); err == nil && 2*in.Backlog.Len() <= maxWaiting {
		in.Demand, err = e.readDemand(ctx, q, maxWaiting/max(in.Backlog.Len(), 1))
	}
	if err != nil {
		return in, err
	}
	return in, dispatch.ReadOpenAttempts(ctx, q, func(page *controlv1.ListOpenAttemptsResponse) error {
		for _, a := range page.GetAttempts() {
			in.Cluster.Hold(a.GetTask().GetTaskId(), cluster.HoldingFromProto(a))
		}
		if len(in.Cluster.Holdings()) > maxOpen {
			return errTooLarge
		}
		return nil
	})
}

func (e *Estimator) readDemand(ctx context.Context, q *db.Queries, depth int) (demand match.Demand, _ error) {
	for req := (&controlv1.GetDemandRequest{Depth: int32(depth)}); ; {
		page, err := dispatch.ReadDemand(ctx, q, e.Store.Keys(), req)
		if err != nil {
			return demand, err
		} else if demand.Apply(page.GetDemandResponse); demand.Backlog.Len() > maxWaiting {
			return demand, errTooLarge
		} else if !page.GetMore() {
			return demand, nil
		}
		req.Cursor = page.GetCursor()
	}
}

// readPast gives each job that waits or runs the run times of its own tasks or, if none has succeeded, those of its line.
func readPast(ctx context.Context, q *db.Queries, in match.Input) (map[lifecycle.JobID]forecast.Past, error) {
	rows, err := q.JobListRunTimes(ctx, runTimesPerJob, pastJobs)
	if err != nil {
		return nil, err
	}
	byJob, byLine := map[lifecycle.JobID]forecast.Past{}, map[int64]forecast.Past{}
	for _, row := range rows {
		if byJob[lifecycle.JobID(row.ID)] = row.Took; len(byLine[row.Line]) < forecast.Samples {
			byLine[row.Line] = append(byLine[row.Line], row.Took...)
		}
	}
	var ids []int64
	for _, h := range in.Cluster.Holdings() {
		ids = append(ids, int64(h.Job))
	}
	for line := range in.Backlog.All() {
		ids = append(ids, store.Each(line.Jobs, func(w match.Waiting) int64 { return int64(w.Job) })...)
	}
	lines, err := q.JobListLines(ctx, store.Distinct(ids))
	for _, row := range lines {
		if id := lifecycle.JobID(row.ID); len(byJob[id]) == 0 {
			byJob[id] = byLine[row.Line]
		}
	}
	return byJob, err
}
