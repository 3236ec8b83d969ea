package matcher

import (
	"cmp"
	"time"

	"github.com/tender-scheduler/tender/internal/lifecycle"
)

// LineID names a line from round to round.
type LineID int64

// Line is the front of the tasks that could start now and share a queue and a
// shape. A job with Caps and running tasks has its lines to itself.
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
	// Since is when the job joined the line.
	Since time.Time
	// LastHosts is where the first of its retries last ran.
	LastHosts []string
}

// front is how far a round has come along a line.
type front struct {
	line   *Line
	served int   // whole jobs
	tasks  int32 // of the next job
	choice *choice
}

// pastKnownJobs reports whether the next task belongs to a job that was not read.
func (f *front) pastKnownJobs() bool { return f.served == len(f.line.Jobs) }

// unread reports whether too little is known of the next task to place it.
func (f *front) unread() bool {
	hosts := len(f.job().LastHosts)
	return f.pastKnownJobs() || (hosts > 0 && int(f.tasks) == hosts)
}

// job is the next job. The last known one stands in for those behind it.
func (f *front) job() *Waiting { return &f.line.Jobs[min(f.served, len(f.line.Jobs)-1)] }

// lastHost is where the next task last ran, if it has and that is known.
func (f *front) lastHost() string {
	if f.unread() || len(f.job().LastHosts) == 0 {
		return ""
	}
	return f.job().LastHosts[f.tasks]
}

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
	if f.choice != nil && f.choice.personal {
		f.choice = nil
	}
	return !f.pastKnownJobs() || f.line.More
}

// withinQueue is the order of service among one queue's lines.
func withinQueue(a, b *front) int {
	return cmp.Or(
		cmp.Compare(b.job().Priority, a.job().Priority),
		falseFirst(b.line.Retry, a.line.Retry),
		cmp.Compare(a.job().Job, b.job().Job),
	)
}
