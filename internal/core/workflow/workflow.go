// Package workflow finds how the jobs of one submission depend on each other.
package workflow

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Stored is the parent of a dependency that names no job of the submission, and so names an id.
const Stored = -1

// Graph says how jobs depend on each other. It names each by its place in the submission.
type Graph struct {
	// Parents has, for each job, the parent of each entry of its after.
	Parents [][]int
	// Order lists the jobs by the length of the chain that waits for each, longest first. So parents come before their children.
	Order []int
	// First is, for each job, the first in Order of those that are linked to it.
	First []int
}

// A Problem is what is wrong with an entry of a job's after.
type Problem struct {
	Job, Entry int
	Message    string
}

// Link refuses a name that several jobs have, a name that is unknown and cannot be an id, and a cycle.
func Link(specs []*tenderv1.JobSpec) (Graph, []Problem) {
	parents, problems := resolve(specs)
	if len(problems) > 0 {
		return Graph{}, problems
	}
	chains, stuck := measure(parents)
	if slices.Contains(stuck, true) {
		return Graph{}, cycle(specs, parents, stuck)
	}
	g := Graph{Parents: parents, Order: make([]int, len(specs))}
	for i := range g.Order {
		g.Order[i] = i
	}
	slices.SortStableFunc(g.Order, func(a, b int) int { return cmp.Compare(chains[b], chains[a]) })
	g.First = firsts(g)
	return g, nil
}

// ParseID reads a dependency's job as an id.
func ParseID(job string) (id int64, ok bool) {
	id, err := strconv.ParseInt(job, 10, 64)
	return id, err == nil && id > 0
}

func resolve(specs []*tenderv1.JobSpec) (parents [][]int, problems []Problem) {
	named := map[string][]int{}
	for i, spec := range specs {
		named[spec.GetName()] = append(named[spec.GetName()], i)
	}
	parents = make([][]int, len(specs))
	for i, spec := range specs {
		for entry, d := range spec.GetAfter() {
			parent, matches := Stored, named[d.GetJob()]
			if _, isID := ParseID(d.GetJob()); len(matches) == 1 {
				parent = matches[0]
			} else if len(matches) > 1 {
				problems = append(problems, Problem{i, entry, fmt.Sprintf("%d jobs of this submission are named %q: give each its own name", len(matches), d.GetJob())})
			} else if !isID {
				problems = append(problems, Problem{i, entry, fmt.Sprintf("no job of this submission is named %q: name an earlier job by its id", d.GetJob())})
			}
			parents[i] = append(parents[i], parent)
		}
	}
	return parents, problems
}

// measure finds how many jobs the longest chain behind each has. It is stuck at jobs that a cycle waits for, or that are in one.
func measure(parents [][]int) (chains []int, stuck []bool) {
	chains, stuck = make([]int, len(parents)), make([]bool, len(parents))
	unmeasured := make([]int, len(parents)) // children
	for _, own := range parents {
		for _, parent := range own {
			if parent != Stored {
				unmeasured[parent]++
			}
		}
	}
	var done []int
	for job, children := range unmeasured {
		if children == 0 {
			done = append(done, job)
		}
	}
	for ; len(done) > 0; done = done[1:] {
		for _, parent := range parents[done[0]] {
			if parent == Stored {
				continue
			}
			chains[parent] = max(chains[parent], chains[done[0]]+1)
			if unmeasured[parent]--; unmeasured[parent] == 0 {
				done = append(done, parent)
			}
		}
	}
	for job, children := range unmeasured {
		stuck[job] = children > 0
	}
	return chains, stuck
}

// cycle names each link of one cycle. Every stuck job has a stuck child, so a walk from child to child comes round.
func cycle(specs []*tenderv1.JobSpec, parents [][]int, stuck []bool) (links []Problem) {
	child := make([]Problem, len(specs))
	for job, own := range parents {
		for entry, parent := range own {
			if stuck[job] && parent != Stored {
				child[parent] = Problem{Job: job, Entry: entry}
			}
		}
	}
	start, met := slices.Index(stuck, true), map[int]bool{}
	for ; !met[start]; start = child[start].Job {
		met[start] = true
	}
	for job := start; len(links) == 0 || job != start; job = child[job].Job {
		link := child[job]
		link.Message = fmt.Sprintf("is part of a cycle: %q waits for %q", specs[link.Job].GetName(), specs[job].GetName())
		links = append(links, link)
	}
	slices.SortFunc(links, func(a, b Problem) int { return cmp.Compare(a.Job, b.Job) })
	return links
}

func firsts(g Graph) []int {
	linked := make([][]int, len(g.Parents))
	for job, own := range g.Parents {
		for _, parent := range own {
			if parent != Stored {
				linked[job], linked[parent] = append(linked[job], parent), append(linked[parent], job)
			}
		}
	}
	first := slices.Repeat([]int{-1}, len(linked))
	for _, start := range g.Order {
		for next := []int{start}; len(next) > 0; next = next[1:] {
			if job := next[0]; first[job] < 0 {
				first[job], next = start, append(next, linked[job]...)
			}
		}
	}
	return first
}

// MaxPerTask bounds a job's parents and children per task, since each of their tasks' ends looks at all of them.
const MaxPerTask = 100

// Mismatch says why a dependency cannot be on a parent, if it cannot, and names its field. Both specs have their counts.
func Mismatch(d *tenderv1.Dependency, child, parent *tenderv1.JobSpec) (field, message string) {
	switch {
	case parent.GetPool() != nil && (d.GetPerTask() || d.GetWhen() != tenderv1.When_WHEN_ENDED):
		return "when", fmt.Sprintf("%q is a pool, which neither succeeds nor has a count: wait for it with when: ended", d.GetJob())
	case d.GetPerTask() && (child.GetGang() || parent.GetGang()):
		return "per_task", "does not go with a gang, whose tasks start and end together"
	case d.GetPerTask() && child.GetCount() != parent.GetCount():
		return "per_task", fmt.Sprintf("the counts must be equal: this job's is %d, and that of %q is %d", child.GetCount(), d.GetJob(), parent.GetCount())
	case d.GetOutputs() && len(parent.GetOutputs()) == 0:
		return "outputs", fmt.Sprintf("%q has no outputs: list its files in its outputs", d.GetJob())
	default:
		return "", ""
	}
}
