package agentview

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
)

const (
	lostFor = 24 * time.Hour
	maxLost = 1000
)

// Lost lists the agents that earlier views had, on hosts that have none in the next. Mesos's list forgets them.
func Lost(previous, next *controlv1.View, now time.Time) (lost []*controlv1.AgentView) {
	hosts := map[string]bool{}
	for _, agent := range next.GetAgents() {
		hosts[keyOf(agent).Hostname] = true
	}
	for _, agent := range slices.Concat(previous.GetAgents(), previous.GetLost()) {
		lostAt := agent.GetLostAt()
		if lostAt == nil {
			lostAt = timestamppb.New(now)
		}
		if !hosts[keyOf(agent).Hostname] && now.Sub(lostAt.AsTime()) < lostFor && len(lost) < maxLost {
			lost = append(lost, &controlv1.AgentView{Agent: agent.GetAgent(), Tasks: agent.GetTasks(), Jobs: agent.GetJobs(), LostAt: lostAt})
		}
	}
	return lost
}
