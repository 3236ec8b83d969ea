// Command speed measures Tender beside its baselines, and judges each ratio against its
// goal. docs/design/performance.md gives the method and the results.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
	"github.com/tender-scheduler/tender/internal/platform/daemon"
)

// A row adds its figures to the bench. It fails unless all of its work was done.
type row struct {
	name    string
	measure func(*bench, context.Context) error
}

var rows = []row{
	{"mesos", (*bench).mesos},
	{"neighbour", (*bench).neighbour},
	{"tick", (*bench).tick},
	{"tasks", (*bench).tasks},
	{"queue", (*bench).queue},
	{"latency", (*bench).latency},
	{"processes", (*bench).processes},
	{"slurm", (*bench).slurm},
	{"backlog", (*bench).backlog},
	{"matcher", (*bench).matcher},
	{"watchers", (*bench).watchers},
	{"access", (*bench).access},
	{"history", (*bench).history},
	{"search", (*bench).search},
	{"memory", (*bench).memory},
	{"overload", (*bench).overload},
	{"costly", (*bench).costly},
	{"idle", (*bench).idle},
	{"stall", (*bench).stall},
	{"executors", (*bench).executors},
	{"map", (*bench).mapLines},
	{"hop", (*bench).hop},
	{"graphs", (*bench).graphs},
	{"logs", (*bench).logs},
	{"outputs", (*bench).outputs},
	{"schedules", (*bench).schedules},
	{"workflows", (*bench).workflows},
}

type options struct {
	rig.Config
	only, plot, workflowDir string
	rounds                  int
	scale                   float64
}

func main() {
	o := options{Config: rig.Config{Warnings: os.Stderr}}
	flag.StringVar(&o.only, "only", "", "measure only these `rows`, with commas: "+strings.Join(names(rows), ", "))
	flag.IntVar(&o.rounds, "rounds", 3, "how many times each side is measured")
	flag.Float64Var(&o.scale, "scale", 1, "multiply the sizes by this `factor`")
	flag.StringVar(&o.plot, "plot", "", "write an SVG plot to this `file`")
	flag.StringVar(&o.workflowDir, "workflows", "", "the `directory` of the recorded workflows, as CSV files")
	flag.StringVar(&o.Mesos, "mesos", "", "the `directory` of mesos-master and mesos-agent")
	flag.StringVar(&o.Released, "released", "", "the `directory` of the last release's programs")
	flag.StringVar(&o.Bin, "bin", "bin", "build the programs into this `directory`")
	flag.StringVar(&o.Profiles, "profiles", "", "keep the programs' CPU profiles in this `directory`")
	flag.Parse()
	if err := run(daemon.Interruptible(), o, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "speed:", err)
		os.Exit(1)
	}
}

// run goes on after a row that fails, and reports the others.
func run(ctx context.Context, o options, out, progress io.Writer) (err error) {
	defer daemon.PaceGC()() // the baselines run here, and get what the services have
	chosen, err := o.check()
	if err != nil {
		return err
	}
	b := &bench{options: o, progress: progress}
	if b.rig, err = rig.Start(ctx, o.Config); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.rig.Close()) }()
	var failures []error
	for _, r := range chosen {
		start := time.Now()
		b.row = r.name
		if err := r.measure(b, ctx); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
		}
		fmt.Fprintf(progress, "%s took %.0f s\n", r.name, time.Since(start).Seconds())
	}
	fmt.Fprintf(out, "Medians, with the least and the greatest round. Rounds: %d. Scale: %g. Cores: %d. %s. %s.\n\n%s",
		o.rounds, o.scale, runtime.NumCPU(), runtime.Version(), b.rig.Postgres(), score.Table(b.figures))
	if len(b.costs) > 0 {
		fmt.Fprint(out, "\n", score.CostTable(b.costs, costColumns, rig.Cluster))
	}
	if o.plot == "" || len(failures) > 0 {
		return errors.Join(failures...)
	}
	return os.WriteFile(o.plot, []byte(score.Plot(b.figures)), 0o644)
}

// check returns the rows to measure.
func (o options) check() ([]row, error) {
	switch {
	case o.rounds < 1:
		return nil, errors.New("-rounds must be at least 1")
	case !(o.scale > 0 && o.scale <= 10):
		return nil, errors.New("-scale must be above 0, and at most 10")
	case o.only == "":
		return rows, nil
	}
	var chosen []row
	for name := range strings.SplitSeq(o.only, ",") {
		i := slices.Index(names(rows), strings.ToLower(strings.TrimSpace(name)))
		if i < 0 {
			return nil, fmt.Errorf("no row is named %q: there are %s", name, strings.Join(names(rows), ", "))
		}
		chosen = append(chosen, rows[i])
	}
	return chosen, nil
}

func names(rows []row) []string { return each(rows, func(r row) string { return r.name }) }
