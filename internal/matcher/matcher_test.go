package matcher_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/matcher"
	"github.com/tender-scheduler/tender/internal/resources"
	"github.com/tender-scheduler/tender/internal/testkit"
)

func TestMain(m *testing.M) {
	testkit.SeedProperties()
	os.Exit(m.Run())
}

var noQuota = resources.Amounts{CPUs: resources.Unlimited, Memory: resources.Unlimited, Disk: resources.Unlimited, GPUs: resources.Unlimited}

func cpus(n float64) resources.Amounts { return resources.Amounts{CPUs: resources.Round(n)} }

func queue(name string, priority float64) matcher.Queue {
	return matcher.Queue{Name: name, Priority: priority, Role: "*", Quota: noQuota}
}

func line(q matcher.Queue, size float64, jobs ...matcher.Waiting) matcher.Line {
	return matcher.Line{ID: matcher.LineID(jobs[0].Job), Queue: q, Shape: matcher.Shape{Amounts: cpus(size)}, Jobs: jobs}
}

func offer(host, rack string, size float64) matcher.Offer {
	agent := matcher.AgentFromProto(&controlv1.Agent{Id: host, Hostname: host})
	if rack != "" {
		agent.Attributes = append(agent.Attributes, matcher.Attribute{Name: "rack", Text: rack})
	}
	return matcher.Offer{ID: matcher.OfferID(fmt.Sprint(host, "/", size)), Agent: agent, Role: "*", Amounts: cpus(size)}
}

func match(lines []matcher.Line, offers ...matcher.Offer) matcher.Plan {
	return matcher.Match(matcher.Input{Lines: lines, Offers: offers, Usage: matcher.NewUsage(), Limit: 100})
}

// wantPlaced compares the placements, as job@host in order of decision.
func wantPlaced(t *testing.T, plan matcher.Plan, want ...string) {
	t.Helper()
	var got []string
	for _, p := range ranked(plan) {
		got = append(got, fmt.Sprintf("%v@%s", p.Job, p.agent.Hostname))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

type placed struct {
	matcher.Placement
	agent matcher.Agent
}

func ranked(plan matcher.Plan) []placed {
	var all []placed
	for _, accept := range plan.Accepts {
		for _, p := range accept.Placements {
			all = append(all, placed{p, accept.Agent})
		}
	}
	slices.SortFunc(all, func(a, b placed) int { return a.Rank - b.Rank })
	return all
}

func TestOrderIsQueueThenPriorityThenRetryThenArrival(t *testing.T) {
	retries := line(queue("low", 0), 1, matcher.Waiting{Job: 4, Tasks: 1})
	retries.Retry = true
	wantPlaced(t, match([]matcher.Line{
		line(queue("low", 0), 1, matcher.Waiting{Job: 5, Priority: 1, Tasks: 1}, matcher.Waiting{Job: 1, Tasks: 1}, matcher.Waiting{Job: 3, Tasks: 1}),
		line(queue("other", 0), 2, matcher.Waiting{Job: 2, Tasks: 1}),
		retries,
		line(queue("high", 0.5), 1, matcher.Waiting{Job: 6, Priority: -9, Tasks: 1}),
	}, offer("a", "", 10)), "6@a", "5@a", "4@a", "1@a", "2@a", "3@a")
}

func TestOffersOfOneAgentMergeAndTheRestAreDeclined(t *testing.T) {
	plan := match([]matcher.Line{line(queue("q", 0), 3, matcher.Waiting{Job: 1, Tasks: 2})},
		offer("b", "", 2), offer("a", "", 2.5), offer("b", "", 1))
	wantPlaced(t, plan, "1@b")
	if diff := cmp.Diff([]matcher.OfferID{"a/2.5"}, plan.Declines); diff != "" {
		t.Error(diff)
	}
	if len(plan.Waits) != 1 || plan.Waits[0].Reason != matcher.NoRoom {
		t.Errorf("waits = %v, want one for lack of room", plan.Waits)
	}
}

func TestLineThatRunsOutWhileItFitsIsShallow(t *testing.T) {
	cut := line(queue("q", 0), 1, matcher.Waiting{Job: 1, Tasks: 1})
	cut.More = true
	if plan := match([]matcher.Line{cut}, offer("a", "", 2)); len(plan.Shallow) != 1 {
		t.Errorf("with room for more, shallow = %v", plan.Shallow)
	}
	if plan := match([]matcher.Line{cut}, offer("a", "", 1)); len(plan.Shallow) != 0 || len(plan.Waits) != 1 {
		t.Errorf("with no room for more, shallow = %v and waits = %v", plan.Shallow, plan.Waits)
	}
}

func TestConstraints(t *testing.T) {
	for name, tt := range map[string]struct {
		constraint *tenderv1.Constraint
		want       []string
	}{
		"in":       {&tenderv1.Constraint{Attribute: "rack", In: []string{"r10", "x"}}, []string{"1@c"}},
		"not_in":   {&tenderv1.Constraint{Attribute: "rack", NotIn: []string{"r1"}}, []string{"1@c", "1@d"}},
		"like":     {&tenderv1.Constraint{Attribute: "rack", Like: "r."}, []string{"1@a", "1@b"}},
		"like all": {&tenderv1.Constraint{Attribute: "rack", Like: "r|r10"}, []string{"1@c"}},
		"hostname": {&tenderv1.Constraint{Attribute: "hostname", In: []string{"d"}}, []string{"1@d"}},
		"max_per":  {&tenderv1.Constraint{Attribute: "rack", MaxPer: 1}, []string{"1@a", "1@c"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := line(queue("q", 0), 1, matcher.Waiting{Job: 1, Tasks: 4})
			l.Shape = testkit.Must(matcher.ShapeFromProto(&controlv1.Shape{
				Amounts: cpus(1).Proto(), Constraints: []*tenderv1.Constraint{tt.constraint},
			}))
			wantPlaced(t, match([]matcher.Line{l}, offer("a", "r1", 1), offer("b", "r1", 1), offer("c", "r10", 1), offer("d", "", 1)), tt.want...)
		})
	}
}

func TestNumericAttributesCompareAsNumbers(t *testing.T) {
	o := offer("a", "", 1)
	o.Agent.Attributes = []matcher.Attribute{
		{Name: "os", Text: "22.1", Numbers: []matcher.Span{{Begin: 22_100, End: 22_100}}},
		{Name: "slots", Text: "[1-4]", Numbers: []matcher.Span{{Begin: 1000, End: 4000}}},
	}
	for _, tt := range []struct {
		filter matcher.Filter
		want   []string
	}{
		{matcher.Filter{Attribute: "os", In: []string{"22.10"}}, []string{"1@a"}},
		{matcher.Filter{Attribute: "os", NotIn: []string{"22.10"}}, nil},
		{matcher.Filter{Attribute: "slots", In: []string{"x", "04"}}, []string{"1@a"}},
		{matcher.Filter{Attribute: "slots", In: []string{"5"}}, nil},
	} {
		l := line(queue("q", 0), 1, matcher.Waiting{Job: 1, Tasks: 1})
		l.Shape.Filters = []matcher.Filter{tt.filter}
		wantPlaced(t, match([]matcher.Line{l}, o), tt.want...)
	}
}

func TestJobsThatShareALineSpreadEachForItself(t *testing.T) {
	l := line(queue("q", 0), 1, matcher.Waiting{Job: 1, Tasks: 9}, matcher.Waiting{Job: 2, Tasks: 1})
	l.Shape.Spreads = []matcher.Spread{{Attribute: "hostname", Max: 1}}
	wantPlaced(t, match([]matcher.Line{l}, offer("a", "", 9), offer("b", "", 9)), "1@a", "1@b", "2@a")
}

func TestRunningTasksCountTowardQuotaAndSpread(t *testing.T) {
	capped := queue("capped", 0)
	capped.Quota.CPUs = resources.Round(3)
	l := line(capped, 1, matcher.Waiting{Job: 1, Tasks: 9})
	l.Shape.Spreads = []matcher.Spread{{Attribute: "rack", Max: 2}}
	usage := matcher.NewUsage()
	usage.Meet(offer("full", "r1", 0).Agent)
	holding := matcher.Holding{Job: 1, Queue: "capped", AgentID: "full", Amounts: cpus(1)}
	in := matcher.Input{Lines: []matcher.Line{l}, Offers: []matcher.Offer{offer("a", "r1", 9), offer("b", "r2", 9)}, Usage: usage, Limit: 100}

	usage.Add(holding)
	wantPlaced(t, matcher.Match(in), "1@a", "1@b")
	usage.Remove(holding)
	wantPlaced(t, matcher.Match(in), "1@a", "1@a", "1@b")
}

func TestInvariant9AJobThatFitsIsFoundBehindAnyThatDoNot(t *testing.T) {
	huge := line(queue("q", 1), 64, matcher.Waiting{Job: 1, Tasks: 100_000_000})
	huge.More = true
	plan := match([]matcher.Line{huge, line(queue("q", 0), 1, matcher.Waiting{Job: 2, Tasks: 1})}, offer("a", "", 8))
	wantPlaced(t, plan, "2@a")
	if len(plan.Shallow) > 0 {
		t.Error("the matcher asks to read on in a line that does not fit")
	}
}
