package cluster

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

// Agent is a machine of the cluster, and what runs on it. Only its State may change it.
type Agent struct {
	ID string
	// Number stands for it in the sets of the present Index.
	Number int
	description
	// Used, Ports and Holdings are those of Tender's attempts and executors, in no order.
	Used     Load
	Ports    []int32
	Holdings []*NamedHolding

	others    Load                   // what other frameworks hold
	executors map[ExecutorKey]string // the ids of those that take new tasks
	health    health
	// present is false for an agent that is remembered only for its open attempts.
	present bool
	// listed is false for an agent that is known only from its offers.
	listed bool
	// What has happened since BeginSync, and so may be missing from the master's list.
	offeredInSync  bool
	releasedInSync Load
}

// NamedHolding is a Holding with the id of its Mesos task or executor.
type NamedHolding struct {
	ID string
	Holding
}

func (a *Agent) find(id string) int {
	return slices.IndexFunc(a.Holdings, func(h *NamedHolding) bool { return h.ID == id })
}

// description is what Mesos says of an agent.
type description struct {
	Hostname    string
	source      *controlv1.Agent
	attributes  []attribute // with the hostname
	portions    []portion
	size        Load
	maintenance window
	inactive    bool
}

// portion is the resources that Mesos reserves for a role, or for * those that it does not reserve.
type portion struct {
	role            string
	size, allocated Load
	ports           resources.Ports
}

// window is a time of maintenance. A zero start is none, and a zero end is never.
type window struct{ start, end time.Time }

func describe(a *controlv1.Agent) description {
	d := description{
		source: a, Hostname: a.GetHostname(), inactive: a.GetInactive(), maintenance: windowOf(a.GetMaintenance()),
		attributes: []attribute{{name: "hostname", text: a.GetHostname()}},
	}
	for _, attr := range a.GetAttributes() {
		d.attributes = append(d.attributes, attribute{attr.GetName(), attr.GetText(), attr.GetNumbers()})
	}
	for _, p := range a.GetPortions() {
		ports := resources.PortsFromProto(p.GetPorts())
		size := Load{resources.FromProto(p.GetAmounts()), ports.Count()}
		d.portions, d.size = append(d.portions, portion{p.GetRole(), size, loadFromProto(p.GetAllocated()), ports}), d.size.Plus(size)
	}
	return d
}

func windowOf(m *tenderv1.Maintenance) window {
	return window{timeOf(m.GetStart()), timeOf(m.GetEnd())}
}

func timeOf(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}

// admits reports whether a task with that timeout, or with none, may start now.
func (w window) admits(timeout time.Duration, now time.Time, horizon time.Duration) bool {
	if w.start.IsZero() || w.start.After(now.Add(horizon)) || (!w.end.IsZero() && !now.Before(w.end)) {
		return true
	}
	return timeout > 0 && now.Add(timeout).Before(w.start)
}

// serves follows Mesos, which offers a role's reservations to the roles below it too.
func (p portion) serves(role string) bool {
	below, ok := strings.CutPrefix(role, p.role)
	return p.role == "*" || (ok && (below == "" || below[0] == '/'))
}

// SizeFor is all of the agent that a role could be offered.
func (d *description) SizeFor(role string) (size Load) {
	for _, p := range d.portions {
		if p.serves(role) {
			size = size.Plus(p.size)
		}
	}
	return size
}

func (d *description) hasPort(role string, port int32) bool {
	return slices.ContainsFunc(d.portions, func(p portion) bool { return p.serves(role) && p.ports.Has(port) })
}

// AvailableTo is what would be free for a role if none of Tender's tasks ran there.
// What runs on other roles' reservations takes nothing from it.
func (a *Agent) AvailableTo(role string) (available Load) {
	for _, p := range a.portions {
		if p.serves(role) {
			available = available.Plus(p.size)
		} else {
			available = available.Plus(p.allocated)
		}
	}
	return available.Minus(a.others)
}

// FreeFor is what Mesos could offer a role now.
func (a *Agent) FreeFor(role string) Load { return a.AvailableTo(role).Minus(a.Used) }

// FreePorts are those that a role could be offered, unless other frameworks hold them.
func (a *Agent) FreePorts(role string) (ports resources.Ports) {
	for _, p := range a.portions {
		if p.serves(role) {
			ports = append(ports, p.ports...)
		}
	}
	return ports.Without(a.Ports)
}

// FreesFor reports whether all that a task of one role holds there could go to another role.
func (a *Agent) FreesFor(from, to string) bool {
	return from == to || !slices.ContainsFunc(a.portions, func(p portion) bool { return p.serves(from) && !p.serves(to) })
}

// unused is the most that could be free for any role.
func (a *Agent) unused() resources.Amounts {
	return a.size.Amounts.Minus(a.others.Amounts).Minus(a.Used.Amounts)
}
