package workflow_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/workflow"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func TestMain(m *testing.M) {
	testkit.SeedProperties()
	m.Run()
}

func TestLinkOrdersByChainOrNamesACycle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parents := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 7), 0, 2), 8, 8).Draw(t, "parents")
		var specs []*tenderv1.JobSpec
		for i, own := range parents {
			specs = append(specs, &tenderv1.JobSpec{Name: fmt.Sprint("j", i)})
			for _, parent := range own {
				specs[i].After = append(specs[i].After, &tenderv1.Dependency{Job: fmt.Sprint("j", parent)})
			}
		}
		// chain counts the jobs behind one by trying every path, and gives up on one that must have come round.
		var chain func(job, depth int) int
		chain = func(job, depth int) (longest int) {
			for child, own := range parents {
				if slices.Contains(own, job) && depth < len(parents) {
					longest = max(longest, 1+chain(child, depth+1))
				}
			}
			return longest
		}
		cyclic := slices.ContainsFunc([]int{0, 1, 2, 3, 4, 5, 6, 7}, func(job int) bool { return chain(job, 0) == len(parents) })
		graph, problems := workflow.Link(specs)
		if cyclic != (len(problems) > 0) {
			t.Fatalf("the problems are %v", problems)
		}
		for _, p := range problems {
			if !slices.ContainsFunc(problems, func(other workflow.Problem) bool { return other.Job == parents[p.Job][p.Entry] }) {
				t.Fatalf("%v is no cycle", problems)
			}
		}
		if !slices.IsSortedFunc(graph.Order, func(a, b int) int { return cmp.Or(chain(b, 0)-chain(a, 0), a-b) }) {
			t.Fatalf("the order is %v", graph.Order)
		}
		for job, own := range graph.Parents {
			if slices.ContainsFunc(own, func(parent int) bool { return graph.First[parent] != graph.First[job] }) {
				t.Fatalf("job %d is apart from a parent: %v", job, graph.First)
			}
		}
	})
}
