// Package agentview shows the launcher's view and the cordons as the API's agents and usage.
// It does no I/O and reads no clock.
package agentview

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

// Key is an agent's place in the list. Agents may share a hostname.
type Key struct {
	Hostname, ID string
}

func keyOf(agent *controlv1.AgentView) Key {
	return Key{agent.GetAgent().GetHostname(), agent.GetAgent().GetId()}
}

func (k Key) compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Hostname, other.Hostname), cmp.Compare(k.ID, other.ID))
}

// List yields, in order, the agents after a key and the cordoned hosts that have none.
func List(view *controlv1.View, withLost bool, cordons map[string]*tenderv1.Cordon, after Key, now time.Time) iter.Seq[*tenderv1.Agent] {
	agents, absent := slices.Clone(view.GetAgents()), maps.Clone(cordons)
	if withLost {
		agents = append(agents, view.GetLost()...)
	}
	for _, agent := range agents {
		delete(absent, keyOf(agent).Hostname)
	}
	for hostname := range absent {
		agents = append(agents, &controlv1.AgentView{Agent: &controlv1.Agent{Hostname: hostname}})
	}
	agents = slices.DeleteFunc(agents, func(agent *controlv1.AgentView) bool { return keyOf(agent).compare(after) <= 0 })
	slices.SortFunc(agents, func(a, b *controlv1.AgentView) int { return keyOf(a).compare(keyOf(b)) })
	return func(yield func(*tenderv1.Agent) bool) {
		for _, agent := range agents {
			if !yield(describe(agent, cordons[keyOf(agent).Hostname], view.GetReservations(), now)) {
				return
			}
		}
	}
}

func describe(view *controlv1.AgentView, cordon *tenderv1.Cordon, reservations []*controlv1.Reservation, now time.Time) *tenderv1.Agent {
	agent := view.GetAgent()
	msg := &tenderv1.Agent{
		Id: agent.GetId(), Hostname: agent.GetHostname(), Tasks: view.GetTasks(), Cordon: cordon, Maintenance: agent.GetMaintenance(),
		Size:         size(agent.GetPortions()...),
		Used:         Quantities(usedOn(view), view.GetUsed().GetPorts()),
		UsedByOthers: Quantities(resources.FromProto(view.GetOthers().GetAmounts()), view.GetOthers().GetPorts()),
		Reserved:     map[string]*tenderv1.Quantities{},
		Attributes:   map[string]string{},
		Jobs:         mainJobs(view.GetJobs()), LostAt: view.GetLostAt(), RemoteRegion: agent.GetRemoteRegion(),
	}
	for _, portion := range agent.GetPortions() {
		if portion.GetRole() != "*" {
			msg.Reserved[portion.GetRole()] = size(portion)
		}
	}
	for _, attribute := range agent.GetAttributes() {
		if _, repeated := msg.Attributes[attribute.GetName()]; repeated {
			msg.Attributes[attribute.GetName()] += ","
		}
		msg.Attributes[attribute.GetName()] += attribute.GetText()
	}
	if view.GetQuarantinedUntil().AsTime().After(now) {
		msg.RestsUntil = view.GetQuarantinedUntil()
	}
	if end := msg.GetMaintenance().GetEnd(); end != nil && !end.AsTime().After(now) {
		msg.Maintenance = nil
	}
	for _, reservation := range reservations {
		if reservation.GetAgentId() == agent.GetId() {
			msg.GatheringFor = lifecycle.JobID(reservation.GetJobId()).String()
		}
	}
	msg.State = state(msg, agent.GetInactive() || agent.GetRemoteRegion() != "", now)
	return msg
}

const jobsPerAgent = 10

func mainJobs(tasks map[int64]int32) (jobs []*tenderv1.AgentJob) {
	ids := slices.SortedFunc(maps.Keys(tasks), func(a, b int64) int { return cmp.Or(cmp.Compare(tasks[b], tasks[a]), cmp.Compare(a, b)) })
	for _, id := range ids[:min(len(ids), jobsPerAgent)] {
		jobs = append(jobs, &tenderv1.AgentJob{JobId: lifecycle.JobID(id).String(), Tasks: tasks[id]})
	}
	return jobs
}

func state(agent *tenderv1.Agent, inactive bool, now time.Time) tenderv1.AgentState {
	switch maintenance := agent.GetMaintenance(); {
	case agent.GetLostAt() != nil:
		return tenderv1.AgentState_AGENT_STATE_LOST
	case agent.GetCordon().GetDrainAt() != nil && agent.GetTasks() > 0:
		return tenderv1.AgentState_AGENT_STATE_DRAINING
	case agent.GetCordon() != nil:
		return tenderv1.AgentState_AGENT_STATE_CORDONED
	case inactive:
		return tenderv1.AgentState_AGENT_STATE_INACTIVE
	case maintenance != nil && !now.Before(maintenance.GetStart().AsTime()) &&
		(maintenance.GetEnd() == nil || now.Before(maintenance.GetEnd().AsTime())):
		return tenderv1.AgentState_AGENT_STATE_MAINTENANCE
	case agent.GetRestsUntil() != nil:
		return tenderv1.AgentState_AGENT_STATE_RESTING
	default:
		return tenderv1.AgentState_AGENT_STATE_READY
	}
}

func size(portions ...*controlv1.Portion) *tenderv1.Quantities {
	var sum load
	sum.addPortions(portions)
	return sum.quantities()
}

// Quantities shows amounts and a number of ports as the API does.
func Quantities(a resources.Amounts, ports int32) *tenderv1.Quantities {
	q := &tenderv1.Quantities{
		Cpus: a.CPUs.Float(), MemoryMib: a.Memory.Float(), DiskMib: a.Disk.Float(), Gpus: a.GPUs.Float(), Ports: ports,
		Custom: map[string]float64{},
	}
	for name, amount := range a.Custom {
		q.Custom[string(name)] = amount.Float()
	}
	return q
}
