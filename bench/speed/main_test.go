package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// sizes is some of what each row's table says at the test's scale. Some rows need more: real Mesos, Slurm, or Snakemake with the recorded workflows.
var sizes = map[string]string{
	"tasks":     "| 200 instant tasks on 2 simulated agents |",
	"queue":     "| 200 jobs through the job-queue alone |",
	"latency":   "| Submit to start, 99th percentile of 1 ",
	"processes": "| 4 `true` processes on 64 slots |",
	"backlog":   "| Submit to start, behind 200 shapes that wait for a busy agent |",
	"matcher":   "| A round of the matcher: 20 agents offered, 160 tasks placed |",
	"access":    "each watched by an authenticated viewer",
	"watchers":  "| 60 instant tasks in 2 jobs, each with a watcher",
	"history":   "| 60 instant tasks, after 2,000 finished tasks |",
	"search":    "| Killing 20 jobs by label among 2,000 |",
	"memory":    "| Peak memory of the launcher, with 2,000 waiting tasks and 20 agents |",
	"overload":  "| Peak memory of the job-queue, as 10 clients",
	"costly":    "| Peak memory of the job-queue, with 2 watchers that read nothing |",
	"idle":      "| Share of a core for the three services, idle for 20ms with 2 agents |",
	"stall":     "2,000 tasks, 200 of them to be retried, is killed |",
	"executors": "| 40 no-op tasks on a Go executor, on 8 slots |",
	"tick":      "| 1 on the last release |",
	"map":       "| 200 lines through `tender map`",
	"hop":       "beside 200 blocked jobs |",
	"graphs":    "| 20 instant jobs in a fan-in,",
	"logs":      "| 6 `true` tasks on 8 slots, with their logs kept |",
	"schedules": "| 20 schedules that are due at once |",
	"outputs":   "wrapper, with an output of 4,000,000 bytes |",
}

func TestTinyRun(t *testing.T) {
	t.Setenv("TENDER_MESOS_PRINCIPAL", "the caller's own")
	o := options{Config: rig.Config{Bin: t.TempDir(), Warnings: t.Output()}, rounds: 1, scale: 0.002}
	o.Released = o.Bin

	// No speed is asserted, so the rows can share their waits.
	t.Run("each row does its work", func(t *testing.T) {
		shared := testkit.Must(rig.Start(t.Context(), o.Config))
		defer shared.Close()
		var all sync.WaitGroup
		for _, r := range slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return slices.Contains([]string{"mesos", "neighbour", "slurm", "workflows"}, r.name) }) {
			all.Go(func() {
				b := &bench{options: o, rig: shared, progress: io.Discard, row: r.name}
				if err := r.measure(b, t.Context()); err != nil {
					t.Errorf("%s: %v", r.name, err)
				} else if table, want := score.Table(b.figures), sizes[r.name]; want == "" || !strings.Contains(table, want) {
					t.Errorf("%s: no %q in:\n%s", r.name, want, table)
				}
			})
		}
		all.Wait()
	})

	t.Run("the report has figures, costs and a plot", func(t *testing.T) {
		o.only, o.plot = "queue", filepath.Join(t.TempDir(), "plot.svg")
		var out strings.Builder
		if err := run(t.Context(), o, &out, io.Discard); err != nil {
			t.Fatal(err)
		}
		out.Write(testkit.Must(os.ReadFile(o.plot)))
		for _, want := range []string{"fsync and synchronous_commit on", sizes["queue"], "| queue: River |", ">Jobs through the job-queue<"} {
			if !strings.Contains(out.String(), want) {
				t.Errorf("no %q in:\n%s", want, &out)
			}
		}
	})
}

func TestWrongOutputNamesItsLine(t *testing.T) {
	for output, line := range map[string]int{"": 1, "1\n3\n2\n": 2, "1\n2\n": 3, "1\n2\n3\n4\n": 4} {
		if err := checkEcho(numbers(3), output); !strings.HasSuffix(fmt.Sprint(err), fmt.Sprint("line ", line)) {
			t.Errorf("%q: got %v, want line %d", output, err, line)
		}
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, o := range map[string]options{
		"-rounds must be at least 1":               {scale: 1},
		"-scale must be above 0":                   {rounds: 1},
		`no row is named "quue": there are mesos,`: {rounds: 1, scale: 1, only: "Tasks, map,quue"},
	} {
		if err := run(t.Context(), o, io.Discard, io.Discard); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
