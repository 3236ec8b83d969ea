package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

const (
	// A round reads baseDepth jobs of each line. Where those run out it reads secondDepth, and then 8 times more each time.
	baseDepth, secondDepth = 1, 32
	// refuseFor can be long, since Tender revives as soon as it has a new use.
	refuseFor = 30 * time.Second
	// releaseFor gives other frameworks a few of Mesos's ticks to take what was held.
	releaseFor = 5 * time.Second
)

// schedule answers the offers at hand, and asks for more if they were not enough.
func (s *Session) schedule(ctx context.Context, now time.Time) error {
	s.round.Matched = true
	plan, err := s.match(ctx, now)
	if err != nil {
		return err
	}
	if len(plan.Shallow) > 0 {
		s.demand.forget()
	}
	s.matchAt = now.Add(pollInterval)
	if len(plan.Kept) > 0 {
		s.matchAt = now
	} else if !plan.WakeAt.IsZero() && plan.WakeAt.Before(s.matchAt) {
		s.matchAt = plan.WakeAt
	}
	if !plan.Reservations.Alike(s.reservations) {
		s.sync.viewStale = true
	}
	s.reservations = plan.Reservations
	s.executors.giveWay(plan)

	// A call has one refuse_seconds, so the offers are grouped by that. Revives go last, to clear all refusals.
	released, reserved := &controlv1.Calls{Declines: s.answer(plan.Released)}, &controlv1.Calls{}
	others := &controlv1.Calls{Declines: s.answer(plan.Declines)}
	if len(plan.Released) > 0 { // A revive would end that refusal.
		s.reviver.pauseRefills(now.Add(releaseFor))
	}
	others.Suppress = s.reviver.update(plan.Waits)
	others.Revive = s.reviver.next(s.cluster.Size(), now)
	answers, err := s.assign(ctx, plan.Accepts, now)
	if err != nil {
		return err
	}
	for i, answer := range answers {
		calls := others
		if plan.Accepts[i].Reserved {
			calls = reserved
		}
		if len(answer.Launches) > 0 {
			calls.Accepts = append(calls.Accepts, answer)
		} else {
			calls.Declines = append(calls.Declines, answer.OfferIds...)
		}
	}
	if err := errors.Join(s.sendRefusing(released, releaseFor), s.sendRefusing(reserved, 0), s.sendRefusing(others, refuseFor)); err != nil {
		return err
	}
	return s.evict(ctx, plan.Evictions, now)
}

// evict has the job-queue store the kills, and only then sends them.
func (s *Session) evict(ctx context.Context, evictions []match.Eviction, now time.Time) error {
	if len(evictions) == 0 {
		return nil
	}
	for _, e := range evictions {
		s.evictions = append(s.evictions, &controlv1.Eviction{TaskId: e.TaskID, ForJobId: int64(e.For)})
	}
	s.demand.forget() // in case it refuses some
	return s.report(ctx, now)
}

// sendRefusing sends calls, and has Mesos hold back for a while what they leave unused.
func (s *Session) sendRefusing(calls *controlv1.Calls, span time.Duration) error {
	if len(calls.Accepts)+len(calls.Declines) > 0 {
		calls.Refuse = durationpb.New(span)
	}
	return s.send(calls)
}

// match reads the start of each line. If one runs out while its tasks still fit, it reads further and matches again.
func (s *Session) match(ctx context.Context, now time.Time) (match.Plan, error) {
	in := match.Input{
		Now: now, Policy: s.Policy, Offers: slices.Collect(maps.Values(s.offers)), Cluster: s.cluster, Reservations: s.reservations, Limit: batchSize,
		RoleLimits: s.sync.roleLimits,
	}
	depths := map[int64]int32{}
	if len(in.Offers) > 0 {
		maps.Copy(depths, s.depths)
	}
	for {
		if !now.Before(s.demand.expires) {
			if err := s.readDemand(ctx, depths, now); err != nil {
				return match.Plan{}, err
			}
		}
		in.Demand = s.demand.Demand
		if plan := match.Match(in); !deepen(depths, plan.Shallow) {
			s.reviver.reconsider(s.demand.Cordoned, plan.Reservations.Agents(), now)
			return plan, nil
		}
		s.demand.forget()
	}
}

// deepen reports whether any of the lines can be read deeper. One that cannot is left
// to the next round.
func deepen(depths map[int64]int32, lines []match.LineID) (deeper bool) {
	for _, line := range lines {
		depth := depths[int64(line)]
		depths[int64(line)], deeper = min(max(secondDepth, 8*depth), batchSize), deeper || depth < batchSize
	}
	return deeper
}

// assign commits attempts for the placements, and only then makes launches of them.
// It returns an answer for each accept.
func (s *Session) assign(ctx context.Context, accepts []match.Accept, now time.Time) ([]*controlv1.Accept, error) {
	if len(accepts) == 0 {
		return nil, nil
	}
	var placements []placement
	answers := make([]*controlv1.Accept, len(accepts))
	for i, accept := range accepts {
		answers[i] = &controlv1.Accept{AgentId: accept.AgentID, OfferIds: s.answer(accept.Offers)}
		executorIDs := map[cluster.ExecutorKey]string{"": ""}
		for _, p := range accept.Placements {
			key := p.Line.Shape.Executor.Key
			id, named := executorIDs[key]
			if p.Line.Shape.Executor.Alone {
				id = s.executors.name(key, now)
			} else if !named {
				id = cmp.Or(s.cluster.ExecutorOn(accept.AgentID, key), s.executors.name(key, now))
				executorIDs[key] = id
			}
			placements = append(placements, placement{Placement: p, hostname: accept.Hostname, executorID: id, answer: answers[i]})
		}
	}
	slices.SortFunc(placements, func(a, b placement) int { return a.Rank - b.Rank })
	s.depths = depthsAfter(placements)
	s.sizeBundles(placements)

	request := &controlv1.AssignRequest{Epoch: s.Epoch}
	for _, p := range placements {
		request.Placements = append(request.Placements, &controlv1.Placement{
			JobId: int64(p.Job), AgentId: p.answer.AgentId, Hostname: p.hostname, Ports: p.Ports, Fresh: !p.Line.Retry,
			ExecutorId: p.executorID, Alone: p.Line.Shape.Executor.Alone, Units: p.Units, BundleSize: p.bundleSize,
		})
	}
	resp, err := s.Queue.Assign(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("assigning at the job-queue: %w", err)
	}

	addGangVariables(resp, placements)
	launches := 0
	for left := resp.GetAssignments(); len(left) > 0; launches++ {
		bundled := lifecycle.BundleSize(left[0].GetBundleId())
		p, attempts := placements[left[0].GetPlacement()], max(bundled, 1)
		s.demand.take(p.Placement, max(attempts, left[0].GetUnits()))
		s.round.Placed = append(s.round.Placed, slices.Repeat([]lifecycle.JobID{p.Job}, int(attempts))...)
		s.launch(p, left[:attempts], resp.GetSpecs()[int64(p.Job)], now)
		left = left[attempts:]
	}
	if launches < len(placements) {
		// The job-queue refused some placements, whose resources other tasks could have used.
		s.reviver.forgetRefusals()
		s.demand.forget()
		s.matchAt = time.Time{}
	}
	return answers, nil
}

// launch adds a committed attempt, or a bundle of them, to its accept and to the cluster state.
func (s *Session) launch(p placement, attempts []*controlv1.Assignment, spec *tenderv1.JobSpec, now time.Time) {
	first := attempts[0]
	p.Units = max(first.GetUnits(), 1)
	holding := p.Holding(p.answer.AgentId, now)
	holding.Command, holding.Evictable = commandID(spec), lifecycle.Policy{AtMostOnce: spec.GetAtMostOnce()}.Preemptible(p.executorID)
	launch := launchOf(spec, first, p, holding)
	if len(attempts) > 1 {
		asBundle(launch, attempts)
	}
	s.cluster.Hold(launch.GetTaskId(), holding)
	if p.executorID != "" && s.executors.attach(launch.GetTaskId(), p.executorID, p.Line.Shape.Executor, holding) {
		p.answer.Executors = append(p.answer.Executors, executorOf(spec, first, p))
	}
	p.answer.Launches = append(p.answer.Launches, launch)
	s.sync.viewStale = true
}

type placement struct {
	match.Placement
	hostname   string
	executorID string
	bundleSize int32
	answer     *controlv1.Accept
}

// answer forgets offers that are about to be accepted or declined, and returns their ids.
func (s *Session) answer(offers []match.OfferID) []string {
	ids := make([]string, len(offers))
	for i, id := range offers {
		ids[i] = string(id)
		delete(s.offers, id)
	}
	return ids
}

// depthsAfter guesses that the next round will go about as far along each line.
func depthsAfter(placements []placement) map[int64]int32 {
	depths := map[int64]int32{}
	last := map[match.LineID]lifecycle.JobID{}
	for _, p := range placements {
		if last[p.Line.ID] != p.Job || p.Line.Retry { // a retry line's depth counts tasks, not jobs
			last[p.Line.ID] = p.Job
			depths[int64(p.Line.ID)] = min(depths[int64(p.Line.ID)]+2, batchSize)
		}
	}
	return depths
}
