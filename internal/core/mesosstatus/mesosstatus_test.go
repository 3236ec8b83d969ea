package mesosstatus_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/mesosstatus"
	"github.com/tender-scheduler/tender/internal/testing/statustest"
)

var status = statustest.New

func shared(s *controlv1.Status) *controlv1.Status { return on(s, nil, false) }

func on(s *controlv1.Status, waitStatus *int32, mute bool) *controlv1.Status {
	s = proto.CloneOf(s)
	s.Executor = &controlv1.SharedExecutor{WaitStatus: waitStatus, Mute: mute}
	return s
}

var (
	finished            = status("FINISHED", "", "Command exited with status 0")
	exited              = status("FAILED", "", "Command exited with status 3")
	invalid             = status("ERROR", "TASK_INVALID", "Task uses no resources")
	drainedWhileRunning = &controlv1.Status{
		State: controlv1.MesosState_MESOS_STATE_KILLED, Source: controlv1.MesosSource_MESOS_SOURCE_EXECUTOR, Reason: controlv1.MesosReason_MESOS_REASON_AGENT_DRAINING,
	}
	executorGone = status("FAILED", "EXECUTOR_TERMINATED", "Executor terminated")
)

// The messages are those of Mesos 1.12.
func TestAnEndHasAnOutcomeAndAReason(t *testing.T) {
	const fetch = "Failed to launch container: Failed to fetch all URIs for container 'c': exited with status 1"
	for _, tt := range []struct {
		status  *controlv1.Status
		outcome tenderv1.Outcome
		code    int32
		reason  string
	}{
		{finished, tenderv1.Outcome_OUTCOME_SUCCEEDED, 0, "exit code 0"},
		{exited, tenderv1.Outcome_OUTCOME_EXITED, 3, "exit code 3"},
		{status("FAILED", "", "Container exited with status 1"), tenderv1.Outcome_OUTCOME_EXITED, 1, "exit code 1"},
		{
			status("FAILED", "", "Container exited with status 137"), tenderv1.Outcome_OUTCOME_EXITED, 137,
			"exit code 137, which stands for SIGKILL: Docker sends that to a container that passes its memory",
		},
		{status("FAILED", "", "Container terminated with signal Killed"), tenderv1.Outcome_OUTCOME_LOST, 0, "lost by the cluster: Container terminated with signal Killed"},
		{status("FAILED", "", "Failed to get exit status for Command"), tenderv1.Outcome_OUTCOME_LOST, 0, "lost by the cluster: Failed to get exit status for Command"},
		{status("KILLED", "AGENT_DRAINING", "Killed before delivery"), tenderv1.Outcome_OUTCOME_DROPPED, 0, "dropped before it ran: Killed before delivery"},
		{status("GONE_BY_OPERATOR", "AGENT_DRAINING", "Killed before delivery"), tenderv1.Outcome_OUTCOME_DROPPED, 0, "dropped before it ran: Killed before delivery"},
		{status("FAILED", "", "Container exited with status 125"), tenderv1.Outcome_OUTCOME_EXITED, 125, "exit code 125"},
		{drainedWhileRunning, tenderv1.Outcome_OUTCOME_LOST, 0, "killed by the cluster"},
		{status("FAILED", "", "Command terminated with signal Killed"), tenderv1.Outcome_OUTCOME_SIGNALED, 0, "ended by a signal: Killed"},
		{status("FAILED", "CONTAINER_LAUNCH_FAILED", fetch), tenderv1.Outcome_OUTCOME_FETCH_FAILED, 0, "fetch failed: " + fetch},
		{
			status("FAILED", "CONTAINER_LAUNCH_FAILED", "failed to fetch 'https://q/a/fetch/executor/0f/tender-executor': 404"), tenderv1.Outcome_OUTCOME_DROPPED, 0,
			"dropped before it ran: its agent could not fetch from the job-queue's --advertise URL https://q/a: 404",
		},
		{
			status("FAILED", "CONTAINER_LAUNCH_FAILED", "Failed to launch container: Volumes in ContainerInfo is not supported"), tenderv1.Outcome_OUTCOME_FAILED, 0,
			"could not start: the agent's --isolation needs filesystem/linux for volumes, and also volume/secret for secret files",
		},
		{status("FAILED", "EXECUTOR_TERMINATED", "Container killed"), tenderv1.Outcome_OUTCOME_LOST, 0, "lost with its executor, as when an agent reboots, or lacks the job's containerizer: Container killed"},
		{status("FAILED", "CONTAINER_LIMITATION_MEMORY", ""), tenderv1.Outcome_OUTCOME_OVER_LIMIT, 0, "used more than it asked for"},
		{status("DROPPED", "EXECUTOR_TERMINATED", "No such user 'x'"), tenderv1.Outcome_OUTCOME_FAILED, 0, "could not start: No such user 'x'"},
		{invalid, tenderv1.Outcome_OUTCOME_INVALID, 0, "Mesos refused the task: Task uses no resources"},
		{status("GONE", "RECONCILIATION", "Latest task state"), tenderv1.Outcome_OUTCOME_LOST, 0, "lost by the cluster: Latest task state"},
		{status("LOST", "AGENT_REMOVED", "$1 $message"), tenderv1.Outcome_OUTCOME_LOST, 0, "lost by the cluster: $1 $message"},
	} {
		want := lifecycle.End{Outcome: tt.outcome, ExitCode: tt.code, Reason: tt.reason}
		if got := mesosstatus.Interpret(tt.status); got.End != want || got.Condition != lifecycle.Ended {
			t.Errorf("%v\n got %v\nwant %v", tt.status, got, want)
		}
	}
}

func TestTheEndOfDockersDaemonIsNotTheTasksFault(t *testing.T) {
	s := status("FAILED", "", "Container exited with status 125")
	s.StderrTail = `time="2026-12-31T03:30:00Z" level=error msg="error waiting for container: unexpected EOF"`
	if got := mesosstatus.Interpret(s).End.Outcome; got != tenderv1.Outcome_OUTCOME_LOST {
		t.Errorf("got %v", got)
	}
}

// An at_most_once task runs again only after an outcome that shows that it did not run, or that it failed by itself.
func TestOnlyAKnownStatusLetsAnAtMostOnceTaskRunAgain(t *testing.T) {
	reruns := map[string]bool{}
	for state := range controlv1.MesosState_name {
		for reason := range controlv1.MesosReason_name {
			for source := range controlv1.MesosSource_name {
				s := &controlv1.Status{State: controlv1.MesosState(state), Reason: controlv1.MesosReason(reason), Source: controlv1.MesosSource(source), Message: "New words"}
				switch o := mesosstatus.Interpret(s); {
				case o.Condition != lifecycle.Ended, slices.Contains([]string{"OUTCOME_SUCCEEDED", "OUTCOME_LOST", "OUTCOME_INVALID"}, o.End.Outcome.String()):
				case s.GetState() == controlv1.MesosState_MESOS_STATE_DROPPED && s.GetReason() != controlv1.MesosReason_MESOS_REASON_UNRECOGNIZED:
				default:
					reruns[strings.NewReplacer("MESOS_STATE_", "", "MESOS_SOURCE_", "", "MESOS_REASON_", "").Replace(fmt.Sprint(s.GetState(), " ", s.GetSource(), " ", s.GetReason()))] = true
				}
			}
		}
	}
	want := []string{
		"FAILED AGENT CONTAINER_LAUNCH_FAILED", "FAILED AGENT CONTAINER_LIMITATION", "FAILED AGENT CONTAINER_LIMITATION_DISK",
		"FAILED AGENT CONTAINER_LIMITATION_MEMORY", "FAILED AGENT EXECUTOR_REGISTRATION_TIMEOUT",
		"GONE_BY_OPERATOR AGENT AGENT_DRAINING", "GONE_BY_OPERATOR AGENT TASK_KILLED_DURING_LAUNCH",
		"KILLED AGENT AGENT_DRAINING", "KILLED AGENT TASK_KILLED_DURING_LAUNCH",
	}
	if got := slices.Sorted(maps.Keys(reruns)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := mesosstatus.Interpret(&controlv1.Status{}).Condition; got != lifecycle.Running {
		t.Errorf("an unknown state has the condition %v", got)
	}
}

func TestASharedExecutorChangesSomeMeanings(t *testing.T) {
	const (
		tooMuch = "Total resources cpus:1 required by task and its executor is more than available cpus:0.5"
		differs = "ExecutorInfo is not compatible with existing ExecutorInfo with same ExecutorID"
	)
	for _, tt := range []struct {
		status          *controlv1.Status
		outcome, reason string
	}{
		{on(executorGone, proto.Int32(1792), false), "LOST", "its executor exited with code 7"},
		{on(executorGone, proto.Int32(0), false), "LOST", "its executor exited with code 0"},
		{on(executorGone, proto.Int32(9), false), "LOST", "its executor was killed by signal 9"},
		{on(executorGone, nil, true), "LOST", "its executor ended"},
		{on(executorGone, proto.Int32(-1), true), "LOST", "its executor ended"},
		{on(status("FAILED", "CONTAINER_LIMITATION_MEMORY", ""), proto.Int32(9), false), "LOST", "its executor ran out of memory"},
		{on(executorGone, proto.Int32(127<<8), true), "FAILED", "its executor could not start: it exited with code 127"},
		{shared(status("FAILED", "EXECUTOR_REGISTRATION_TIMEOUT", "late")), "FAILED", "its executor could not start: " +
			"the agent's --executor_registration_timeout passed, which includes fetching files and pulling the image: late"},
		{on(status("FAILED", "EXECUTOR_TERMINATED", "Container terminated"), proto.Int32(-1), true), "FAILED", "its executor could not start: it ended"},
		{shared(status("FAILED", "CONTAINER_LAUNCH_FAILED", "Failed to fetch")), "FETCH_FAILED", "its executor could not be fetched: Failed to fetch"},
		{shared(status("DROPPED", "EXECUTOR_TERMINATED", "none running")), "DROPPED", "dropped before it ran: none running"},
		{shared(status("ERROR", "TASK_INVALID", tooMuch)), "DROPPED", "dropped before it ran: " + tooMuch},
		{shared(status("ERROR", "TASK_INVALID", differs)), "DROPPED", "dropped before it ran: " + differs},
		{shared(status("GONE", "RECONCILIATION", "unknown to the agent")), "LOST", "lost by the cluster: unknown to the agent"}, // it names no executor
		{shared(invalid), "INVALID", "Mesos refused the task: Task uses no resources"},
		{shared(exited), "FAILED", "Command exited with status 3"},
		{shared(status("FAILED", "", "two\n$ended: ")), "FAILED", "two\n$ended: "},
		{shared(status("FAILED", "", "")), "FAILED", "failed"},
	} {
		want := lifecycle.End{Outcome: tenderv1.Outcome(tenderv1.Outcome_value["OUTCOME_"+tt.outcome]), Reason: tt.reason}
		if got := mesosstatus.Interpret(tt.status).End; got != want {
			t.Errorf("%v\n got %v\nwant %v", tt.status, got, want)
		}
	}
}

func TestAnAgentThatIsTooSlowToLaunchIsAtFault(t *testing.T) {
	for step, want := range map[string]tenderv1.Outcome{
		"isolating": tenderv1.Outcome_OUTCOME_DROPPED, "preparing": tenderv1.Outcome_OUTCOME_DROPPED, "provisioning": tenderv1.Outcome_OUTCOME_FAILED,
	} {
		s := statustest.New("FAILED", "CONTAINER_LAUNCH_FAILED", "Failed to launch container: Container is being destroyed during "+step)
		s.Source = controlv1.MesosSource_MESOS_SOURCE_AGENT
		for _, s.Executor = range []*controlv1.SharedExecutor{nil, {}} {
			if got := mesosstatus.Outcome(s); got != want {
				t.Errorf("%s, with executor %v: got %v, want %v", step, s.GetExecutor(), got, want)
			}
		}
	}
}
