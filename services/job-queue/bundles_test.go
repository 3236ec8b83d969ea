package jobqueue_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/bundle"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func (r *replica) sendBundle(id string, size int32) []*controlv1.Assignment {
	places := placements(id, 1)
	places[0].ExecutorId, places[0].Fresh, places[0].BundleSize = "E1", true, size
	return r.assignAll(places).GetAssignments()
}

func saying(s *controlv1.Status, statuses ...bundle.Status) *controlv1.Status {
	s.Result = testkit.Must(json.Marshal(statuses))
	return s
}

// attemptStates has the state of each task's first attempt, and its outcome once it has one.
func (r *replica) attemptStates(id string) (states []string) {
	for _, task := range r.tasks(id, 0) {
		if attempts := task.GetAttempts(); len(attempts) > 0 && attempts[0].GetOutcome() == tenderv1.Outcome_OUTCOME_UNSPECIFIED {
			states = append(states, strings.TrimPrefix(attempts[0].GetState().String(), "ATTEMPT_STATE_"))
		} else if len(attempts) > 0 {
			states = append(states, strings.TrimPrefix(attempts[0].GetOutcome().String(), "OUTCOME_"))
		}
	}
	return states
}

func TestABundleIsOneMesosTaskUntilItsLastAttemptEnds(t *testing.T) {
	r := start(t)
	id, other := r.onExecutor("inputs: [a, b, c, d, e]"), r.send(r.onExecutor(""), 1).GetAssignments()[0]
	tasks := r.sendBundle(id, 4)
	whole := tasks[0].GetBundleId()
	same(t, "open", len(r.openAttempts()), 2)
	same(t, "its id", r.openAttempts()[0].GetTask().GetTaskId(), whole)

	progress := saying(running(whole),
		bundle.Status{ID: tasks[0].GetTaskId(), State: "TASK_FINISHED", Data: []byte("A")},
		bundle.Status{ID: tasks[1].GetTaskId(), State: "TASK_RUNNING"},
		bundle.Status{ID: tasks[3].GetTaskId(), State: "TASK_DROPPED"},
		bundle.Status{ID: other.GetTaskId(), State: "TASK_FINISHED"})
	for range 2 {
		resp := r.report(progress, running(other.GetTaskId()))
		same(t, "ended and killed", len(resp.GetEnded())+len(resp.GetKills()), 0)
		same(t, "states", r.attemptStates(id), []string{"SUCCEEDED", "RUNNING", "STARTING", "DROPPED"})
	}
	repeated := finished(whole)
	repeated.Source, repeated.Reason = controlv1.MesosSource_MESOS_SOURCE_MASTER, controlv1.MesosReason_MESOS_REASON_RECONCILIATION
	same(t, "ended by the master's word, which has no results", r.report(repeated).GetEnded(), nil)

	last := saying(finished(whole), bundle.Status{ID: tasks[1].GetTaskId(), State: "TASK_FAILED", Message: "no luck"})
	same(t, "ended", r.report(last).GetEnded(), []string{whole})
	same(t, "states", r.attemptStates(id), []string{"SUCCEEDED", "FAILED", "LOST", "DROPPED"})
	same(t, "the result", string(testkit.Must(r.Result(r.ctx, id, 0)).GetData()), "A")
	same(t, "the other job", r.attemptStates("2"), []string{"RUNNING"})
	same(t, "kills once it is not wanted", len(r.report(running(whole)).GetKills()), 1)
}

func TestAKilledJobsBundleIsNamedOnce(t *testing.T) {
	r := start(t)
	id := r.onExecutor("count: 9")
	whole := r.sendBundle(id, 9)[0].GetBundleId()
	r.kill(id)
	same(t, "kills", r.report().GetKills(), []*controlv1.TaskRef{{TaskId: whole, AgentId: "S0"}})
}

func TestABundleKeepsToItsJobsLimitsAndToTheSizeOfALaunch(t *testing.T) {
	r := start(t)
	for fields, want := range map[string]int{
		"count: 500": 128, "count: 3": 3, "count: 500, max_parallel: 5": 5, "count: 500, at_most_once: true": 1, "count: 500, max_failures: 9": 1,
	} {
		same(t, fields, len(r.sendBundle(r.onExecutor(fields), 1000)), want)
	}
	upload := testkit.Must(r.UploadInputs(r.ctx, inputs(100, func(int) []byte { return make([]byte, 200_000) })))
	large := r.onExecutor("input_upload: '" + upload.GetId() + "'")
	same(t, "with large inputs", len(r.sendBundle(large, 128)), 64)
}

func TestAReportCountsOnlyTheTurnsOfABundle(t *testing.T) {
	r := start(t)
	tasks := r.sendBundle(r.onExecutor("count: 3, resources: {cpus: 1, memory: 1GiB}"), 3)
	testkit.Must(r.connect().Exec(r.ctx, "UPDATE live_tasks SET assigned_at = now() - '5h'::interval"))
	turn := func(i int) bundle.Status {
		began := time.Now().Add(time.Duration(i-4) * time.Hour)
		return bundle.Status{ID: tasks[i].GetTaskId(), State: "TASK_FINISHED", Started: began, Ended: began.Add(time.Hour)}
	}
	r.report(saying(running(tasks[0].GetBundleId()), turn(0), turn(1)))
	same(t, "hours", r.hoursBy(""), []string{"default 2 2 0"})
}
