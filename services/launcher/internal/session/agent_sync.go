package session

import (
	"context"
	"fmt"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

// Listing the agents and sending a view both cost in proportion to the agents, and are spaced accordingly.
const (
	listInterval, listIntervalPerAgent = 10 * time.Second, 10 * time.Millisecond
	viewInterval, viewIntervalPerAgent = 250 * time.Millisecond, time.Millisecond
)

// agentSync times the requests for the master's list of agents, and the views that
// pass the cluster state on to the job-queue.
type agentSync struct {
	listing  bool
	failed   bool // the last listing
	listedAt time.Time
	listGap  time.Duration
	// roleLimits explain waits, and keep tasks from preempting in vain.
	roleLimits []*controlv1.RoleLimit
	// newAgent is set when an unknown agent makes an offer, and brings the next listing forward.
	newAgent bool
	// viewStale is set while the job-queue's view is out of date.
	viewStale bool
	publishAt time.Time // at the earliest
}

func (a *agentSync) listAt() time.Time {
	if a.newAgent {
		return a.listedAt.Add(a.listGap / 10)
	}
	return a.listedAt.Add(a.listGap)
}

// due is the earlier of latest and the sync's next work.
func (a *agentSync) due(latest time.Time) time.Time {
	if !a.listing && a.listAt().Before(latest) {
		latest = a.listAt()
	}
	if a.viewStale && a.publishAt.Before(latest) {
		latest = a.publishAt
	}
	return latest
}

// AgentsListed takes the answer to ListAgents. After a failure, the cluster state stays as it is.
func (s *Session) AgentsListed(listed *controlv1.ListAgentsResponse, failure error, now time.Time) {
	agents := listed.GetAgents()
	s.sync.roleLimits = listed.GetRoleLimits()
	if failure == nil && s.cluster.EndSync(agents) {
		s.reviver.forgetRefusals()
		s.matchAt = now
	}
	s.executors.findUnwanted(agents)
	a := &s.sync
	a.listing, a.failed, a.listedAt, a.viewStale = false, failure != nil, now, true
	a.listGap = max(listInterval, time.Duration(s.cluster.Size())*listIntervalPerAgent)
}

func (s *Session) syncAgents(ctx context.Context, now time.Time) error {
	a := &s.sync
	if !a.listing && !now.Before(a.listAt()) {
		a.listing, a.newAgent = true, false
		s.cluster.BeginSync()
		s.ListAgents()
	}
	if !a.viewStale || now.Before(a.publishAt) {
		return nil
	}
	return s.publish(ctx, now)
}

func (s *Session) publish(ctx context.Context, now time.Time) error {
	s.sync.viewStale = false
	if s.sync.listedAt.IsZero() || s.sync.failed && s.cluster.Size() == 0 {
		return nil // or the agents would be taken for lost, and every job told that there are none
	}
	s.sync.publishAt = now.Add(max(viewInterval, time.Duration(s.cluster.Size())*viewIntervalPerAgent))
	view := match.View(s.cluster, s.reservations, s.Policy)
	view.Subscribed, view.RoleLimits = s.Subscribed, s.sync.roleLimits
	if _, err := s.Queue.PutView(ctx, &controlv1.PutViewRequest{Epoch: s.Epoch, View: view}); err != nil {
		return fmt.Errorf("giving the job-queue the view: %w", err)
	}
	return nil
}
