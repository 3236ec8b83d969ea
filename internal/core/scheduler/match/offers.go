package match

import (
	"cmp"
	"slices"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/agentset"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// OfferID names an offer.
type OfferID string

// Offer is what is free on one agent for one role.
type Offer struct {
	ID      OfferID
	AgentID string
	Role    string
	Amounts resources.Amounts
	// ForRole is the part of Amounts that Mesos reserves for the role.
	ForRole resources.Amounts
	Ports   resources.Ports
}

// OfferFromProto reads an offer as the offer-broker sends it.
func OfferFromProto(o *controlv1.Offer) Offer {
	return Offer{
		ID: OfferID(o.GetId()), AgentID: o.GetAgent().GetId(), Role: o.GetRole(), Ports: resources.PortsFromProto(o.GetPorts()),
		Amounts: resources.FromProto(o.GetAmounts()), ForRole: resources.FromProto(o.GetReserved()),
	}
}

// agentOffers is one agent's offers for one role, which Mesos lets one ACCEPT use together, and what is left of them.
type agentOffers struct {
	agent         *cluster.Agent
	number        int // the agent's, copied to save a cache miss
	free, forRole resources.Amounts
	ports         resources.Ports
	role          string
	position      int // among the roleOffers
	ids           []OfferID
	placements    []Placement
	started       []cluster.ExecutorKey // by these placements
	taken         cluster.Load          // by them too
}

func (o *agentOffers) needsExecutor(shape *cluster.Shape) bool {
	return o.agent.NeedsExecutor(shape) && (shape.Executor.Alone || !slices.Contains(o.started, shape.Executor.Key))
}

func (o *agentOffers) load() cluster.Load {
	return cluster.Load{Amounts: o.free, Ports: o.ports.Count()}
}

// holds reports whether what is left is enough for a task.
func (o *agentOffers) holds(shape *cluster.Shape) bool {
	if !o.free.Holds(shape.Amounts) || (o.needsExecutor(shape) && !o.free.Holds(shape.Load().Amounts)) {
		return false
	}
	ports := shape.Ports + len(shape.FixedPorts)
	return ports == 0 || (o.ports.Count() >= ports && !slices.ContainsFunc(shape.FixedPorts, func(port int32) bool { return !o.ports.Has(port) }))
}

// place takes the resources for a placement, and returns their amounts. It avoids some ports, if there are enough others.
func (o *agentOffers) place(p Placement, avoid []int32) resources.Amounts {
	shape := &p.Line.Shape
	taken := p.amounts()
	if o.needsExecutor(shape) {
		if taken = taken.Plus(shape.Executor.Amounts); !shape.Executor.Alone {
			o.started = append(o.started, shape.Executor.Key)
		}
	}
	o.free, o.forRole = o.free.Minus(taken), o.forRole.Minus(taken)
	if shape.Ports+len(shape.FixedPorts) > 0 {
		choice := o.ports.Without(shape.FixedPorts)
		if others := choice.Without(avoid); others.Count() >= shape.Ports {
			choice = others
		}
		p.Ports = append(choice.First(shape.Ports), shape.FixedPorts...)
		o.ports = o.ports.Without(p.Ports)
	}
	o.placements, o.taken = append(o.placements, p), o.taken.Plus(cluster.Load{Amounts: taken, Ports: len(p.Ports)})
	return taken
}

// mergedOffers is a round's offers, in the order of their agents' numbers and then of their roles.
type mergedOffers struct {
	all    []agentOffers
	byRole map[string]*roleOffers
}

// roleOffers is the offers for one role.
type roleOffers struct {
	all    []*agentOffers
	agents agentset.Set
	// most and free are upper bounds: they do not follow the round's placements.
	most resources.Amounts
	free *cluster.ResourceIndex
}

// on is nil if the agent of that number has made no offer.
func (ro *roleOffers) on(number int) *agentOffers {
	if ro == nil || !ro.agents.Has(number) {
		return nil
	}
	i, _ := slices.BinarySearchFunc(ro.all, number, func(o *agentOffers, number int) int { return o.number - number })
	return ro.all[i]
}

// among is the offers of some of its agents.
func (ro *roleOffers) among(agents agentset.Set) []*agentOffers {
	offers := make([]*agentOffers, 0, agents.Count())
	for position := range ro.agents.Positions(agents) {
		offers = append(offers, ro.all[position])
	}
	return offers
}

func (ro *roleOffers) loads(yield func(*cluster.Agent, cluster.Load) bool) {
	for _, o := range ro.all {
		if !yield(o.agent, o.load()) {
			return
		}
	}
}

// merge groups offers by agent and role, in an order that does not depend on theirs. It
// also returns the offers of agents that are not in the cluster.
func merge(c *cluster.State, offers []Offer) (_ mergedOffers, unknown []OfferID) {
	x := c.Index()
	keys, unknown := sortOffers(c, offers)
	merged := mergedOffers{make([]agentOffers, 0, len(keys)), map[string]*roleOffers{}}
	ids := make([]OfferID, len(keys)) // one array for all the groups
	var o *agentOffers
	for i, key := range keys {
		offer := &offers[key.offer()]
		if a := x.Agents[key.agent()]; o == nil || o.agent != a || o.role != offer.Role {
			merged.all = append(merged.all, agentOffers{
				agent: a, number: key.agent(), role: offer.Role, free: offer.Amounts, forRole: offer.ForRole, ports: offer.Ports,
			})
			o = &merged.all[len(merged.all)-1]
		} else {
			o.free, o.forRole, o.ports = o.free.Plus(offer.Amounts), o.forRole.Plus(offer.ForRole), slices.Concat(o.ports, offer.Ports)
		}
		ids[i], o.ids = offer.ID, ids[i-len(o.ids):i+1:i+1]
	}
	for i := range merged.all {
		merged.addToRole(&merged.all[i], x)
	}
	return merged, unknown
}

func (m mergedOffers) addToRole(o *agentOffers, x *cluster.Index) {
	ro := m.byRole[o.role]
	if ro == nil {
		ro = &roleOffers{agents: x.None()}
		ro.free, m.byRole[o.role] = x.NewResourceIndex(ro.loads), ro
	}
	o.position, ro.all, ro.most = len(ro.all), append(ro.all, o), ro.most.Max(o.free)
	ro.agents.Add(o.number)
}

// sortKey has an agent's number in its high half and an offer's index in its low half, since integers sort fastest.
type sortKey uint64

func (k sortKey) agent() int { return int(k >> 32) }
func (k sortKey) offer() int { return int(uint32(k)) }

// sortOffers sorts by agent, role and id.
func sortOffers(c *cluster.State, offers []Offer) (keys []sortKey, unknown []OfferID) {
	keys = make([]sortKey, 0, len(offers))
	for i := range offers {
		if a := c.Agent(offers[i].AgentID); a != nil {
			keys = append(keys, sortKey(a.Number)<<32|sortKey(i))
		} else {
			unknown = append(unknown, offers[i].ID)
		}
	}
	slices.Sort(unknown)
	slices.Sort(keys)
	for left := keys; len(left) > 0; {
		n := 1
		for n < len(left) && left[n].agent() == left[0].agent() {
			n++
		}
		slices.SortFunc(left[:n], func(a, b sortKey) int {
			x, y := &offers[a.offer()], &offers[b.offer()]
			return cmp.Or(cmp.Compare(x.Role, y.Role), cmp.Compare(x.ID, y.ID))
		})
		left = left[n:]
	}
	return keys, unknown
}
