package explain

import (
	"fmt"
	"strings"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// gangNeverFits is empty unless the job is a gang that is too large for the agents that could each hold a task.
func (in *inquiry) gangNeverFits() string {
	if in.task.Gang == 0 {
		return ""
	}
	agents := in.filter.None()
	for _, g := range in.groups {
		if g.Kind > cluster.TooSmall {
			agents.AddAll(g.agents)
		}
	}
	if fit := in.filter.GangFitsIfIdle(agents, in.task); fit < in.task.Gang {
		return fmt.Sprintf("its %d tasks must start together, and the idle cluster would hold %d", in.task.Gang, fit)
	}
	return ""
}

// gangWaits takes the agents that come nearest to taking a task, and those that are reserved for the gang.
func (in *inquiry) gangWaits(nearest group, kept []*controlv1.Reservation) (tenderv1.WaitCause, string) {
	fit := 0
	if nearest.Kind == cluster.Fits {
		fit = in.filter.GangFitsNow(nearest.agents, in.task)
	}
	reason := fmt.Sprintf("%d of its %d tasks would fit now; ", fit, in.task.Gang)
	switch {
	case fit == in.task.Gang:
		return tenderv1.WaitCause_WAIT_CAUSE_TURN, reason + "waiting for Mesos to offer that"
	case len(kept) > 0:
		return tenderv1.WaitCause_WAIT_CAUSE_GATHERING, reason + "first in line; room is being gathered on " + in.hostsOf(kept)
	case fit > 0:
		return tenderv1.WaitCause_WAIT_CAUSE_NO_ROOM, reason + "it waits for room for the rest"
	default:
		return tenderv1.WaitCause_WAIT_CAUSE_NO_ROOM, reason + in.clauses(in.groups)
	}
}

func (in *inquiry) hostsOf(kept []*controlv1.Reservation) string {
	var hosts []string
	for _, r := range kept[:min(len(kept), exampleHosts)] {
		hosts = append(hosts, in.state.Agent(r.GetAgentId()).Hostname)
	}
	if more := len(kept) - len(hosts); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(hosts, ", "), more)
	}
	return strings.Join(hosts, ", ")
}
