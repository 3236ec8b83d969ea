package main

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tender-scheduler/tender/internal/testkit"
)

// buildTender uses the race detector if the test does, so that nothing is compiled twice.
func buildTender(t *testing.T) string {
	t.Helper()
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	binary := filepath.Join(t.TempDir(), "tender")
	build := exec.Command("go", "build", fmt.Sprint("-race=", race), "-o", binary, "github.com/tender-scheduler/tender/cmd/tender")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return binary
}

func TestEachWayDoesItsWork(t *testing.T) {
	o := options{binary: buildTender(t), slots: 2, tasks: 5, lines: 50, sample: 3, tick: 10 * time.Millisecond}
	t.Setenv("TENDER_DATABASE", "the caller's own")
	var out strings.Builder
	if err := run(testkit.Context(t), o, &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"| 2 slots, offers at once |", "| Commands | 5 |", "| Shared executor | 5 |",
		"| 2 slots, offers every 10ms |", "| A command for each line | 3 |", "| `tender map --batch 1` | 3 |", "| `tender map` | 50 |",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestReportComparesRatesWithGoals(t *testing.T) {
	r := race{slots: 8, tick: time.Second, ways: []way{
		{name: "base", count: 10}, {name: "enough", count: 30, goal: 3}, {name: "short", count: 100, goal: 3},
	}}
	want := `| 8 slots, offers every 1s | Count | Time | A second | Ratio | Goal |
| --- | --- | --- | --- | --- | --- |
| base | 10 | 2.00 s | 5.0 | 1.00 | none |
| enough | 30 | 2.00 s | 15.0 | 3.00 | 3, met |
| short | 100 | 8.00 s | 12.5 | 2.50 | 3, **missed** |
`
	if diff := cmp.Diff(want, report(r, []time.Duration{2 * time.Second, 2 * time.Second, 8 * time.Second})); diff != "" {
		t.Error(diff)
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
		"at least 1":   {slots: 1, tasks: 1, lines: 1},
		"no such file": {binary: filepath.Join(t.TempDir(), "absent"), slots: 1, tasks: 1, lines: 1, sample: 1},
	} {
		if err := run(t.Context(), o, io.Discard); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
