package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/internal/testkit"
)

func TestRowsDoTheirWork(t *testing.T) {
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	t.Setenv("TENDER_MESOS_PRINCIPAL", "the caller's own")
	only := slices.DeleteFunc(names(rows), func(name string) bool { return name == "slurm" })
	o := options{
		Config: rig.Config{Bin: t.TempDir(), Warnings: t.Output()},
		only:   strings.Join(only, ","), plot: filepath.Join(t.TempDir(), "plot.svg"), rounds: 1, scale: 0.002,
	}
	var out strings.Builder
	if err := run(t.Context(), o, &out, t.Output()); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"fsync and synchronous_commit on",
		"| 200 instant tasks on 2 simulated agents |",
		"| 200 jobs through the job-queue alone |",
		"| Submit to start, 99th percentile of 1 jobs |",
		"| 4 `true` processes on 64 slots |",
		"| A matching round, with 2,000 waiting as 200 jobs of 2 shapes |",
		"| A round of the matcher: 20 agents offered, 160 tasks placed |",
		"| 60 instant tasks in 2 jobs, each with a watcher",
		"| 100 instant tasks, after 2,000 finished tasks |",
		"| Peak memory of the launcher, with 2,000 waiting tasks and 20 agents |",
		"| Peak memory of the job-queue, as 10 clients",
		"| Share of a core for the three services, idle for 20ms with 2 agents |",
		"2,000 tasks, 200 of them to be retried, is killed |",
		"| 4 no-op tasks on a shared executor",
		"| 200 lines through `tender map`",
		"| queue: River |",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
	if plot := testkit.Must(os.ReadFile(o.plot)); !strings.Contains(string(plot), ">Instant tasks<") {
		t.Errorf("the plot lacks a figure:\n%s", plot)
	}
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
		`no row is named "quue": there are tasks,`: {rounds: 1, scale: 1, only: "Tasks, map,quue"},
	} {
		if err := run(t.Context(), o, io.Discard, io.Discard); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
