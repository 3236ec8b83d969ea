package jobcmd

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/connection"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

const (
	// treeJobs is the largest workflow that is drawn.
	treeJobs = 200
	// treeDepth is how far a chain is indented.
	treeDepth = 12
)

// printWorkflow draws the workflow of a job, if it has one.
func printWorkflow(ctx context.Context, out *terminal.Stream, c *client.Client, job *tenderv1.Job) error {
	if job.GetWorkflow() == "" {
		return nil
	}
	req := &tenderv1.ListJobsRequest{Workflow: job.GetWorkflow(), PageSize: connection.PageSize(treeJobs)}
	jobs, more, err := connection.Collect(c.ListJobs(ctx, req), treeJobs)
	if err != nil {
		return err
	} else if more {
		out.Printf("\nIts workflow has over %d jobs. 'tender list --workflow %s' lists them.\n", treeJobs, job.GetWorkflow())
		return nil
	}
	slices.Reverse(jobs)
	out.Printf("\n")
	out.Table([]string{"workflow", "state", "tasks", "after"}, treeRows(jobs))
	return nil
}

// treeRows takes jobs in order of id, in which parents come first. It puts each under its last parent.
func treeRows(jobs []*tenderv1.Job) (rows [][]string) {
	place, children := map[string]int{}, map[string][]*tenderv1.Job{}
	for i, job := range jobs {
		under := ""
		for _, parent := range job.GetParents() {
			if place[parent] > place[under] {
				under = parent
			}
		}
		place[job.GetId()], children[under] = i+1, append(children[under], job)
	}
	var draw func(parent string, indent []string)
	draw = func(parent string, indent []string) {
		for i, job := range children[parent] {
			branch, below := "├─ ", "│  "
			if parent == "" {
				branch, below = "", ""
			} else if i == len(children[parent])-1 {
				branch, below = "└─ ", "   "
			}
			name := strings.Join(indent[:min(len(indent), treeDepth)], "") + branch + job.GetId() + " " + describe.Name(job)
			rows = append(rows, []string{name, describe.State(job), describe.Counts(job.GetCounts()), cmp.Or(afterText(job), "-")})
			draw(job.GetId(), append(slices.Clip(indent), below))
		}
	}
	draw("", nil)
	return rows
}

// afterText names a job's first few dependencies.
func afterText(job *tenderv1.Job) string {
	after := job.GetSpec().GetAfter()
	var names []string
	for _, d := range after[:min(len(after), shownValues)] {
		var how []string
		if d.GetWhen() > tenderv1.When_WHEN_SUCCEEDED {
			how = append(how, "when "+describe.Enum(d.GetWhen()))
		}
		if d.GetPerTask() {
			how = append(how, "per task")
		}
		names = append(names, d.GetJob()+only(how != nil, " ("+strings.Join(how, ", ")+")"))
	}
	return describe.Examples(names, shownValues, len(after))
}
