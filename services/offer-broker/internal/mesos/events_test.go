package mesos

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/mesosstatus"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// The recording is of Mesos 1.12.0 and Docker 20.10, and has what the local cluster does not imitate. Its
// format is that of the local cluster's recordings, less the data of statuses.
func TestRecordedEndsUnderDockerAndADrainAreReadRightly(t *testing.T) {
	last, executors := map[string]*controlv1.Status{}, map[string]*controlv1.SharedExecutor{}
	for line := range bytes.Lines(testkit.Must(os.ReadFile("testdata/docker-and-drain.jsonl"))) {
		if !bytes.Contains(line, []byte(`"body":{"type":"UPDATE"`)) && !bytes.Contains(line, []byte(`"body":{"type":"FAILURE"`)) {
			continue
		}
		var recorded struct{ Body scheduler.Event }
		testkit.Must(0, json.Unmarshal(line, &recorded))
		switch event := translateEvent(&recorded.Body).GetEvent().(type) {
		case *controlv1.MesosEvent_Failure:
			executors[event.Failure.GetExecutorId()] = &controlv1.SharedExecutor{WaitStatus: event.Failure.WaitStatus, Mute: true}
		case *controlv1.MesosEvent_Status:
			event.Status.Executor = executors[event.Status.GetExecutorId()]
			last[event.Status.GetTaskId()] = event.Status
		}
	}
	for task, want := range map[string]string{
		"docker-exit":           "OUTCOME_EXITED exit code 3",
		"docker-no-program":     "OUTCOME_EXITED exit code 127",
		"docker-out-of-memory":  "OUTCOME_EXITED exit code 137, which stands for SIGKILL",
		"docker-slow-pull":      "OUTCOME_FAILED could not start: the agent's --executor_registration_timeout passed",
		"docker-executor-exits": "OUTCOME_FAILED its executor could not start: it ended",
		"docker-missing":        "OUTCOME_LOST lost with its executor, as when an agent reboots, or lacks the job's containerizer",
		"drained-fetching":      "OUTCOME_DROPPED dropped before it ran",
		"drained-running":       "OUTCOME_LOST killed by the cluster",
	} {
		end := mesosstatus.Interpret(last[task]).End
		if got := end.Outcome.String() + " " + end.Reason; !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", task, got, want)
		}
	}
}
