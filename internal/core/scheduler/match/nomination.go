package match

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// A nomination keeps resources on an agent for a line's tasks while their victims exit, as in Kubernetes. Only a queue of higher
// priority may take them. Each round nominates afresh from the attempts that are leaving, so a new launcher needs only those.
// The last round's nominations hold until their line's turn has come.
type nomination struct {
	line          LineID
	job           lifecycle.JobID // the first that it is for
	queuePriority float64
	agentID, role string
	tasks         int
	load          cluster.Load
	fixedPorts    []int32
	// evicting is set while attempts that are leaving hold some of it.
	evicting bool
	// available is what other frameworks left of the agent when victims were chosen. It is zero if there were none.
	available cluster.Load
	// renewed is set if this round has made it.
	renewed bool
}

func (r *round) resumeNominations() {
	if len(r.Reservations.nominations) > 0 {
		r.nominated = map[*cluster.Agent][]nomination{}
		for _, n := range r.Reservations.nominations {
			if a := r.Cluster.Agent(n.agentID); a != nil && r.Backlog.Line(n.line) != nil {
				n.renewed = false
				r.nominated[a] = append(r.nominated[a], n)
			}
		}
	}
	r.plan.Reservations.paused = map[LineID]time.Time{}
	for line, until := range r.Reservations.paused {
		if r.Now.Before(until) {
			r.plan.Reservations.paused[line] = until
			r.wakeAt(until)
		}
	}
}

func (n *nomination) holdsAgainst(h *head) bool { return n.queuePriority >= h.line.Queue.Priority }

// keptFromLine reports whether some of an agent is kept from a line.
func (r *round) keptFromLine(h *head, a *cluster.Agent) bool {
	return slices.ContainsFunc(r.nominated[a], func(n nomination) bool { return n.line != h.line.ID && n.holdsAgainst(h) })
}

// besideNominations is how many of a line's tasks are nominated on an agent, and how many fit there in all beside other lines' nominations.
func (r *round) besideNominations(h *head, a *cluster.Agent) (own, all int) {
	for _, n := range r.nominated[a] {
		if n.line == h.line.ID {
			own += n.tasks
		}
	}
	if !r.keptFromLine(h, a) {
		return own, math.MaxInt
	}
	if spare, portsFree := r.spareOn(a, h); portsFree {
		return own, own + h.line.Shape.FitsIn(spare)
	}
	return own, own
}

// spareOn is what a line could have of an agent once its leaving attempts have gone. portsFree is false if one of its fixed ports is nominated.
func (r *round) spareOn(a *cluster.Agent, h *head) (spare cluster.Load, portsFree bool) {
	used, portsFree := a.Used, true
	for _, holding := range a.Holdings {
		if r.leaving(holding) {
			used = used.Minus(holding.Load())
		}
	}
	if r.placed() > 0 {
		for _, offers := range r.offers.byRole {
			if o := offers.on(a.Number); o != nil {
				used = used.Plus(o.taken)
				portsFree = portsFree && !slices.ContainsFunc(o.placements, func(p Placement) bool { return h.line.Shape.NeedsAnyOf(p.Ports) })
			}
		}
	}
	for i := range r.nominated[a] {
		if n := &r.nominated[a][i]; n.holdsAgainst(h) {
			used, portsFree = used.Plus(n.load), portsFree && !h.line.Shape.NeedsAnyOf(n.fixedPorts)
		}
	}
	return a.AvailableTo(h.line.Queue.Role).Minus(used), portsFree
}

// useNomination notes that one of a line's tasks is placed on an agent, and returns the ports that it should avoid.
func (r *round) useNomination(h *head, a *cluster.Agent) (avoid []int32) {
	for i := range r.nominated[a] {
		if n := &r.nominated[a][i]; n.line != h.line.ID {
			avoid = append(avoid, n.fixedPorts...)
		} else if n.tasks, n.load = n.tasks-1, n.load.Minus(h.line.Shape.Need(false)); n.tasks <= 0 {
			n.tasks, n.load = 0, cluster.Load{}
		}
	}
	return avoid
}

// withdraw takes back a line's nominations from the last round, and returns them.
func (r *round) withdraw(line LineID) map[*cluster.Agent]nomination {
	last := map[*cluster.Agent]nomination{}
	for a, all := range r.nominated {
		if i := slices.IndexFunc(all, func(n nomination) bool { return n.line == line }); i >= 0 {
			last[a], r.nominated[a] = all[i], slices.Concat(all[:i], all[i+1:])
		}
	}
	return last
}

// nominate adds a task to the line's nomination on an agent. It leaves the agent's old slice as it was, for a gang that is undone.
func (r *round) nominate(h *head, a *cluster.Agent, need cluster.Load, bought bool) {
	all := slices.Clone(r.nominated[a])
	i := slices.IndexFunc(all, func(n nomination) bool { return n.line == h.line.ID })
	if i < 0 {
		i, all = len(all), append(all, nomination{
			line: h.line.ID, job: h.job().Job, queuePriority: h.line.Queue.Priority, agentID: a.ID, role: h.line.Queue.Role,
			fixedPorts: h.line.Shape.FixedPorts, available: h.preemptor.last[a].available, renewed: true,
		})
	}
	n := &all[i]
	n.tasks, n.load = n.tasks+1, n.load.Plus(need)
	if n.evicting = slices.ContainsFunc(a.Holdings, r.leaving); bought {
		n.available = a.AvailableTo(n.role)
	}
	r.nominated[a] = all
}

// keptNominations are those for the next round. At the limit, not every line had its turn.
func (r *round) keptNominations() (kept []nomination) {
	for _, all := range r.nominated {
		for _, n := range all {
			if n.tasks > 0 && (n.renewed || r.placed() >= r.Limit) {
				kept = append(kept, n)
			}
		}
	}
	slices.SortFunc(kept, func(a, b nomination) int {
		return cmp.Or(cmp.Compare(a.agentID, b.agentID), cmp.Compare(b.queuePriority, a.queuePriority), cmp.Compare(a.line, b.line))
	})
	return kept
}
