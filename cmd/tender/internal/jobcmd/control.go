package jobcmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func killCommand(env *command.Env) *cobra.Command {
	return changeCommand(env, &changeOptions{action: tenderv1.JobAction_JOB_ACTION_KILL}, &cobra.Command{
		Use:   "kill ID... | --label KEY=VALUE",
		Short: "Kill jobs",
		Long:  "Kill jobs. A running task gets SIGTERM, and SIGKILL after its kill_grace, or 3 seconds.",
		Example: `  tender kill 12 13
  tender kill --workflow 12
  tender kill --label sweep=lr --dry-run`,
	})
}

func holdCommand(env *command.Env) *cobra.Command {
	return changeCommand(env, &changeOptions{action: tenderv1.JobAction_JOB_ACTION_HOLD}, &cobra.Command{
		Use:     "hold ID... | --label KEY=VALUE",
		Short:   "Start no more of some jobs' tasks",
		Long:    "Start no more of some jobs' tasks, nor their retries, until they are released. Running tasks go on.",
		Example: "  tender hold 12\n  tender hold --label sweep=lr && tender list --held",
	})
}

func releaseCommand(env *command.Env) *cobra.Command {
	return changeCommand(env, &changeOptions{action: tenderv1.JobAction_JOB_ACTION_RELEASE}, &cobra.Command{
		Use:     "release ID... | --label KEY=VALUE",
		Short:   "Let held jobs go on",
		Example: "  tender release 12\n  tender release --label sweep=lr",
	})
}

func retryCommand(env *command.Env) *cobra.Command {
	o := &changeOptions{action: tenderv1.JobAction_JOB_ACTION_RETRY}
	cmd := changeCommand(env, o, &cobra.Command{
		Use:   "retry ID... | --label KEY=VALUE",
		Short: "Run jobs' failed tasks again",
		Long:  "Run jobs' failed tasks again. The jobs that were skipped for their sake then wait for them again.",
		Example: `  tender retry 12 && tender wait 12
  tender retry 12 --task 3,17,20-29
  tender retry --workflow 12 && tender wait --workflow 12
  tender retry --label sweep=lr`,
	})
	cmd.Flags().BoolVar(&o.killed, "killed", false, "undo a kill too, and run the killed tasks")
	cmd.Flags().FuncP("task", "t", "only the tasks with these `indexes`, such as 3,17,20-29; repeatable", func(text string) error {
		indexes, err := flags.Indexes(text)
		o.tasks = append(o.tasks, indexes...)
		return err
	})
	cmd.MarkFlagsMutuallyExclusive("task", "workflow")
	cmd.MarkFlagsMutuallyExclusive("task", "label")
	return cmd
}

func priorityCommand(env *command.Env) *cobra.Command {
	return env.WithClient(&cobra.Command{
		Use:   "priority ID NUMBER",
		Short: "Change a job's priority",
		Long:  "Change a job's priority. Higher goes first within its queue. Running tasks go on.",
		Example: `  tender priority 12 10
  tender priority 13 -5`,
		Args:              command.TwoArgs,
		ValidArgsFunction: command.FirstArg(env.CompleteJobs()),
	}, runPriority)
}

func runPriority(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	priority, err := flags.Int(args[1])
	if err != nil {
		return command.UsageError(fmt.Sprintf("the priority %q %v", args[1], err))
	}
	resp, err := c.Jobs.SetJobPriority(ctx, &tenderv1.SetJobPriorityRequest{Id: args[0], Priority: &priority})
	job := resp.GetJob()
	return env.Print(job, err, func() {
		env.Out.Printf("job %s: priority %d (%s)\n", describe.Title(job), job.GetSpec().GetPriority(), describe.Counts(job.GetCounts()))
	})
}
