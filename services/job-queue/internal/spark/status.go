package spark

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// driverState is a word of Spark's protocol.
type driverState string

const (
	queued   driverState = "QUEUED"
	running  driverState = "RUNNING"
	retrying driverState = "RETRYING"
	finished driverState = "FINISHED"
	failed   driverState = "FAILED"
	killed   driverState = "KILLED"
	notFound driverState = "NOT_FOUND"
)

// stateOf tells failed and killed drivers from finished ones.
func stateOf(job *tenderv1.Job, task *tenderv1.Task) driverState {
	switch state := task.GetState(); {
	case state == tenderv1.TaskState_TASK_STATE_RUNNING:
		return running
	case state == tenderv1.TaskState_TASK_STATE_SUCCEEDED:
		return finished
	case state == tenderv1.TaskState_TASK_STATE_PENDING && len(task.GetAttempts()) > 0 && !job.GetSpec().GetAtMostOnce():
		return retrying
	case state == tenderv1.TaskState_TASK_STATE_PENDING:
		return queued
	case state == tenderv1.TaskState_TASK_STATE_KILLED || job.GetStopCause() == tenderv1.StopCause_STOP_CAUSE_KILLED:
		return killed
	default:
		return failed
	}
}

// taskStatus is a Mesos TaskStatus in protobuf's text form, where clients look for
// the outcome. It is empty until there is something to tell.
func taskStatus(job *tenderv1.Job, task *tenderv1.Task) string {
	state, attempts := stateOf(job, task), task.GetAttempts()
	var last *tenderv1.Attempt
	if len(attempts) > 0 {
		last = attempts[len(attempts)-1]
	}
	mesosState, message := mesosStateOf(last), endOf(last)
	switch {
	case state == queued, state == running && len(attempts) == 1 && last.GetStartedAt() == nil:
		return ""
	case state == killed && last.GetState() != tenderv1.AttemptState_ATTEMPT_STATE_KILLED:
		mesosState, message = "TASK_KILLED", "Killed"+lastFailure(attempts)
	case state == running && len(attempts) > 1:
		message = fmt.Sprintf("Attempt %d%s", last.GetNumber(), lastFailure(attempts))
	}

	id := job.GetSubmissionId()
	if retries := last.GetNumber() - 1; retries > 0 {
		id += fmt.Sprintf("-retry-%d", retries)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "task_id {\n  value: %q\n}\nstate: %s\n", id, mesosState)
	if message != "" {
		fmt.Fprintf(&text, "message: %q\n", message)
	}
	if last != nil {
		at := cmp.Or(last.GetEndedAt(), last.GetStartedAt(), last.GetAssignedAt())
		fmt.Fprintf(&text, "slave_id {\n  value: %q\n}\ntimestamp: %.3f\n", last.GetAgentId(), float64(at.AsTime().UnixMilli())/1000)
	}
	return text.String()
}

func mesosStateOf(a *tenderv1.Attempt) string {
	switch state := a.GetState(); {
	case a.GetOutcome() == tenderv1.Outcome_OUTCOME_INVALID:
		return "TASK_ERROR"
	case state == tenderv1.AttemptState_ATTEMPT_STATE_SUCCEEDED:
		return "TASK_FINISHED"
	default: // the others have Mesos's names
		return "TASK_" + strings.TrimPrefix(state.String(), "ATTEMPT_STATE_")
	}
}

// endOf gives an exit code in Mesos's words, since scripts look for those.
func endOf(a *tenderv1.Attempt) string {
	if a != nil && a.ExitCode != nil {
		return fmt.Sprintf("Command exited with status %d", a.GetExitCode())
	}
	return a.GetReason()
}

func lastFailure(attempts []*tenderv1.Attempt) string {
	for _, a := range slices.Backward(attempts) {
		if a.GetEndedAt() != nil {
			return "; the last failure: " + endOf(a)
		}
	}
	return ""
}
