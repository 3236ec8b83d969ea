package mesosstatus

import (
	"fmt"
	"regexp"
	"slices"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

var executorEnds = reasons{
	controlv1.MesosReason_MESOS_REASON_EXECUTOR_TERMINATED,
	controlv1.MesosReason_MESOS_REASON_CONTAINER_LIMITATION,
	controlv1.MesosReason_MESOS_REASON_CONTAINER_LIMITATION_DISK,
	controlv1.MesosReason_MESOS_REASON_CONTAINER_LIMITATION_MEMORY,
}

// ExecutorRules come before Rules for a task on a shared executor.
var ExecutorRules = []Rule{
	// The master keeps no results.
	{
		States:  states{controlv1.MesosState_MESOS_STATE_FINISHED},
		Reasons: repeated,
		Meaning: Meaning{Condition: lifecycle.Ending},
	},
	{
		States:  states{controlv1.MesosState_MESOS_STATE_FINISHED},
		Meaning: ended(tenderv1.Outcome_OUTCOME_SUCCEEDED, "finished"),
	},
	// The launch raced the executor's exit.
	{
		States:  states{controlv1.MesosState_MESOS_STATE_ERROR},
		Message: regexp.MustCompile(`its executor is more than available|ExecutorInfo is not compatible`),
		Meaning: dropped,
	},
	{
		States:  states{controlv1.MesosState_MESOS_STATE_DROPPED},
		Reasons: reasons{controlv1.MesosReason_MESOS_REASON_EXECUTOR_TERMINATED},
		Message: regexp.MustCompile(`No such user`),
		Meaning: ended(tenderv1.Outcome_OUTCOME_FAILED, "its executor could not start: $message"),
	},
	{
		States:  states{controlv1.MesosState_MESOS_STATE_DROPPED},
		Reasons: reasons{controlv1.MesosReason_MESOS_REASON_EXECUTOR_TERMINATED},
		Meaning: dropped,
	},
	ownFetchFailed,
	agentTooSlow,
	{
		States: failed, Source: agent, Reasons: launchFailed,
		Message: fetchFailed,
		Meaning: ended(tenderv1.Outcome_OUTCOME_FETCH_FAILED, "its executor could not be fetched: $message"),
	},
	{
		States: failed, Source: agent, Reasons: launchFailed,
		Message: pullDiscarded,
		Meaning: ended(tenderv1.Outcome_OUTCOME_FAILED, "its executor could not start: "+tooSlow),
	},
	{
		States: failed, Source: agent, Reasons: launchFailed,
		Meaning: ended(tenderv1.Outcome_OUTCOME_FAILED, "its executor could not start: $message"),
	},
	{
		States: failed, Source: agent, Reasons: startTimedOut,
		Meaning: ended(tenderv1.Outcome_OUTCOME_FAILED, "its executor could not start: "+tooSlow),
	},
	{
		States: failed, Source: agent, Reasons: executorEnds,
		NeverReported: true,
		Meaning:       ended(tenderv1.Outcome_OUTCOME_FAILED, "its executor could not start: it $ended"),
	},
	{
		States: failed, Source: agent, Reasons: executorEnds,
		Meaning: ended(tenderv1.Outcome_OUTCOME_LOST, "its executor $ended"),
	},
	// These are the executor's own words, whatever they look like.
	{
		States: failed, Source: executor,
		Message: regexp.MustCompile(`(?s)(.+)`),
		Meaning: ended(tenderv1.Outcome_OUTCOME_FAILED, "$1"),
	},
	{
		States: failed, Source: executor,
		Meaning: ended(tenderv1.Outcome_OUTCOME_FAILED, "failed"),
	},
}

var sharedRules = slices.Concat(ExecutorRules, Rules)

// executorEnded reports whether the task ended because its shared executor did.
func executorEnded(s *controlv1.Status) bool {
	return s.GetExecutor() != nil && s.GetState() == controlv1.MesosState_MESOS_STATE_FAILED && s.GetSource() == agent && slices.Contains(executorEnds, s.GetReason())
}

// executorFailed reports whether the task's executor is known to have exited, been killed or
// passed a limit. One that merely ended may have gone down with its machine.
func executorFailed(s *controlv1.Status) bool {
	return executorEnded(s) && (executorExited(s) || s.GetReason() != controlv1.MesosReason_MESOS_REASON_EXECUTOR_TERMINATED)
}

// executorExited reports whether the agent saw the executor's end. It cannot wait for one that
// runs in Docker, so only its message tells that one's end from a reboot.
func executorExited(s *controlv1.Status) bool {
	return hasWaitStatus(s) || s.GetMessage() == "Container terminated"
}

// Mesos gives −1 for an executor that it could not wait for.
func hasWaitStatus(s *controlv1.Status) bool {
	return s.GetExecutor().WaitStatus != nil && s.GetExecutor().GetWaitStatus() >= 0
}

func executorEnding(s *controlv1.Status) string {
	wait := s.GetExecutor().GetWaitStatus()
	switch signal := wait & 0x7f; {
	case s.GetReason() == controlv1.MesosReason_MESOS_REASON_CONTAINER_LIMITATION_MEMORY:
		return "ran out of memory"
	case s.GetReason() == controlv1.MesosReason_MESOS_REASON_CONTAINER_LIMITATION_DISK:
		return "ran out of disk"
	case !hasWaitStatus(s):
		return "ended"
	case signal != 0:
		return fmt.Sprintf("was killed by signal %d", signal)
	default:
		return fmt.Sprintf("exited with code %d", wait>>8&0xff)
	}
}
