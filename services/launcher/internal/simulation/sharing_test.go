package simulation

import (
	"slices"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

func (s *store) evict(batch *lifecycle.Batch, evictions []*controlv1.Eviction) {
	for _, e := range evictions {
		a, by := s.audit.attempts[e.GetTaskId()], s.job(lifecycle.JobID(e.GetForJobId()))
		if from := a.job.queue.rules; !from.GetPreemptible() || from == by.queue.rules || from.GetPriority() > by.queue.rules.GetPriority() ||
			a.job.Policy.AtMostOnce || a.executorID != "" {
			s.violate("only what is preemptible is evicted", "%s is to make way for job %v", a.name, by.ID)
		}
		if retries, fresh := batch.Job(by.ID).Startable(); retries+fresh > 0 && !by.queue.paused && batch.Task(a.id.TaskID).AttemptID() == a.id {
			s.logf("store", "evicts %s for job %v", a.name, by.ID)
			batch.ApplyToTask(a.id.TaskID, lifecycle.Preempted{For: by.ID})
			a.preempted = true
		}
	}
}

func (s *store) saveGangs(c lifecycle.Changes) {
	for _, id := range c.Broken {
		for i := range s.job(id).tasks {
			if t := &s.job(id).tasks[i]; t.Phase == lifecycle.Open {
				t.WakeAt = s.time()
			}
		}
	}
	for _, id := range c.Regrouped {
		s.note(sawGangRetried)
		for i := range s.job(id).tasks {
			t := &s.job(id).tasks[i]
			*t = lifecycle.Task{ID: t.ID, Phase: lifecycle.Ready, Attempt: lifecycle.Attempt{Number: t.Attempt.Number}}
		}
	}
}

// checkGangs sees the store after each commit.
func (au *audit) checkGangs() {
	for _, j := range au.store.jobs {
		if j.Policy.Gang && len(j.tasks) > 0 && (len(j.tasks) != int(j.Policy.Count) || slices.ContainsFunc(j.tasks, func(t lifecycle.Task) bool {
			return t.Attempt.Number != j.tasks[0].Attempt.Number
		})) {
			au.violate("a gang is whole", "job %v has the tasks %+v", j.ID, j.tasks)
		}
	}
}

// ofGang lists the attempts that were assigned with one, itself too.
func (au *audit) ofGang(a *attempt) (all []*attempt) {
	for index := range a.job.Policy.Count {
		all = append(all, au.byTask[lifecycle.TaskID{Job: a.job.ID, Index: index}][a.id.Number-1])
	}
	return all
}

// checkGangStart is checkRerun for a gang, which runs again as a whole for any one attempt's bad end.
func (au *audit) checkGangStart(this *attempt) {
	if this.id.Number == 1 || this.closed {
		return
	}
	before := au.byTask[this.id.TaskID][this.id.Number-2]
	last := au.ofGang(before)
	some := func(test func(*attempt) bool) bool { return slices.ContainsFunc(last, test) }
	switch {
	case some(func(a *attempt) bool { return a.running() && !a.faulted }):
		au.violate("a gang is whole", "%s starts while a task of the last try runs", this.name)
	case before.round < this.round, some((*attempt).failed):
	case this.job.Policy.AtMostOnce && some(func(a *attempt) bool { return a.started }):
		au.violate("at most once", "%s runs, though its gang ran and did not fail", this.name)
	case !some(func(a *attempt) bool { return !a.started || a.disrupted() || a.evicted() }):
		au.violate("no task runs twice", "%s runs, though nothing went wrong with its gang", this.name)
	}
}
