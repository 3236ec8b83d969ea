package store

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// maxLaunchBytes bounds a round's ACCEPTs, in which each task repeats its spec.
const maxLaunchBytes = 16 << 20

// Assign commits an attempt for each placement that is still wanted.
func (s *Store) Assign(ctx context.Context, req *controlv1.AssignRequest) (*controlv1.AssignResponse, error) {
	resp := &controlv1.AssignResponse{Specs: map[int64]*tenderv1.JobSpec{}}
	return resp, s.writeAs(ctx, req.GetEpoch(), func(w *writer) error {
		batch, err := w.beginAssigning(ctx, req.GetPlacements())
		if err != nil {
			return err
		}
		queues, err := readQueues(ctx, w.Queries, each(slices.Collect(maps.Values(w.jobs)), func(job db.Job) string { return job.Queue }))
		if err != nil {
			return err
		}
		cordoned, err := readCordoned(ctx, w.Queries)
		if err != nil {
			return err
		}
		var assigned []int64
		bytes := 0
		for i, p := range req.GetPlacements() {
			job, ok := w.jobs[p.GetJobId()]
			if !ok || queues[job.Queue].Paused || cordoned[p.GetHostname()] {
				continue
			}
			if bytes += int(job.SpecBytes); bytes > maxLaunchBytes {
				break
			}
			place := lifecycle.Place{AgentID: p.GetAgentId(), Hostname: p.GetHostname(), Ports: p.GetPorts()}
			if id, ok := batch.Assign(lifecycle.JobID(job.ID), place, rand.Uint32(), p.GetFresh()); ok {
				assigned = append(assigned, job.ID)
				resp.Assignments = append(resp.Assignments, &controlv1.Assignment{
					Placement: int32(i), TaskId: id.String(), TaskIndex: id.Index, Attempt: id.Number,
				})
			}
		}
		specs, err := readSpecs(ctx, w.Queries, assigned)
		if err != nil {
			return err
		}
		for id, owned := range specs {
			resp.Specs[id] = owned.spec
		}
		if err := w.joinSecrets(ctx, resp.Specs); err != nil {
			return err
		}
		return w.save(ctx, batch.Changes())
	})
}

// beginAssigning loads the placements' jobs, and the ready tasks that they may take.
func (w *writer) beginAssigning(ctx context.Context, placements []*controlv1.Placement) (*lifecycle.Batch, error) {
	wanted := map[int64]int32{}
	for _, p := range placements {
		if !p.GetFresh() {
			wanted[p.GetJobId()]++
		}
	}
	ids := slices.Collect(maps.Keys(wanted))
	ready, err := w.LiveTaskListReady(ctx, ids, each(ids, func(id int64) int32 { return wanted[id] }))
	if err != nil {
		return nil, err
	}
	return w.begin(ctx, each(placements, (*controlv1.Placement).GetJobId), ready)
}
