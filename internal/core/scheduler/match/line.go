package match

import (
	"slices"
	"time"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/agentset"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// LineID names a line from round to round.
type LineID int64

// Line is the first of the tasks that could start now and share a queue, an owner and a
// shape. A job with Caps and running tasks has its lines to itself.
type Line struct {
	ID     LineID
	Queue  Queue
	Owner  string
	Shape  cluster.Shape
	Family FamilyID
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
	// Retries has, for the first of its tasks, the hosts of their last attempts, latest first.
	Retries [][]string
}

// head is how far a round has come along a line.
type head struct {
	line  *Line
	jobs  int   // those that it is past
	tasks int32 // of the next job
	// What the line's tasks share, so that it is worked out once in a round.
	penalized  []agentset.Set
	candidates *candidates
	// preemptor is set once a task has found no offer, if the line may preempt.
	preemptor *preemptor
	// nominated is set once a task of the line is. Each round would then end a reservation for the rest, so they get none.
	nominated bool
	// family is nil for a line that something is kept for. leadsFamily is set until the family's next line has been looked for.
	family      *familyScan
	leadsFamily bool
	// atLimit is set once the round's Limit has stopped it.
	atLimit bool
}

// pastKnownJobs reports whether the next task belongs to a job that was not read.
func (h *head) pastKnownJobs() bool { return h.jobs == len(h.line.Jobs) }

// unread reports whether too little is known of the next task to place it.
func (h *head) unread() bool {
	known := len(h.job().Retries)
	return h.pastKnownJobs() || (known > 0 && int(h.tasks) == known)
}

// job is the next job. The last known one stands in for those behind it.
func (h *head) job() *Waiting { return &h.line.Jobs[min(h.jobs, len(h.line.Jobs)-1)] }

// retryPenalty is higher the more recently the next task has failed on the agent's host, and 0 if it has not.
func (h *head) retryPenalty(a *cluster.Agent) uint {
	if h.unread() || len(h.job().Retries) == 0 {
		return 0
	}
	hosts := h.job().Retries[h.tasks]
	if i := slices.Index(hosts, a.Hostname); i >= 0 {
		return uint(len(hosts) - i)
	}
	return 0
}

// advance moves past some of a job's tasks, and reports whether the line has another.
func (h *head) advance(tasks int32) bool {
	if h.tasks += tasks; h.tasks < h.job().Tasks {
		return true
	}
	return h.skipJob()
}

// skipJob moves past the rest of a job, and reports whether the line has another.
func (h *head) skipJob() bool {
	h.jobs, h.tasks = h.jobs+1, 0
	if h.candidates != nil && h.candidates.forOneJob {
		h.candidates = nil
	}
	return !h.pastKnownJobs() || h.line.More
}
