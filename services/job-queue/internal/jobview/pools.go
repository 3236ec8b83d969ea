package jobview

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/pools"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// GetPool reads one pool.
func GetPool(ctx context.Context, s *store.Store, id lifecycle.JobID) (pool *tenderv1.Pool, err error) {
	err = s.Read(ctx, func(q *db.Queries) error {
		job, err := ReadPool(ctx, q, id)
		if err != nil {
			return err
		}
		if pool, err = PoolMessage(ctx, q, job); err != nil {
			return err
		}
		return explainWaits(ctx, s, q, []*Job{job}, true)
	})
	return pool, err
}

// ListPools is ListJobs for the pools that have not ended.
func ListPools(ctx context.Context, s *store.Store, before int64, size int32) (list []*tenderv1.Pool, next int64, err error) {
	err = s.Read(ctx, func(q *db.Queries) error {
		var page []*Job
		if page, next, err = readPage(ctx, s, q, JobFilter{Pools: true, States: LiveStates}, before, size); err != nil {
			return err
		}
		list, err = poolMessages(ctx, q, page)
		return err
	})
	return list, next, err
}

// ReadPool is ReadJob for a job that must be a pool.
func ReadPool(ctx context.Context, q *db.Queries, id lifecycle.JobID) (*Job, error) {
	job, err := ReadJob(ctx, q, id)
	if err == nil && !store.JobOf(job.Row).IsPool() {
		return nil, status.Errorf(codes.FailedPrecondition, "job %v is not a pool", id)
	}
	return job, err
}

// PoolMessage is the API's form of a job that is a pool.
func PoolMessage(ctx context.Context, q *db.Queries, job *Job) (*tenderv1.Pool, error) {
	list, err := poolMessages(ctx, q, []*Job{job})
	return list[0], err
}

func poolMessages(ctx context.Context, q *db.Queries, jobs []*Job) ([]*tenderv1.Pool, error) {
	leases, err := q.PoolLeaseListByJob(ctx, store.Each(jobs, func(job *Job) int64 { return job.Row.ID }))
	ends := make(map[int64]time.Time, len(leases))
	for _, lease := range leases {
		ends[lease.JobID] = time.Time(lease.EndsAt)
	}
	return store.Each(jobs, func(job *Job) *tenderv1.Pool {
		unit, row := pools.UnitOf(job.Message.GetSpec()), job.Row
		pool := &tenderv1.Pool{Job: job.Message, Workers: row.PoolWorkers, Cpus: unit.CPUs(row.PoolUnits), Outstanding: unit.Outstanding(row.Pending)}
		if !store.JobOf(row).Stopped() {
			pool.LeaseEndsAt = store.Timestamp(ends[row.ID])
		}
		return pool
	}), err
}
