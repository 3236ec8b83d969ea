package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/internal/matcher"
)

const (
	// baseDepth is how many jobs of each line a round reads at first.
	baseDepth = 4
	// refuseFor can be long, since Tender revives as soon as it has a new use.
	refuseFor = 30 * time.Second
)

// ErrRolesChanged ends a session whose subscription lacks a queue's role.
var ErrRolesChanged = errors.New("a queue has a new role")

// schedule answers the offers at hand, and asks for more if they were not enough.
func (s *Session) schedule(ctx context.Context, now time.Time) error {
	plan, err := s.match(ctx)
	if err != nil {
		return err
	}
	s.matchAt = now.Add(pollInterval)
	calls := &controlv1.Calls{Declines: s.answer(plan.Declines)}
	calls.Suppress, calls.Revive = s.appetite.update(plan.Waits)
	if len(plan.Accepts) > 0 {
		if err := s.assign(ctx, plan.Accepts, calls); err != nil {
			return err
		}
	}
	if len(calls.Accepts)+len(calls.Declines) > 0 {
		calls.Refuse = durationpb.New(refuseFor)
	}
	return s.send(calls)
}

// match reads no more of the demand than the offers can take, give or take a factor.
func (s *Session) match(ctx context.Context) (matcher.Plan, error) {
	offers := slices.Collect(maps.Values(s.offers))
	request := &controlv1.GetDemandRequest{Depth: baseDepth, Depths: map[int64]int32{}}
	if len(offers) > 0 {
		maps.Copy(request.Depths, s.depths)
	}
	for {
		demand, err := s.Queue.GetDemand(ctx, request)
		if err != nil {
			return matcher.Plan{}, fmt.Errorf("reading the job-queue's demand: %w", err)
		}
		if slices.ContainsFunc(rolesOf(demand), func(role string) bool { return !slices.Contains(s.Roles, role) }) {
			return matcher.Plan{}, ErrRolesChanged
		}
		lines, err := s.linesOf(demand)
		if err != nil {
			return matcher.Plan{}, err
		}
		plan := matcher.Match(matcher.Input{Lines: lines, Offers: offers, Usage: s.usage, Limit: batchSize})
		if len(plan.Shallow) == 0 {
			return plan, nil
		}
		for _, line := range plan.Shallow {
			request.Depths[int64(line)] = min(8*max(baseDepth, request.Depths[int64(line)]), batchSize)
		}
	}
}

// assign commits attempts for the placements, and only then adds them to calls.
func (s *Session) assign(ctx context.Context, accepts []matcher.Accept, calls *controlv1.Calls) error {
	var placements []placement
	answers := make([]*controlv1.Accept, len(accepts))
	for i, accept := range accepts {
		answers[i] = &controlv1.Accept{AgentId: accept.Agent.ID, OfferIds: s.answer(accept.Offers)}
		for _, p := range accept.Placements {
			placements = append(placements, placement{p, accept.Agent, answers[i]})
		}
	}
	slices.SortFunc(placements, func(a, b placement) int { return a.Rank - b.Rank })
	s.depths = depthsAfter(placements)

	request := &controlv1.AssignRequest{Epoch: s.Epoch}
	for _, p := range placements {
		request.Placements = append(request.Placements, &controlv1.Placement{
			JobId: int64(p.Job), AgentId: p.agent.ID, Hostname: p.agent.Hostname, Ports: p.Ports,
		})
	}
	resp, err := s.Queue.Assign(ctx, request)
	if err != nil {
		return fmt.Errorf("assigning at the job-queue: %w", err)
	}

	for _, assignment := range resp.GetAssignments() {
		p := placements[assignment.GetPlacement()]
		p.answer.Launches = append(p.answer.Launches, launchOf(resp.GetSpecs()[int64(p.Job)], assignment, p.Placement))
		s.hold(assignment.GetTaskId(), matcher.Holding{
			Job: p.Job, Queue: p.Line.Queue.Name, AgentID: p.agent.ID, Amounts: p.Line.Shape.Amounts,
		})
	}
	for _, answer := range answers {
		if len(answer.Launches) > 0 {
			calls.Accepts = append(calls.Accepts, answer)
		} else {
			calls.Declines = append(calls.Declines, answer.OfferIds...)
		}
	}
	if len(resp.GetAssignments()) < len(placements) {
		// Room is going back that other tasks were denied.
		s.appetite.forgetRefusals()
		s.matchAt = time.Time{}
	}
	return nil
}

type placement struct {
	matcher.Placement
	agent  matcher.Agent
	answer *controlv1.Accept
}

// answer takes offers off the table.
func (s *Session) answer(offers []matcher.OfferID) []string {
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
	last := map[matcher.LineID]lifecycle.JobID{}
	for _, p := range placements {
		if last[p.Line.ID] != p.Job {
			last[p.Line.ID] = p.Job
			depths[int64(p.Line.ID)] = min(depths[int64(p.Line.ID)]+2, batchSize)
		}
	}
	return depths
}
