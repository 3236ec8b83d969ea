package matcher_test

import (
	gocmp "cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/internal/matcher"
	"github.com/tender-scheduler/tender/internal/resources"
)

func drawAmounts(t *rapid.T, most int64) resources.Amounts {
	amount := func(least int64) resources.Milli {
		return resources.Milli(100 * rapid.Int64Range(least, most).Draw(t, "amount"))
	}
	return resources.Amounts{CPUs: amount(1), Memory: amount(1), Disk: amount(0), GPUs: amount(0)}
}

func drawInput(t *rapid.T) matcher.Input {
	roles, racks := rapid.SampledFrom([]string{"*", "*", "batch"}), rapid.SampledFrom([]string{"r0", "r1"})
	in := matcher.Input{Usage: matcher.NewUsage(), Limit: rapid.SampledFrom([]int{1000, 1000, 3}).Draw(t, "limit")}
	for i := range int32(rapid.IntRange(0, 8).Draw(t, "offers")) {
		agent := rapid.IntRange(0, 3).Draw(t, "agent")
		o := offer(fmt.Sprint("host", agent), fmt.Sprint("r", agent%2), 0)
		o.ID, o.Role, o.Amounts = matcher.OfferID(fmt.Sprint("O", i)), roles.Draw(t, "role"), drawAmounts(t, 12).Plus(drawAmounts(t, 12))
		o.Ports = resources.Ports{{Begin: 10 * i, End: 10*i + rapid.Int32Range(0, 3).Draw(t, "ports")}}
		in.Offers = append(in.Offers, o)
	}
	queues := []matcher.Queue{queue("a", 0), queue("b", 0), queue("c", 1)}
	queues[1].Role, queues[2].Quota.CPUs = roles.Draw(t, "role"), 100*resources.Milli(rapid.IntRange(1, 20).Draw(t, "quota"))
	arrivals := rapid.Permutation([]lifecycle.JobID{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}).Draw(t, "arrivals")
	for jobs := range slices.Chunk(arrivals[:rapid.IntRange(0, 12).Draw(t, "jobs")], 2) {
		l := matcher.Line{
			ID: matcher.LineID(jobs[0]), Queue: rapid.SampledFrom(queues).Draw(t, "queue"), Retry: rapid.Bool().Draw(t, "retry"),
			Shape: matcher.Shape{Amounts: drawAmounts(t, 4), Ports: rapid.IntRange(0, 2).Draw(t, "ports")},
		}
		if rapid.Bool().Draw(t, "constrained") {
			l.Shape.Filters = []matcher.Filter{{Attribute: "rack", In: []string{racks.Draw(t, "rack")}}}
		}
		for _, job := range jobs {
			l.Jobs = append(l.Jobs, matcher.Waiting{Job: job, Priority: rapid.Int32Range(0, 1).Draw(t, "priority"), Tasks: rapid.Int32Range(1, 4).Draw(t, "tasks")})
		}
		slices.SortFunc(l.Jobs, func(a, b matcher.Waiting) int { return gocmp.Or(int(b.Priority-a.Priority), int(a.Job-b.Job)) })
		in.Lines = append(in.Lines, l)
	}
	return in
}

// ledger follows a plan's placements with arithmetic of its own.
type ledger struct {
	free   map[roomKey]resources.Amounts
	ports  map[roomKey][]int32
	racks  map[roomKey]string
	queues map[string]resources.Amounts
}

type roomKey struct{ agent, role string }

func newLedger(offers []matcher.Offer) *ledger {
	l := &ledger{map[roomKey]resources.Amounts{}, map[roomKey][]int32{}, map[roomKey]string{}, map[string]resources.Amounts{}}
	for _, o := range offers {
		key := roomKey{o.Agent.ID, o.Role}
		l.free[key], l.racks[key] = l.free[key].Plus(o.Amounts), o.Agent.Attributes[1].Text
		for port := o.Ports[0].Begin; port <= o.Ports[0].End; port++ {
			l.ports[key] = append(l.ports[key], port)
		}
	}
	return l
}

func (l *ledger) fits(line *matcher.Line, key roomKey) bool {
	return key.role == line.Queue.Role && l.free[key].Holds(line.Shape.Amounts) && len(l.ports[key]) >= line.Shape.Ports &&
		(len(line.Shape.Filters) == 0 || line.Shape.Filters[0].In[0] == l.racks[key]) &&
		line.Queue.Quota.Holds(l.queues[line.Queue.Name].Plus(line.Shape.Amounts))
}

func (l *ledger) take(t *rapid.T, p placed) {
	key := roomKey{p.agent.ID, p.Line.Queue.Role}
	if !l.fits(p.Line, key) {
		t.Fatalf("job %v does not fit in what is left of %v: %v", p.Job, key, l.free[key])
	}
	had := len(l.ports[key])
	l.ports[key] = slices.DeleteFunc(l.ports[key], func(port int32) bool { return slices.Contains(p.Ports, port) })
	if had-len(l.ports[key]) != p.Line.Shape.Ports || len(p.Ports) != p.Line.Shape.Ports {
		t.Fatalf("job %v got ports %v, and needs %d free ones", p.Job, p.Ports, p.Line.Shape.Ports)
	}
	l.free[key] = l.free[key].Minus(p.Line.Shape.Amounts)
	l.queues[p.Line.Queue.Name] = l.queues[p.Line.Queue.Name].Plus(p.Line.Shape.Amounts)
}

func TestNeverOvercommitsAnOffer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := drawInput(t)
		l := newLedger(in.Offers)
		for _, p := range ranked(matcher.Match(in)) {
			l.take(t, p)
		}
	})
}

func TestATaskThatFitsIsNeverPassedOverForALaterOne(t *testing.T) {
	type task struct {
		line *matcher.Line
		matcher.Waiting
	}
	newness := map[bool]int{true: 0, false: 1}
	rapid.Check(t, func(t *rapid.T) {
		in := drawInput(t)
		var tasks []task
		for i := range in.Lines {
			for _, job := range in.Lines[i].Jobs {
				tasks = append(tasks, slices.Repeat([]task{{&in.Lines[i], job}}, int(job.Tasks))...)
			}
		}
		slices.SortFunc(tasks, func(a, b task) int {
			return gocmp.Or(gocmp.Compare(b.line.Queue.Priority, a.line.Queue.Priority), int(b.Priority-a.Priority),
				newness[a.line.Retry]-newness[b.line.Retry], int(a.Job-b.Job))
		})
		l, placements, count := newLedger(in.Offers), ranked(matcher.Match(in)), 0
		for _, task := range tasks {
			if count < len(placements) && placements[count].Job == task.Job {
				l.take(t, placements[count])
				count++
				continue
			}
			for key := range l.free {
				if count < in.Limit && l.fits(task.line, key) {
					t.Fatalf("job %v fits in %v, and was passed over", task.Job, key)
				}
			}
		}
		if count < len(placements) || count > in.Limit {
			t.Fatalf("%d of %d placements are in order, under a limit of %d", count, len(placements), in.Limit)
		}
	})
}

func TestInvariant5EveryOfferIsAnsweredOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := drawInput(t)
		plan := matcher.Match(in)
		answered := slices.Concat(plan.Declines, plan.Kept)
		rooms := map[roomKey]bool{}
		for _, accept := range plan.Accepts {
			answered = append(answered, accept.Offers...)
			rooms[roomKey{accept.Agent.ID, accept.Placements[0].Line.Queue.Role}] = true
		}
		var offered []matcher.OfferID
		for _, o := range in.Offers {
			offered = append(offered, o.ID)
		}
		if slices.Sort(answered); !slices.Equal(answered, offered) || len(rooms) != len(plan.Accepts) {
			t.Fatalf("offers %v got %d accepts for %d rooms, and answers for %v", offered, len(plan.Accepts), len(rooms), answered)
		}
		if len(plan.Kept) > 0 && len(ranked(plan)) < in.Limit {
			t.Fatalf("kept %v before the limit", plan.Kept)
		}
	})
}

func TestSameInputSameOutputInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := drawInput(t)
		before, first := fmt.Sprint(in, *in.Usage), matcher.Match(in)
		if fmt.Sprint(in, *in.Usage) != before {
			t.Fatal("Match changed its input")
		}
		in.Offers = rapid.Permutation(in.Offers).Draw(t, "offers")
		in.Lines = rapid.Permutation(in.Lines).Draw(t, "lines")
		if diff := cmp.Diff(first, matcher.Match(in)); diff != "" {
			t.Fatal(diff)
		}
	})
}
