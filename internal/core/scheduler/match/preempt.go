package match

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

const (
	// pauseFor is how long a line evicts nothing after another framework has taken what its victims freed.
	pauseFor = 5 * time.Minute
	// awaitExitFor is how long a task that is being killed counts as gone, unless its queue is preemptible, and so can cap its grace.
	awaitExitFor = 30 * time.Second
)

// preemption is what a round has decided to evict, and for whom.
type preemption struct {
	nominated map[*cluster.Agent][]nomination
	victims   map[*cluster.NamedHolding]bool
	evicted   map[string]resources.Amounts // by queue
	tasks     int                          // how many this round has nominated
	// These are nil until they are needed.
	preemptible []*Queue
	dues        map[string]float64
}

// leaving reports whether what an attempt holds can be counted on.
func (r *round) leaving(h *cluster.NamedHolding) bool {
	if h.Leaving {
		return r.Now.Sub(h.KilledAt) < awaitExitFor || r.Queues[h.Queue].Preemptible
	}
	return len(r.victims) > 0 && r.victims[h]
}

// preemptor is a line that may evict, during a round.
type preemptor struct {
	*round
	queue *queueState
	head  *head
	task  task
	// from has the queues that it may evict from, and tiers their priorities, lowest first.
	from  map[string]*Queue
	tiers []float64
	// last has its nominations of the last round.
	last map[*cluster.Agent]nomination
	// options are the agents, best first, for the job that they were found for. They only get worse during a round.
	options    *heap[option]
	optionsFor lifecycle.JobID
	scratch    []victim
}

// newPreemptor is nil unless a queue that the line could evict from holds something, or the line is nominated.
func (r *round) newPreemptor(q *queueState, h *head) *preemptor {
	var p *preemptor
	for _, other := range r.preemptibleQueues() {
		if other.Name == q.Name || other.Priority > q.Priority || other.Priority == q.Priority && q.used.Share(r.Cluster.Total()) >= r.due(q.Name) {
			continue
		} else if p == nil {
			p = &preemptor{from: map[string]*Queue{}}
		}
		p.from[other.Name], p.tiers = other, append(p.tiers, other.Priority)
	}
	last := r.withdraw(h.line.ID)
	if p == nil && len(last) == 0 {
		return nil
	}
	p = cmp.Or(p, &preemptor{})
	slices.Sort(p.tiers)
	p.round, p.queue, p.head, p.last, p.tiers = r, q, h, last, slices.Compact(p.tiers)
	if r.nominated == nil {
		r.nominated = map[*cluster.Agent][]nomination{}
	}
	if r.victims == nil {
		r.victims, r.evicted = map[*cluster.NamedHolding]bool{}, map[string]resources.Amounts{}
	}
	p.pauseIfOutbid()
	return p
}

// preemptibleQueues are those that hold something.
func (r *round) preemptibleQueues() []*Queue {
	if r.preemptible == nil {
		r.preemptible = []*Queue{}
		for name, q := range r.Queues {
			if q.Preemptible && !(resources.Amounts{}).Holds(r.Cluster.UsedBy(name)) {
				r.preemptible = append(r.preemptible, &q)
			}
		}
	}
	return r.preemptible
}

// pauseIfOutbid keeps a line from feeding victim after victim to a framework that Mesos prefers.
func (p *preemptor) pauseIfOutbid() {
	for a, n := range p.last {
		if spare, _ := p.spareOn(a, p.head); !a.AvailableTo(n.role).Holds(n.available) && !spare.Holds(n.load) {
			p.plan.Reservations.paused[n.line] = p.Now.Add(pauseFor)
		}
	}
	if _, paused := p.plan.Reservations.paused[p.head.line.ID]; paused {
		p.tiers = nil
	}
}

// preempt nominates agents for the line's next task or gang, with any victims that this takes. It reports whether there is more to try in the line.
func (r *round) preempt(q *queueState, h *head, t task) (more bool) {
	p := h.preemptor
	mayGoElsewhere := t.required() != 0 // It would once its preferences give way, and its victims would have died in vain.
	if mayGoElsewhere || r.tasks >= r.Limit || !r.withinQuota(q, h, t.Load().Amounts.Times(t.Together())) || !p.withinRoleLimit(t) {
		return r.giveUp(q, h, t)
	}
	if p.task = t; t.Gang > 0 {
		p.task.Counts = cluster.NewJobCounts(t.Shape)
	}
	if h.unread() {
		if p.best() != nil {
			r.plan.Shallow = append(r.plan.Shallow, h.line.ID)
		}
		return false
	}
	if !p.nominateAll() {
		return r.giveUp(q, h, t)
	}
	r.endReservation(h.line.ID)
	h.nominated = true
	return h.advance(int32(t.Together()))
}

// nominateAll changes nothing unless every task of a gang gets an agent.
func (p *preemptor) nominateAll() bool {
	before, evictions := p.preemption, len(p.plan.Evictions)
	if p.task.Gang > 0 {
		p.nominated, p.victims, p.evicted = maps.Clone(p.nominated), maps.Clone(p.victims), maps.Clone(p.evicted)
	}
	var taken resources.Amounts
	for range p.task.Together() {
		a := p.best()
		if a == nil {
			p.preemption, p.plan.Evictions = before, p.plan.Evictions[:evictions]
			return false
		}
		need, victims := p.need(a), p.victimsOn(a)
		for _, v := range victims.list {
			p.evict(v)
		}
		p.nominate(p.head, a, need, len(victims.list) > 0)
		p.task.Counts.Add(a)
		taken, p.tasks = taken.Plus(need.Amounts), p.tasks+1
	}
	p.queue.charge(taken, p.Cluster.Total())
	return true
}

// need counts a shared executor once for each agent, as it does all but the cpus of an elastic worker.
func (p *preemptor) need(a *cluster.Agent) cluster.Load {
	first := !slices.ContainsFunc(p.nominated[a], func(n nomination) bool { return n.line == p.head.line.ID })
	if p.task.Elastic && !first {
		return cluster.Load{Amounts: resources.Amounts{CPUs: p.task.Amounts.CPUs}}
	}
	return p.task.Need(a.NeedsExecutor(p.task.Shape) && (p.task.Executor.Alone || first))
}

func (p *preemptor) evict(v victim) {
	all := []*cluster.NamedHolding{v.NamedHolding}
	if v.Gang > 0 {
		all = slices.SortedFunc(p.Cluster.HoldingsOf(v.Job), func(a, b *cluster.NamedHolding) int { return cmp.Compare(a.ID, b.ID) })
		p.options = nil // Other agents have got better.
	}
	for _, h := range all {
		if !p.leaving(h) {
			p.victims[h], p.evicted[h.Queue] = true, p.evicted[h.Queue].Plus(h.Amounts)
			p.plan.Evictions = append(p.plan.Evictions, Eviction{h.ID, p.head.job().Job})
		}
	}
}

// withinRoleLimit reports whether Mesos's quota for the role would let the task start. It counts on no victim to make way within that.
func (p *preemptor) withinRoleLimit(t task) bool {
	for _, l := range p.RoleLimits {
		name := resources.Name(l.GetResource())
		needs := t.Whole().Of(name)
		given := p.queue.used.Minus(p.Cluster.UsedBy(p.queue.Name)).Of(name)
		if l.GetRole() == t.Role && needs > 0 && resources.Milli(l.GetConsumed())+given+needs > resources.Milli(l.GetLimit()) {
			return false
		}
	}
	return true
}

// mayTake reports whether the line may evict so much more from a queue of equal priority. Its own must be under its
// share, and must end up with no more than the other, by what they hold and by their recent use too. So no eviction is ever returned.
func (p *preemptor) mayTake(from *Queue, amounts resources.Amounts) bool {
	q, total := p.queue, p.Cluster.Total()
	use := p.Cluster.UseOf(cluster.Account{Queue: from.Name})
	left := use.Held.Minus(use.Leaving).Minus(p.evicted[from.Name]).Minus(amounts).Share(total)
	before, after := q.used.Share(total), q.used.Plus(p.task.Whole()).Share(total)
	return before/q.Weight < left/from.Weight && after/q.Weight <= left/from.Weight &&
		q.share/q.Weight < shareOf(use.Recent, left)/from.Weight && before < p.due(q.Name)
}

func (r *round) due(queue string) float64 {
	if r.dues == nil {
		waits := map[string]bool{}
		for _, family := range r.Backlog.families {
			waits[family.line.Queue.Name] = true
		}
		var claims []Claim
		for name, q := range r.Queues {
			claims = append(claims, Claim{q, r.Cluster.UsedBy(name), waits[name]})
		}
		r.dues = Dues(claims, r.Cluster.Total())
	}
	return r.dues[queue]
}
