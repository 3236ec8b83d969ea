package master

import (
	"maps"
	"net/http"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	masterapi "github.com/mesos/mesos-go/api/v1/lib/master"

	"github.com/tender-scheduler/tender/internal/localcluster/resource"
	"github.com/tender-scheduler/tender/internal/localcluster/wire"
)

func (m *Master) serveOperator(w http.ResponseWriter, r *http.Request) *wire.Refusal {
	var call masterapi.Call
	if refusal := wire.Read(r, &call); refusal != nil {
		return refusal
	}
	switch call.Type {
	case masterapi.Call_GET_HEALTH:
		health := &masterapi.Response_GetHealth{Healthy: true}
		return wire.Reply(w, r, &masterapi.Response{Type: masterapi.Response_GET_HEALTH, GetHealth: health})
	case masterapi.Call_GET_AGENTS:
		agents := new(masterapi.Response_GetAgents)
		if refusal := m.enter(func() *wire.Refusal { agents.Agents = m.describeAgents(); return nil }); refusal != nil {
			return refusal
		}
		return wire.Reply(w, r, &masterapi.Response{Type: masterapi.Response_GET_AGENTS, GetAgents: agents})
	default:
		return wire.Unimplemented(call.Type)
	}
}

func (m *Master) describeAgents() []masterapi.Response_GetAgents_Agent {
	used, offered := ledger{}, ledger{}
	for _, f := range m.frameworks {
		for _, t := range f.tasks {
			used.add(t.node, t.role, t.resources)
		}
		for _, o := range f.offers {
			offered.add(o.node, o.seat.role, o.resources)
		}
	}
	var agents []masterapi.Response_GetAgents_Agent
	for _, n := range inOrder(maps.Values(m.nodes)) {
		if n.standing != registered {
			continue
		}
		agents = append(agents, masterapi.Response_GetAgents_Agent{
			AgentInfo: mesos.AgentInfo{
				ID:         &n.ID,
				Hostname:   n.Hostname,
				Port:       new(int32(n.Address.Port())),
				Resources:  n.Resources.Wire(resource.Format{Reservations: resource.InList}),
				Attributes: n.Attributes,
			},
			Active:             true,
			Deactivated:        new(false),
			Version:            version,
			PID:                new(n.PID()),
			RegisteredTime:     &mesos.TimeInfo{Nanoseconds: n.since.UnixNano()},
			TotalResources:     n.Resources.Wire(resource.Format{Reservations: resource.InBoth}),
			AllocatedResources: used.wire(n),
			OfferedResources:   offered.wire(n),
		})
	}
	return agents
}

// A ledger sums resources by agent and role.
type ledger map[*node]map[string]resource.Set

func (l ledger) add(n *node, role string, resources resource.Set) {
	if l[n] == nil {
		l[n] = map[string]resource.Set{}
	}
	l[n][role] = l[n][role].Plus(resources)
}

func (l ledger) wire(n *node) []mesos.Resource {
	var all []mesos.Resource
	for role, resources := range l[n] {
		all = append(all, resources.Wire(resource.Format{AllocatedTo: role, Reservations: resource.InBoth})...)
	}
	return all
}
