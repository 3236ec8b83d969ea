package match_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

// withoutFamilies has a round give every line a turn.
func withoutFamilies(in match.Input) match.Input {
	var lines []match.Line
	for line := range in.Backlog.All() {
		lines = append(lines, *line)
		lines[len(lines)-1].Family = 0
	}
	in.Backlog = match.NewBacklog(lines)
	return in
}

func decisions(plan match.Plan) (all []string) {
	for _, p := range ranked(plan) {
		all = append(all, fmt.Sprint(p.Job, "@", p.host))
	}
	return append(all, fmt.Sprint(plan.Evictions))
}

func TestFamiliesChangeNoPlacementAndNoEviction(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := motley{newScene(t), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
		for range pick(m, 2, 8) {
			m.agents = append(m.agents, m.agent())
		}
		m.Cluster.EndSync(m.agents)
		m.Policy.GatherAfter = time.Hour // An agent whose reservation ends in a round is open to lines that were ruled out before.
		m.queue("a").Preemptible, m.queue("b").Priority, m.queue("b").Quota.CPUs = pick(m, true, false), pick(m, 0.0, 1), pick(m, 5*core, 200*core)
		for range 3 {
			like := m.submit(fmt.Sprintf("queue: %s, %s", pick(m, "a", "b"), pick(m, "", "", "constraints: [{attribute: rack, in: [a]}]", "preferences: [{attribute: rack, in: [b], wait: 15s}]")))
			falling := pick(m, true, false)
			for i := range 120 {
				j := *like
				j.Job, j.line, j.Tasks, j.runFor = lifecycle.JobID(len(m.jobs)+1), fmt.Sprint(len(m.jobs)), pick[int32](m, 1, 1, 3), pick(m, 5*time.Second, time.Hour)
				if j.shape.Amounts.Memory = resources.Milli(12_000-100*i) * 1000; !falling {
					j.shape.Amounts.Memory, j.shape.Amounts.CPUs = resources.Milli(1+m.IntN(12_000))*1000, pick(m, core/2, core, 3*core, 9*core)
					j.shape.Timeout, j.Priority, j.Since = pick(m, 0, 40*time.Second), pick[int32](m, 0, 0, 1), m.Now.Add(-pick(m, 0, time.Minute))
				}
				m.jobs = append(m.jobs, &j)
			}
			m.wait(10 * time.Second)
			m.Backlog, m.Offers = match.NewBacklog(m.lines()), m.offers()
			same(t, "decisions", decisions(match.Match(m.Input)), decisions(match.Match(withoutFamilies(m.Input))))
			m.round()
		}
	})
}

func TestInvariant9ARoundGivesFewOfAFamilysLinesATurn(t *testing.T) {
	const lines = 10_000
	random := rand.New(rand.NewPCG(1, 2))
	for name, tt := range map[string]struct {
		need func(i int) (cpus, mebibytes int)
		// first is the job that should be first in line.
		first lifecycle.JobID
	}{
		"rising":                 {func(i int) (int, int) { return 4, 1000 + i }, 1},
		"falling":                {func(i int) (int, int) { return 4, 20_000 - i }, 1},
		"falling from too large": {func(i int) (int, int) { return 4, 64<<10 + 5000 - i }, 5001},
		"at random":              {func(int) (int, int) { return 2 + random.IntN(7), 1000 + random.IntN(20_000) }, 1},
	} {
		s := newScene(t, host("a", "cpus: 8"))
		s.Policy.GatherAfter, s.Backlog = 0, match.NewBacklog(nil)
		s.Offers = []match.Offer{{ID: "o", AgentID: "a", Role: "*", Amounts: resources.Amounts{CPUs: core, Memory: 500_000}}}
		put := func(job, cpus, mebibytes int) {
			s.Backlog.Put(&match.Line{
				ID: match.LineID(job), Family: 1, Queue: *s.queue("default"), Jobs: []match.Waiting{{Job: lifecycle.JobID(job), Tasks: 1, Since: s.Now}},
				Shape: cluster.Shape{Amounts: resources.Amounts{CPUs: resources.Milli(cpus) * core, Memory: resources.Milli(mebibytes) * 1000}},
			})
		}
		for i := range lines {
			cpus, mebibytes := tt.need(i)
			put(i+1, cpus, mebibytes)
		}
		put(lines+1, 1, 128)
		plan := match.Match(s.Input)
		same(t, name+": decisions", decisions(plan), []string{fmt.Sprint(lines+1, "@a"), "[]"})
		if len(plan.Waits) > 100 {
			t.Errorf("%s: %d lines had a turn", name, len(plan.Waits))
		}
		s.Reservations = plan.Reservations
		reserved := match.View(s.Cluster, match.Match(s.Input).Reservations, s.Policy).GetReservations()
		same(t, name+": first in line", reserved[0].GetJobId(), int64(tt.first))
	}
}

func TestABacklogKeepsItsOrderThroughChanges(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScene(t, host("a", "cpus: 100"))
		s.Backlog, s.Offers = match.NewBacklog(nil), s.offers()
		model := map[match.LineID]match.Waiting{}
		for job := range rapid.IntRange(1, 80).Draw(t, "changes") {
			id := match.LineID(rapid.IntRange(1, 30).Draw(t, "line"))
			if delete(model, id); rapid.IntRange(0, 3).Draw(t, "removal") == 0 {
				s.Backlog.Remove(id)
				continue
			}
			model[id] = match.Waiting{Job: lifecycle.JobID(job + 1), Priority: rapid.Int32Range(0, 2).Draw(t, "priority"), Tasks: 1}
			s.Backlog.Put(&match.Line{ID: id, Family: 1, Queue: *s.queue("default"), Shape: cluster.Shape{Amounts: resources.Amounts{CPUs: core}}, Jobs: []match.Waiting{model[id]}})
		}
		var want []string
		for _, w := range slices.SortedFunc(maps.Values(model), func(a, b match.Waiting) int { return 100*int(b.Priority-a.Priority) + int(a.Job-b.Job) }) {
			want = append(want, fmt.Sprint(w.Job, "@a"))
		}
		same(t, "decisions", decisions(match.Match(s.Input)), append(want, "[]"))
	})
}
