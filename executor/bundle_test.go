package executor_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tender-scheduler/tender/internal/core/bundle"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func (s *scheduler) launchBundle(inputs ...string) {
	s.t.Helper()
	var tasks []bundle.Task
	for i, input := range inputs {
		tasks = append(tasks, bundle.Task{ID: fmt.Sprint(i), Input: []byte(input)})
	}
	s.launchLabelled("bundle", string(testkit.Must(json.Marshal(tasks))), bundle.TaskLabel, len(tasks))
}

// awaitBundled waits for a word such as 0:RUNNING. It returns the words of each status so far, and last that of the bundle.
func (s *scheduler) awaitBundled(word string) (statuses []string) {
	s.t.Helper()
	s.await(word, func() bool {
		statuses = nil
		for _, status := range s.statuses {
			var told []bundle.Status
			if err := json.Unmarshal(status.Data, &told); err != nil || len(status.Data) > bundle.MaxStatusBytes {
				s.t.Errorf("a status has %d bytes: %v", len(status.Data), err)
			}
			var words string
			for _, one := range told {
				words += one.ID + ":" + one.State + " "
			}
			statuses = append(statuses, strings.ReplaceAll(words+"bundle:"+status.State, "TASK_", ""))
		}
		return strings.Contains(strings.Join(statuses, " "), word)
	})
	return statuses
}

func TestABundlesLargeResultsComeInSeveralStatuses(t *testing.T) {
	s := newScheduler(t)
	s.launchBundle("bytes 1048576", "bytes 1048576", "fail 1048576")
	if statuses := s.awaitBundled("bundle:FINISHED"); len(statuses) < 2 {
		t.Errorf("the statuses are %q", statuses)
	}
}

func TestASlowTaskHandsTheRestOfItsBundleBack(t *testing.T) {
	s := newScheduler(t)
	s.launchBundle("await gate", "never")
	s.awaitBundled("1:DROPPED")
	s.touch("gate")
	if statuses := s.awaitBundled("bundle:FINISHED"); statuses[len(statuses)-1] != "0:FINISHED bundle:FINISHED" {
		t.Errorf("the statuses are %q", statuses)
	}
	s.awaitLog("start 0 got-gate")
}

// Otherwise its timeout would pass unseen, and the kill hit a later task.
func TestTheEndOfATaskThatWasSeenRunningIsNotHeldBack(t *testing.T) {
	s := newScheduler(t)
	s.launchBundle("await gate", "next")
	s.awaitBundled("0:RUNNING")
	s.touch("gate")
	statuses := s.awaitBundled("bundle:FINISHED")
	if slices.ContainsFunc(statuses, func(words string) bool { return strings.Contains(words, "0:FINISHED 1:") }) {
		t.Errorf("the statuses are %q", statuses)
	}
}
