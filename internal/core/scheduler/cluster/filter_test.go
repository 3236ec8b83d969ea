package cluster

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func TestMain(m *testing.M) {
	testkit.SeedProperties()
	os.Exit(m.Run())
}

var now = time.Unix(1e9, 0)

func one[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "one") }

func drawAmounts(t *rapid.T, sizes ...resources.Milli) resources.Amounts {
	return resources.Amounts{CPUs: one(t, sizes...), Memory: one(t, sizes...), GPUs: one[resources.Milli](t, 0, 0, 0, 1000)}
}

func drawAgent(t *rapid.T, number int) *controlv1.Agent {
	name, generation := fmt.Sprint("host", number), one[int64](t, 1, 2, 3)
	a := &controlv1.Agent{
		Id: name, Hostname: name, Inactive: number%11 == 10,
		Attributes: []*controlv1.Attribute{{Name: "gen", Text: fmt.Sprint(generation), Numbers: []*controlv1.Range{{Begin: 1000 * generation, End: 1000 * generation}}}},
		Allocated:  &controlv1.Load{Amounts: resources.Amounts{CPUs: one[resources.Milli](t, 0, 0, 1500)}.Proto()},
	}
	for _, rack := range one(t, nil, []string{"a"}, []string{"b"}, []string{"c", "a"}) {
		a.Attributes = append(a.Attributes, &controlv1.Attribute{Name: "rack", Text: rack})
	}
	for _, role := range one(t, []string{"*"}, []string{"*", "batch"}) {
		a.Portions = append(a.Portions, &controlv1.Portion{
			Role: role, Amounts: drawAmounts(t, 2000, 8000).Proto(), Ports: one(t, nil, []*controlv1.Range{{Begin: 1, End: 3}}),
		})
	}
	if number%7 == 6 {
		a.Maintenance = &tenderv1.Maintenance{Start: timestamppb.New(now.Add(one(t, time.Minute, 2*time.Hour)))}
	}
	return a
}

func drawShape(t *rapid.T) *Shape {
	constraints := []Constraint{
		{Attribute: "rack", In: []string{"a"}},
		{Attribute: "rack", NotIn: []string{"a"}},
		{Attribute: "gen", In: []string{"01", "3"}},
		{Attribute: "gen", In: []string{"2"}, OrMore: true},
		{Attribute: "hostname", Like: "host1.*"},
	}
	return &Shape{
		Amounts: drawAmounts(t, 1000, 1000, 7000), Ports: one(t, 0, 0, 2), FixedPorts: one(t, nil, nil, []int32{2}),
		Timeout:     one(t, 0, 30*time.Second),
		Constraints: one(t, nil, []Constraint{one(t, constraints...)}),
		Preferences: one(t, nil, []Preference{{one(t, constraints...), one(t, 0, time.Minute)}}),
		Caps:        one(t, nil, []Cap{{"rack", 2}}, []Cap{{"hostname", 1}, {"gen", 3}}),
		Executor:    one(t, Executor{}, Executor{Key: "k", Amounts: resources.Amounts{CPUs: 1000}, Alone: one(t, false, true)}),
	}
}

// change does one of the things that an index must follow.
func change(t *rapid.T, c *State, step int) {
	a, id := one(t, c.present...), fmt.Sprint(step)
	h := Holding{Job: one[lifecycle.JobID](t, 1, 2), AgentID: a.ID, Amounts: drawAmounts(t, 1000, 2000), Ports: one(t, nil, []int32{2})}
	switch one(t, "start", "start", "start", "end", "executor", "quarantine", "offer") {
	case "start":
		c.Hold(id, h)
	case "end":
		c.Release(fmt.Sprint(rapid.IntRange(0, step).Draw(t, "task")))
	case "executor":
		c.StartExecutor(id, Executor{Key: "k"}, Holding{AgentID: a.ID, Amounts: h.Amounts})
	case "quarantine":
		a.health.quarantinedUntil, c.index = now.Add(one(t, -time.Second, time.Second)), nil
	case "offer":
		c.NoteOffer(&controlv1.Offer{Agent: drawAgent(t, one(t, a.Number, 200+step)), Amounts: h.Amounts.Proto()})
	}
}

func TestFilterJudgesAsALookAtEachAgentDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, cordoned := New(), map[string]bool{"host2": true, "gone": true}
		agents := make([]*controlv1.Agent, one(t, 3, 20, 64, 150))
		for i := range agents {
			agents[i] = drawAgent(t, i)
		}
		c.EndSync(agents)
		for step := range 30 {
			change(t, c, step)
			shape := drawShape(t)
			task := Task{Shape: shape, Role: one(t, "*", "batch"), Counts: c.JobCounts(1, shape)}
			filter := c.Filter(now, time.Hour, cordoned)
			reasons, fitting := filter.Reasons(task), filter.FitNow(filter.All, task)
			for _, a := range c.present {
				if want := reasonOf(c, a, task, cordoned); !reasons[want].Has(a.Number) || fitting.Has(a.Number) != (want.Kind == Fits) {
					t.Fatalf("%s should have the reason %+v for %+v", a.ID, want, shape)
				}
			}
		}
	})
}

// reasonOf judges one agent for a task of job 1, with no index.
func reasonOf(c *State, a *Agent, t Task, cordoned map[string]bool) Reason {
	fails := func(c Constraint) bool {
		return (len(c.NotIn) > 0) == slices.ContainsFunc(a.attributes, func(attr attribute) bool {
			return attr.name == c.Attribute && (attr.among(slices.Concat(c.In, c.NotIn), c.OrMore) || (c.Like != "" && c.matcher()(attr.text)))
		})
	}
	reached := func(limit Cap) bool {
		own, _ := a.attributeText(limit.Attribute)
		for _, h := range c.holdings {
			if value, _ := c.agents[h.AgentID].attributeText(limit.Attribute); h.Job == 1 && value == own {
				limit.Max--
			}
		}
		return limit.Max <= 0
	}
	var reasons []Reason
	at := func(kind ReasonKind, index int) {
		if index >= 0 {
			reasons = append(reasons, Reason{Kind: kind, Index: index})
		}
	}
	when := func(kind ReasonKind, holds bool) { at(kind, slices.Index([]bool{holds}, true)) }
	short := func(kind ReasonKind, has, need Load) {
		if name, lacks := has.Lacks(need); lacks {
			reasons = append(reasons, Reason{Kind: kind, Resource: name})
		}
	}
	at(FailsConstraint, slices.IndexFunc(t.Constraints, fails))
	at(LacksAttribute, slices.IndexFunc(t.Caps, func(limit Cap) bool { _, ok := a.attributeText(limit.Attribute); return !ok }))
	at(LacksFixedPort, slices.IndexFunc(t.FixedPorts, func(port int32) bool { return !a.hasPort(t.Role, port) }))
	short(TooSmall, a.SizeFor(t.Role), t.Load())
	when(Inactive, a.inactive)
	when(Cordoned, cordoned[a.Hostname])
	when(Quarantined, a.health.quarantined(now))
	when(NearMaintenance, !a.maintenance.admits(t.Timeout, now, time.Hour))
	at(AtCap, slices.IndexFunc(t.Caps, reached))
	at(FailsPreference, slices.IndexFunc(t.Preferences, func(p Preference) bool { return t.Waited < p.Wait && fails(p.Constraint) }))
	short(HeldByOthers, a.AvailableTo(t.Role), t.Load())
	when(PortInUse, t.NeedsAnyOf(a.Ports))
	short(TooLittleFree, a.FreeFor(t.Role), t.Need(a.NeedsExecutor(t.Shape)))
	when(Fits, true)
	return reasons[0]
}
