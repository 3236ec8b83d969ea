package matcher

import (
	"cmp"
	"slices"

	"github.com/tender-scheduler/tender/internal/resources"
)

// OfferID names an offer.
type OfferID string

// Offer is what is free on one agent for one role.
type Offer struct {
	ID      OfferID
	Agent   Agent
	Role    string
	Amounts resources.Amounts
	Ports   resources.Ports
}

// room is one agent's offers for one role, and what is left of them.
type room struct {
	Accept
	role  string
	free  resources.Amounts
	ports resources.Ports
}

func (r *room) holds(shape Shape) bool {
	return r.free.Holds(shape.Amounts) && r.ports.Count() >= shape.Ports && shape.admits(r.Agent)
}

func (r *room) place(p Placement) {
	r.free = r.free.Minus(p.Line.Shape.Amounts)
	p.Ports, r.ports = r.ports.Take(p.Line.Shape.Ports)
	r.Placements = append(r.Placements, p)
}

type rooms struct {
	all    []*room
	byRole map[string][]*room
}

// gather merges offers into rooms, in an order that does not depend on theirs.
func gather(offers []Offer) rooms {
	offers = slices.SortedFunc(slices.Values(offers), func(a, b Offer) int {
		return cmp.Or(cmp.Compare(a.Agent.ID, b.Agent.ID), cmp.Compare(a.Role, b.Role), cmp.Compare(a.ID, b.ID))
	})
	rs := rooms{byRole: map[string][]*room{}}
	var last *room
	for _, offer := range offers {
		if last == nil || last.Agent.ID != offer.Agent.ID || last.role != offer.Role {
			last = &room{Accept: Accept{Agent: offer.Agent}, role: offer.Role}
			rs.all = append(rs.all, last)
			rs.byRole[offer.Role] = append(rs.byRole[offer.Role], last)
		}
		last.Offers = append(last.Offers, offer.ID)
		last.free = last.free.Plus(offer.Amounts)
		last.ports = append(last.ports, offer.Ports...)
	}
	return rs
}
