package simulation

import (
	"slices"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

// releaseLimit allows for a lost hint, a KILL that is sent again, and the worker's grace period.
const releaseLimit = 15 * time.Second

// poolModel is what a pool should be, worked out from its owner's calls and its workers'
// ends. It does not read the state machine's own counts.
type poolModel struct {
	size    int32
	workers []*attempt // open and not released, oldest first
	endedAt time.Duration

	// crashes counts workers that crashed one after another. The first of them was
	// assigned at crashesFrom, and the last ended at crashedAt.
	crashes                int
	crashesFrom, crashedAt time.Duration
	// held is how many units must stay unfilled until heldUntil.
	held      int32
	heldUntil time.Duration
}

// lacks is how many units the pool is short of its size.
func (p *poolModel) lacks() int32 {
	units := p.size
	for _, worker := range p.workers {
		units -= worker.units
	}
	return units
}

// remove reports whether the worker was still one of the pool's.
func (p *poolModel) remove(worker *attempt) bool {
	i := slices.Index(p.workers, worker)
	if i >= 0 {
		p.workers = slices.Delete(p.workers, i, i+1)
	}
	return i >= 0
}

// resized sees an owner set a pool's size. The newest workers must go until the rest fit.
func (au *audit) resized(j *job, size int32) {
	p := au.pools[j.ID]
	if p.size, p.held = size, 0; p.lacks() >= 0 {
		return
	}
	for p.lacks() < 0 {
		au.released(p.workers[len(p.workers)-1], true)
	}
	if au.note(sawShrink); p.lacks() > 0 {
		au.note(sawShrinkOvershoot)
	}
}

// released sees a worker released. A repeat changes nothing.
func (au *audit) released(worker *attempt, replace bool) {
	p := au.pools[worker.job.ID]
	if !p.remove(worker) {
		au.note(sawRepeatedRelease)
		return
	}
	worker.released, worker.releasedAt = true, au.now
	if !replace {
		p.size -= worker.units
	}
}

// checkNewWorker checks that the pool wants the worker, and wants it now.
func (au *audit) checkNewWorker(worker *attempt) {
	p := au.pools[worker.job.ID]
	p.workers = append(p.workers, worker)
	switch {
	case p.lacks() < 0 || worker.job.Stopped():
		au.violate("a pool keeps to its size", "%s has %d units too many; stopped=%v", worker.name, -p.lacks(), worker.job.Stopped())
	case p.lacks() < p.held && au.now < p.heldUntil:
		au.violate("a crashed worker's replacement waits", "%s comes %v early, after %d crashes", worker.name, p.heldUntil-au.now, p.crashes)
	case worker.units > 1:
		au.note(sawElasticWorker)
	}
}

// workerEnded works out the least backoff that a worker's end calls for.
func (au *audit) workerEnded(worker *attempt, e lifecycle.Event) {
	p, outcome := au.pools[worker.job.ID], e.Task.Attempt.End.Outcome
	if !p.remove(worker) {
		if outcome == tenderv1.Outcome_OUTCOME_KILLED {
			au.note(sawReleasedWorkerKilled)
		}
		return
	}
	p.endedAt = au.now
	if au.now-min(p.crashesFrom, worker.assignedAt) >= lifecycle.SteadyAfter {
		p.crashes = 0 // the pool may have forgotten them
	}
	switch {
	case e.Job.Stopped():
		return
	case e.Task.Attempt.State() == tenderv1.AttemptState_ATTEMPT_STATE_LOST:
		au.note(sawLostWorker)
		return
	case au.now-worker.assignedAt >= lifecycle.SteadyAfter:
		au.note(sawSteadyWorker)
		return
	case p.crashes == 0:
		p.crashes, p.crashesFrom, p.crashedAt = 1, worker.assignedAt, au.now
	case worker.assignedAt > p.crashedAt:
		p.crashes, p.crashedAt = p.crashes+1, au.now
		au.note(sawCrashLoop)
	}
	// A crash during a backoff joins that backoff, however soon it ends.
	if policy := e.Job.Policy; e.Job.Pool.Delayed <= worker.units {
		p.held, p.heldUntil = worker.units, au.now+min(policy.Backoff<<min(p.crashes-1, 10), policy.MaxBackoff)
	}
}

// wantsWorker reports whether a pool is short of its size, with every backoff over.
func (au *audit) wantsWorker(j *job) bool {
	p := au.pools[j.ID]
	return p != nil && !j.Stopped() && p.lacks() > 0 && au.now > p.endedAt+j.Policy.MaxBackoff
}

// checkReleasedWorkers checks that a released worker is killed soon.
func (au *audit) checkReleasedWorkers() {
	for _, a := range au.master.agents {
		for _, t := range a.tasks {
			if worker := au.attempts[t.name]; worker.released && !worker.closed && t.running() && au.undisturbed(a, worker.releasedAt) > releaseLimit {
				au.violate("a released worker is killed", "%s still runs after %v", t.name, releaseLimit)
			}
		}
	}
}
