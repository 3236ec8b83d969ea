package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func importJobs(t *testing.T, dir, jobs string) (code int, stderr string) {
	t.Helper()
	var out, notes strings.Builder
	code = Run(t.Context(), []string{"import", "metronome", "-", "--to", dir}, strings.NewReader(jobs), &out, &notes)
	return code, notes.String()
}

func TestImportSaysByItsExitCodeWhetherAJobIsMissing(t *testing.T) {
	for jobs, want := range map[string]int{
		`{id: a, run: {cmd: x}, "\e[2J": 1}`:                 0,
		`[{id: a, run: {cmd: x}}, {id: b}]`:                  exitIncomplete,
		`{id: a, run: {cmd: x}, schedules: [{cron: daily}]}`: exitIncomplete,
		`{id: b}`: exitFailed,
	} {
		if code, stderr := importJobs(t, t.TempDir(), jobs); code != want || stderr == "" || strings.Contains(stderr, "\x1b") {
			t.Errorf("%s: got %d and %q, want %d", jobs, code, stderr, want)
		}
	}
}

func TestImportKeepsFilesPrivateAndReplacesNone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	for range 2 {
		if code, stderr := importJobs(t, dir, "{id: a, run: {cmd: first}}"); code != 0 {
			t.Fatal(stderr)
		}
	}
	file := filepath.Join(dir, "a.yaml")
	if mode := testkit.Must(os.Stat(file)).Mode(); mode != 0o600 {
		t.Errorf("its mode is %v", mode)
	}
	code, stderr := importJobs(t, dir, "[{id: b, run: {cmd: x}}, {id: a, run: {cmd: other}}]")
	if code != exitFailed || len(testkit.Must(os.ReadDir(dir))) != 1 || !strings.Contains(string(testkit.Must(os.ReadFile(file))), "first") {
		t.Errorf("got %d and %s", code, stderr)
	}
}
