// Package matcher decides which waiting tasks go on which offers. It does no I/O,
// reads no clock and changes none of its input.
//
// Tasks of one queue and shape stand in a line. A round repeatedly takes the first
// task of all the lines and puts it on the first agent with room. A task that does
// not fit settles its whole line, so a round costs what it places plus the number
// of lines, however long they are.
package matcher

import (
	"container/heap"

	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/internal/resources"
)

// Input is everything that a round decides from.
type Input struct {
	Lines  []Line
	Offers []Offer
	Usage  *Usage
	// Limit is the most tasks to place.
	Limit int
}

// Plan is a round's decision. Every offer is in exactly one of Accepts, Declines
// and Kept.
type Plan struct {
	Accepts  []Accept
	Declines []OfferID
	// Kept offers were not reached before the Limit. They are for the next round.
	Kept []OfferID
	// Waits says why each line that still has tasks was left.
	Waits []Wait
	// Shallow lines ran out of known jobs while they still fitted. The jobs behind
	// may rank above what was placed instead, so read them and match again.
	Shallow []LineID
}

// Accept is what to launch on all of one agent's offers for one role.
type Accept struct {
	Agent      Agent
	Offers     []OfferID
	Placements []Placement
}

// Placement is room for one task of a job.
type Placement struct {
	Line  *Line
	Job   lifecycle.JobID
	Ports []int32
	// Rank is its place in the order of the round's decisions, from 0.
	Rank int
}

// Wait is why a line's first task was not placed.
type Wait struct {
	Line   *Line
	Reason Reason
}

// Reason is a reason to wait.
type Reason int

// The reasons to wait.
const (
	NoRoom     Reason = iota // no offer holds it and meets its constraints
	OverQuota                // it would take its queue past its quota
	NotReached               // the round came to its Limit first
)

// Match decides one round.
func Match(in Input) Plan {
	r := round{
		limit: in.Limit,
		usage: in.Usage,
		rooms: gather(in.Offers),
		taken: map[string]resources.Amounts{},
		tally: map[lifecycle.JobID]*tally{},
	}
	fronts := newFronts(in.Lines)
	for len(fronts) > 0 {
		if r.serve(fronts[0]) {
			heap.Fix(&fronts, 0)
		} else {
			heap.Pop(&fronts)
		}
	}
	return r.answer()
}

type round struct {
	limit, placed int
	usage         *Usage
	rooms         rooms
	taken         map[string]resources.Amounts // by queue, in this round
	tally         map[lifecycle.JobID]*tally
	plan          Plan
}

// serve places the line's first task or records why not, and reports whether there
// is more to try in the line.
func (r *round) serve(f *front) bool {
	line, queue := f.line, f.line.Queue
	wait := func(reason Reason) bool {
		r.plan.Waits = append(r.plan.Waits, Wait{line, reason})
		return false
	}
	taken := r.taken[queue.Name].Plus(line.Shape.Amounts)
	if !queue.Quota.Holds(r.usage.queues[queue.Name].Plus(taken)) {
		return wait(OverQuota)
	}
	if r.placed == r.limit {
		return wait(NotReached)
	}
	tally := r.tallyOf(f)
	room := f.seek(r.rooms.byRole[queue.Role], tally)
	if room == nil {
		wait(NoRoom)
		// A job that is in its own way does not speak for those behind it.
		return tally != nil && len(tally.counts) > 0 && f.skipJob()
	}
	if f.exhausted() {
		r.plan.Shallow = append(r.plan.Shallow, line.ID)
		return false
	}
	room.place(Placement{Line: line, Job: f.job().Job, Rank: r.placed})
	tally.add(room.Agent, 1)
	r.taken[queue.Name] = taken
	r.placed++
	return f.advance()
}

// tallyOf counts where the line's job runs, if it has a limit for that.
func (r *round) tallyOf(f *front) *tally {
	if len(f.line.Shape.Spreads) == 0 {
		return nil
	}
	t := &tally{spreads: f.line.Shape.Spreads, counts: map[spreadValue]int{}}
	if f.exhausted() {
		return t
	}
	job := f.job().Job
	if r.tally[job] == nil {
		for agent, tasks := range r.usage.jobs[job] {
			t.add(r.usage.agents[agent], tasks)
		}
		r.tally[job] = t
	}
	return r.tally[job]
}

func (r *round) answer() Plan {
	for _, room := range r.rooms.all {
		switch {
		case len(room.Placements) > 0:
			r.plan.Accepts = append(r.plan.Accepts, room.Accept)
		case r.placed == r.limit:
			r.plan.Kept = append(r.plan.Kept, room.Offers...)
		default:
			r.plan.Declines = append(r.plan.Declines, room.Offers...)
		}
	}
	return r.plan
}
