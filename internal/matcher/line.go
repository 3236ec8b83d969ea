package matcher

import (
	"cmp"
	"container/heap"

	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/internal/resources"
)

// Queue is the settings of a queue that bear on matching.
type Queue struct {
	Name     string
	Priority float64
	Role     string
	Quota    resources.Amounts
}

// LineID names a line from round to round.
type LineID int64

// Line is the front of the tasks that could start now and share a queue and a
// shape. A job with Spreads and running tasks has its lines to itself.
type Line struct {
	ID    LineID
	Queue Queue
	Shape Shape
	// Retry is set if these tasks have had an attempt.
	Retry bool
	// Jobs is in order of priority, then arrival, and is not empty.
	Jobs []Waiting
	// More is set if there are jobs behind these.
	More bool
}

// Waiting is one job's tasks in a line.
type Waiting struct {
	Job      lifecycle.JobID
	Priority int32
	Tasks    int32
}

// front is how far a round has come along a line.
type front struct {
	line   *Line
	served int   // whole jobs
	tasks  int32 // of the next job
	// passed is how many rooms are too small. Rooms only shrink, so they stay so.
	passed int
}

// exhausted reports whether the next task belongs to a job that was not read.
func (f *front) exhausted() bool { return f.served == len(f.line.Jobs) }

// job is the next job. The last known one stands in for those behind it.
func (f *front) job() Waiting { return f.line.Jobs[min(f.served, len(f.line.Jobs)-1)] }

// advance moves past one task, and reports whether the line has another.
func (f *front) advance() bool {
	if f.tasks++; f.tasks < f.job().Tasks {
		return true
	}
	return f.skipJob()
}

// skipJob moves past the rest of a job, and reports whether the line has another.
func (f *front) skipJob() bool {
	f.served, f.tasks = f.served+1, 0
	if len(f.line.Shape.Spreads) > 0 {
		f.passed = 0 // the last job may have passed rooms only for being there already
	}
	return !f.exhausted() || f.line.More
}

// seek returns the first room that can take the line's next task, or nil.
func (f *front) seek(rooms []*room, tally *tally) *room {
	for ; f.passed < len(rooms); f.passed++ {
		if room := rooms[f.passed]; room.holds(f.line.Shape) && tally.allows(room.Agent) {
			return room
		}
	}
	return nil
}

// fronts is a heap in the order of service.
type fronts []*front

func newFronts(lines []Line) fronts {
	h := make(fronts, len(lines))
	for i := range lines {
		h[i] = &front{line: &lines[i]}
	}
	heap.Init(&h)
	return h
}

func (h fronts) Less(i, j int) bool {
	a, b := h[i], h[j]
	return cmp.Or(
		cmp.Compare(b.line.Queue.Priority, a.line.Queue.Priority),
		cmp.Compare(b.job().Priority, a.job().Priority),
		trueFirst(a.line.Retry, b.line.Retry),
		cmp.Compare(a.job().Job, b.job().Job),
	) < 0
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

func (h fronts) Len() int      { return len(h) }
func (h fronts) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *fronts) Push(f any)   { *h = append(*h, f.(*front)) }

func (h *fronts) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
