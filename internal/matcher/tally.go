package matcher

import "github.com/tender-scheduler/tender/internal/lifecycle"

// tally counts where one job's tasks are. It is nil for a job that does not care.
type tally struct {
	caps    []Cap
	byValue map[cappedValue]int
	byAgent map[*agent]int
}

type cappedValue struct {
	cap   int
	value string
}

func (c *Cluster) tally(job lifecycle.JobID, shape *Shape) *tally {
	if len(shape.Caps) == 0 && !shape.Spread {
		return nil
	}
	t := &tally{caps: shape.Caps, byValue: map[cappedValue]int{}, byAgent: map[*agent]int{}}
	for a, tasks := range c.jobs[job] {
		t.add(a, tasks)
	}
	return t
}

func (t *tally) add(a *agent, tasks int) {
	if t == nil {
		return
	}
	t.byAgent[a] += tasks
	for i, c := range t.caps {
		if value, ok := a.text(c.Attribute); ok {
			t.byValue[cappedValue{i, value}] += tasks
		}
	}
}

func (t *tally) empty() bool { return t == nil || len(t.byAgent) == 0 }

// full finds a cap that one more task on the agent would pass.
func (t *tally) full(a *agent) (index int, ok bool) {
	if t.empty() {
		return 0, false
	}
	for i, c := range t.caps {
		if value, _ := a.text(c.Attribute); t.byValue[cappedValue{i, value}] >= c.Max {
			return i, true
		}
	}
	return 0, false
}
