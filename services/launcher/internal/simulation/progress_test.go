package simulation

import (
	"fmt"
	"slices"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

const (
	watchInterval = 2 * time.Second
	// recoveryLimit is the longest that one fault keeps the launchers from working.
	recoveryLimit = 25 * time.Second
	// stallLimit is shorter than an offer filter lasts, so that a missing REVIVE shows.
	stallLimit = 12 * time.Second
)

// watch checks that work goes on, and that all of it finishes once the faults stop.
func (au *audit) watch() bool {
	if j := au.couldStart(); j == nil || au.now < au.faults.lastAt+recoveryLimit {
		au.stalledAt = au.now
	} else if au.now > au.stalledAt+stallLimit {
		au.violate("what fits starts", "job %v could have started for over %v", j.ID, stallLimit)
	}
	if slices.ContainsFunc(au.master.agents, au.quarantined) {
		au.note(sawQuarantine)
	}
	au.checkIdleExecutors()
	au.checkReleasedWorkers()
	au.checkSkips()
	if au.faultsOver() {
		au.rescue()
		unfinished := au.unfinished()
		if au.settled = unfinished == ""; !au.settled && au.now > faultPeriod+settleLimit {
			au.violate("all work finishes", "%s", unfinished)
		}
	}
	return true
}

// undisturbed is for how long, since a time, a launcher has been able to act on an agent.
func (au *audit) undisturbed(a *agent, since time.Duration) time.Duration {
	if !a.connected() {
		return 0
	}
	return au.now - max(since, a.registeredAt, au.faults.lastAt+recoveryLimit)
}

// couldStart finds a job with a task that nothing holds back, even if it needs a new executor.
func (au *audit) couldStart() *job {
	mayBeCounted := func(x *assignedExecutor) bool { return x.busy() || (x.epoch == au.store.epoch && !x.shutDown) }
	for _, j := range au.store.jobs {
		if retries, fresh := j.Startable(); (retries+fresh == 0 && !au.wantsWorker(j)) || j.queue.paused {
			continue
		}
		needs := j.amounts(1).Times(max(int(j.shape.GetGang()), 1)).Plus(resources.FromProto(j.shape.GetExecutor().GetAmounts()))
		if !au.withinQuota(j.queue, needs.Plus(au.aside(j)), mayBeCounted) {
			continue
		}
		for _, a := range au.master.agents {
			inOwnWay := j.spread() && slices.ContainsFunc(j.tasks, func(t lifecycle.Task) bool {
				return t.Phase == lifecycle.Open && t.Attempt.AgentID == a.id
			})
			if a.connected() && a.unused().Holds(needs) && !inOwnWay && !au.closed(a, j) {
				return j
			}
		}
	}
	return nil
}

// closed reports whether an agent is cordoned, or the launcher's view shows it
// quarantined or reserved for another job.
func (au *audit) closed(a *agent, j *job) bool {
	return au.quarantined(a) || slices.Contains(au.store.cordoned, a.id) || slices.ContainsFunc(au.store.view.GetReservations(), func(g *controlv1.Reservation) bool {
		return g.GetAgentId() == a.id && g.GetJobId() != int64(j.ID)
	})
}

func (au *audit) quarantined(a *agent) bool {
	return slices.ContainsFunc(au.store.view.GetAgents(), func(v *controlv1.AgentView) bool {
		return v.GetAgent().GetId() == a.id && v.GetQuarantinedUntil().AsTime().After(au.time())
	})
}

// aside is the part of the job's quota that the launcher's view shows reserved for another job.
func (au *audit) aside(j *job) resources.Amounts {
	if kept := au.store.view.GetQuotaReservations()[j.queue.rules.GetName()]; kept.GetJobId() != int64(j.ID) {
		return resources.FromProto(kept.GetAmounts())
	}
	return resources.Amounts{}
}

// withinQuota reports whether a queue's quota holds its open attempts, those of its
// executors that are counted, and more.
func (au *audit) withinQuota(q *queue, more resources.Amounts, counted func(*assignedExecutor) bool) bool {
	used := more
	for _, j := range au.store.jobs {
		for i := range j.tasks {
			if t := &j.tasks[i]; j.queue == q && t.Phase == lifecycle.Open {
				used = used.Plus(j.amounts(t.Attempt.Units))
			}
		}
	}
	for _, x := range au.executors {
		if x.first().job.queue == q && counted(x) {
			used = used.Plus(executorSize)
		}
	}
	return resources.FromProto(q.rules.GetQuota()).Holds(used)
}

// unfinished names something that has yet to end.
func (au *audit) unfinished() string {
	for _, j := range au.store.jobs {
		if !j.Ended() {
			return fmt.Sprintf("job %v has not ended: %+v", j.ID, j.Counts)
		}
	}
	m := au.master
	for _, a := range m.agents {
		switch {
		case a.dead:
		case !a.connected():
			return a.id + " is not back"
		case len(a.tasks) > 0:
			return a.tasks[0].name + " still runs, or its end is not acknowledged"
		case len(a.executors) > 0:
			return a.executors[0].id + " still runs"
		}
	}
	switch {
	case m.stream == nil || m.stream.closed || m.stream.leader.epoch != au.store.epoch:
		return "the lease's holder is not subscribed"
	case len(m.offers) > 0:
		return "offer " + m.offers[0].id + " is held"
	case len(m.active) > 0:
		return "role " + m.active[0] + " is not suppressed"
	}
	return ""
}
