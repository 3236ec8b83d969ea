package matcher

import (
	"slices"
	"time"

	"github.com/tender-scheduler/tender/internal/resources"
)

// task is the next task of one job, as agents are judged for it.
type task struct {
	*Shape
	role   string
	waited time.Duration
	tally  *tally
}

// insists has a bit for each preference that has not given way.
func (t task) insists() (bits uint) {
	for i, p := range t.Preferences {
		if t.waited < p.Wait {
			bits |= 1 << i
		}
	}
	return bits
}

// objection is what keeps a task off an agent. Match and Explain judge agents by
// the same functions.
type objection struct {
	kind objectionKind
	// index is that of a filter, cap, fixed port or preference, or the id of the job that room is kept for.
	index    int
	resource resources.Name
}

type objectionKind int

// From the most lasting to the least.
const (
	failsFilter objectionKind = iota + 1
	lacksAttribute
	lacksFixedPort
	tooSmall // this and those above hold for as long as the agent is what it is
	inactive
	cordoned
	resting
	nearMaintenance
	atCap
	failsPreference
	heldByOthers
	portInUse
	lacksRoom
	keptForAnother
	noObjection
)

var welcome = objection{kind: noObjection}

// moment is what bears on all agents alike.
type moment struct {
	now      time.Time
	horizon  time.Duration
	cordoned map[string]bool
}

// objectIdle is what would keep the task off the agent even if nothing ran there.
func (m moment) objectIdle(a *agent, t task) objection {
	o := m.object(a, t)
	if o.kind < lacksFixedPort {
		return o
	}
	for i, port := range t.FixedPorts {
		if !a.hasPort(t.role, port) {
			return objection{kind: lacksFixedPort, index: i}
		}
	}
	if name, lacks := a.sizeFor(t.role).lacks(t.Load()); lacks {
		return objection{kind: tooSmall, resource: name}
	}
	return o
}

// objectNow goes by the books, where a round goes by offers.
func (m moment) objectNow(a *agent, t task) objection {
	o := m.objectIdle(a, t)
	if o != welcome {
		return o
	}
	if name, lacks := a.shareFor(t.role).lacks(t.Load()); lacks {
		return objection{kind: heldByOthers, resource: name}
	}
	if i := slices.IndexFunc(t.FixedPorts, func(port int32) bool { return slices.Contains(a.ports, port) }); i >= 0 {
		return objection{kind: portInUse, index: i}
	}
	if name, lacks := a.freeFor(t.role).lacks(t.load(a.needsExecutor(t.Shape))); lacks {
		return objection{kind: lacksRoom, resource: name}
	}
	return welcome
}

// object weighs all but resources.
func (m moment) object(a *agent, t task) objection {
	for i := range t.Filters {
		if !t.Filters[i].admits(a) {
			return objection{kind: failsFilter, index: i}
		}
	}
	for i, c := range t.Caps {
		if _, ok := a.text(c.Attribute); !ok {
			return objection{kind: lacksAttribute, index: i}
		}
	}
	switch {
	case a.inactive:
		return objection{kind: inactive}
	case m.cordoned[a.hostname]:
		return objection{kind: cordoned}
	case a.health.resting(m.now):
		return objection{kind: resting}
	case !a.maintenance.admits(t.Timeout, m.now, m.horizon):
		return objection{kind: nearMaintenance}
	}
	if i, full := t.tally.full(a); full {
		return objection{kind: atCap, index: i}
	}
	for i := range t.Preferences {
		if p := &t.Preferences[i]; t.waited < p.Wait && !p.admits(a) {
			return objection{kind: failsPreference, index: i}
		}
	}
	return welcome
}
