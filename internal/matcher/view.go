package matcher

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/internal/resources"
)

// View is what another process needs of the books to show agents and to Explain.
func (c *Cluster) View(claim Claim, policy Policy) *controlv1.View {
	view := &controlv1.View{Queues: map[string]*controlv1.Amounts{}, MaintenanceHorizon: durationpb.New(policy.MaintenanceHorizon)}
	for name, used := range c.queues {
		view.Queues[name] = used.Proto()
	}
	for _, a := range c.present {
		v := &controlv1.AgentView{
			Agent: a.source, Used: a.used.proto(), Tasks: int32(len(a.holdings)), Others: a.others.proto(),
			RestsUntil: timestampOf(a.health.restsUntil), CappedJobs: map[int64]int32{},
		}
		for _, h := range a.holdings {
			if h.Capped {
				v.CappedJobs[int64(h.Job)]++
			}
		}
		view.Agents = append(view.Agents, v)
	}
	if claim.AgentID != "" {
		view.Gathering = &controlv1.Gathering{
			JobId: int64(claim.job), AgentId: claim.AgentID, Since: timestampOf(claim.chosenAt), ReadyBy: timestampOf(claim.readyBy),
		}
	}
	return view
}

// ClusterFromView is the inverse of View, as far as Explain can tell.
func ClusterFromView(view *controlv1.View) *Cluster {
	c := NewCluster()
	c.gathering, c.horizon = view.GetGathering(), view.GetMaintenanceHorizon().AsDuration()
	for name, used := range view.GetQueues() {
		c.queues[name] = resources.FromProto(used)
	}
	for _, v := range view.GetAgents() {
		a := c.agent(v.GetAgent().GetId())
		a.description, a.present = describe(v.GetAgent()), true
		a.used, a.others, a.health.restsUntil = loadFromProto(v.GetUsed()), loadFromProto(v.GetOthers()), timeOf(v.GetRestsUntil())
		for job, tasks := range v.GetCappedJobs() {
			c.count(lifecycle.JobID(job), a, int(tasks))
		}
	}
	c.listPresent()
	return c
}

func timestampOf(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}
