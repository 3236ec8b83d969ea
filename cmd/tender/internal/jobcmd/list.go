package jobcmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/connection"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// listFlags are the --state and --limit of a list.
type listFlags[E flags.ProtoEnum] struct {
	states []E
	limit  uint
}

func (f *listFlags[E]) addFlags(cmd *cobra.Command, items string, limit uint) {
	flags.EnumsVar(cmd, &f.states, "state", "only "+items+" in this `state`; repeatable")
	cmd.Flags().UintVar(&f.limit, "limit", limit, "the most "+items+" to list; 0 is all")
}

type listOptions struct {
	listFlags[tenderv1.JobState]
	scope scope
	req   tenderv1.ListJobsRequest
}

func listCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List jobs, newest first",
		Example: `  tender list
  tender list --mine --name render --since 24h
  tender list --state failed --state killed --label team=film`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var o listOptions
	timeFlag := func(target *string, name, usage string) {
		cmd.Flags().Func(name, usage, func(text string) (err error) {
			*target, err = flags.PastTime(text)
			return err
		})
	}
	o.addFlags(cmd, "jobs", 100)
	o.scope.addFlags(env, cmd)
	cmd.Flags().StringVar(&o.req.Name, "name", "", "only jobs with this `text` in their names, in any letter case")
	timeFlag(&o.req.Since, "since", "only jobs submitted since this `time`: such as 24h ago, 2030-01-31 or 2030-01-31T02:00:00Z")
	timeFlag(&o.req.Until, "until", "only jobs submitted before this `time`")
	cmd.Flags().BoolVar(&o.req.Held, "held", false, "only jobs that are held")
	cmd.Flags().StringVar(&o.req.Workflow, "workflow", "", "only jobs of the workflow of the job with this `id`")
	flags.RefuseRepeats(cmd, "name", "since", "until", "workflow")
	return env.WithClient(cmd, o.run)
}

func (o *listOptions) run(ctx context.Context, env *command.Env, c *client.Client, _ []string) error {
	req := &o.req
	if _, err := flags.Text(req.GetName()); err != nil {
		return command.UsageError("--name " + err.Error())
	} else if err := o.scope.findOwner(ctx, c); err != nil {
		return err
	}
	if req.GetWorkflow() != "" {
		job, err := c.Get(ctx, req.GetWorkflow())
		if req.Workflow = job.GetWorkflow(); err != nil || req.GetWorkflow() == "" {
			return cmp.Or(err, fmt.Errorf("job %s is part of no workflow", job.GetId()))
		}
	}
	req.Queue, req.Owner, req.Label, req.States, req.PageSize = o.scope.queue, o.scope.owner, o.scope.labels, o.states, connection.PageSize(o.limit)
	jobs, more, err := connection.Collect(c.ListJobs(ctx, req), o.limit)
	if more {
		defer env.Err.Printf("There are more jobs. --limit 0 lists all.\n")
	}
	return env.Print(&tenderv1.BatchSubmitJobsResponse{Jobs: jobs}, err, func() { printJobs(env.Out, jobs) })
}

func printJobs(out *terminal.Stream, jobs []*tenderv1.Job) {
	columns := []string{"id", "state", "queue", "succeeded", "submitted", "took", "name"}
	if slices.ContainsFunc(jobs, func(job *tenderv1.Job) bool { return ownerText(job) != "" }) {
		columns = append(columns, "owner")
	}
	var rows [][]string
	for _, job := range jobs {
		succeeded := fmt.Sprintf("%d/%d", job.GetCounts().GetSucceeded(), job.GetSpec().GetCount())
		if job.GetSpec().GetPool() != nil {
			succeeded = "pool"
		}
		rows = append(rows, []string{
			job.GetId(), describe.State(job), job.GetSpec().GetQueue(), succeeded, out.Ago(job.GetSubmittedAt()),
			describe.Took(job), describe.Name(job), job.GetOwner(),
		}[:len(columns)])
	}
	out.Table(columns, rows)
}
