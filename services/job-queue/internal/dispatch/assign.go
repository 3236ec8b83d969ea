package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// maxLaunchBytes bounds the size of a round's ACCEPTs, in which each task repeats its spec. A task
// on an executor carries its own input and partial result in place of the spec's inputs.
const maxLaunchBytes = 16 << 20

// round is the attempts that some placements would get. None of them is stored yet.
type round struct {
	batch       *lifecycle.Batch
	assignments []*controlv1.Assignment
	jobs        []int64 // of each assignment
}

// Assign commits an attempt for each placement that is still wanted.
func (s *Service) Assign(ctx context.Context, req *controlv1.AssignRequest) (resp *controlv1.AssignResponse, err error) {
	err = s.store.WriteAs(ctx, req.GetEpoch(), func(w *store.Writer) error {
		if resp, err = s.assign(ctx, w, req.GetPlacements()); err != nil {
			return err
		}
		return cmp.Or(capGraces(ctx, w, resp.GetSpecs()), s.prepareSpecs(ctx, w, resp.GetSpecs()))
	})
	return resp, err
}

func (s *Service) assign(ctx context.Context, w *store.Writer, placements []*controlv1.Placement) (*controlv1.AssignResponse, error) {
	r, err := planRound(ctx, w, placements)
	if err != nil {
		return nil, err
	}
	launches, err := s.specs.read(ctx, w, r.jobs)
	if err != nil {
		return nil, err
	}
	// Which task a placement gets, and so how large it is, is known only now.
	switch fitting, err := s.attachPayloads(ctx, w, r, launches); {
	case err != nil:
		return nil, err
	case fitting < len(r.assignments) && r.assignments[fitting].GetBundleId() != "":
		return s.assign(ctx, w, withSmallerBundles(placements))
	case fitting < len(r.assignments):
		return s.assign(ctx, w, placements[:r.assignments[fitting].GetPlacement()])
	}
	specs := make(map[int64]*tenderv1.JobSpec, len(launches))
	for id, launch := range launches {
		specs[id] = launch.spec
	}
	unreadable, err := store.JoinSecrets(ctx, w.Queries, w.Keys, specs)
	if err != nil {
		return nil, err
	}
	for id, launch := range launches {
		if errors.Is(unreadable[id], store.ErrKeyMissing) { // another replica may have it
			return s.assign(ctx, w, withoutJob(placements, id))
		} else if launch.damaged {
			unreadable[id] = errors.New(store.DamagedSpec)
		}
	}
	resp := &controlv1.AssignResponse{Assignments: r.failInvalid(unreadable, specs), Specs: specs}
	if err := w.Save(ctx, r.batch.Changes()); err != nil || !w.ChangedChildren {
		return resp, err
	}
	return resp, w.NotifyLauncher(ctx)
}

// failInvalid ends the attempts that cannot be launched, for their jobs' causes or their own
// inputs, so that those leave their lines. It returns the other assignments.
func (r *round) failInvalid(causes map[int64]error, specs map[int64]*tenderv1.JobSpec) (sound []*controlv1.Assignment) {
	for i, a := range r.assignments {
		cause := causes[r.jobs[i]]
		if cause == nil && specs[r.jobs[i]].GetExecutor() == nil {
			if err := jobspec.CheckInputVariable(string(a.GetInput())); err != nil {
				cause = fmt.Errorf("its input %w", err)
			}
		}
		if cause != nil {
			end := lifecycle.End{Outcome: tenderv1.Outcome_OUTCOME_INVALID, Reason: cause.Error()}
			r.batch.Observe(lifecycle.Observation{TaskID: a.GetTaskId(), Condition: lifecycle.Ended, End: end})
		} else {
			sound = append(sound, a)
		}
	}
	return sound
}

func planRound(ctx context.Context, w *store.Writer, placements []*controlv1.Placement) (*round, error) {
	batch, err := beginAssigning(ctx, w, placements)
	if err != nil {
		return nil, err
	}
	closed, err := w.CordonListWithPaused(ctx)
	if err != nil {
		return nil, err
	}
	paused, cordoned := store.SetOf(closed.Queues), store.SetOf(closed.Hostnames)
	r := &round{batch: batch}
	total, counted := 0, map[int64]bool{}
	for i, next := 0, 0; i < len(placements); i = next {
		job, ok := w.Jobs[placements[i].GetJobId()]
		for next = i + 1; job.Gang && next < len(placements) && placements[next].GetJobId() == job.ID; {
			next++
		}
		together := placements[i:next]
		if !ok || paused[job.Queue] || slices.ContainsFunc(together, func(p *controlv1.Placement) bool { return cordoned[p.GetHostname()] }) {
			continue
		}
		bytes := int(job.SpecBytes) * len(together)
		if together[0].GetExecutorId() != "" && counted[job.ID] {
			bytes = 0 // How much of the spec is inputs is not known until attachPayloads.
		}
		if total+bytes > maxLaunchBytes {
			break
		}
		if r.assign(lifecycle.JobID(job.ID), together, i) {
			total, counted[job.ID] = total+bytes, true
		}
	}
	return r, nil
}

// assign reports whether a job's placements, which begin at an index of the request, have got attempts.
func (r *round) assign(job lifecycle.JobID, together []*controlv1.Placement, index int) bool {
	var ids []lifecycle.AttemptID
	if p := together[0]; p.GetBundleSize() > 1 && p.GetFresh() {
		ids = r.batch.AssignBundle(job, placeOf(p), p.GetBundleSize(), rand.Uint32())
	} else {
		ids = r.batch.AssignTogether(job, store.Each(together, placeOf), rand.Uint32, p.GetFresh())
	}
	for n, id := range ids {
		attempt := r.batch.Task(id.TaskID).Attempt
		a := &controlv1.Assignment{Placement: int32(index + n), TaskId: id.String(), TaskIndex: id.Index, Attempt: id.Number, Units: attempt.Units}
		if attempt.Bundle.Size > 0 {
			a.Placement, a.BundleId = int32(index), attempt.MesosTaskID(id.TaskID)
		}
		r.jobs, r.assignments = append(r.jobs, int64(job)), append(r.assignments, a)
	}
	return len(ids) > 0
}

func placeOf(p *controlv1.Placement) lifecycle.Place {
	return lifecycle.Place{
		AgentID: p.GetAgentId(), Hostname: p.GetHostname(), Ports: p.GetPorts(), ExecutorID: p.GetExecutorId(), Alone: p.GetAlone(), Units: p.GetUnits(),
	}
}

// beginAssigning loads the placements' jobs, and the ready tasks that they may take.
func beginAssigning(ctx context.Context, w *store.Writer, placements []*controlv1.Placement) (_ *lifecycle.Batch, err error) {
	wanted := map[int64]int32{}
	for _, p := range placements {
		if !p.GetFresh() {
			wanted[p.GetJobId()]++
		}
	}
	var ready []db.LiveTask
	if ids := slices.Collect(maps.Keys(wanted)); len(ids) > 0 {
		if ready, err = w.LiveTaskListReady(ctx, ids, store.Each(ids, func(id int64) int32 { return wanted[id] })); err != nil {
			return nil, err
		}
	}
	return w.Load(ctx, store.Each(placements, (*controlv1.Placement).GetJobId), ready)
}

// withoutJob blanks the placements of a job. The rest keep their indexes, which
// assignments refer to.
func withoutJob(placements []*controlv1.Placement, job int64) []*controlv1.Placement {
	return store.Each(placements, func(p *controlv1.Placement) *controlv1.Placement {
		if p.GetJobId() == job {
			return &controlv1.Placement{}
		}
		return p
	})
}

func withSmallerBundles(placements []*controlv1.Placement) []*controlv1.Placement {
	return store.Each(placements, func(p *controlv1.Placement) *controlv1.Placement {
		p = proto.CloneOf(p)
		p.BundleSize = min(p.GetBundleSize(), lifecycle.MaxBundle) / 2
		return p
	})
}
