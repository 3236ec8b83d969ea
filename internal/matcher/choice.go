package matcher

import (
	"cmp"
	"slices"
	"time"

	"github.com/tender-scheduler/tender/internal/resources"
)

// offerDelay is how long Mesos may take to offer what is free: two of its ticks.
const offerDelay = 2 * time.Second

// choice is the rooms that could take a line's tasks, best first. Rooms only shrink
// during a round, so one that is ruled out stays so, and a line looks at each once.
type choice struct {
	*ranking[candidate]
	insists uint
	// personal is set once a job's own tasks have borne on it.
	personal bool
}

// candidate is a room, and its merits when it was last looked at.
type candidate struct {
	room       *room
	flaws      uint
	unreserved bool
	siblings   int
	// spare is its room, or for a job that spreads or is elastic, the negative of that.
	spare [3]resources.Milli
}

func byMerit(a, b candidate) int {
	return cmp.Or(
		cmp.Compare(a.flaws, b.flaws),
		falseFirst(a.unreserved, b.unreserved),
		cmp.Compare(a.siblings, b.siblings),
		slices.Compare(a.spare[:], b.spare[:]),
		cmp.Compare(a.room.number, b.room.number),
	)
}

func appraise(r *room, t task) candidate {
	c := candidate{
		room: r, flaws: t.flaws(r.agent), unreserved: !r.reserves(t.Shape),
		spare: [3]resources.Milli{r.free.GPUs, r.free.CPUs, r.free.Memory},
	}
	if t.Spread {
		c.siblings = t.tally.byAgent[r.agent]
	}
	if t.Spread || t.Elastic {
		c.spare = [3]resources.Milli{-r.free.CPUs, -r.free.Memory}
	}
	return c
}

// flaws has a bit for each preference that the agent fails, the first one highest,
// and below them one for GPUs that the task has no use for.
func (t task) flaws(a *agent) (bits uint) {
	for i := range t.Preferences {
		if !t.Preferences[i].admits(a) {
			bits |= 1 << (len(t.Preferences) - i)
		}
	}
	if t.wastesGPUs(a) {
		bits |= 1
	}
	return bits
}

func (t task) wastesGPUs(a *agent) bool { return t.Amounts.GPUs == 0 && a.size.Amounts.GPUs > 0 }

// seek returns the best room for the line's next task, or nil.
func (r *round) seek(queue *account, f *front, t task) *room {
	if !r.rooms.most.Holds(t.Amounts) {
		return nil
	}
	takes := func(room *room) bool {
		return room.holds(t.Shape) && (!room.needsExecutor(t.Shape) || r.affords(queue, t.Load().Amounts)) &&
			r.object(room.agent, t) == welcome && r.guards[room.agent].admits(f, room)
	}
	if f.choice == nil || f.choice.insists != t.insists() {
		var candidates []candidate
		for _, room := range r.rooms.byRole[t.role] {
			if takes(room) {
				candidates = append(candidates, appraise(room, t))
			}
		}
		f.choice = &choice{ranking: rank(candidates, byMerit), insists: t.insists()}
	}
	c := f.choice
	c.personal = c.personal || !t.tally.empty()

	var shunned []candidate // on hosts where the task has failed
	defer func() {
		for _, candidate := range shunned {
			c.add(candidate)
		}
	}()
	for c.Len() > 0 {
		best := c.first()
		if !takes(best.room) {
			c.settle(false)
		} else if c.items[0] = appraise(best.room, t); c.first() != best {
			c.settle(true)
		} else if f.stain(best.room.agent) > 0 {
			shunned = append(shunned, best)
			c.settle(false)
		} else {
			return best.room
		}
	}
	if len(shunned) > 0 {
		return slices.MinFunc(shunned, func(a, b candidate) int { return cmp.Compare(f.stain(a.room.agent), f.stain(b.room.agent)) }).room
	}
	return nil
}

// expectsBetter reports whether a task that has just begun to wait should pass up a
// poor agent, since the books show room on a better one that Mesos has yet to offer.
func (r *round) expectsBetter(f *front, t task, offered *agent) bool {
	flaws := func(a *agent) uint { return f.stain(a)<<(len(t.Preferences)+1) | t.flaws(a) }
	worst := flaws(offered)
	return worst > 0 && t.waited < offerDelay && slices.ContainsFunc(r.Cluster.present, func(a *agent) bool {
		return r.rooms.byPlace[place{a.id, t.role}] == nil && flaws(a) < worst && r.objectNow(a, t) == welcome
	})
}
