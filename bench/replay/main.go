// Command replay runs three production traces through Tender's matcher and two
// baselines. docs/design/fairness-and-waits.md gives its method and results.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/tender-scheduler/tender/bench/sim"
	"github.com/tender-scheduler/tender/bench/trace"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
	"github.com/tender-scheduler/tender/internal/platform/duration"
)

const maxScale = 64

type options struct {
	traces, plot string
	load         float64
	scale        int
	policy       match.Policy
}

func main() {
	o := options{policy: match.DefaultPolicy}
	flag.StringVar(&o.traces, "traces", "", "the `directory` that holds the traces")
	flag.StringVar(&o.plot, "plot", "", "an SVG `file` to draw the figures in")
	flag.Float64Var(&o.load, "load", 1, "the offered load on the scarcest resource")
	flag.IntVar(&o.scale, "scale", 1, "multiplies the number of agents")
	flag.Func("gather-after", "the `duration` that a job is first in line before room is gathered for it (default: the launcher's)", func(text string) (err error) {
		o.policy.GatherAfter, err = duration.Parse(text)
		return err
	})
	flag.Func("half-life", "the `duration` after which past use counts half (default: the launcher's)", func(text string) (err error) {
		o.policy.HalfLife, err = duration.Parse(text)
		return err
	})
	flag.Float64Var(&o.policy.GatherIdle, "gather-idle", o.policy.GatherIdle, "the share of the cluster that may stand idle to keep a queue's jobs in order")
	flag.Parse()
	if err := run(o, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "replay:", err)
		os.Exit(1)
	}
}

func run(o options, out io.Writer) error {
	switch {
	case o.traces == "":
		return errors.New("-traces must name the directory that holds the traces")
	case o.scale < 1 || o.scale > maxScale:
		return fmt.Errorf("-scale must be from 1 to %d", maxScale)
	case o.policy.GatherAfter < 0:
		return errors.New("-gather-after must not be negative")
	}
	sources, err := readTraces(o.traces, o.scale)
	if err != nil {
		return err
	}
	comparisons := make([]comparison, len(sources))
	for i, s := range sources {
		if comparisons[i], err = compare(s, o.load, o.policy); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	if _, err := io.WriteString(out, report(comparisons)); err != nil || o.plot == "" {
		return err
	}
	return os.WriteFile(o.plot, []byte(plot(comparisons)), 0o644)
}

// source is a trace, and the cluster that it is replayed on.
type source struct {
	name   string
	agents []trace.Size
	jobs   []trace.Job
	// forGangs, if any, are agents to replay it on as gangs too.
	forGangs []trace.Size
}

// readTraces gives each trace scale times its usual number of agents.
func readTraces(dir string, scale int) ([]source, error) {
	nasa, nasaErr := parseFile(dir, "NASA-iPSC-1993-3.1-cln.swf", trace.ParseSWF)
	lcg, lcgErr := parseFile(dir, "LCG-2005-first15000.swf", trace.ParseSWF)
	pods, podsErr := parseFile(dir, "openb_pod_list_default.csv", trace.ParsePods)
	nodes, nodesErr := parseFile(dir, "openb_node_list_all_node.csv", trace.ParseNodes)
	return []source{
		{"NASA", alike(scale, 128), nasa, alike(16*scale, 8)}, // a task cannot span agents, and some take the whole machine
		{"LCG", alike(64*scale, 16), lcg, nil},
		{"Alibaba", trace.Sample(nodes, 16*scale), pods, nil},
	}, errors.Join(nasaErr, lcgErr, podsErr, nodesErr)
}

func alike(agents int, cpus float64) []trace.Size {
	return slices.Repeat([]trace.Size{{trace.CPUs: resources.Round(cpus)}}, agents)
}

func parseFile[T any](dir, name string, parse func(string) ([]T, error)) ([]T, error) {
	path := filepath.Join(dir, name)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	items, err := parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return items, nil
}

// weights are those of the two queues whose shares are measured.
var weights = []float64{3, 1}

// One job in urgentEach is urgent, and one in estimateEach gets an estimate.
const urgentEach, estimateEach = 20, 100

// comparison is all that is measured on one trace.
type comparison struct {
	name     string
	workload trace.Workload
	// compression is how many times faster the jobs arrive than in the trace.
	compression               float64
	firstCome, greedy, tender sim.Figures
	// shares last until a queue has started all its jobs, and earlyShares until half.
	shares, earlyShares []float64
	// gangs is zero unless the trace was replayed as gangs.
	gangs sim.Figures
	// urgent and preempting are the same workload without preemption and with it.
	urgent, preempting sim.Schedule
	// estimated has the estimates of the run that tender measures.
	estimated sim.Schedule
}

type result struct {
	name string
	sim.Figures
}

func (c comparison) results() []result {
	return []result{{"First come", c.firstCome}, {"Greedy", c.greedy}, {"Tender", c.tender}}
}

func compare(s source, load float64, policy match.Policy) (comparison, error) {
	recorded, err := trace.NewWorkload(s.agents, s.jobs)
	if err != nil {
		return comparison{}, err
	}
	w, err := recorded.AtLoad(load)
	if err != nil {
		return comparison{}, err
	}
	var failure error
	replay := func(w trace.Workload, s sim.Scheduler) sim.Schedule {
		schedule, err := sim.Run(w, s)
		failure = errors.Join(failure, err)
		return schedule
	}
	tender := func(w trace.Workload, estimateEach int, queues ...match.Queue) sim.Schedule {
		return replay(w, sim.Tender(w, sim.Settings{Policy: policy, Queues: queues, EstimateEach: estimateEach}))
	}
	plain, first := match.Queue{Weight: 1}, match.Queue{Weight: 1, Priority: 1}
	firstCome, greedy := replay(w, sim.FirstCome(w)), replay(w, sim.Greedy(w))
	shared := tender(w.Backlog(len(weights)), 0, match.Queue{Weight: weights[0]}, match.Queue{Weight: weights[1]})
	c := comparison{
		name: s.name, workload: w, compression: float64(recorded.Span()) / float64(w.Span()), estimated: tender(w, estimateEach, plain),
		urgent: tender(w.Urgent(urgentEach), 0, plain, first), preempting: tender(w.Urgent(urgentEach), 0, match.Queue{Weight: 1, Preemptible: true}, first),
	}
	if s.forGangs != nil {
		if gangs := tender(w.AsGangs(s.forGangs), 0, plain); failure == nil {
			c.gangs = gangs.Measure()
		}
	}
	if failure != nil {
		return c, failure
	}
	c.firstCome, c.greedy, c.tender = firstCome.Measure(), greedy.Measure(), c.estimated.Measure()
	c.shares, c.earlyShares = shared.Shares(len(weights), 100), shared.Shares(len(weights), 50)
	return c, nil
}
