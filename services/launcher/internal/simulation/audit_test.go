package simulation

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

// audit compares what Tender sends and stores with what the agents did.
type audit struct {
	*world
	attempts  map[string]*attempt             // by Mesos task id
	byTask    map[lifecycle.TaskID][]*attempt // in order
	retries   map[lifecycle.JobID]int         // by hand
	stored    map[string]bool                 // statuses, by uuid
	answered  map[string]bool                 // offers
	executors []*assignedExecutor
	pools     map[lifecycle.JobID]*poolModel
	// stalledAt is when a task was last assigned, or none could have started.
	stalledAt time.Duration
}

// attempt is a committed attempt, and what became of it.
type attempt struct {
	task
	assignedAt time.Duration
	round      int // how often its job had been retried by hand
	accepted   bool
	asked      bool   // a KILL or RECONCILE has named it
	closed     bool   // its end is stored
	faulted    bool   // its agent had a fault before its end was stored
	drained    bool   // its host was drained while it was open
	preempted  bool   // its eviction was stored
	blamed     bool   // its executor's end is stored as its own failure
	kills      int    // how many KILLs were sent
	partial    string // the partial result that it was assigned

	// These are for a pool's worker.
	units      int32
	released   bool
	releasedAt time.Duration
}

// failed reports whether the attempt's end is its own fault.
func (a *attempt) failed() bool {
	return a.fate == exited || a.blamed || (a.fate == killed && a.timedOut())
}

// disrupted reports whether the attempt's agent had a fault, or its executor ended under it.
func (a *attempt) disrupted() bool { return a.faulted || a.fate == lostExecutor }

func (a *attempt) evicted() bool {
	return (a.drained || a.preempted) && a.fate == killed && !a.job.Policy.AtMostOnce
}

func newAudit(w *world) *audit {
	return &audit{
		world: w, attempts: map[string]*attempt{}, byTask: map[lifecycle.TaskID][]*attempt{},
		retries: map[lifecycle.JobID]int{}, stored: map[string]bool{}, answered: map[string]bool{},
		pools: map[lifecycle.JobID]*poolModel{},
	}
}

// wrote sees each of a launcher's writes as it commits.
func (au *audit) wrote(epoch int64, statuses []*controlv1.Status) {
	if epoch != au.store.epoch {
		au.violate("one writer", "epoch %d wrote during epoch %d", epoch, au.store.epoch)
	}
	for _, status := range statuses {
		au.stored[string(status.GetUuid())] = true
	}
}

// sent sees calls as they leave a launcher, whether or not they will land.
func (au *audit) sent(epoch int64, calls *controlv1.Calls) {
	offers := slices.Clone(calls.GetDeclines())
	for _, accept := range calls.GetAccepts() {
		offers = append(offers, accept.GetOfferIds()...)
		for _, launch := range accept.GetExecutors() {
			if x := au.executor(launch.GetTaskId()); x != nil {
				x.described = true
			}
		}
		for _, launch := range accept.GetLaunches() {
			au.checkLaunch(launch)
		}
	}
	for _, ref := range calls.GetKills() {
		au.attempts[ref.GetTaskId()].kills++
	}
	for _, ref := range calls.GetShutdowns() {
		if x := au.executor(ref.GetExecutorId()); x.epoch == epoch {
			x.shutDown = true
		}
	}
	for _, id := range offers {
		if au.answered[id] {
			au.violate("an offer is answered once", "%s is answered again", id)
		}
		au.answered[id] = true
	}
	for _, ack := range calls.GetAcknowledgements() {
		repeated := strings.Replace(string(ack.GetUuid()), "/RUNNING", "/STARTING", 1) // which says the same
		if !au.stored[string(ack.GetUuid())] && !au.stored[repeated] {
			au.violate("acknowledge after commit", "status %s is acknowledged, but not committed", ack.GetUuid())
		}
	}
}

func (au *audit) checkLaunch(launch *controlv1.Launch) {
	switch a := au.attempts[launch.GetTaskId()]; {
	case a == nil:
		au.violate("write ahead", "an ACCEPT names %s, which is not committed", launch.GetTaskId())
	case !proto.Equal(launch.GetAmounts(), a.amounts.Proto()) || launch.GetExecutorId() != a.executorID:
		au.violate("a launch is as committed", "%s has %v on executor %q", a.name, launch.GetAmounts(), launch.GetExecutorId())
	case a.executorID != "":
		au.checkExecutorLaunch(a, launch)
	}
}

func (au *audit) asked(taskID string) { au.attempts[taskID].asked = true }

// accepted sees a launch reach the master, and returns the task that the agent is to run.
func (au *audit) accepted(taskID string, on *agent) *task {
	a := au.attempts[taskID]
	switch {
	case a.accepted:
		au.violate("an attempt starts once", "%s is launched again", taskID)
	case a.asked:
		au.violate("no KILL or RECONCILE before the ACCEPT", "the ACCEPT of %s lands after one", taskID)
	case a.agent != on:
		au.violate("an attempt runs where it was assigned", "%s is launched on %s", taskID, on.id)
	}
	a.accepted = true
	return &a.task
}

// starting sees an agent start a process.
func (au *audit) starting(t *task) {
	this := au.attempts[t.name]
	if this.closed && !this.faulted {
		au.violate("a stored outcome is true", "%s starts after its end was stored", t.name)
	}
	if t.job.Policy.Gang {
		au.checkGangStart(this)
	}
	failures := int32(0)
	for _, other := range au.byTask[t.id.TaskID] {
		switch {
		case !other.started, t.job.Policy.Gang:
		case other.id.Number > t.id.Number: // this launch was held up on its way
			au.checkRerun(this, other)
		default:
			au.checkRerun(other, this)
			if other.round == this.round && other.failed() && !other.evicted() && (!other.faulted || t.job.Policy.AtMostOnce) {
				failures++
			}
		}
	}
	if limit := t.job.Policy.RetryLimit; limit >= 0 && failures > limit {
		au.violate("retries are limited", "%s starts after %d failures, with a limit of %d", t.name, failures, limit)
	}
	au.checkParallel(this)
	au.checkParents(t)
}

func (au *audit) checkRerun(earlier, later *attempt) {
	byHand := earlier.round < later.round
	switch {
	case earlier.failed():
		au.note(sawRerunAfterFailure)
	case byHand && (earlier.fate == killed || earlier.disrupted()):
		au.note(sawRerunByHand)
	case earlier.evicted():
		au.note(sawRerunAfterDrain)
	case earlier.job.Policy.AtMostOnce:
		au.violate("at most once", "%s runs, though %s ran and did not fail", later.name, earlier.name)
	case !earlier.disrupted():
		au.violate("no task runs twice", "%s runs, though %s ran, did not fail and had a sound agent", later.name, earlier.name)
	case earlier.running():
		au.note(sawRerunBesideOrphan)
	}
}

func (au *audit) checkParallel(this *attempt) {
	j, running := this.job, int32(0)
	for index := range j.Policy.Count {
		for _, a := range au.byTask[lifecycle.TaskID{Job: j.ID, Index: index}] {
			if (a == this || a.running()) && !a.faulted {
				running++
			}
		}
	}
	if limit := j.Policy.MaxParallel; limit > 0 && running > limit {
		au.violate("max_parallel holds", "%s makes %d of at most %d", this.name, running, limit)
	}
}

// committed sees each event that the store commits.
func (au *audit) committed(e lifecycle.Event) {
	switch e.Type {
	case tenderv1.EventType_EVENT_TYPE_JOB_SUBMITTED:
		if e.Job.IsPool() {
			au.pools[e.Job.ID] = &poolModel{size: e.Job.Pool.Size}
		}
	case tenderv1.EventType_EVENT_TYPE_ATTEMPT_ASSIGNED:
		au.assigned(e.Task)
	case tenderv1.EventType_EVENT_TYPE_ATTEMPT_ENDED:
		au.ended(e)
	case tenderv1.EventType_EVENT_TYPE_JOB_RETRIED:
		if !e.Job.Policy.Gang || au.store.retrying {
			au.retries[e.Job.ID]++
		}
	case tenderv1.EventType_EVENT_TYPE_JOB_STOPPING:
		au.note(e.Job.Stop.String())
	case tenderv1.EventType_EVENT_TYPE_JOB_ENDED:
		au.logf("store", "ends job %v: %+v", e.Job.ID, e.Job.Counts)
		au.note(e.Job.State().String())
	case tenderv1.EventType_EVENT_TYPE_ATTEMPT_UNREACHABLE, tenderv1.EventType_EVENT_TYPE_ATTEMPT_REACHABLE, tenderv1.EventType_EVENT_TYPE_JOB_REVIVED:
		au.note(e.Type.String())
	default:
	}
}

func (au *audit) assigned(t lifecycle.Task) {
	id, place, j := t.AttemptID(), t.Attempt.Place, au.store.job(t.ID.Job)
	a := &attempt{
		task: task{
			world: au.world, name: id.String(), id: id, job: j, agent: au.master.agent(place.AgentID),
			amounts: j.amounts(place.Units), executorID: place.ExecutorID,
		},
		assignedAt: au.now, round: au.retries[id.Job], units: place.Units, partial: j.partials[id.Index],
	}
	au.logf("store", "assigns %s to %s %s", a.name, a.agent.id, a.executorID)
	au.attempts[a.name], au.byTask[t.ID], au.stalledAt = a, append(au.byTask[t.ID], a), au.now
	if j.IsPool() {
		au.checkNewWorker(a)
	} else if j.executorKey() != "" {
		au.checkExecutorChoice(a, place.Alone)
	}
	// The launcher may have stopped counting any other executor.
	counted := func(x *assignedExecutor) bool { return x.busy() && !x.exitReported }
	if !au.withinQuota(j.queue, resources.Amounts{}, counted) {
		au.violate("a quota holds", "%s takes queue %s past its own", a.name, j.queue.rules.GetName())
	}
}

func (au *audit) ended(e lifecycle.Event) {
	a, end := au.byTask[e.Task.ID][e.Task.Attempt.Number-1], e.Task.Attempt.End
	au.logf("store", "ends %s (%s); its task is %s", a.name, end.Reason, e.Task.Phase)
	au.note(end.Outcome.String())
	a.closed, a.faulted = true, a.agent.faultedSince(a.assignedAt)
	au.checkOutcome(a, e)
	if a.executorID != "" {
		a.blamed = a.fate != killed && a.interrupted() && e.Task.Attempt.State() == tenderv1.AttemptState_ATTEMPT_STATE_FAILED
		au.checkExecutorEnd(a, end)
	}
	if e.Job.IsPool() {
		au.workerEnded(a, e)
	} else if !e.Job.Policy.Gang {
		au.checkCharge(a, e)
	}
}

// checkOutcome compares a stored outcome with how the attempt really ended. A fault of
// the agent or the executor justifies LOST, and no other outcome.
func (au *audit) checkOutcome(a *attempt, e lifecycle.Event) {
	end, agrees := e.Task.Attempt.End, false
	switch end.Outcome {
	case tenderv1.Outcome_OUTCOME_SUCCEEDED:
		agrees = a.fate == succeeded
	case tenderv1.Outcome_OUTCOME_EXITED:
		agrees = a.fate == exited && end.ExitCode == exitCode
	case tenderv1.Outcome_OUTCOME_FAILED:
		agrees = a.executor != nil && (a.fate == exited || (au.crashedAlone(a) && (!a.started || au.executor(a.executorID).alone)))
	case tenderv1.Outcome_OUTCOME_TIMED_OUT:
		agrees = a.timedOut()
	case tenderv1.Outcome_OUTCOME_KILLED:
		agrees = a.interrupted() && (e.Job.Stopped() || a.released || e.Job.Policy.Gang)
	case tenderv1.Outcome_OUTCOME_PREEMPTED:
		agrees = a.preempted && a.fate == killed
	case tenderv1.Outcome_OUTCOME_INVALID:
		agrees = a.fate == invalid
	case tenderv1.Outcome_OUTCOME_DROPPED:
		agrees = !a.started
	case tenderv1.Outcome_OUTCOME_LOST:
		agrees = a.disrupted() || a.evicted()
	default:
	}
	if !agrees {
		au.violate("a stored outcome is true", "%s is stored as %v (%s); really started=%v, fate=%q", a.name, end.Outcome, end.Reason, a.started, a.fate)
	}
}

// checkCharge checks that only a task's own failures use up its retries.
func (au *audit) checkCharge(a *attempt, e lifecycle.Event) {
	policy, failures := e.Job.Policy, int32(0)
	for _, other := range au.byTask[e.Task.ID] {
		if other.failed() {
			failures++
		}
	}
	switch {
	case e.Task.FreeRetries == lifecycle.MaxFreeRetries:
	case e.Task.Failures > failures:
		au.violate("the cluster's faults are free", "%s leaves %d retries used for %d failures", a.name, e.Task.Failures, failures)
	case e.Task.Phase != lifecycle.Failed || e.Job.Stopped() || a.fate == invalid:
	case policy.AtMostOnce && a.disrupted():
		au.note(sawAtMostOnceHeld)
	case policy.RetryLimit < 0 || failures <= policy.RetryLimit:
		au.violate("the cluster's faults are free", "%s fails its task after %d failures, with a limit of %d", a.name, failures, policy.RetryLimit)
	}
}
