package jobview

import (
	"context"
	"math"
	"slices"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/agentview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/pools"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// ListWorkers reads a page of a pool's workers from index first on, without those being
// released. It returns the index to go on from, or 0 after the last page.
func ListWorkers(ctx context.Context, s *store.Store, id lifecycle.JobID, first, size int32) (workers []*tenderv1.Worker, next int32, err error) {
	err = s.Read(ctx, func(q *db.Queries) error {
		pool, err := ReadPool(ctx, q, id)
		if err != nil {
			return err
		}
		workers, err = readWorkers(ctx, q, pool, db.WorkerListParams{First: first, PageSize: size + 1})
		return err
	})
	if len(workers) > int(size) {
		workers, next = workers[:size], workers[size].GetIndex()
	}
	return workers, next, err
}

func readWorkers(ctx context.Context, q *db.Queries, pool *Job, params db.WorkerListParams) ([]*tenderv1.Worker, error) {
	params.JobID = pool.Row.ID
	rows, err := q.WorkerList(ctx, params)
	unit := pools.UnitOf(pool.Message.GetSpec())
	return store.Each(rows, func(row db.LiveTask) *tenderv1.Worker {
		task := store.LiveTaskOf(row)
		return unit.Worker(task.ID, store.AttemptMessage(task.ID, task.Attempt))
	}), err
}

// PoolSnapshot is a pool as the log stood at Cursor.
type PoolSnapshot struct {
	Spec *tenderv1.JobSpec
	// Workers include those being released, whose removal the log has yet to tell.
	Workers []*tenderv1.Worker
	Pending int32
	Cursor  int64
}

// SnapshotPool reads a pool and, if asked, its workers.
func SnapshotPool(ctx context.Context, s *store.Store, id lifecycle.JobID, withWorkers bool) (snapshot PoolSnapshot, err error) {
	err = s.Read(ctx, func(q *db.Queries) error {
		pool, err := ReadPool(ctx, q, id)
		if err != nil {
			return err
		}
		log, err := q.EventLogGet(ctx)
		snapshot = PoolSnapshot{Spec: pool.Message.GetSpec(), Pending: pool.Row.Pending, Cursor: log.Newest}
		if err == nil && withWorkers {
			snapshot.Workers, err = readWorkers(ctx, q, pool, db.WorkerListParams{WithReleased: true, PageSize: math.MaxInt32})
		}
		return err
	})
	return snapshot, err
}

// PoolNews is a page of a pool's events. The other fields are set only on the log's last page.
type PoolNews struct {
	store.EventPage
	Job    lifecycle.Job
	Agents []*tenderv1.Agent
	Now    time.Time
}

// ReadPoolNews reads a pool's events after a cursor, and the agents whose ids are not known.
func ReadPoolNews(ctx context.Context, s *store.Store, id lifecycle.JobID, after int64, known map[string]bool) (news PoolNews, err error) {
	err = s.Read(ctx, func(q *db.Queries) error {
		if news.EventPage, err = store.ReadEvents(ctx, q, store.EventFilter{Job: id}, store.After(after)); err != nil || news.More {
			return err
		}
		row, err := ReadRow(ctx, q, id)
		if err != nil {
			return err
		}
		now, err := q.ClockRead(ctx)
		if err != nil {
			return err
		}
		news.Job, news.Now = store.JobOf(row), time.Time(now)
		news.Agents, err = readNewAgents(ctx, s, q, known, news.Now)
		return err
	})
	return news, err
}

func readNewAgents(ctx context.Context, s *store.Store, q *db.Queries, known map[string]bool, now time.Time) ([]*tenderv1.Agent, error) {
	view, err := s.View(ctx, q)
	if err != nil || !slices.ContainsFunc(view.GetAgents(), func(a *controlv1.AgentView) bool { return !known[a.GetAgent().GetId()] }) {
		return nil, err
	}
	cordons, err := store.ReadCordons(ctx, q)
	agents := slices.Collect(agentview.List(view.View, false, cordons, agentview.Key{}, now))
	// A cordon without an agent has no id.
	return slices.DeleteFunc(agents, func(agent *tenderv1.Agent) bool { return agent.GetId() == "" || known[agent.GetId()] }), err
}
