package match

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// maxReservations bounds the lines for which offers are held.
const maxReservations = 4

// Reservations are what is kept for tasks that have waited, so that smaller ones cannot pass them for ever.
// They are Tender's own, as in Slurm's backfill, and Mesos knows nothing of them. Each round takes the last one's.
type Reservations struct {
	lines       []reservation
	quotas      map[string]quotaReservation // by queue
	nominations []nomination
	// paused has until when some lines may evict no more.
	paused map[LineID]time.Time
	// heldSince is by line, since a gang needs the offers of all its agents at the same time.
	heldSince map[LineID]time.Time
	idle      idleness
}

// Agents are the ids of those that are reserved or nominated.
func (rs Reservations) Agents() (ids []string) {
	for _, r := range rs.lines {
		for _, p := range r.parts {
			ids = append(ids, p.agentID)
		}
	}
	for _, n := range rs.nominations {
		ids = append(ids, n.agentID)
	}
	return ids
}

// Nominates reports whether resources are kept for a task that preempts.
func (rs Reservations) Nominates() bool { return len(rs.nominations) > 0 }

// Alike reports whether a View would show the same agents and jobs for both.
func (rs Reservations) Alike(others Reservations) bool {
	return slices.EqualFunc(rs.shown(), others.shown(), func(x, y *controlv1.Reservation) bool {
		return x.GetAgentId() == y.GetAgentId() && x.GetJobId() == y.GetJobId() && x.GetPreempting() == y.GetPreempting()
	}) && maps.EqualFunc(rs.quotas, others.quotas, func(x, y quotaReservation) bool { return x.job == y.job })
}

func (rs Reservations) shown() (all []*controlv1.Reservation) {
	for _, n := range rs.nominations {
		if n.evicting {
			all = append(all, &controlv1.Reservation{JobId: int64(n.job), AgentId: n.agentID, Preempting: true})
		}
	}
	for _, r := range rs.lines {
		for _, p := range r.parts {
			if all = append(all, &controlv1.Reservation{JobId: int64(r.job), AgentId: p.agentID}); !r.readyBy.IsZero() {
				all[len(all)-1].ReadyBy = timestamppb.New(r.readyBy)
			}
		}
	}
	return all
}

// View is all that another process needs to list agents, to explain waits and to estimate starts.
func View(c *cluster.State, rs Reservations, policy Policy) *controlv1.View {
	view := c.View()
	view.MaintenanceHorizon, view.HalfLife = durationpb.New(policy.MaintenanceHorizon), durationpb.New(policy.HalfLife)
	view.GatherAfter, view.GatherIdle = durationpb.New(policy.GatherAfter), policy.GatherIdle
	view.Reservations, view.QuotaReservations = rs.shown(), map[string]*controlv1.QuotaReservation{}
	for queue, r := range rs.quotas {
		view.QuotaReservations[queue] = &controlv1.QuotaReservation{JobId: int64(r.job), Amounts: r.amounts.Proto()}
	}
	return view
}

// PolicyOf is the inverse of View, as far as a round can tell.
func PolicyOf(view *controlv1.View) Policy {
	return Policy{
		GatherAfter: view.GetGatherAfter().AsDuration(), GatherIdle: view.GetGatherIdle(),
		HalfLife: view.GetHalfLife().AsDuration(), MaintenanceHorizon: view.GetMaintenanceHorizon().AsDuration(),
	}
}

// reservation marks a line as first in line: its task found no offer, although some agent could
// hold it. It belongs to the line, so that a task that starts elsewhere leaves the agent to the next.
type reservation struct {
	priorities
	line  LineID
	job   lifecycle.JobID // the line's first
	retry bool
	since time.Time
	// askAt, if it is set, is when to try again after a reservation found too few agents, or was not worth its idleness.
	askAt time.Time
	// passed is set once a task behind it has started. It then stays first when the
	// queues' shares shift.
	passed bool

	// The rest is set once it has been first for Policy.GatherAfter, and has got its agents.
	parts     []part
	chosenAt  time.Time
	chosenFor time.Duration
	readyBy   time.Time // when timeouts will have freed enough, or zero if they will not
}

// due is when a line that has no agents is to get them.
func (r *reservation) due(policy Policy) time.Time {
	return cmp.Or(r.askAt, r.since.Add(policy.GatherAfter))
}

// part is an agent of a reservation. Only a gang has several, or several tasks on one.
type part struct {
	agentID string
	tasks   int
}

// priorities are those of a job and its queue.
type priorities struct {
	account       cluster.Account
	queuePriority float64
	priority      int32
}

func (h *head) priorities() priorities {
	return priorities{cluster.Account{Queue: h.line.Queue.Name, Owner: h.line.user()}, h.line.Queue.Priority, h.job().Priority}
}

func (p priorities) outranks(q priorities) bool {
	return p.queuePriority > q.queuePriority || (p.account == q.account && p.priority > q.priority)
}

// reserver is a line that has a reservation, or could get one at the end of this round.
type reserver struct {
	reservation
	task   task
	joined time.Time // when its first job joined it
	// noOffer is set once its task has found none, and placedBefore is how many tasks were placed until then.
	noOffer      bool
	placedBefore int
	// backfills has one for each part. They are closed once the task has found no offer in this round, or from the start if it has been passed.
	backfills []*backfill
	closed    bool
}

func (r *round) newReserver(h *head, old reservation) *reserver {
	old.priorities, old.line, old.job, old.retry = h.priorities(), h.line.ID, h.job().Job, h.line.Retry
	return &reserver{reservation: old, task: r.next(h), joined: h.job().Since}
}

// resume carries a reservation on, if its line still waits and its quota allows a start.
func (r *round) resume(old reservation) {
	// A capped job changes lines when its first task starts or its last one ends.
	l := cmp.Or(r.Backlog.lineLedBy(old.job, old.retry), r.Backlog.Line(old.line))
	if l == nil || r.reserving[l.ID] != nil || !l.Queue.Quota.Admits(l.Shape.Whole(), r.Cluster.UsedBy(l.Queue.Name)) {
		return
	}
	line := r.newReserver(&head{line: l}, old)
	if len(line.parts) > 0 || !r.Now.Before(line.due(r.Policy)) {
		chosenAt, chosenFor := line.chosenAt, line.chosenFor
		if line.parts = r.reserveAgents(line); len(line.parts) > 0 && (line.chosenAt.Equal(chosenAt) || r.affords(line)) {
			r.beginBackfill(line)
		} else {
			line.parts, line.chosenAt, line.chosenFor = nil, chosenAt, chosenFor
			line.askAt = r.Now.Add(max(r.Now.Sub(line.since)/asksPerWait, time.Second))
		}
	}
	r.reserving[line.line], r.resumed = line, append(r.resumed, line)
}

// noteNoOffer makes a line a reserver, or closes the agent that it has reserved.
func (r *round) noteNoOffer(h *head) {
	line := r.reserving[h.line.ID]
	if h.pastKnownJobs() || h.nominated || (line != nil && line.noOffer) {
		return
	}
	if line == nil {
		line = r.newReserver(h, reservation{since: r.Now})
	}
	line.closed = true
	line.noOffer, line.placedBefore, r.unplaced = true, r.placed(), append(r.unplaced, line)
}

// noteStart ends the line's reservation if its task has started on the reserved agent, or before it
// had one. Otherwise the line's next task keeps the agent, but only by being first in line too.
func (r *round) noteStart(id LineID, on []*agentOffers) {
	switch line := r.reserving[id]; {
	case line == nil:
	case len(line.backfills) == 0 || slices.ContainsFunc(on, func(o *agentOffers) bool { return slices.Contains(line.backfills, r.backfills[o.agent]) }):
		r.endReservation(id)
	default:
		line.passed, line.closed = false, false
	}
}

func (r *round) endReservation(id LineID) {
	if line := r.reserving[id]; line != nil {
		for _, b := range line.backfills {
			delete(r.backfills, b.agent)
		}
	}
	delete(r.reserving, id)
}

// firstInLine decides which lines have a reservation after this round. A line behind others
// gets one too if it waits mostly for other agents than they do.
func (r *round) firstInLine() (first []*reserver) {
	resumed := slices.DeleteFunc(r.resumed, func(line *reserver) bool { return r.reserving[line.line] == nil })
	if r.placed() >= r.Limit || len(resumed)+len(r.unplaced) == 0 { // at the limit, not every line was reached
		return resumed
	}
	wanted := r.filter.None() // by the lines so far
	for _, line := range r.precedence(resumed) {
		usable := r.reservable(line.task)
		if wanted.Covers(usable) || usable.Without(wanted).Count() < usable.Intersection(wanted).Without(line.task.wastesGPUs()).Count() {
			continue
		}
		line.passed = line.passed || (line.noOffer && r.placed() > line.placedBefore)
		if first = append(first, line); len(first) == maxReservations {
			break
		}
		wanted.AddAll(usable)
	}
	return first
}

// precedence is the order in which the round served the lines, except that those which were passed
// go first. Only a higher priority that has waited for Policy.GatherAfter goes before them.
func (r *round) precedence(resumed []*reserver) []*reserver {
	passed := slices.DeleteFunc(slices.Clone(resumed), func(line *reserver) bool { return !line.passed })
	var urgent, others []*reserver
	for _, line := range r.unplaced {
		switch {
		case line.passed:
		case r.Now.Sub(line.joined) >= r.Policy.GatherAfter && slices.ContainsFunc(passed, func(p *reserver) bool { return line.outranks(p.priorities) }):
			line.since = slices.MinFunc([]time.Time{line.since, line.joined}, time.Time.Compare)
			urgent = append(urgent, line)
		default:
			others = append(others, line)
		}
	}
	slices.SortStableFunc(passed, func(a, b *reserver) int { return cmp.Compare(b.queuePriority, a.queuePriority) })
	return slices.Concat(urgent, passed, others)
}
