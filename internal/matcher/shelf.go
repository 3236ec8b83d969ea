package matcher

import (
	"github.com/google/btree"

	"github.com/tender-scheduler/tender/internal/resources"
)

// shelf is a role's rooms in order of merit, for all tasks of one taste. With it a
// round of many lines or jobs ranks the rooms once, where each would rank them all.
type shelf struct {
	sample task // with no preferences and no tasks elsewhere
	order  *btree.BTreeG[*candidate]
	stored []*candidate // by the room's position
	// seen is how many of the round's placements it shows.
	seen int
}

// taste is all that a room's merit depends on, besides preferences and the job's own tasks.
type taste struct {
	role     string
	roomiest bool
	scalars  resources.Name // those that it needs, joined
}

// shelfFor is up to date until the next placement.
func (r *round) shelfFor(t task) *shelf {
	key := taste{role: t.role, roomiest: t.roomiest()}
	for name := range t.Amounts.All() {
		key.scalars += name + " "
	}
	s := r.shelves[key]
	if s == nil {
		rooms := r.rooms.byRole[t.role].all
		s = &shelf{
			sample: task{Shape: &Shape{Amounts: t.Amounts, Elastic: key.roomiest}}, stored: make([]*candidate, len(rooms)), seen: len(r.filled),
			order: btree.NewG(8, func(a, b *candidate) bool { return byMerit(a, b) < 0 }),
		}
		for _, room := range rooms {
			s.store(room)
		}
		r.shelves[key] = s
	}
	for _, room := range r.filled[s.seen:] {
		if room.role == t.role {
			s.order.Delete(s.stored[room.position])
			s.store(room)
		}
	}
	s.seen = len(r.filled)
	return s
}

func (s *shelf) store(r *room) {
	c := appraise(r, s.sample)
	s.stored[r.position] = &c
	s.order.ReplaceOrInsert(&c)
}

// walk goes along a copy of a shelf, once for each tier.
type walk struct {
	order *btree.BTreeG[*candidate]
	tiers []tier
	from  candidate
}

var bestConceivable = candidate{siblings: -1}

func (s *shelf) walk(tiers []tier) *walk { return &walk{s.order.Clone(), tiers, bestConceivable} }

// next is the best room that is yet to be met, or nil.
func (w *walk) next(t task) (met *candidate) {
	for met == nil && len(w.tiers) > 0 {
		tier, from, ended := w.tiers[0], w.from, true
		w.order.AscendGreaterOrEqual(&from, func(c *candidate) bool {
			if spare, lacks := t.nextSpare(c.spare); lacks {
				w.from, ended = *c, false
				w.from.spare, w.from.number = spare, 0
			} else if tier.agents.has(c.number) && c.room.holds(t.Shape) {
				w.from, met, ended = *c, new(*c), false
				w.from.number, met.flaws = c.number+1, c.flaws|tier.flaws
			}
			return ended
		})
		if ended {
			w.tiers, w.from = w.tiers[1:], bestConceivable
		}
	}
	return met
}

// nextSpare lets a walk leap over rooms that are too small. If the task lacks something
// in spare, no room could hold it before the spare that is returned.
func (t task) nextSpare(spare [3]resources.Milli) (_ [3]resources.Milli, lacks bool) {
	switch {
	case !t.roomiest():
		need := [3]resources.Milli{t.Amounts.GPUs, t.Amounts.CPUs, t.Amounts.Memory}
		for i := range need {
			if spare[i] < need[i] {
				copy(spare[i:], need[i:])
				return spare, true
			}
		}
	case -spare[0] < t.Amounts.CPUs:
		return [3]resources.Milli{resources.Unlimited}, true
	case -spare[1] < t.Amounts.Memory:
		return [3]resources.Milli{spare[0], resources.Unlimited}, true
	}
	return spare, false
}
