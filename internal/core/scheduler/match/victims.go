package match

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// victim is an attempt that could be evicted, with any others of its gang.
type victim struct {
	*cluster.NamedHolding
	queue *Queue
	// load is what they hold on this agent, and hasPort is set if that includes a port that the task needs.
	load    cluster.Load
	hasPort bool
}

func (v *victim) tasks() int { return max(v.Gang, 1) }

// harm is what evicting some victims costs. The fields count in this order, and less is better.
type harm struct {
	queuePriority float64 // the highest of theirs
	tasks         int
	priority      int32         // the highest of their jobs'
	age           time.Duration // the oldest's
}

var harmless = harm{queuePriority: math.Inf(-1), priority: math.MinInt32}

func (h harm) with(v *victim, now time.Time) harm {
	return harm{max(h.queuePriority, v.queue.Priority), h.tasks + v.tasks(), max(h.priority, v.Priority), max(h.age, now.Sub(v.Since))}
}

func (h harm) compare(other harm) int {
	return cmp.Or(
		cmp.Compare(h.queuePriority, other.queuePriority), cmp.Compare(h.tasks, other.tasks),
		cmp.Compare(h.priority, other.priority), cmp.Compare(h.age, other.age),
	)
}

// option is an agent on which the task may fit without its victims, of which there may be none.
type option struct {
	agent *cluster.Agent
	// harm is at least this. best finds out how much.
	harm harm
	// fresh is false if the last round nominated the agent, which it should then keep.
	fresh bool
}

func byHarm(a, b option) int {
	if a.harm != b.harm {
		return a.harm.compare(b.harm)
	}
	return cmp.Or(falseFirst(a.fresh, b.fresh), cmp.Compare(a.agent.Number, b.agent.Number))
}

// best is the agent where the task costs the least harm, or nil.
func (p *preemptor) best() *cluster.Agent {
	// Jobs of a line differ in what their caps count.
	if job := p.head.job().Job; p.options == nil || job != p.optionsFor && len(p.task.Caps) > 0 {
		p.options, p.optionsFor = p.findOptions(), job
	}
	for !p.options.empty() {
		first := &p.options.items[0]
		found := p.victimsOn(first.agent)
		if found.enough && found.harm == first.harm {
			return first.agent
		}
		first.harm = found.harm
		p.options.fixFirst(found.enough)
	}
	return nil
}

func (p *preemptor) findOptions() *heap[option] {
	agents := p.filter.FitIfIdle(p.filter.All, p.task.Task)
	options := make([]option, 0, agents.Count())
	for number := range agents.Numbers() {
		a := p.filter.Agents[number]
		options = append(options, option{a, p.leastHarm(a), p.last[a].tasks == 0})
	}
	return newHeap(options, byHarm)
}

// leastHarm is no more than that of victimsOn, and quicker to find. Only the agents that come first by it are looked into.
func (p *preemptor) leastHarm(a *cluster.Agent) harm {
	missing := p.need(a).Minus(a.FreeFor(p.task.Role))
	if (cluster.Load{}).Holds(missing) || len(p.tiers) == 0 {
		return harmless
	}
	least := harm{p.tiers[0], 2, math.MinInt32, 0}
	for _, h := range a.Holdings {
		if p.leaving(h) {
			return harmless
		} else if h.Amounts.Holds(missing.Amounts) {
			if alone := (harm{p.tiers[0], 1, h.Priority, p.Now.Sub(h.Since)}); alone.compare(least) < 0 {
				least = alone
			}
		}
	}
	return least
}

// victims are those to evict on one agent. The list is good until the next call of victimsOn.
type victims struct {
	list   []victim
	harm   harm
	enough bool
}

// victimsOn reaches into a queue of higher priority only if those below it would not free enough.
func (p *preemptor) victimsOn(a *cluster.Agent) victims {
	spare, portsFree := p.spareOn(a, p.head)
	if !portsFree || !p.task.Counts.Admits(a) || p.backfills[a].bars(p.head) && p.last[a].tasks == 0 {
		return victims{}
	}
	missing := p.need(a).Minus(spare)
	portInUse := len(p.task.FixedPorts) > 0 && slices.ContainsFunc(a.Holdings, func(h *cluster.NamedHolding) bool { return !p.leaving(h) && p.task.NeedsAnyOf(h.Ports) })
	if (cluster.Load{}).Holds(missing) && !portInUse {
		return victims{harm: harmless, enough: true}
	}
	for _, tier := range p.tiers {
		if candidates, ok := p.candidatesOn(a, tier); ok {
			if found := p.fewest(candidates, missing); found.enough {
				return found
			}
		}
	}
	return victims{}
}

// candidatesOn lists what could be evicted from queues up to a priority. It reports false if something else holds a port that the task needs.
func (p *preemptor) candidatesOn(a *cluster.Agent, tier float64) ([]victim, bool) {
	all := p.scratch[:0]
	var q *Queue
	for _, h := range a.Holdings {
		if q == nil || q.Name != h.Queue { // An agent's attempts tend to be of few queues.
			q = p.from[h.Queue]
		}
		hasPort := p.task.NeedsAnyOf(h.Ports)
		switch {
		case p.leaving(h):
		case q == nil || !h.Evictable || q.Priority > tier || !a.FreesFor(q.Role, p.task.Role):
			if hasPort {
				return nil, false
			}
		case h.Gang > 0 && slices.ContainsFunc(all, func(v victim) bool { return v.Job == h.Job }):
			v := &all[slices.IndexFunc(all, func(v victim) bool { return v.Job == h.Job })]
			v.load, v.hasPort = v.load.Plus(h.Load()), v.hasPort || hasPort
		default:
			all = append(all, victim{h, q, h.Load(), hasPort})
		}
	}
	p.scratch = all
	return all, true
}

// fewest moves victims to the front of the candidates: those that hold a port, and then each time the one that frees
// most of what is missing. Last it spares any that the others have made needless.
func (p *preemptor) fewest(candidates []victim, missing cluster.Load) victims {
	var freed cluster.Load
	taken := 0
	take := func(i int) {
		candidates[taken], candidates[i] = candidates[i], candidates[taken]
		freed, taken = freed.Plus(candidates[taken].load), taken+1
	}
	for i := range candidates {
		if candidates[i].hasPort {
			if !p.mayEvict(&candidates[i], candidates[:taken]) {
				return victims{}
			}
			take(i)
		}
	}
	for !freed.Holds(missing) {
		next := p.mostUseful(candidates, taken, missing.Minus(freed))
		if next < 0 {
			return victims{}
		}
		take(next)
	}
	found := victims{list: candidates[:0], harm: harmless, enough: true}
	for i := range taken {
		if v := candidates[i]; !v.hasPort && taken > 1 && freed.Minus(v.load).Holds(missing) {
			freed = freed.Minus(v.load)
		} else {
			found.list, found.harm = append(found.list, v), found.harm.with(&v, p.Now)
		}
	}
	return found
}

// mostUseful is the index of the next victim among those not yet taken, or -1.
func (p *preemptor) mostUseful(candidates []victim, taken int, missing cluster.Load) int {
	best, bestUse, whole := -1, 0.0, missing.Covers(missing)
	for i := taken; i < len(candidates); i++ {
		v, use := &candidates[i], whole
		if !v.load.Holds(missing) {
			use = v.load.Covers(missing)
		}
		use /= float64(v.tasks())
		if better := use > bestUse || use == bestUse && best >= 0 && v.goesBefore(&candidates[best]); better && p.mayEvict(v, candidates[:taken]) {
			best, bestUse = i, use
		}
	}
	return best
}

// goesBefore is the less important, and then the younger.
func (v *victim) goesBefore(other *victim) bool {
	switch {
	case v.queue.Priority != other.queue.Priority:
		return v.queue.Priority < other.queue.Priority
	case v.Priority != other.Priority:
		return v.Priority < other.Priority
	case !v.Since.Equal(other.Since):
		return v.Since.After(other.Since)
	default:
		return v.ID > other.ID
	}
}

func (p *preemptor) mayEvict(v *victim, beside []victim) bool {
	if v.queue.Priority < p.queue.Priority {
		return true
	}
	var amounts resources.Amounts
	for _, each := range append(slices.Clip(beside), *v) {
		if each.queue == v.queue {
			amounts = amounts.Plus(each.Amounts.Times(each.tasks()))
		}
	}
	return p.mayTake(v.queue, amounts)
}
