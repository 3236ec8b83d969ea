package simulation

import (
	"slices"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

// dependency is one of a job's, with the conclusion of its parent that the job has been told of.
type dependency struct {
	lifecycle.Dependency
	parent *job
	seen   lifecycle.Conclusion
}

// pickParents makes a random graph of the jobs. Some parents have ended by now, and some have not begun.
func (w *world) pickParents(policy *lifecycle.Policy) (after []*dependency) {
	for _, parent := range w.store.jobs {
		if parent.IsPool() || !w.chance(0.3) {
			continue
		}
		d := lifecycle.Dependency{When: pick(w, tenderv1.When_WHEN_SUCCEEDED, tenderv1.When_WHEN_SUCCEEDED, tenderv1.When_WHEN_ENDED, tenderv1.When_WHEN_FAILED)}
		if d.PerTask = len(after) == 0 && !policy.Gang && !parent.Policy.Gang && w.chance(0.5); d.PerTask {
			policy.Count = parent.Policy.Count
		}
		after = append(after, &dependency{Dependency: d, parent: parent})
	}
	return after
}

// settle tells children of their parents until nothing more changes.
func (s *store) settle() {
	if !slices.ContainsFunc(s.jobs, func(j *job) bool { return len(j.after) > 0 }) {
		return
	}
	for {
		batch := s.begin(nil)
		for _, j := range s.jobs {
			j.scan(batch)
			for _, d := range j.after {
				if now := d.parent.Conclusion(); now != d.seen {
					batch.Apply(j.ID, lifecycle.ParentChanged{Dependency: d.Dependency, From: d.seen, To: now})
					d.seen = now
				}
			}
		}
		changes := batch.Changes()
		if len(changes.Jobs) == 0 {
			return
		}
		s.saveRows(changes)
	}
}

func (j *job) scan(batch *lifecycle.Batch) {
	if !j.TakesTasks() {
		return
	}
	for index := range j.Policy.Count {
		if j.phase(index) == "" && !slices.ContainsFunc(j.after, func(d *dependency) bool {
			return d.PerTask && !d.Holds(lifecycle.TaskConclusion(d.parent.phase(index), d.parent.Stop))
		}) {
			batch.MakeReady(lifecycle.TaskID{Job: j.ID, Index: index})
		}
	}
	batch.Apply(j.ID, lifecycle.Scanned{})
}

func (j *job) phase(index int32) lifecycle.Phase {
	if int(index) < len(j.tasks) {
		return j.tasks[index].Phase
	}
	return ""
}

// checkParents compares a task's start with what its parents' processes have really done.
func (au *audit) checkParents(t *task) {
	for _, d := range t.job.after {
		allSucceeded := true
		for index := range d.parent.Policy.Count {
			if d.PerTask && index != t.id.Index {
				continue
			}
			attempts := au.byTask[lifecycle.TaskID{Job: d.parent.ID, Index: index}]
			allSucceeded = allSucceeded && slices.ContainsFunc(attempts, func(a *attempt) bool { return a.fate == succeeded })
			// After a retry by hand, what had ended may run again.
			if len(au.retries) == 0 && slices.ContainsFunc(attempts, func(a *attempt) bool { return a.running() && !a.faulted }) {
				au.violate("no child starts early", "%s starts while task %d of job %v runs", t.name, index, d.parent.ID)
			}
		}
		switch {
		case d.When == tenderv1.When_WHEN_SUCCEEDED && !allSucceeded:
			au.violate("no child starts early", "%s starts before job %v has succeeded", t.name, d.parent.ID)
		case d.PerTask && !d.parent.Ended():
			au.note(sawChildBesideParent)
		}
	}
}

// checkSkips finds a task that never ran though its parents have all ended as it asked.
func (au *audit) checkSkips() {
	for _, j := range au.store.jobs {
		for index := range j.Policy.Count {
			if j.Skipped() && j.phase(index) == "" && !slices.ContainsFunc(j.after, func(d *dependency) bool {
				if d.PerTask {
					return !d.Holds(lifecycle.TaskConclusion(d.parent.phase(index), d.parent.Stop))
				}
				return !d.Holds(d.parent.Conclusion())
			}) {
				au.violate("no child is skipped without cause", "task %d of job %v never ran", index, j.ID)
			}
		}
	}
}
