package match_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/explain"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

const core, gib resources.Milli = 1000, 1024 * 1000

// fleet is a round's input on many agents.
type fleet struct {
	match.Input
	agents []*controlv1.Agent
}

// newFleet has agents in racks of 40 and in 3 zones, of which each tenth has GPUs and no
// two the same memory. Each runs 10 tasks of job 1 and offers the rest, in no order.
func newFleet(agents int) *fleet {
	f := &fleet{Input: match.Input{Now: time.Unix(1e9, 0), Policy: match.DefaultPolicy, Cluster: cluster.New(), Limit: math.MaxInt}}
	random, ports := rand.New(rand.NewPCG(1, 1)), []*controlv1.Range{{Begin: 31000, End: 32000}}
	for _, i := range random.Perm(agents) {
		id := fmt.Sprint("5f0c7a52-8d1e-4b7a-9c33-0e6f2d4b8a17-S", i)
		size := resources.Amounts{CPUs: 32 * core, Memory: 128*gib + resources.Milli(i), Disk: 500 * gib}
		if i%10 == 0 {
			size.GPUs = 4000
		}
		f.agents = append(f.agents, &controlv1.Agent{
			Id: id, Hostname: fmt.Sprintf("agent%d.example.com", i), Portions: []*controlv1.Portion{{Role: "*", Amounts: size.Proto(), Ports: ports}},
			Attributes: []*controlv1.Attribute{{Name: "rack", Text: fmt.Sprint("r", i/40)}, {Name: "zone", Text: fmt.Sprint("z", i%3)}},
		})
		// An agent with many cpus left has little memory left.
		part := resources.Milli(random.IntN(20))
		each := resources.Amounts{CPUs: core + part*core/10, Memory: 12*gib - part*gib/2}
		for task := range 10 {
			f.Cluster.Hold(fmt.Sprintf("1.%d.1.0123456789abcdef", 10*i+task), cluster.Holding{
				Job: 1, Queue: "default", AgentID: id, Amounts: each, Since: f.Now.Add(-time.Duration(random.IntN(3600)) * time.Second), Command: 1, Evictable: true,
			})
			size = size.Minus(each)
		}
		f.Offers = append(f.Offers, match.Offer{ID: match.OfferID(id + "-O"), AgentID: id, Role: "*", Amounts: size, Ports: resources.PortsFromProto(ports)})
	}
	f.Cluster.EndSync(f.agents)
	f.Backlog = match.NewBacklog(nil)
	return f
}

// line adds a line of new jobs that have waited for a minute.
func (f *fleet) line(fields string, jobs, tasks int) *match.Line {
	_, shape := shapeOf(fields)
	line := match.Line{
		ID: match.LineID(f.Backlog.Len()), Shape: cluster.ShapeFromProto(shape),
		Queue: match.Queue{Name: "default", Weight: 1, Role: "*", Quota: resources.NoQuota},
	}
	for job := range jobs {
		line.Jobs = append(line.Jobs, match.Waiting{Job: lifecycle.JobID(f.Backlog.Len()<<16 + job + 2), Tasks: int32(tasks), Since: f.Now.Add(-time.Minute)})
	}
	f.Backlog.Put(&line)
	return &line
}

func (f *fleet) measure(b *testing.B, want int) {
	b.Helper()
	if placed := len(ranked(match.Match(f.Input))); placed != want {
		b.Fatalf("placed %d tasks, want %d", placed, want)
	}
	repeat(b, func() { match.Match(f.Input) })
}

// repeat reports CPU time too, which counts the collector and not the machine's other work.
func repeat(b *testing.B, work func()) {
	b.Helper()
	spent := func() int64 {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	b.ReportAllocs()
	runtime.GC()
	before := spent()
	for b.Loop() {
		work()
	}
	b.ReportMetric(float64(spent()-before)/1000/float64(b.N), "cpu-µs/op")
}

var placements = []struct{ name, fields string }{
	{"pack", ""},
	{"spread", "placement: spread"},
	{"pack-constrained", "constraints: [{attribute: zone, not_in: [z0]}, {attribute: hostname, max_per: 2}]"},
	{"spread-constrained", "placement: spread, constraints: [{attribute: zone, not_in: [z0]}, {attribute: hostname, max_per: 2}]"},
}

// Every agent makes an offer. The tasks are of one job, of jobs of two, or each of its own shape.
func BenchmarkRound(b *testing.B) {
	for _, placement := range placements {
		for _, demand := range []string{"job", "pairs", "shapes"} {
			for _, size := range []struct{ agents, tasks int }{{1000, 1000}, {10_000, 1000}, {10_000, 10_000}} {
				b.Run(fmt.Sprintf("%s/%s/agents=%d/tasks=%d", placement.name, demand, size.agents, size.tasks), func(b *testing.B) {
					f := newFleet(size.agents)
					switch demand {
					case "job":
						f.line(placement.fields, 1, size.tasks)
					case "pairs":
						f.line(placement.fields, size.tasks/2, 2)
					default:
						for i := range size.tasks {
							f.line(fmt.Sprintf("resources: {memory: %dMiB}, %s", 1000+i%1000, placement.fields), 1, 1)
						}
					}
					f.measure(b, size.tasks)
				})
			}
		}
	}
}

// Four agents make offers, which job 1 fills. It and two other lines are left waiting.
func BenchmarkSmallRound(b *testing.B) {
	for _, placement := range placements {
		for _, agents := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("%s/agents=%d", placement.name, agents), func(b *testing.B) {
				f := newFleet(agents)
				f.Offers = f.Offers[:4]
				for i := range f.Offers {
					f.Offers[i].Amounts = resources.Amounts{CPUs: core, Memory: 4 * gib}
				}
				f.line(strings.NewReplacer("z0", "z9", "max_per: 2", "max_per: 11").Replace(placement.fields), 1, 1000).Jobs[0].Job = 1
				f.line("resources: {cpus: 16}", 1, 1)
				f.line("constraints: [{attribute: hostname, like: 'agent1.*'}]", 1, 1)
				f.Reservations = match.Match(f.Input).Reservations
				f.measure(b, 4)
			})
		}
	}
}

// The offers are of agents with GPUs, so a new job looks for a better agent. All of those are full.
func BenchmarkRoundOfPoorOffers(b *testing.B) {
	f := newFleet(10_000)
	offers := f.Offers
	f.Offers = nil
	for _, o := range offers {
		if o.Amounts.GPUs == 0 {
			f.Cluster.Hold(o.AgentID, cluster.Holding{Job: 1, AgentID: o.AgentID, Amounts: o.Amounts, Command: 1})
		} else if len(f.Offers) < 4 {
			f.Offers = append(f.Offers, o)
		}
	}
	f.line("", 1, 8).Jobs[0].Since = f.Now
	f.measure(b, 8)
}

// A thousand lines fit on no offer, and one job behind them does.
func BenchmarkMisfits(b *testing.B) {
	for _, misfit := range []struct{ name, fields string }{
		{"too-large", "resources: {cpus: 64, memory: 1%03dMiB}"},
		{"no-room", "resources: {cpus: 30, memory: 1%03dMiB}"},
		{"cpus-or-memory", "resources: {cpus: 16, memory: 80%03dMiB}"},
		{"constraint", "constraints: [{attribute: hostname, in: [gone%d]}]"},
	} {
		for _, size := range []struct{ agents, offers int }{{1000, 1000}, {10_000, 4}, {10_000, 10_000}} {
			b.Run(fmt.Sprintf("%s/agents=%d/offers=%d", misfit.name, size.agents, size.offers), func(b *testing.B) {
				f := newFleet(size.agents)
				f.Offers = f.Offers[:size.offers]
				for i := range 1000 {
					f.line(fmt.Sprintf(misfit.fields, i), 1, 1)
				}
				f.line("", 1, 1)
				for range 2 { // so that an agent is reserved, if any could be
					f.Reservations, f.Now = match.Match(f.Input).Reservations, f.Now.Add(time.Minute)
				}
				f.measure(b, 1)
			})
		}
	}
}

// The round in which a reservation chooses its agent.
func BenchmarkChoiceOfAgentToReserve(b *testing.B) {
	f := newFleet(10_000)
	f.Offers = f.Offers[:4]
	f.line("resources: {cpus: 30}", 1, 1)
	f.Reservations, f.Now = match.Match(f.Input).Reservations, f.Now.Add(time.Minute)
	f.measure(b, 0)
}

// What the cluster state is told of one task.
func BenchmarkBookkeeping(b *testing.B) {
	f, i := newFleet(10_000), 0
	repeat(b, func() {
		i++
		a := f.agents[i%len(f.agents)]
		h := cluster.Holding{Job: 1, Queue: "default", AgentID: a.GetId(), Amounts: resources.Amounts{CPUs: core}, Command: 1}
		f.Cluster.NoteOffer(&controlv1.Offer{Agent: a})
		f.Cluster.Hold("task", h)
		f.Cluster.Release("task")
		f.Cluster.Succeeded(h)
	})
}

// heapOf is how many MiB stay in use for what build returns.
func heapOf[T any](build func() T) float64 {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	built := build()
	runtime.GC()
	runtime.ReadMemStats(&after)
	runtime.KeepAlive(built)
	return float64(after.HeapAlloc-before.HeapAlloc) / (1 << 20)
}

func BenchmarkView(b *testing.B) {
	f := newFleet(10_000)
	encode := func() []byte { return testkit.Must(proto.Marshal(match.View(f.Cluster, f.Reservations, f.Policy))) }
	encoded := encode()
	decode := func() *explain.Explainer {
		var view controlv1.View
		if err := proto.Unmarshal(encoded, &view); err != nil {
			b.Fatal(err)
		}
		return explain.New(&view)
	}
	b.Run("encode", func(b *testing.B) {
		repeat(b, func() { encode() })
		b.ReportMetric(float64(len(encoded))/(1<<20), "MiB-sent")
		b.ReportMetric(heapOf(func() *cluster.State { return newFleet(10_000).Cluster }), "MiB-of-state")
	})
	b.Run("decode", func(b *testing.B) {
		repeat(b, func() { decode() })
		b.ReportMetric(heapOf(decode), "MiB-kept")
	})
	for _, shape := range []struct{ name, fields string }{{"room", placements[2].fields}, {"no-room", "resources: {cpus: 30}"}, {"never", "resources: {cpus: 64}"}} {
		b.Run("explain-"+shape.name, func(b *testing.B) {
			explainer, line := decode(), f.line(shape.fields, 1, 1)
			repeat(b, func() {
				explainer.Fit(explain.Question{Job: 2, Queue: line.Queue, Shape: line.Shape, Since: f.Now, Now: f.Now})
			})
		})
	}
}

// A thousand urgent tasks arrive. With room they are placed; in a full cluster each gets victims.
func BenchmarkPreemption(b *testing.B) {
	const tasks, fields = 1000, "resources: {cpus: 2, memory: 8GiB}"
	b.Run("room", func(b *testing.B) {
		f := newFleet(10_000)
		f.line(fields, 1, tasks)
		f.measure(b, tasks)
	})
	b.Run("victims", func(b *testing.B) {
		f := newFleet(10_000)
		for _, o := range f.Offers {
			f.Cluster.Hold(o.AgentID, cluster.Holding{Job: 1, Queue: "default", AgentID: o.AgentID, Amounts: o.Amounts, Since: f.Now.Add(-time.Hour), Evictable: true})
		}
		urgent := &f.line(fields, 1, tasks).Queue
		spare := *urgent
		spare.Preemptible, urgent.Name, urgent.Priority = true, "urgent", 1
		f.Offers, f.Queues = nil, map[string]match.Queue{spare.Name: spare, urgent.Name: *urgent}
		if evicted := len(match.Match(f.Input).Evictions); evicted < tasks/10 {
			b.Fatalf("evicted %d tasks", evicted)
		}
		f.measure(b, 0)
	})
}
