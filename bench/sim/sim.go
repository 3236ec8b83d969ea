// Package sim replays a workload through a scheduler on fake time, and measures the
// result. Every scheduler sees all free resources at once, and its jobs start at once.
package sim

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/tender-scheduler/tender/bench/trace"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

// never is later than any event.
const never time.Duration = math.MaxInt64

// Scheduler decides which waiting jobs start. Jobs and agents are indexes into the
// workload that it was made for.
type Scheduler interface {
	submit(job int)
	finish(job int, now time.Duration)
	// schedule starts jobs, and returns when it wants to decide again if nothing happens.
	schedule(c *replay) (wake time.Duration)
}

// replay is the state of a cluster that a trace is played on.
type replay struct {
	Schedule
	now     time.Duration
	free    []trace.Size // by agent
	running []run        // by end
	waiting map[trace.Size]int
}

type run struct {
	job    int
	agents []int // one for each task
	end    time.Duration
	// evicted is set if the job will be submitted again at that end.
	evicted bool
}

// Run replays the workload until every job has ended.
func Run(w trace.Workload, s Scheduler) (Schedule, error) {
	c := &replay{
		Schedule: Schedule{Workload: w, Starts: make([]time.Duration, len(w.Jobs)), Estimates: map[int]time.Duration{}},
		free:     slices.Clone(w.Agents), waiting: map[trace.Size]int{},
	}
	for arrived := 0; c.now != never; {
		for ; len(c.running) > 0 && c.running[0].end == c.now; c.running = c.running[1:] {
			r := c.running[0]
			for _, agent := range r.agents {
				c.free[agent] = c.free[agent].Plus(w.Jobs[r.job].Task())
			}
			if s.finish(r.job, c.now); r.evicted {
				c.waiting[w.Jobs[r.job].Size]++
				s.submit(r.job)
			}
		}
		for ; arrived < len(w.Jobs) && w.Jobs[arrived].Arrival == c.now; arrived++ {
			c.waiting[w.Jobs[arrived].Size]++
			s.submit(arrived)
		}
		next := s.schedule(c)
		if len(c.running) > 0 {
			next = min(next, c.running[0].end)
		}
		if arrived < len(w.Jobs) {
			next = min(next, w.Jobs[arrived].Arrival)
			c.countWithheld(w.Window().Covered(c.now, next-c.now))
		}
		c.now = next
	}
	if len(c.waiting) > 0 {
		return Schedule{}, errors.New("jobs were left waiting on an empty cluster")
	}
	return c.Schedule, nil
}

func (c *replay) start(job int, agents ...int) {
	j := c.Jobs[job]
	for _, agent := range agents {
		if !j.Task().Fits(c.free[agent]) || len(agents) != max(j.Gang, 1) {
			panic("a scheduler overfilled an agent, or split a gang")
		}
		c.free[agent] = c.free[agent].Minus(j.Task())
	}
	if c.Starts[job], c.waiting[j.Size] = c.now, c.waiting[j.Size]-1; c.waiting[j.Size] == 0 {
		delete(c.waiting, j.Size)
	}
	c.schedule(run{job: job, agents: agents, end: c.now + j.Run})
}

func (c *replay) schedule(r run) {
	c.running = slices.Insert(c.running, sort.Search(len(c.running), func(i int) bool { return c.running[i].end > r.end }), r)
}

// evict has a job take all of its default kill_grace, and lose its work.
func (c *replay) evict(job int) {
	i := slices.IndexFunc(c.running, func(r run) bool { return r.job == job })
	if r, at := c.running[i], c.now+jobspec.KillGrace(nil); at < r.end {
		c.running, r.end, r.evicted = slices.Delete(c.running, i, i+1), at, true
		c.Evictions++
		c.schedule(r)
	}
}

func (c *replay) countWithheld(partOfWindow float64) {
	for _, free := range c.free {
		for size := range c.waiting {
			if size.Fits(free) {
				for r, amount := range free {
					c.withheld[r] += float64(amount) * partOfWindow
				}
				break
			}
		}
	}
}

// FirstCome is strict first come, first served: nothing passes a job that does not fit.
func FirstCome(w trace.Workload) Scheduler { return &firstFit{w.Jobs, true, map[trace.Size][]int{}} }

// Greedy starts every job that fits, oldest first.
func Greedy(w trace.Workload) Scheduler { return &firstFit{w.Jobs, false, map[trace.Size][]int{}} }

// firstFit puts each job on the first agent where it fits.
type firstFit struct {
	jobs   []trace.Job
	strict bool
	// waiting is by size, since where one job does not fit, nor do its equals.
	waiting map[trace.Size][]int
}

func (f *firstFit) submit(job int) {
	size := f.jobs[job].Size
	f.waiting[size] = append(f.waiting[size], job)
}

func (f *firstFit) finish(int, time.Duration) {}

func (f *firstFit) schedule(c *replay) time.Duration {
	for {
		lines := slices.Collect(maps.Values(f.waiting))
		if !f.strict {
			lines = slices.DeleteFunc(lines, func(line []int) bool { return !slices.ContainsFunc(c.free, f.jobs[line[0]].Size.Fits) })
		}
		if len(lines) == 0 {
			return never
		}
		oldest := slices.MinFunc(lines, func(a, b []int) int { return cmp.Compare(a[0], b[0]) })
		size := f.jobs[oldest[0]].Size
		agent := slices.IndexFunc(c.free, size.Fits)
		if agent < 0 {
			return never
		}
		c.start(oldest[0], agent)
		if f.waiting[size] = oldest[1:]; len(oldest) == 1 {
			delete(f.waiting, size)
		}
	}
}
