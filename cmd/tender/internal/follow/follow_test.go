package follow

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tender-scheduler/tender/cmd/tender/internal/spectest"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func glog(thread int, source, message string) string {
	return fmt.Sprintf("I1225 10:31:51.953321 %5d %s.cpp:740] %s\n", thread, source, message)
}

var (
	mesosBegins = []string{
		glog(900, "fetcher", `Fetcher Info: {"items":[]}`),
		glog(900, "fetcher", "Fetched 'a' to 'b'"),
		overwriting,
		"I20261225 10:31:51.953321  1000 exec.cpp:164] Version: 1.12.0\n", // as a newer glog writes it
		glog(1003, "executor", "Starting task 7.2.1.0badcafe"),
		glog(1005, "executor", "Forked command at 1012"),
	}
	mesosEnds = []string{glog(1008, "executor", "Command exited with status 0 (pid: 1012)"), glog(1009, "process", "Stopped the socket accept loop")}
	// A task may be a Mesos framework itself, or print another sandbox's stderr.
	tasksOwn = []string{
		glog(1013, "process", "libprocess is initialized"),
		glog(77, "fetcher", "Fetched 'c' to 'd'"),
		glog(80, "executor", "Starting task 6.0.1.0badcafe"),
		glog(80, "executor", "Command exited with status 1 (pid: 90)"),
		"E1225 10:34:04.219916  1003 executor.cpp:615] an error of Mesos's\n",
		overwriting,
		"no newline",
	}
)

func TestOnlyMesossOwnRoutineLinesAreLeftOut(t *testing.T) {
	own := strings.Join(tasksOwn, "")
	for name, tt := range map[string]struct {
		parts [][]string
		want  string
	}{
		"on Mesos":                {[][]string{mesosBegins, tasksOwn, mesosEnds}, own},
		"with an older thread":    {[][]string{mesosBegins, {glog(998, "executor", "Command exited with status 0 (pid: 1012)")}}, ""},
		"on the local cluster":    {[][]string{tasksOwn}, own},
		"with nothing after them": {[][]string{tasksOwn[:4]}, strings.Join(tasksOwn[:4], "")},
	} {
		var pieces []string
		for _, part := range tt.parts {
			pieces = append(pieces, part...)
		}
		for _, pieces := range [][]string{pieces, {strings.Join(pieces, "")}} {
			c, got := newGlogFilter("7", 2, 1), ""
			for _, piece := range pieces {
				got += string(c.filter([]byte(piece)))
			}
			if got += string(c.flush()); got != tt.want {
				t.Errorf("%s, in %d pieces: got %q", name, len(pieces), got)
			}
		}
	}
	if got := newGlogFilter("7", 2, 1).filterTail([]byte(own + strings.Join(mesosEnds, ""))); string(got) != own {
		t.Errorf("of a tail: got %q", got)
	}
}

func TestProgressCountsLinesWhicheverTaskEndsFirst(t *testing.T) {
	s := spectest.Of(t, "executor: {}, count: 3, labels: {tender.map.lines: 7, tender.map.batch: 3}")
	m, counts := meterOf(s), &tenderv1.TaskCounts{}
	m.note(&tenderv1.Task{Index: 2, State: tenderv1.TaskState_TASK_STATE_RUNNING})
	for _, step := range []struct {
		index int32
		want  int
	}{{1, 3}, {2, 4}, {0, 7}} {
		counts.Succeeded++
		m.note(&tenderv1.Task{Index: step.index, State: tenderv1.TaskState_TASK_STATE_SUCCEEDED})
		if got := m.done(counts); got != step.want {
			t.Errorf("after task %d, %d lines are done; want %d", step.index, got, step.want)
		}
	}
}
