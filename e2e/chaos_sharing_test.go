package e2e

import (
	"fmt"
	"slices"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// An agent holds only one task of this size, so a gang of them must preempt the spare job.
const overHalf = "resources: {cpus: 0.1, memory: 513}"

// submitSpare has a preemptible task run on every agent until its job is killed.
func (c *chaos) submitSpare() string {
	c.putQueue(&tenderv1.Queue{Name: "spare", Priority: -1, Preemptible: true})
	return c.submitted(fmt.Sprintf("%s, queue: spare, count: %d, %s", c.endless(), len(localAgents), overHalf)).GetId()
}

func (c *chaos) submitGang() {
	c.submitted(`command: "` + c.record() + `; sleep 0.3", gang: true, count: 2, unreachable_grace: 300ms, ` + overHalf)
}

// mayRunAgain reports whether an attempt that ran gave cause for another.
func (c *chaos) mayRunAgain(job *tenderv1.Job, a *tenderv1.Attempt) bool {
	if !job.GetSpec().GetGang() {
		return c.hit(a) || job.GetSpec().GetQueue() == "spare" && a.GetOutcome() == tenderv1.Outcome_OUTCOME_PREEMPTED
	}
	return slices.ContainsFunc(c.tasks(job.GetId()), func(task *tenderv1.Task) bool {
		other := task.GetAttempts()[a.GetNumber()-1]
		return c.hit(other) || other.GetOutcome() == tenderv1.Outcome_OUTCOME_DROPPED
	})
}

// checkSharing checks invariant 18 by the stored times, and that tasks were preempted.
func (c *chaos) checkSharing(spare string) {
	var gangs, tries, preempted int
	for _, job := range c.jobs {
		if !job.GetSpec().GetGang() {
			continue
		}
		tasks := c.tasks(job.GetId())
		first := tasks[0].GetAttempts()
		for _, task := range tasks {
			same(c.t, "attempts in gang "+job.GetId(), len(task.GetAttempts()), len(first))
			for i, a := range task.GetAttempts() {
				same(c.t, "assignments in gang "+job.GetId(), a.GetAssignedAt(), first[i].GetAssignedAt())
				if i+1 < len(first) && a.GetEndedAt().AsTime().After(first[i+1].GetAssignedAt().AsTime()) {
					c.t.Errorf("gang %s started again before all its tasks had ended: %v", job.GetId(), tasks)
				}
			}
		}
		gangs, tries = gangs+1, tries+len(first)
	}
	for _, task := range c.tasks(spare) {
		for _, a := range task.GetAttempts() {
			if a.GetOutcome() == tenderv1.Outcome_OUTCOME_PREEMPTED {
				preempted++
			}
		}
	}
	same(c.t, "any task was preempted", preempted > 0, true)
	c.t.Logf("%d gangs started %d times, and %d attempts were preempted", gangs, tries, preempted)
}
