package matcher

import (
	"cmp"
	"slices"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/resources"
)

// OfferID names an offer.
type OfferID string

// Offer is what is free on one agent for one role.
type Offer struct {
	ID      OfferID
	AgentID string
	Role    string
	Amounts resources.Amounts
	// Reserved is the part of Amounts that no other role could have.
	Reserved resources.Amounts
	Ports    resources.Ports
}

// OfferFromProto reads an offer as the offer-broker sends it.
func OfferFromProto(o *controlv1.Offer) Offer {
	return Offer{
		ID: OfferID(o.GetId()), AgentID: o.GetAgent().GetId(), Role: o.GetRole(), Ports: resources.PortsFromProto(o.GetPorts()),
		Amounts: resources.FromProto(o.GetAmounts()), Reserved: resources.FromProto(o.GetReserved()),
	}
}

// room is one agent's offers for one role, and what is left of them.
type room struct {
	Accept
	agent          *agent
	role           string
	number         int // in the order of hostnames
	free, reserved resources.Amounts
	ports          resources.Ports
	started        []ExecutorKey // in this round
}

func (r *room) needsExecutor(shape *Shape) bool {
	return r.agent.needsExecutor(shape) && !slices.Contains(r.started, shape.Executor.Key)
}

// cost is what one more task would take here.
func (r *room) cost(shape *Shape) Load { return shape.load(r.needsExecutor(shape)) }

func (r *room) holds(shape *Shape) bool {
	cost := r.cost(shape)
	return r.free.Holds(cost.Amounts) && r.ports.Count() >= cost.Ports &&
		!slices.ContainsFunc(shape.FixedPorts, func(port int32) bool { return !r.ports.Has(port) })
}

// reserves reports whether a task here would use any of a reservation.
func (r *room) reserves(shape *Shape) bool {
	return !shape.Amounts.Minus(r.reserved).Holds(shape.Amounts)
}

// place chooses ports other than those to spare, if there are enough. It returns
// what it takes.
func (r *room) place(p Placement, spare []int32) resources.Amounts {
	shape := &p.Line.Shape
	taken := p.amounts()
	if r.needsExecutor(shape) {
		taken, r.started = taken.Plus(shape.Executor.Amounts), append(r.started, shape.Executor.Key)
	}
	r.free, r.reserved = r.free.Minus(taken), r.reserved.Minus(taken)
	choice := r.ports.Without(shape.FixedPorts)
	if others := choice.Without(spare); others.Count() >= shape.Ports {
		choice = others
	}
	p.Ports = append(choice.First(shape.Ports), shape.FixedPorts...)
	r.ports = r.ports.Without(p.Ports)
	r.Placements = append(r.Placements, p)
	return taken
}

type rooms struct {
	all     []*room
	byRole  map[string][]*room
	byPlace map[place]*room
	// most is what any room had of each scalar at first. It settles most large shapes at once.
	most resources.Amounts
}

type place struct{ agentID, role string }

// merge makes offers into rooms, in an order that does not depend on theirs. It
// also returns the offers of agents that are not in the cluster.
func (c *Cluster) merge(offers []Offer) (rs rooms, strange []OfferID) {
	offers = slices.SortedFunc(slices.Values(offers), func(a, b Offer) int { return cmp.Compare(a.ID, b.ID) })
	rs = rooms{byRole: map[string][]*room{}, byPlace: make(map[place]*room, len(offers))}
	for _, offer := range offers {
		a, at := c.agents[offer.AgentID], place{offer.AgentID, offer.Role}
		if a == nil || !a.present {
			strange = append(strange, offer.ID)
			continue
		}
		r := rs.byPlace[at]
		if r == nil {
			r = &room{Accept: Accept{AgentID: a.id, Hostname: a.hostname}, agent: a, role: offer.Role}
			rs.all, rs.byPlace[at] = append(rs.all, r), r
		}
		r.Offers = append(r.Offers, offer.ID)
		r.free, r.reserved, r.ports = r.free.Plus(offer.Amounts), r.reserved.Plus(offer.Reserved), append(r.ports, offer.Ports...)
	}
	slices.SortFunc(rs.all, func(a, b *room) int { return cmp.Or(byHostname(a.agent, b.agent), cmp.Compare(a.role, b.role)) })
	for i, r := range rs.all {
		r.number, rs.byRole[r.role] = i, append(rs.byRole[r.role], r)
		rs.most = rs.most.Max(r.free)
	}
	return rs, strange
}
