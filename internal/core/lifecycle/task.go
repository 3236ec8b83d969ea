package lifecycle

import (
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Phase is where a task stands once it has begun. These words are stored.
type Phase string

// A task is live in the first three phases.
const (
	Open      Phase = "open"    // its latest attempt has not ended
	Backoff   Phase = "backoff" // it waits until WakeAt to be retried
	Ready     Phase = "ready"   // it waits for an offer: to be retried, or since its parents' tasks have ended
	Succeeded Phase = "succeeded"
	Failed    Phase = "failed"
	Killed    Phase = "killed"
)

// Live reports whether a task in this phase has yet to end.
func (p Phase) Live() bool { return p == Open || p == Backoff || p == Ready }

// State is the phase as the API shows it.
func (p Phase) State() tenderv1.TaskState {
	switch p {
	case Open:
		return tenderv1.TaskState_TASK_STATE_RUNNING
	case Succeeded:
		return tenderv1.TaskState_TASK_STATE_SUCCEEDED
	case Failed:
		return tenderv1.TaskState_TASK_STATE_FAILED
	case Killed:
		return tenderv1.TaskState_TASK_STATE_KILLED
	default:
		return tenderv1.TaskState_TASK_STATE_PENDING
	}
}

// Task is the state of a task.
type Task struct {
	ID    TaskID
	Phase Phase
	// Failures counts against the retry limit; FreeRetries, the cluster's faults, does not.
	Failures, FreeRetries int32
	// Suspect is set once its shared executor has ended under it. From then on each of its
	// attempts has an executor to itself, so that it can end no other task's.
	Suspect bool
	// WakeAt is when the task next needs a Woken fact. Zero is never.
	WakeAt time.Time
	// Attempt is the latest one. Once it has ended, only its Number is read.
	Attempt Attempt
}

// AttemptID names the task's latest attempt.
func (t Task) AttemptID() AttemptID {
	return AttemptID{TaskID: t.ID, Number: t.Attempt.Number, Nonce: t.Attempt.Nonce}
}

// Place is where an attempt runs.
type Place struct {
	AgentID, Hostname string
	Ports             []int32
	// ExecutorID is empty unless it runs on a shared executor.
	ExecutorID string
	// Alone is set if that executor takes no other task. It is not stored: see Task.Suspect.
	Alone bool
	// Units is how much of its pool a worker is. Other attempts have none.
	Units  int32
	Bundle Bundle
}

// Attempt is one try at a task.
type Attempt struct {
	Number int32
	Nonce  uint32
	Place
	AssignedAt, StartedAt, EndedAt time.Time
	// UnreachableAt is set while Mesos is out of touch with the attempt.
	UnreachableAt time.Time
	Kill          Kill
	End           End
	// PeakMemory is in bytes. It and CPUTime come from samples, which only the store takes.
	PeakMemory int64
	CPUTime    time.Duration
}

// End is how an attempt ended.
type End struct {
	Outcome tenderv1.Outcome
	// ExitCode counts only if Exited says so.
	ExitCode   int32
	Reason     string
	StderrTail string
	// Result is the bytes that a shared executor sent. It is partial unless the
	// attempt succeeded.
	Result string
}

// Exited reports whether the command exited by itself.
func (e End) Exited() bool {
	return e.Outcome == tenderv1.Outcome_OUTCOME_SUCCEEDED || e.Outcome == tenderv1.Outcome_OUTCOME_EXITED
}

// State is where the attempt stands.
func (a Attempt) State() tenderv1.AttemptState {
	switch a.End.Outcome {
	case tenderv1.Outcome_OUTCOME_UNSPECIFIED:
		return a.openState()
	case tenderv1.Outcome_OUTCOME_SUCCEEDED:
		return tenderv1.AttemptState_ATTEMPT_STATE_SUCCEEDED
	case tenderv1.Outcome_OUTCOME_KILLED:
		return tenderv1.AttemptState_ATTEMPT_STATE_KILLED
	case tenderv1.Outcome_OUTCOME_DROPPED, tenderv1.Outcome_OUTCOME_LOST, tenderv1.Outcome_OUTCOME_PREEMPTED:
		return tenderv1.AttemptState_ATTEMPT_STATE_LOST
	default:
		return tenderv1.AttemptState_ATTEMPT_STATE_FAILED
	}
}

func (a Attempt) openState() tenderv1.AttemptState {
	switch {
	case !a.UnreachableAt.IsZero():
		return tenderv1.AttemptState_ATTEMPT_STATE_UNREACHABLE
	case a.StartedAt.IsZero():
		return tenderv1.AttemptState_ATTEMPT_STATE_STARTING
	default:
		return tenderv1.AttemptState_ATTEMPT_STATE_RUNNING
	}
}
