package match

import (
	"cmp"
	"math"
	"time"

	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// maxHeldOffers is how many of an agent's offers are held. More are given back, and Mesos offers them again as one.
const maxHeldOffers = 32

// backfill keeps tasks off a reserved agent, unless they cannot delay the task that it is
// reserved for. A nil backfill admits all.
type backfill struct {
	agent    *cluster.Agent
	reserver *reserver
	now      time.Time
	// spare is what the reserver will leave over.
	spare cluster.Load
}

// beginBackfill gives each of a reservation's agents its backfill. A gang is ready when the last of them is.
func (r *round) beginBackfill(line *reserver) {
	line.closed, line.readyBy = line.passed, r.Now
	for _, p := range line.parts {
		a := r.Cluster.Agent(p.agentID)
		readyBy, free := readyAt(a, line.task, p.tasks, r.Now, (*cluster.Holding).Deadline)
		if readyBy.IsZero() || !line.readyBy.IsZero() && readyBy.After(line.readyBy) {
			line.readyBy = readyBy
		}
		r.backfills[a] = &backfill{a, line, r.Now, free.Minus(line.task.Load().Times(p.tasks))}
		line.backfills = append(line.backfills, r.backfills[a])
	}
}

// bars reports whether the reservation holds against a line.
func (b *backfill) bars(h *head) bool {
	return b != nil && !b.isFor(h) && !h.priorities().outranks(b.reserver.priorities)
}

// admitted is how many of a line's tasks may start there.
func (b *backfill) admitted(h *head, o *agentOffers) int {
	switch shape := &h.line.Shape; {
	case !b.bars(h) || !b.reserver.closed || b.endsInTime(shape):
		return math.MaxInt
	case b.onOtherRole(shape, o):
		return cluster.Load{Amounts: o.forRole}.Fits(cluster.Load{Amounts: shape.Amounts})
	case b.reserver.task.NeedsAnyOf(shape.FixedPorts):
		return 0
	default:
		return shape.FitsIn(b.spare)
	}
}

func (b *backfill) isFor(h *head) bool { return h.line.ID == b.reserver.line }

func (b *backfill) endsInTime(shape *cluster.Shape) bool {
	return shape.Timeout > 0 && !b.now.Add(shape.Timeout).After(b.reserver.readyBy)
}

// onOtherRole reports whether a task would run on what Mesos reserves for another role than the reserver's.
func (b *backfill) onOtherRole(shape *cluster.Shape, o *agentOffers) bool {
	return o.role != b.reserver.task.Role && o.forRole.Holds(shape.Amounts) && shape.Load().Ports == 0
}

// admit notes a placement before it is made, and returns the ports that it should avoid.
func (b *backfill) admit(shape *cluster.Shape, o *agentOffers) []int32 {
	if b == nil {
		return nil
	}
	if !b.endsInTime(shape) && !b.onOtherRole(shape, o) {
		b.spare = b.spare.Minus(shape.Load())
	}
	return b.reserver.task.FixedPorts
}

// hold keeps a reserved agent's offers, or releases them so that other frameworks get a chance.
func (r *round) hold(line LineID, o *agentOffers) {
	since := cmp.Or(r.Reservations.heldSince[line], r.Now)
	until := since.Add(r.Policy.HoldOffers)
	if !r.Now.Before(until) || len(o.ids) > maxHeldOffers {
		r.plan.Released = append(r.plan.Released, o.ids...)
		return
	}
	r.plan.Held, r.plan.Reservations.heldSince[line] = append(r.plan.Held, o.ids...), since
	r.wakeAt(until)
}
