package cluster

import (
	"slices"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/agentset"
)

// JobCounts counts one job's tasks by agent, for max_per and for spreading: its open attempts,
// and the tasks that this round has placed. It is nil for a job that asks for neither.
type JobCounts struct {
	caps          []Cap
	open, placed  map[*Agent]int
	openByValue   []*capCounts // one for each cap
	placedByValue map[cappedValue]int
}

// cappedValue is a value of the attribute of the cap with that index.
type cappedValue struct {
	cap   int
	value string
}

// capCounts counts a job's open attempts by the values of a cap's attribute. The Index keeps it up to date.
type capCounts struct {
	Cap
	values  *attributeIndex
	byValue map[string]int
	full    agentset.Set // the agents whose value has reached the cap
}

// JobCounts starts from the job's open attempts.
func (c *State) JobCounts(job lifecycle.JobID, shape *Shape) *JobCounts {
	if len(shape.Caps) == 0 && !shape.Spread {
		return nil
	}
	j := &JobCounts{caps: shape.Caps, open: c.jobs[job], placed: map[*Agent]int{}, placedByValue: map[cappedValue]int{}}
	for _, limit := range shape.Caps {
		j.openByValue = append(j.openByValue, c.capCounts(job, limit))
	}
	return j
}

// NewJobCounts is for a job with no open attempt.
func NewJobCounts(shape *Shape) *JobCounts { return (&State{}).JobCounts(0, shape) }

var noAttempts capCounts

func (c *State) capCounts(job lifecycle.JobID, limit Cap) *capCounts {
	if len(c.jobs[job]) == 0 {
		return &noAttempts
	}
	x := c.Index()
	if i := slices.IndexFunc(x.capCounts[job], func(known *capCounts) bool { return known.Cap == limit }); i >= 0 {
		return x.capCounts[job][i]
	}
	counts := &capCounts{limit, x.attribute(limit.Attribute), map[string]int{}, x.None()}
	for a, tasks := range c.jobs[job] {
		counts.add(a, tasks)
	}
	x.capCounts[job] = append(x.capCounts[job], counts)
	return counts
}

func (c *capCounts) add(a *Agent, tasks int) {
	value, ok := a.attributeText(c.Attribute)
	if !ok {
		return
	}
	if c.byValue[value] += tasks; c.byValue[value] >= c.Max {
		c.values.byFirst[value].AddTo(c.full)
	} else {
		c.values.byFirst[value].RemoveFrom(c.full)
	}
}

// Add counts a task that was placed on the agent.
func (j *JobCounts) Add(a *Agent) {
	if j == nil {
		return
	}
	j.placed[a]++
	for i, c := range j.caps {
		if value, ok := a.attributeText(c.Attribute); ok {
			j.placedByValue[cappedValue{i, value}]++
		}
	}
}

// Empty reports whether no task is counted.
func (j *JobCounts) Empty() bool { return j == nil || len(j.open)+len(j.placed) == 0 }

// On is how many of the job's tasks the agent has.
func (j *JobCounts) On(a *Agent) int { return j.open[a] + j.placed[a] }

func (j *JobCounts) reaches(v cappedValue) bool {
	return j.openByValue[v.cap].byValue[v.value]+j.placedByValue[v] >= j.caps[v.cap].Max
}

// Admits reports whether one more task on the agent would stay within all caps. A round asks
// after each placement, where to filter all agents again would cost too much.
func (j *JobCounts) Admits(a *Agent) bool {
	if j.Empty() {
		return true
	}
	for i, c := range j.caps {
		if value, _ := a.attributeText(c.Attribute); j.reaches(cappedValue{i, value}) {
			return false
		}
	}
	return true
}

// atCap is the agents where one more task would pass the cap with that index.
func (j *JobCounts) atCap(index int, x *Index) agentset.Set {
	if j.Empty() {
		return nil
	}
	full := x.None()
	full.AddAll(j.openByValue[index].full)
	for v := range j.placedByValue {
		if v.cap == index && j.reaches(v) {
			x.attribute(j.caps[index].Attribute).byFirst[v.value].AddTo(full)
		}
	}
	return full
}
