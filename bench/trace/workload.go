// Package trace reads public workload logs, and turns them into load on a cluster.
package trace

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/tender-scheduler/tender/internal/core/resources"
)

// Workload is jobs, in order of arrival from time zero, and the agents to run them on.
type Workload struct {
	Agents []Size
	Jobs   []Job
}

// Job is one task, or a gang.
type Job struct {
	Size Size
	// Run is hidden from the schedulers.
	Arrival, Run time.Duration
	// Timeout is what its user asked for, or zero.
	Timeout time.Duration
	// Queue counts from 0.
	Queue int
	// Gang is how many equal tasks share its Size, or 0.
	Gang int
}

// Task is the size of each of its tasks.
func (j Job) Task() Size {
	n := resources.Milli(max(j.Gang, 1))
	return Size{j.Size[0] / n, j.Size[1] / n, j.Size[2] / n}
}

// NewWorkload refuses jobs that could never start.
func NewWorkload(agents []Size, jobs []Job) (Workload, error) {
	if len(jobs) == 0 {
		return Workload{}, errors.New("no job has a run time")
	}
	jobs = slices.Clone(jobs)
	slices.SortStableFunc(jobs, func(a, b Job) int { return int(a.Arrival - b.Arrival) })
	first := jobs[0].Arrival
	for i, job := range jobs {
		if !slices.ContainsFunc(agents, job.Size.Fits) {
			return Workload{}, fmt.Errorf("no agent could hold a job of %v", job.Size)
		}
		jobs[i].Arrival -= first
	}
	return Workload{agents, jobs}, nil
}

// Capacity is the sum of the agents.
func (w Workload) Capacity() (total Size) {
	for _, agent := range w.Agents {
		total = total.Plus(agent)
	}
	return total
}

// Span is when the last job arrives.
func (w Workload) Span() time.Duration { return w.Jobs[len(w.Jobs)-1].Arrival }

// Window is the time over which load and utilisation are measured. It leaves out the
// first hundredth of the arrivals, as warm-up, and what follows the last, when any cluster empties.
func (w Workload) Window() Window { return Window{w.Jobs[len(w.Jobs)/100].Arrival, w.Span()} }

// Window is a stretch of time.
type Window struct{ From, To time.Duration }

// Covered is the part of the window that lies in the span from start.
func (w Window) Covered(start, span time.Duration) float64 {
	return float64(max(min(start+span, w.To)-max(start, w.From), 0)) / float64(max(w.To-w.From, 1))
}

// Load is the mean share of the scarcest resource that the jobs would hold in the
// Window, if none had to wait.
func (w Workload) Load() (load float64, scarcest Resource) {
	window := w.Window()
	for r, capacity := range w.Capacity() {
		held := 0.0
		for _, job := range w.Jobs {
			held += float64(job.Size[r]) * window.Covered(job.Arrival, job.Run)
		}
		if held > load*float64(capacity) {
			load, scarcest = held/float64(capacity), Resource(r)
		}
	}
	return load, scarcest
}

// AtLoad divides all arrival times by the factor that brings Load to load.
func (w Workload) AtLoad(load float64) (Workload, error) {
	const longest = 10 * 365 * 24 * time.Hour
	seconds := sort.Search(int(longest.Seconds()), func(seconds int) bool {
		got, _ := w.over(time.Duration(seconds+1) * time.Second).Load()
		return got < load
	})
	if seconds == 0 || seconds == int(longest.Seconds()) {
		return Workload{}, fmt.Errorf("no pace of arrivals gives a load of %g", load)
	}
	return w.over(time.Duration(seconds) * time.Second), nil
}

func (w Workload) over(span time.Duration) Workload {
	jobs, factor := slices.Clone(w.Jobs), float64(span)/float64(max(w.Span(), 1))
	for i := range jobs {
		jobs[i].Arrival = time.Duration(float64(jobs[i].Arrival) * factor).Round(time.Millisecond)
	}
	return Workload{w.Agents, jobs}
}

// Backlog deals the jobs round-robin to that many queues, and submits them all at once.
func (w Workload) Backlog(queues int) Workload {
	w = w.over(0)
	for i := range w.Jobs {
		w.Jobs[i].Queue = i % queues
	}
	return w
}

// Urgent puts one job in so many into queue 1.
func (w Workload) Urgent(oneIn int) Workload {
	w.Jobs = slices.Clone(w.Jobs)
	for i := 0; i < len(w.Jobs); i += oneIn {
		w.Jobs[i].Queue = 1
	}
	return w
}

// AsGangs gives each job a task for each of its cpus, on other agents.
func (w Workload) AsGangs(agents []Size) Workload {
	jobs := slices.Clone(w.Jobs)
	for i := range jobs {
		jobs[i].Gang = int(jobs[i].Size[CPUs].Float())
	}
	return Workload{agents, jobs}
}

// Resource is an index into a Size.
type Resource int

// The resources that the traces record.
const (
	CPUs Resource = iota
	Memory
	GPUs
)

func (r Resource) String() string { return [...]string{"cpus", "memory", "GPUs"}[r] }

// Size is what a job needs or an agent has. Unlike resources.Amounts, it can key a map.
type Size [3]resources.Milli

func (s Size) String() string {
	return fmt.Sprintf("%g cpus, %g MiB and %g GPUs", s[CPUs].Float(), s[Memory].Float(), s[GPUs].Float())
}

// Plus returns s + t.
func (s Size) Plus(t Size) Size { return Size{s[0] + t[0], s[1] + t[1], s[2] + t[2]} }

// Minus returns s − t.
func (s Size) Minus(t Size) Size { return Size{s[0] - t[0], s[1] - t[1], s[2] - t[2]} }

// Fits reports whether free has at least as much of everything.
func (s Size) Fits(free Size) bool { return s[0] <= free[0] && s[1] <= free[1] && s[2] <= free[2] }

// Share is the largest part that s takes of any resource of total: its dominant share.
func (s Size) Share(total Size) float64 { return s.Amounts().Share(total.Amounts()) }

// Amounts is the size as the matcher takes it.
func (s Size) Amounts() resources.Amounts {
	return resources.Amounts{CPUs: s[CPUs], Memory: s[Memory], GPUs: s[GPUs]}
}
