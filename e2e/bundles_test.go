package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func bundlesOf(tasks ...*tenderv1.Task) (ids []string) {
	for _, task := range tasks {
		for _, a := range task.GetAttempts() {
			if lifecycle.BundleSize(a.GetMesosTaskId()) > 0 {
				ids = append(ids, a.GetMesosTaskId())
			}
		}
	}
	return slices.Compact(ids)
}

// The tasks of tinyTasks answer with their index, except for the odd one. That is far enough in to be in a bundle.
const tinyCount, oddIndex = 200, 100

// tinyTasks have one slot.
func tinyTasks(odd string) (fields string, inputs []string) {
	for i := range tinyCount {
		inputs = append(inputs, fmt.Sprint("n", i))
	}
	inputs[oddIndex] = odd
	return probe("") + ", " + onRackA + ", resources: {cpus: 1, memory: 32MiB}, inputs: [" + strings.Join(inputs, ", ") + "]", inputs
}

func (s *site) oddTask(id string) *tenderv1.Task {
	task := s.tasks(id)[oddIndex]
	same(s.t, "the odd task's bundles", len(bundlesOf(task)), 1)
	return task
}

func TestTinyTasksGoInBundlesAndEachHasItsOwnEnd(t *testing.T) {
	s := open(t)
	fields, want := tinyTasks("fail no luck")
	id := s.submit(fields + ", labels: {tender.bundle: mine}")
	same(t, "counts", s.wait(id).GetCounts(), &tenderv1.TaskCounts{Succeeded: tinyCount - 1, Failed: 1})
	want[oddIndex] = ""
	same(t, "results", s.results(id), want)
	same(t, "the failure", s.oddTask(id).GetAttempts()[0].GetReason(), "no luck")
	if bundles := len(bundlesOf(s.tasks(id)...)); bundles > tinyCount/4 {
		t.Errorf("%d bundles", bundles)
	}
}

func TestAtMostOnceTasksGoInNoBundle(t *testing.T) {
	s := open(t)
	id := s.succeed(probe("") + ", " + onRackA + ", resources: {cpus: 1, memory: 32MiB}, at_most_once: true, inputs: [" + strings.Repeat("n, ", 30) + "]")
	same(t, "bundles", bundlesOf(s.tasks(id)...), nil)
}

func TestASlowTaskHandsItsBundleBackAndOutlivesTheLauncher(t *testing.T) {
	s := open(t)
	dir := t.TempDir()
	fields, want := tinyTasks("await " + dir)
	id := s.submit(fields)
	awaitPID(t, dir+"/pid")
	s.launcher.kill()
	s.startLauncher()
	testkit.Eventually(t, func() error {
		if counts := s.job(id).GetCounts(); counts.GetRunning() != 1 || counts.GetSucceeded() != oddIndex {
			return fmt.Errorf("the counts are %v", counts)
		}
		return nil
	})
	same(t, "letting it finish", os.WriteFile(dir+"/go", nil, 0o644), nil)
	s.awaitSuccess(id)
	want[oddIndex] = "released"
	same(t, "results", s.results(id), want)
	same(t, "the slow task", outcomes(s.oddTask(id)), []string{"SUCCEEDED"})
}

func TestATimeoutInABundleEndsOnlyItsTask(t *testing.T) {
	s := open(t)
	fields, _ := tinyTasks("await " + t.TempDir())
	id := s.submit(fields + ", timeout: 500ms")
	waiting := s.tender("wait", id)
	same(t, "the exit code", waiting.wait(), 1)
	same(t, "wait tells of the tasks that were handed back", strings.Contains(waiting.output.String(), "dropped"), false)
	same(t, "counts", s.job(id).GetCounts(), &tenderv1.TaskCounts{Succeeded: tinyCount - 1, Failed: 1})
	same(t, "the slow task", outcomes(s.oddTask(id)), []string{"TIMED_OUT"})
}

func TestAKillEndsABundleAndSparesItsExecutor(t *testing.T) {
	s := open(t)
	dir := t.TempDir()
	fields, _ := tinyTasks("await " + dir)
	id := s.submit(fields)
	pid := awaitPID(t, dir+"/pid")
	s.kill(id)
	same(t, "counts", s.wait(id).GetCounts(), &tenderv1.TaskCounts{Succeeded: oddIndex, Killed: tinyCount - oddIndex})
	same(t, "the running task", outcomes(s.oddTask(id)), []string{"KILLED"})
	same(t, "the executor", executorPID(s.results(s.succeed(probe("") + ", " + onRackA + ", inputs: [who]"))[0]), pid)
}

func TestAnInputThatKillsItsExecutorFromABundleFailsAlone(t *testing.T) {
	s := open(t)
	fields, _ := tinyTasks("exit")
	id := s.submit(fields)
	same(t, "counts", s.wait(id).GetCounts(), &tenderv1.TaskCounts{Succeeded: tinyCount - 1, Failed: 1})
	all := outcomes(s.oddTask(id))
	same(t, "the poison's outcomes", slices.Compact(all), []string{"LOST", "FAILED"})
}
