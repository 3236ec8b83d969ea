package importer

import (
	"slices"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// workflow is a job that has no parents, and then those that depend on it, each after its parents. Some may be left out.
type workflow []*job

// links is what link finds out about a job.
type links struct {
	visiting, visited bool
	// root is the job without parents that it descends from, or the first of several.
	root *job
}

// link gives each job its `after`, or leaves it out.
func link(jobs []*job) (workflows []workflow) {
	l := linker{named: map[string][]*job{}, members: map[*job]workflow{}}
	for _, j := range jobs {
		l.named[j.spec.GetName()] = append(l.named[j.spec.GetName()], j)
	}
	for _, j := range jobs {
		l.visit(j)
	}
	for _, j := range jobs {
		if j.root == j && !j.leftOut() {
			l.members[j].settleOverlap()
			workflows = append(workflows, l.members[j])
		}
	}
	return workflows
}

type linker struct {
	named   map[string][]*job
	members map[*job]workflow // by root
}

func (l linker) visit(j *job) {
	if j.visited {
		return
	}
	j.visiting, j.visited = true, true
	if same := l.named[j.spec.GetName()]; len(same) > 1 && j.spec.GetName() != "" {
		other := same[slices.IndexFunc(same, func(o *job) bool { return o != j })]
		j.name.refuse("the job at %s:%d has it too: give only one of them", other.file, other.name.line)
	}
	if len(j.parents) == 0 {
		j.root = j
	}
	for _, f := range j.parents {
		if named := l.named[f.required()]; len(named) == 0 {
			f.refuse("there is no job %.200q: import its file together with this one", f.text())
		} else {
			l.follow(j, f, named[0])
		}
	}
	j.visiting = false
	l.members[j.root] = append(l.members[j.root], j)
}

func (l linker) follow(j *job, f field, parent *job) {
	if parent.visiting {
		f.refuse("%.200q waits for this job in turn", f.text())
		return
	}
	if l.visit(parent); j.root == nil {
		j.root = parent.root
	}
	switch {
	case parent.leftOut():
		f.refuse("%.200q is left out", f.text())
	case parent.root != j.root:
		f.refuse("the job depends on both %q and %q, which have their own times, and a workflow has one schedule: make one a dependent of the other",
			j.root.spec.GetName(), parent.root.spec.GetName())
	case parent.soft:
		f.warn("has softError, which became `when: ended`: the job now also runs if that parent is killed")
		// A skipped parent has ended too, so the job must also wait for what the parent does.
		j.waitFor(&tenderv1.Dependency{Job: f.text(), When: tenderv1.When_WHEN_ENDED})
		j.waitFor(parent.spec.GetAfter()...)
	default:
		j.waitFor(&tenderv1.Dependency{Job: f.text()})
	}
}

func (j *job) waitFor(dependencies ...*tenderv1.Dependency) {
	listed := map[string]bool{}
	for _, d := range j.spec.GetAfter() {
		listed[d.GetJob()] = true
	}
	for _, d := range dependencies {
		if !listed[d.GetJob()] {
			j.spec.After = append(j.spec.After, d)
		}
	}
}

func (w workflow) kept() workflow { return slices.DeleteFunc(slices.Clone(w), (*job).leftOut) }

// settleOverlap lets runs overlap only if each job could, since `overlap` goes for a whole run.
func (w workflow) settleOverlap() {
	dependents := w.kept()[1:]
	someWaited := slices.ContainsFunc(dependents, func(j *job) bool { return !j.concurrent })
	for _, t := range w[0].timings {
		if t.GetOverlap() == tenderv1.Overlap_OVERLAP_ALLOW && someWaited {
			t.Overlap = tenderv1.Overlap_OVERLAP_SKIP
		}
		if t.GetOverlap() == tenderv1.Overlap_OVERLAP_SKIP && len(dependents) > 0 {
			w[0].name.warn("its times are now also skipped while a dependent goes on, since `overlap` goes for the whole workflow")
		}
	}
}
