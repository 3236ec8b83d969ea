package lifecycle

import (
	"math"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// SteadyAfter is how long a worker must run for its end not to be a crash.
const SteadyAfter = time.Minute

// PoolKind says what a pool's unit is. These numbers are stored.
type PoolKind int16

// The kinds.
const (
	NoPool      PoolKind = iota
	FixedPool            // each worker is one unit
	ElasticPool          // each worker has as many units as it was given
)

// Pool is what a job has besides, if it is a pool. Each worker is a task with one
// attempt, and each unit that the pool lacks is a pending task that has not begun.
// So the job's Policy.Count moves, and only its stop can end it.
type Pool struct {
	Kind PoolKind
	// Size is the units that it should have.
	Size int32
	// Workers and their Units leave out those that were released.
	Workers, Units int32
	// Delayed is how many of the units that it lacks wait until ResumeAt.
	Delayed  int32
	ResumeAt time.Time
	// Crashes counts those in a row. The last that counted was at CrashedAt.
	Crashes   int32
	CrashedAt time.Time
}

// IsPool reports whether the job is a pool.
func (j Job) IsPool() bool { return j.Pool.Kind != NoPool }

// HadWorker reports whether the id is that of one of the pool's workers, past or present.
func (j Job) HadWorker(id AttemptID) bool {
	return id.Job == j.ID && id.Index >= 0 && id.Index < j.Begun && id.Number == 1
}

// resized gives a pool a size that its workers do not exceed. See Batch.Resize.
type resized struct {
	size int32
}

func (f resized) apply(t *Transition) {
	if pool := &t.Job.Pool; pool.Size != f.size && !t.Job.Stopped() {
		pool.Size = f.size
		t.countLack()
		t.emit(tenderv1.EventType_EVENT_TYPE_POOL_RESIZED)
	}
}

// shed releases a worker ahead of resized.
type shed struct{}

func (shed) apply(t *Transition) { t.release(ForShrinking) }

// Released is an owner's request that one worker should go.
type Released struct {
	// Replace keeps the pool's size.
	Replace bool
}

func (f Released) apply(t *Transition) {
	if !t.release(ForRelease) {
		return
	}
	if !f.Replace {
		t.Job.Pool.Size -= t.Task.Attempt.Units
	}
	t.countLack()
	t.emit(tenderv1.EventType_EVENT_TYPE_POOL_RESIZED)
}

// release reports whether the worker was still its pool's. The kill is sent with the next Woken.
func (t *Transition) release(cause KillCause) bool {
	if t.Task.Phase != Open || t.Task.Attempt.Kill.final() {
		return false
	}
	t.leave()
	t.scheduleKill(Kill{At: t.now, Cause: cause})
	t.Task.WakeAt = t.now
	return true
}

// Released reports whether a worker has left its pool, and only waits to be killed.
func (a Attempt) Released() bool { return a.Kill.Cause == ForRelease || a.Kill.Cause == ForShrinking }

// Resumed says that the pool's ResumeAt has come.
type Resumed struct{}

func (Resumed) apply(t *Transition) {
	if pool := &t.Job.Pool; t.reached(pool.ResumeAt) {
		pool.Delayed, pool.ResumeAt = 0, time.Time{}
	}
}

// LeaseExpired says that the pool's owner has been away for too long.
type LeaseExpired struct{}

func (LeaseExpired) apply(t *Transition) { t.stop(tenderv1.StopCause_STOP_CAUSE_LEASE_EXPIRED) }

// join makes the new attempt a worker, with as many of its units as can be granted.
func (t *Transition) join(startable int32) {
	pool, attempt := &t.Job.Pool, &t.Task.Attempt
	if pool.Kind == FixedPool {
		attempt.Units = 1
	}
	attempt.Units = min(max(attempt.Units, 1), startable)
	pool.Workers++
	pool.Units += attempt.Units
	t.countLack()
}

func (t *Transition) leave() {
	t.Job.Pool.Workers--
	t.Job.Pool.Units -= t.Task.Attempt.Units
}

// replace asks for the units of the worker that has just ended.
func (t *Transition) replace() {
	attempt := t.Task.Attempt
	if attempt.Released() {
		return
	}
	t.leave()
	switch {
	case !attempt.StartedAt.IsZero() && attempt.EndedAt.Sub(attempt.StartedAt) >= SteadyAfter:
		t.Job.Pool.Crashes = 0
	case !t.lost() || !t.killDue() || attempt.Kill.Cause != ForDrain && attempt.Kill.Cause != ForPreemption:
		t.backOff()
	}
	t.countLack()
}

// backOff holds a crashed worker's units back. Workers that ran side by side count
// as one crash, or a large pool would reach its longest wait at once.
func (t *Transition) backOff() {
	pool, policy := &t.Job.Pool, t.Job.Policy
	if t.now.Sub(pool.CrashedAt)-SteadyAfter > policy.MaxBackoff {
		pool.Crashes = 0
	}
	if pool.Crashes == 0 || t.Task.Attempt.AssignedAt.After(pool.CrashedAt) {
		pool.Crashes, pool.CrashedAt = pool.Crashes+1, t.now
	}
	// A worker that ends its Mesos executor looks lost, so only the first loss is believed.
	if t.lost() && pool.Crashes == 1 {
		return
	}
	if wait := doubled(policy.Backoff, pool.Crashes-1, policy.MaxBackoff); wait > 0 {
		pool.Delayed += t.Task.Attempt.Units
		pool.ResumeAt = earlier(pool.ResumeAt, t.now.Add(wait))
	}
}

// countLack makes the pending tasks equal to the units that the pool lacks, while
// there are indexes left for them.
func (t *Transition) countLack() {
	job, pool := &t.Job, &t.Job.Pool
	job.Counts.Pending = min(pool.Size-pool.Units, math.MaxInt32-job.Begun)
	if job.Stopped() {
		job.Counts.Pending = 0
	}
	job.Policy.Count = job.Begun + job.Counts.Pending
	if pool.Delayed = min(pool.Delayed, job.Counts.Pending); pool.Delayed == 0 {
		pool.ResumeAt = time.Time{}
	}
}
