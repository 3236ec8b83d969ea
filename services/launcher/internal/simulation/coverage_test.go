package simulation

import tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"

// Coverage marks: situations that a run can reach.
const (
	sawFencedWrite        = "the store refuses a deposed epoch's write"
	sawRefusedPlacement   = "the store refuses a placement"
	sawWokeDeposed        = "a launcher wakes deposed"
	sawRefusedEpoch       = "the broker refuses an old epoch"
	sawStolenSubscription = "a deposed launcher steals the subscription"
	sawStaleOffer         = "an ACCEPT names a stale offer"
	sawForgottenKill      = "a KILL is forgotten"
	sawSilence            = "a question gets no answer"
	sawMarkedGone         = "an operator marks an agent gone"
	sawStateGoBack        = "a task's state goes backwards"
	sawNeverBack          = "an agent is not back after the master's restart"
	sawResend             = "an update is resent"
	sawRerunAfterFailure  = "a task runs again after failing"
	sawRerunByHand        = "a task runs again by hand"
	sawRerunBesideOrphan  = "a task runs again while its lost attempt still runs"
	sawAtMostOnceHeld     = "at_most_once forbids a free retry"
	sawReservation        = "an agent is reserved for the first in line"
	sawRerunAfterDrain    = "a task runs again after a drain"
	sawChildBesideParent  = "a task starts while other tasks of its parent have not ended"
	sawGangRetried        = "a gang is retried as a whole"
	sawQuarantine         = "an agent is quarantined"

	sawJobsShareExecutor    = "two jobs share an executor"
	sawIdleExecutorReused   = "an idle executor gets another task"
	sawIdleShutdown         = "an idle executor is shut down"
	sawForcedShutdown       = "an executor that ignores kills is shut down"
	sawForgottenShutdown    = "a SHUTDOWN is forgotten"
	sawOldExecutorShutdown  = "a leader shuts down an earlier leader's executor"
	sawExecutorBesideOld    = "an executor starts beside an earlier leader's"
	sawResultUnderNewLeader = "a leader stores a result from an earlier leader's executor"
	sawPartialResult        = "an attempt gets a partial result"
	sawSuspect              = "a suspect runs again"
	sawPoisonBlamed         = "an input that crashes executors fails its attempt"
	sawNeighbourOfPoison    = "a task is lost to another's input"
	sawExecutorNeverRan     = "an executor fails before it runs its only task"
	sawDroppedByAgent       = "a launch that races an executor's exit is dropped"
	sawExecutorRestarted    = "a launch that races an executor's exit starts it again"
	sawExecutorUnpaid       = "a launch that races an executor's exit cannot pay for another"

	sawElasticWorker        = "a worker has several units"
	sawShrink               = "a pool shrinks below its workers"
	sawShrinkOvershoot      = "shrinking releases too many units"
	sawReleasedWorkerKilled = "a released worker is killed"
	sawRepeatedRelease      = "a worker that has gone is released"
	sawLostWorker           = "a worker is lost"
	sawCrashLoop            = "a crashed worker's replacement crashes"
	sawSteadyWorker         = "a worker ends after a minute"
)

// expected lists the marks that some seed must reach. An audit proves nothing about a
// situation that never occurs.
func expected() []string {
	all := []string{
		sawFencedWrite, sawRefusedPlacement, sawWokeDeposed, sawRefusedEpoch, sawStolenSubscription, sawStaleOffer,
		sawForgottenKill, sawSilence, sawMarkedGone, sawStateGoBack, sawNeverBack, sawResend,
		sawRerunAfterFailure, sawRerunByHand, sawRerunBesideOrphan, sawAtMostOnceHeld, sawReservation, sawChildBesideParent, sawQuarantine, sawRerunAfterDrain, sawGangRetried,
		sawJobsShareExecutor, sawIdleExecutorReused, sawIdleShutdown, sawForcedShutdown, sawForgottenShutdown,
		sawOldExecutorShutdown, sawExecutorBesideOld, sawResultUnderNewLeader, sawPartialResult, sawSuspect,
		sawPoisonBlamed, sawNeighbourOfPoison, sawExecutorNeverRan, sawDroppedByAgent, sawExecutorRestarted,
		sawExecutorUnpaid,
		sawElasticWorker, sawShrink, sawShrinkOvershoot, sawReleasedWorkerKilled, sawRepeatedRelease,
		sawLostWorker, sawCrashLoop, sawSteadyWorker,
		"fenced: ACCEPT", "landed late: ACCEPT", lostRequest.in("ReleaseLease"),
		tenderv1.Outcome_OUTCOME_SUCCEEDED.String(),
		tenderv1.Outcome_OUTCOME_EXITED.String(),
		tenderv1.Outcome_OUTCOME_FAILED.String(),
		tenderv1.Outcome_OUTCOME_TIMED_OUT.String(),
		tenderv1.Outcome_OUTCOME_KILLED.String(),
		tenderv1.Outcome_OUTCOME_INVALID.String(),
		tenderv1.Outcome_OUTCOME_DROPPED.String(),
		tenderv1.Outcome_OUTCOME_LOST.String(),
		tenderv1.Outcome_OUTCOME_PREEMPTED.String(),
		tenderv1.RunOutcome_RUN_OUTCOME_FIRED.String(),
		tenderv1.RunOutcome_RUN_OUTCOME_WAITING.String(),
		tenderv1.RunOutcome_RUN_OUTCOME_SKIPPED.String(),
		tenderv1.RunOutcome_RUN_OUTCOME_MISSED.String(),
		tenderv1.JobState_JOB_STATE_SUCCEEDED.String(),
		tenderv1.JobState_JOB_STATE_FAILED.String(),
		tenderv1.JobState_JOB_STATE_KILLED.String(),
		tenderv1.JobState_JOB_STATE_SKIPPED.String(),
		tenderv1.EventType_EVENT_TYPE_JOB_REVIVED.String(),
		tenderv1.StopCause_STOP_CAUSE_MAX_FAILURES.String(),
		tenderv1.StopCause_STOP_CAUSE_LEASE_EXPIRED.String(),
		tenderv1.EventType_EVENT_TYPE_ATTEMPT_UNREACHABLE.String(),
		tenderv1.EventType_EVENT_TYPE_ATTEMPT_REACHABLE.String(),
	}
	for f := range faultCount {
		var calls []string
		if f <= lateCommit {
			calls = append(calls, "AcquireLease", "RenewLease", "GetDemand", "ListOpenAttempts", "Assign", "Report", "PutView")
		} else {
			calls = append(calls, "")
		}
		if f <= delay {
			calls = append(calls, "SUPPRESS", "ACCEPT", "DECLINE", "REVIVE", "KILL", "ACKNOWLEDGE", "RECONCILE", "SHUTDOWN")
		}
		for _, call := range calls {
			all = append(all, f.in(call))
		}
	}
	return all
}
