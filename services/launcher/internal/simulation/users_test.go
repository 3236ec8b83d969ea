package simulation

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

// shapes all fit the smallest agent.
var shapes = []*controlv1.Shape{
	{Amounts: size(1).Proto()},
	{Amounts: size(2).Proto()},
	{Amounts: size(1).Proto(), Constraints: []*tenderv1.Constraint{{Attribute: "hostname", MaxPer: 1}}},
	{Amounts: size(1).Proto(), Elastic: true},
	{Amounts: size(0.5).Proto(), Executor: executorShape("brief", 2*time.Second)},
	{Amounts: size(0.5).Proto(), Executor: executorShape("lasting", 20*time.Second)},
	{Amounts: size(1).Proto(), Executor: executorShape("lasting", 20*time.Second)},
}

// Indexes in shapes.
var (
	commandShapes  = []int{0, 1, 2}
	poolShapes     = []int{0, 1, 2, 3, 3}
	executorShapes = []int{4, 5, 5, 6}
)

func size(cpus float64) resources.Amounts {
	return resources.Amounts{CPUs: resources.Milli(cpus * 1000), Memory: resources.Milli(cpus * 128_000)}
}

func executorShape(key string, idleTimeout time.Duration) *controlv1.ExecutorShape {
	return &controlv1.ExecutorShape{Key: key, Amounts: executorSize.Proto(), IdleTimeout: durationpb.New(idleTimeout)}
}

func (w *world) planUsers() {
	sometime := func() time.Duration { return time.Duration(w.rand.Int64N(int64(faultPeriod * 3 / 4))) }
	mix := pick(w, commandShapes, executorShapes, slices.Concat(commandShapes, executorShapes))
	for range 2 + w.rand.IntN(4) {
		w.after(sometime(), func() { w.submit(pick(w, mix...)) })
	}
	if w.chance(0.35) {
		w.after(sometime()/2, w.createPool)
	}
	if w.chance(0.15) {
		w.planSchedule()
	}
	if w.chance(0.2) {
		q, at := pick(w, w.store.queues...), sometime()
		w.after(at, func() { w.store.pause(q, true) })
		w.after(at+w.between(time.Second, faultPeriod/4), func() { w.store.pause(q, false) })
	}
	if w.chance(0.3) {
		host, at, grace := pick(w, w.master.agents...).id, sometime(), pick(w, 0, 3*time.Second)
		w.after(at, func() { w.store.drain(host, grace) })
		w.after(at+w.between(time.Second, faultPeriod/4), func() { w.store.uncordon() })
	}
}

func (w *world) submit(shape int) {
	policy := lifecycle.Policy{
		Count:            pick[int32](w, 1, 1, 1, 2, 2, 3, 5, 12),
		MaxParallel:      pick[int32](w, 0, 0, 1, 2),
		MaxFailures:      pick[int32](w, 0, 0, 1, 2),
		RetryLimit:       pick[int32](w, 0, 0, 1, 2, -1),
		Backoff:          pick(w, 0, time.Second),
		MaxBackoff:       4 * time.Second,
		Timeout:          pick(w, 0, 0, 8*time.Second),
		AtMostOnce:       w.chance(0.3),
		UnreachableGrace: pick(w, 0, 10*time.Second, 30*time.Second),
	}
	if policy.AtMostOnce && w.chance(0.5) {
		policy.UnreachableGrace = lifecycle.ForEver
	}
	if policy.Gang = shape == 0 && w.chance(0.5); policy.Gang { // Two tasks fit the smallest agent.
		policy.Count, policy.MaxParallel, policy.MaxFailures = 2, 0, 0
	}
	after := w.pickParents(&policy)
	j := w.store.submit(policy, lifecycle.Pool{}, shape, after...)
	// With unlimited retries, a poisoned job would never end.
	j.poisoned = j.executorKey() != "" && policy.RetryLimit >= 0 && w.chance(0.3)
	if w.chance(0.25) {
		w.after(w.between(10*time.Millisecond, 15*time.Second), func() { w.store.kill(j) })
	}
	if w.chance(0.1) {
		at := w.between(10*time.Millisecond, 10*time.Second)
		w.after(at, func() { w.store.hold(j, true) })
		w.after(at+w.between(time.Second, 10*time.Second), func() { w.store.hold(j, false) })
	}
	if w.chance(0.4) {
		w.after(w.between(5*time.Second, 30*time.Second), func() { w.store.retry(j) })
	}
}

// createPool also plans what its owner does with it, up to its end.
func (w *world) createPool() {
	policy := lifecycle.Policy{
		Backoff: time.Second, MaxBackoff: 4 * time.Second,
		Timeout: pick(w, 0, 0, 0, 8*time.Second), UnreachableGrace: pick(w, 0, 10*time.Second, 30*time.Second),
	}
	shape, pool := pick(w, poolShapes...), lifecycle.Pool{Kind: lifecycle.FixedPool, Size: 1 + w.rand.Int32N(4)}
	if shapes[shape].GetElastic() {
		pool.Kind = lifecycle.ElasticPool
	}
	j := w.store.submit(policy, pool, shape)
	j.crashRate = pick(w, 0, 0.3, 1)
	life := w.between(20*time.Second, 100*time.Second)
	for range w.rand.IntN(5) {
		w.after(time.Duration(w.rand.Int64N(int64(life))), func() {
			if len(j.tasks) == 0 || w.chance(0.5) {
				w.store.resize(j, w.rand.Int32N(5))
			} else {
				w.store.releaseWorker(j, pick(w, j.tasks[max(0, len(j.tasks)-3):]...), w.chance(0.5))
			}
		})
	}
	w.after(life, func() { pick(w, w.store.kill, w.store.expireLease)(j) })
}

// rescue ends the attempts that would wait for ever, because their agent is dead and
// their grace is unlimited: an operator marks the agent gone, or the user kills the job.
func (w *world) rescue() {
	for _, j := range w.store.jobs {
		if j.Policy.UnreachableGrace != lifecycle.ForEver || j.Stopped() {
			continue
		}
		for _, t := range j.tasks {
			if t.Phase != lifecycle.Open || t.Attempt.UnreachableAt.IsZero() {
				continue
			}
			switch a := w.master.agent(t.Attempt.AgentID); {
			case a.dead && a.standing == unreachable:
				w.master.markGone(a)
			case a.standing == removed:
				w.store.kill(j)
			}
		}
	}
}
