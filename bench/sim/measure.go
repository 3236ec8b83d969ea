package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/tender-scheduler/tender/bench/score"
	"github.com/tender-scheduler/tender/bench/trace"
)

// Schedule is when each job of a workload started.
type Schedule struct {
	trace.Workload
	Starts    []time.Duration
	Evictions int
	// Estimates has the estimated starts of some jobs that had to wait. One is zero if there was no basis for it.
	Estimates map[int]time.Duration
	// withheld is a mean amount over the Window, by resource.
	withheld [len(trace.Size{})]float64
}

// Figures are the measures of a schedule. Shares are of the scarcest resource, in the
// workload's Window. Waits are of all jobs, however late they start.
type Figures struct {
	Utilisation float64
	// Withheld is the share that stood idle on agents where a waiting job would have fitted.
	Withheld float64
	// Drain is from the last arrival to the last start.
	Drain time.Duration
	All   Waits
	// Largest is the tenth of the jobs with the largest dominant share. Of equals, it takes the longest.
	Largest Waits
}

// Waits sums up the times from arrival to start.
type Waits struct{ Mean, P99, Worst time.Duration }

// Measure needs a workload whose jobs do not all arrive at once.
func (s Schedule) Measure() Figures {
	_, scarcest := s.Load()
	window, capacity := s.Window(), s.Capacity()
	used := 0.0
	waits, shares, bySize := make([]time.Duration, len(s.Jobs)), make([]float64, len(s.Jobs)), make([]int, len(s.Jobs))
	for i, job := range s.Jobs {
		used += float64(job.Size[scarcest]) * window.Covered(s.Starts[i], job.Run)
		shares[i], bySize[i] = job.Size.Share(capacity), i
	}
	slices.SortStableFunc(bySize, func(a, b int) int {
		return cmp.Or(cmp.Compare(shares[b], shares[a]), cmp.Compare(s.Jobs[b].Run, s.Jobs[a].Run))
	})
	for rank, i := range bySize {
		waits[rank] = s.Starts[i] - s.Jobs[i].Arrival
	}
	whole := float64(capacity[scarcest])
	return Figures{
		Utilisation: used / whole, Withheld: s.withheld[scarcest] / whole, Drain: slices.Max(s.Starts) - window.To,
		All: sumUp(waits), Largest: sumUp(waits[:(len(waits)+9)/10]),
	}
}

// WaitsIn is those of one queue.
func (s Schedule) WaitsIn(queue int) Waits {
	var waits []time.Duration
	for i, job := range s.Jobs {
		if job.Queue == queue {
			waits = append(waits, s.Starts[i]-job.Arrival)
		}
	}
	return sumUp(waits)
}

// EstimateErrors has, for each estimate that was given, the factor between the estimated wait and the real one, from 1 up, in order.
func (s Schedule) EstimateErrors() (factors []float64) {
	for job, start := range s.Estimates {
		if arrival := s.Jobs[job].Arrival; start > 0 {
			estimated, waited := float64(max(start-arrival, time.Second)), float64(max(s.Starts[job]-arrival, time.Second))
			factors = append(factors, max(estimated/waited, waited/estimated))
		}
	}
	slices.Sort(factors)
	return factors
}

func sumUp(waits []time.Duration) Waits {
	sum := 0.0
	for _, wait := range waits {
		sum += float64(wait)
	}
	return Waits{Mean: time.Duration(sum / float64(len(waits))), P99: score.Percentile(waits, 99), Worst: slices.Max(waits)}
}

// Shares is each queue's mean dominant share, from time zero until one of them has
// started that percentage of its jobs. It needs a workload that is a Backlog of that many queues.
func (s Schedule) Shares(queues, percent int) []float64 {
	type change struct {
		at    time.Duration
		queue int
		by    trace.Size
	}
	var changes []change
	starts := make([][]time.Duration, queues)
	for i, job := range s.Jobs {
		starts[job.Queue] = append(starts[job.Queue], s.Starts[i])
		changes = append(changes, change{s.Starts[i], job.Queue, job.Size}, change{s.Starts[i] + job.Run, job.Queue, trace.Size{}.Minus(job.Size)})
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })

	until, capacity := never, s.Capacity()
	for _, starts := range starts {
		until = min(until, score.Percentile(starts, percent))
	}
	shares, held, since := make([]float64, queues), make([]trace.Size, queues), make([]time.Duration, queues)
	for _, c := range changes {
		q, at := c.queue, min(c.at, until)
		shares[q] += held[q].Share(capacity) * float64(at-since[q]) / float64(until)
		held[q], since[q] = held[q].Plus(c.by), at
	}
	return shares
}
