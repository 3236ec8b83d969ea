// Package forecast estimates when a job will start. It plays the matcher forward on the work that
// waits now, with each task running as long as others like it have. It knows of no later arrivals.
package forecast

import (
	"context"
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

// horizon is how far ahead a forecast looks.
const horizon = 90 * 24 * time.Hour

// Samples is how many of the latest run times make a Past.
const Samples = 100

// Past is how long some tasks like a job's have held their resources.
type Past []time.Duration

// left is the mean of what the tasks that lasted longer than age had yet to run. It is false if none did.
func (p Past) left(age time.Duration) (time.Duration, bool) {
	var sum, longer time.Duration
	for _, took := range p {
		if took > age {
			sum, longer = sum+took-age, longer+1
		}
	}
	return sum / max(longer, 1), longer > 0
}

type play struct {
	match.Input
	past func(lifecycle.JobID) Past
	role string
	ends []end // the latest first
	made int   // attempts
	// cut has the lines whose last jobs are not known. ranOut is set once one of them has run out.
	cut    map[match.LineID]bool
	ranOut bool
}

type end struct {
	at     time.Time
	taskID string
}

// Start is when the job's next task should start, or zero if that depends on a task of which neither past run
// times nor a timeout tell the end, or if ctx ends first. It uses up in's lines and cluster, and makes the offers itself.
func Start(ctx context.Context, in match.Input, job lifecycle.JobID, past func(lifecycle.JobID) Past) time.Time {
	p := &play{Input: in, past: past, cut: map[match.LineID]bool{}}
	for line := range in.Backlog.All() {
		if slices.ContainsFunc(line.Jobs, func(w match.Waiting) bool { return w.Job == job }) {
			p.role = line.Queue.Role
		}
	}
	if p.role == "" {
		return time.Time{}
	}
	p.Limit, p.Policy.HoldOffers = math.MaxInt, horizon
	for line := range in.Backlog.All() {
		p.cut[line.ID] = line.More
		line.Queue.Role, line.More = p.role, false // Which role Mesos would prefer is not known.
		for j := range line.Jobs {
			line.Jobs[j].Retries = nil
		}
	}
	for _, id := range slices.Sorted(maps.Keys(p.Cluster.Holdings())) {
		p.expectEnd(id)
	}
	for ctx.Err() == nil && p.Now.Sub(in.Now) < horizon {
		plan := p.round()
		if p.start(plan, job) {
			return p.Now
		} else if p.ranOut || !p.advance(plan) {
			break
		}
	}
	return time.Time{}
}

func (p *play) expectEnd(taskID string) {
	h := p.Cluster.Holdings()[taskID]
	left, known := p.past(h.Job).left(p.Now.Sub(h.Since))
	if rest := h.Deadline().Sub(p.Now); h.Timeout > 0 && (!known || rest < left) {
		left, known = rest, true
	}
	if h.Leaving {
		left, known = 0, true
	}
	if at := p.Now.Add(max(left, time.Millisecond)); known {
		p.ends = slices.Insert(p.ends, sort.Search(len(p.ends), func(i int) bool { return p.ends[i].at.Before(at) }), end{at, taskID})
	}
}

func (p *play) round() match.Plan {
	p.Offers = p.Offers[:0]
	for _, a := range p.Cluster.Index().Agents {
		if free := a.FreeFor(p.role).Amounts; free.CPUs > 0 {
			p.Offers = append(p.Offers, match.Offer{ID: match.OfferID(a.ID), AgentID: a.ID, Role: p.role, Amounts: free, Ports: a.FreePorts(p.role)})
		}
	}
	plan := match.Match(p.Input)
	p.Reservations = plan.Reservations
	return plan
}

// start carries a plan out, and reports whether it starts the job.
func (p *play) start(plan match.Plan, job lifecycle.JobID) bool {
	for _, accept := range plan.Accepts {
		for _, placement := range accept.Placements {
			if placement.Job == job {
				return true
			}
			p.made++
			id, line := strconv.Itoa(p.made), placement.Line
			p.Cluster.Hold(id, placement.Holding(accept.AgentID, p.Now))
			p.expectEnd(id)
			i := slices.IndexFunc(line.Jobs, func(w match.Waiting) bool { return w.Job == placement.Job })
			if line.Jobs[i].Tasks -= placement.Units; line.Jobs[i].Tasks <= 0 {
				line.Jobs = slices.Delete(line.Jobs, i, i+1)
				p.Backlog.Put(line)
				p.ranOut = p.ranOut || len(line.Jobs) == 0 && p.cut[line.ID]
			}
		}
	}
	for _, e := range plan.Evictions {
		p.Cluster.NoteKill(e.TaskID)
		p.expectEnd(e.TaskID)
	}
	return false
}

// advance goes to the next time at which anything can change, and reports whether there is one.
func (p *play) advance(plan match.Plan) bool {
	next := plan.WakeAt
	if last := len(p.ends) - 1; last >= 0 && (next.IsZero() || p.ends[last].at.Before(next)) {
		next = p.ends[last].at
	}
	if len(p.ends) == 0 && !slices.ContainsFunc(plan.Waits, func(w match.Wait) bool { return w.Required != 0 }) || next.IsZero() {
		return false // Time alone frees nothing.
	}
	if next.After(p.Now) {
		p.Now = next
	}
	p.Cluster.Age(p.Now, p.Policy.HalfLife)
	for ; len(p.ends) > 0 && !p.ends[len(p.ends)-1].at.After(p.Now); p.ends = p.ends[:len(p.ends)-1] {
		p.Cluster.Release(p.ends[len(p.ends)-1].taskID)
	}
	return true
}
