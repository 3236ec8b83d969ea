package lifecycle

import (
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Condition is what is known of an attempt on the cluster.
type Condition int

// The conditions.
const (
	Staging     Condition = iota + 1 // Mesos knows the attempt, and it has not started
	Running                          // it has started
	Ending                           // it has ended, and its agent's own status will say how
	Unreachable                      // it may or may not be running
	Ended
)

// Observation is what a status from Mesos shows of an attempt. Package mesosstatus makes it.
type Observation struct {
	TaskID, AgentID string
	Condition       Condition
	// Time is by the agent's clock. It may be zero.
	Time time.Time
	// Bundled has what the executor says of each of a bundle's attempts. The other fields are for those that stay open.
	Bundled []Observation

	// The rest is set only if the attempt has Ended.
	End End
	// Started is when an attempt in a bundle had its turn, if it did.
	Started time.Time
	// LostReason replaces the reason of a drop that comes after the attempt had started.
	LostReason string
	// NoTrace is set if a drop is known only by the lack of a sandbox.
	NoTrace bool
	// Killed is set if a kill ended the attempt, whoever sent it.
	Killed bool
	// ExecutorEnded is set if the attempt ended with its shared executor. ExecutorFailed adds
	// that the executor exited or passed a limit, and did not go down with its machine.
	ExecutorEnded, ExecutorFailed bool
}

func (o Observation) apply(t *Transition) {
	switch attempt := &t.Task.Attempt; o.Condition {
	case Ended:
		if attempt.StartedAt.IsZero() && !o.Started.IsZero() {
			attempt.StartedAt = t.clamp(o.Started)
		}
		end := t.attribute(o)
		// Bundles have too many tasks to give each an executor. The culprit will end another executor, on a retry with few neighbours.
		t.Task.Suspect = t.Task.Suspect || o.ExecutorEnded && attempt.Bundle.Size == 0
		t.end(end, t.clamp(o.Time))
	case Unreachable:
		t.observeUnreachable()
	case Staging, Running, Ending:
		t.observeReachable()
		if o.Condition == Running && attempt.StartedAt.IsZero() {
			attempt.StartedAt = t.clamp(o.Time)
			t.scheduleTimeout()
			t.scheduleWake()
			t.emitAttempt(tenderv1.EventType_EVENT_TYPE_ATTEMPT_STARTED)
		}
	}
}

// clamp keeps another machine's clock from putting an attempt's times out of order.
func (t *Transition) clamp(at time.Time) time.Time {
	if at.IsZero() || at.After(t.now) {
		at = t.now
	}
	for _, floor := range []time.Time{t.Task.Attempt.AssignedAt, t.Task.Attempt.StartedAt} {
		if at.Before(floor) {
			at = floor
		}
	}
	return at
}

// attribute corrects an observed end by what only Tender knows: whether it asked for the kill,
// whether the attempt had started, and whether the attempt had its executor to itself.
func (t *Transition) attribute(o Observation) End {
	end := o.End
	switch {
	case t.killDue() && (o.Killed || o.ExecutorEnded && !t.endedInTime(o)): // A shared executor that ignores a kill is shut down.
		killed := t.killedEnd()
		end.Outcome, end.Reason = killed.Outcome, killed.Reason
	case end.Outcome == tenderv1.Outcome_OUTCOME_DROPPED && t.mayHaveRun(o):
		end.Outcome, end.Reason = tenderv1.Outcome_OUTCOME_LOST, o.LostReason
	case end.Outcome == tenderv1.Outcome_OUTCOME_LOST && t.Task.Suspect && o.ExecutorFailed:
		end.Outcome, end.Reason = tenderv1.Outcome_OUTCOME_FAILED, end.Reason+", with no other task on it"
	}
	if (Attempt{End: end}).State() != tenderv1.AttemptState_ATTEMPT_STATE_FAILED && !o.ExecutorEnded {
		end.StderrTail = ""
	}
	return end
}

// SandboxLife is how long an agent is taken to keep a sandbox. By default that is a week on an
// empty disk, and an hour on one that is 89% full.
const SandboxLife = time.Hour

// mayHaveRun reports whether an attempt that is said to be dropped has started, or could have.
func (t *Transition) mayHaveRun(o Observation) bool {
	attempt := t.Task.Attempt
	return !attempt.StartedAt.IsZero() || o.NoTrace && t.reached(attempt.AssignedAt.Add(SandboxLife))
}

// endedInTime reports whether the attempt ended before its timeout, however late Tender hears of it.
func (t *Transition) endedInTime(o Observation) bool {
	kill := t.Task.Attempt.Kill
	return kill.Cause == ForTimeout && t.clamp(o.Time).Before(kill.At)
}
