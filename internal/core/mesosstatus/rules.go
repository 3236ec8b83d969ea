package mesosstatus

import (
	"regexp"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

type (
	states  = []controlv1.MesosState
	reasons = []controlv1.MesosReason
)

const (
	agent    = controlv1.MesosSource_MESOS_SOURCE_AGENT
	executor = controlv1.MesosSource_MESOS_SOURCE_EXECUTOR
)

var (
	failed = states{controlv1.MesosState_MESOS_STATE_FAILED}
	// An executor gives no reason, which reads as COMMAND_EXECUTOR_FAILED to one that copies Mesos's default.
	noReason = reasons{
		controlv1.MesosReason_MESOS_REASON_UNSPECIFIED,
		controlv1.MesosReason_MESOS_REASON_COMMAND_EXECUTOR_FAILED,
	}
	ends = states{
		controlv1.MesosState_MESOS_STATE_FAILED,
		controlv1.MesosState_MESOS_STATE_KILLED,
		controlv1.MesosState_MESOS_STATE_ERROR,
		controlv1.MesosState_MESOS_STATE_DROPPED,
		controlv1.MesosState_MESOS_STATE_LOST,
		controlv1.MesosState_MESOS_STATE_GONE,
		controlv1.MesosState_MESOS_STATE_GONE_BY_OPERATOR,
	}

	dropped = ended(tenderv1.Outcome_OUTCOME_DROPPED, "dropped before it ran: $message")
	lost    = ended(tenderv1.Outcome_OUTCOME_LOST, "lost by the cluster: $message")

	fetchFailed = regexp.MustCompile(`(?i)failed to fetch|could not fetch`)
	// Under Docker, the end of a pull that took too long hides the timeout's own reason.
	pullDiscarded = regexp.MustCompile(`^Failed to launch container: discarded`)
	// The master gives these reasons when it repeats what an agent has said.
	repeated = reasons{
		controlv1.MesosReason_MESOS_REASON_RECONCILIATION,
		controlv1.MesosReason_MESOS_REASON_AGENT_REREGISTERED,
	}
	launchFailed  = reasons{controlv1.MesosReason_MESOS_REASON_CONTAINER_LAUNCH_FAILED}
	startTimedOut = reasons{controlv1.MesosReason_MESOS_REASON_EXECUTOR_REGISTRATION_TIMEOUT}
)

const tooSlow = "the agent's --executor_registration_timeout passed, which includes fetching files and pulling the image: $message"

// An agent gives up on a launch at its --executor_registration_timeout. In these two steps it neither pulls nor
// fetches, so it is the agent that was too slow.
var agentTooSlow = Rule{
	States: failed, Source: agent, Reasons: launchFailed,
	Message: regexp.MustCompile(`destroyed during (?:preparing|isolating)$`),
	Meaning: ended(tenderv1.Outcome_OUTCOME_DROPPED, "dropped before it ran: $message"),
}

func ended(outcome tenderv1.Outcome, template string) Meaning {
	return Meaning{lifecycle.Ended, outcome, template}
}

// Rules gives every Mesos status its meaning. The first rule that matches counts.
//
// State, source and reason decide whether a task may have run. A message is read only for what Mesos
// says nowhere else, such as an exit code. An end that no rule knows is LOST, after which an
// at_most_once task does not run again.
var Rules = []Rule{
	{
		States:  states{controlv1.MesosState_MESOS_STATE_STAGING},
		Meaning: Meaning{Condition: lifecycle.Staging},
	},
	{
		States: states{
			controlv1.MesosState_MESOS_STATE_STARTING,
			controlv1.MesosState_MESOS_STATE_RUNNING,
			controlv1.MesosState_MESOS_STATE_KILLING,
		},
		Meaning: Meaning{Condition: lifecycle.Running},
	},
	{
		States: states{
			controlv1.MesosState_MESOS_STATE_UNREACHABLE,
			controlv1.MesosState_MESOS_STATE_UNKNOWN,
		},
		Meaning: Meaning{Condition: lifecycle.Unreachable},
	},
	{
		States:  states{controlv1.MesosState_MESOS_STATE_FINISHED},
		Meaning: ended(tenderv1.Outcome_OUTCOME_SUCCEEDED, "exit code 0"),
	},
	{
		States:  ends,
		Reasons: reasons{controlv1.MesosReason_MESOS_REASON_UNRECOGNIZED},
		Meaning: lost,
	},
	{
		States:  states{controlv1.MesosState_MESOS_STATE_ERROR},
		Meaning: ended(tenderv1.Outcome_OUTCOME_INVALID, "Mesos refused the task: $message"),
	},
	// The master repeats an end without its source, exit code or reason. The agent has
	// those, and resends them until they are acknowledged.
	{
		States: states{
			controlv1.MesosState_MESOS_STATE_FAILED,
			controlv1.MesosState_MESOS_STATE_KILLED,
		},
		Reasons: repeated,
		Meaning: Meaning{Condition: lifecycle.Ending},
	},
	{
		States: failed, Source: agent,
		Reasons: reasons{
			controlv1.MesosReason_MESOS_REASON_CONTAINER_LIMITATION,
			controlv1.MesosReason_MESOS_REASON_CONTAINER_LIMITATION_DISK,
			controlv1.MesosReason_MESOS_REASON_CONTAINER_LIMITATION_MEMORY,
		},
		Meaning: ended(tenderv1.Outcome_OUTCOME_OVER_LIMIT, "used more than it asked for: $message"),
	},
	ownFetchFailed,
	agentTooSlow,
	{
		States: failed, Source: agent, Reasons: launchFailed,
		Message: fetchFailed,
		Meaning: ended(tenderv1.Outcome_OUTCOME_FETCH_FAILED, "fetch failed: $message"),
	},
	{
		States: failed, Source: agent, Reasons: launchFailed,
		Message: regexp.MustCompile(`Volumes in ContainerInfo is not supported`),
		Meaning: ended(tenderv1.Outcome_OUTCOME_FAILED, "could not start: the agent's --isolation needs filesystem/linux for volumes, and also volume/secret for secret files"),
	},
	{
		States: failed, Source: agent, Reasons: launchFailed,
		Message: pullDiscarded,
		Meaning: ended(tenderv1.Outcome_OUTCOME_FAILED, "could not start: "+tooSlow),
	},
	{
		States: failed, Source: agent, Reasons: launchFailed,
		Meaning: ended(tenderv1.Outcome_OUTCOME_FAILED, "could not start: $message"),
	},
	{
		States: failed, Source: agent, Reasons: startTimedOut,
		Meaning: ended(tenderv1.Outcome_OUTCOME_FAILED, "could not start: "+tooSlow),
	},
	// Docker's client calls off its own wait when the daemon refuses to start the container.
	{
		States: failed, Source: executor, Reasons: noReason,
		Message: regexp.MustCompile(`^Container exited with status 125\b`),
		Stderr:  regexp.MustCompile(`Error response from daemon: (.*)\n.*error waiting for container: (?:context canceled)?"`),
		Meaning: ended(tenderv1.Outcome_OUTCOME_FAILED, "could not start: $stderr"),
	},
	// Tender's wrapper says why it has failed the task.
	{
		States: failed, Source: executor, Reasons: noReason,
		Message: regexp.MustCompile(`^(?:Command|Container) exited with status 122\b`),
		Stderr:  regexp.MustCompile(`tender: the task has failed: (.*)`),
		Meaning: ended(tenderv1.Outcome_OUTCOME_FAILED, "$stderr"),
	},
	// A task may exit with 125 too, but this is Docker's client losing its daemon. The container may run on.
	{
		States: failed, Source: executor, Reasons: noReason,
		Message: regexp.MustCompile(`^Container exited with status 125\b`),
		Stderr:  regexp.MustCompile(`(?i)error waiting for container`),
		Meaning: ended(tenderv1.Outcome_OUTCOME_LOST, "lost with the agent's Docker daemon"),
	},
	// Docker gives 128 plus the signal, and does not tell Mesos of a lack of memory.
	{
		States: failed, Source: executor, Reasons: noReason,
		Message: regexp.MustCompile(`^Container exited with status (137)\b`),
		Meaning: ended(tenderv1.Outcome_OUTCOME_EXITED, "exit code $1, which stands for SIGKILL: Docker sends that to a container that passes its memory"),
	},
	{
		States: failed, Source: executor, Reasons: noReason,
		Message: regexp.MustCompile(`^(?:Command|Container) exited with status (\d{1,9})\b`),
		Meaning: ended(tenderv1.Outcome_OUTCOME_EXITED, "exit code $1"),
	},
	// "Container terminated with signal" is the end of Docker's client, and not of the task.
	{
		States: failed, Source: executor, Reasons: noReason,
		Message: regexp.MustCompile(`^Command terminated with signal (.+)`),
		Meaning: ended(tenderv1.Outcome_OUTCOME_SIGNALED, "ended by a signal: $1"),
	},
	// This is how an agent reports a Unix user that it does not have.
	{
		States:  states{controlv1.MesosState_MESOS_STATE_DROPPED},
		Source:  agent,
		Reasons: reasons{controlv1.MesosReason_MESOS_REASON_EXECUTOR_TERMINATED},
		Meaning: ended(tenderv1.Outcome_OUTCOME_FAILED, "could not start: $message"),
	},
	{
		States:  states{controlv1.MesosState_MESOS_STATE_DROPPED},
		Meaning: dropped,
	},
	// The agent kills only what it has not given to an executor. While it drains it replaces the
	// reason and, if it is to be marked gone, the state.
	{
		States: states{
			controlv1.MesosState_MESOS_STATE_KILLED,
			controlv1.MesosState_MESOS_STATE_GONE_BY_OPERATOR,
		},
		Source: agent,
		Reasons: reasons{
			controlv1.MesosReason_MESOS_REASON_TASK_KILLED_DURING_LAUNCH,
			controlv1.MesosReason_MESOS_REASON_AGENT_DRAINING,
		},
		Meaning: dropped,
	},
	{
		States:       states{controlv1.MesosState_MESOS_STATE_GONE},
		NeverArrived: true,
		Meaning:      dropped,
	},
	{
		States:  states{controlv1.MesosState_MESOS_STATE_KILLED},
		Meaning: ended(tenderv1.Outcome_OUTCOME_LOST, "killed by the cluster: $message"),
	},
	// An agent says the same after a reboot as of an image that none of its containerizers takes.
	// The message may be "Executor terminated", "Abnormal executor termination", "Container terminated" or "Container killed".
	{
		States: failed, Source: agent,
		Reasons: reasons{controlv1.MesosReason_MESOS_REASON_EXECUTOR_TERMINATED},
		Meaning: ended(tenderv1.Outcome_OUTCOME_LOST, "lost with its executor, as when an agent reboots, or lacks the job's containerizer: $message"),
	},
	{
		States:  ends,
		Meaning: lost,
	},
	// A task in a state that Tender does not know may have started. If it has ended, reconciliation will tell.
	{
		Meaning: Meaning{Condition: lifecycle.Running},
	},
}
