package jobcmd

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/connection"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/follow"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

const (
	statusTasks = 20 // how many tasks status shows
	tailLines   = 10 // how many lines of a failure's stderr it shows
)

func statusCommand(env *command.Env) *cobra.Command {
	return env.WithClient(&cobra.Command{
		Use:   "status ID",
		Short: "Show a job, its tasks, and why they failed",
		Example: `  tender status 12
  tender status 12 -o json | jq -r .state`,
		Args:              command.OneArg,
		ValidArgsFunction: env.CompleteJobs(),
	}, runStatus)
}

func runStatus(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	job, err := c.Get(ctx, args[0])
	if err != nil {
		return err
	}
	if env.WantsJSON() {
		return env.Out.JSON(job)
	}
	req := &tenderv1.ListTasksRequest{Id: job.GetId(), PageSize: connection.PageSize(statusTasks), State: stateToShow(job)}
	tasks, _, err := connection.Collect(c.ListTasks(ctx, req), statusTasks)
	if err != nil {
		return err
	}
	env.Out.Table(nil, jobFacts(env.Out, job))
	env.Out.Printf("\n")
	printTasks(env.Out, nil, tasks)
	if count := describe.TaskCount(job); len(tasks) < int(count) {
		env.Out.Printf("These are %d of %d tasks. 'tender tasks %s' lists more.\n", len(tasks), count, job.GetId())
	}
	printTail(env.Out, job.GetId(), tasks)
	return printWorkflow(ctx, env.Out, c, job)
}

// stateToShow is the state of the tasks to show when not all of them fit.
func stateToShow(job *tenderv1.Job) tenderv1.TaskState {
	switch {
	case describe.TaskCount(job) <= statusTasks:
	case job.GetCounts().GetFailed() > 0:
		return tenderv1.TaskState_TASK_STATE_FAILED
	case job.GetCounts().GetRunning() > 0:
		return tenderv1.TaskState_TASK_STATE_RUNNING
	}
	return tenderv1.TaskState_TASK_STATE_UNSPECIFIED
}

// printTail shows the end of the first failure's stderr.
func printTail(out *terminal.Stream, jobID string, tasks []*tenderv1.Task) {
	for _, task := range tasks {
		if tail := follow.StderrTail(jobID, task); tail != "" {
			out.Printf("\nThe end of %s's stderr:\n", terminal.Escape(describe.Task(task)))
			lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(tail), "\n")
			for _, line := range lines[max(0, len(lines)-tailLines):] {
				out.Printf("  %s\n", terminal.Escape(line))
			}
			return
		}
	}
}
