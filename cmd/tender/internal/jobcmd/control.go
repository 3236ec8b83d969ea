package jobcmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func killCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "kill ID...",
		Short:             "Kill jobs",
		Long:              "Kill jobs. A running task gets SIGTERM, and SIGKILL after its kill_grace, or 3 seconds.",
		Example:           "  tender kill 12 13\n  tender kill --workflow 12",
		Args:              command.SomeArgs,
		ValidArgsFunction: env.CompleteJobs(),
	}
	var o killOptions
	cmd.Flags().BoolVar(&o.workflow, "workflow", false, "kill every job of each one's workflow")
	return env.WithClient(cmd, o.run)
}

type killOptions struct{ workflow bool }

func (o *killOptions) run(ctx context.Context, env *command.Env, c *client.Client, ids []string) error {
	var jobs []*tenderv1.Job
	var failed error
	for _, id := range ids {
		switch resp, err := c.Jobs.KillJob(ctx, &tenderv1.KillJobRequest{Id: id, Workflow: o.workflow}); {
		case err == nil && o.workflow:
			all, err := c.Workflow(ctx, resp.GetJob())
			if jobs = append(jobs, all...); err != nil {
				return err
			}
		case err == nil:
			jobs = append(jobs, resp.GetJob())
		case status.Code(err) == codes.NotFound, status.Code(err) == codes.PermissionDenied: // one wrong id should not spare the rest
			failed = env.Complain(err)
		default:
			return err
		}
	}
	return cmp.Or(env.Print(&tenderv1.BatchSubmitJobsResponse{Jobs: jobs}, nil, func() {
		for _, job := range jobs {
			env.Out.Printf("%s\n", describe.Summary(job))
		}
	}), failed)
}

type retryOptions struct{ killed, workflow bool }

func retryCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "retry ID",
		Short:             "Run a job's failed tasks again",
		Long:              "Run a job's failed tasks again. The jobs that were skipped for its sake then wait for it again.",
		Example:           "  tender retry 12 && tender wait 12\n  tender retry --workflow 12 && tender wait --workflow 12",
		Args:              command.OneArg,
		ValidArgsFunction: env.CompleteJobs(),
	}
	var o retryOptions
	cmd.Flags().BoolVar(&o.killed, "killed", false, "undo a kill too, and run the killed tasks")
	cmd.Flags().BoolVar(&o.workflow, "workflow", false, "retry every job of its workflow")
	return env.WithClient(cmd, o.run)
}

func (o *retryOptions) run(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	resp, err := c.Jobs.RetryJob(ctx, &tenderv1.RetryJobRequest{Id: args[0], Killed: o.killed, Workflow: o.workflow})
	if err == nil && o.workflow {
		jobs, err := c.Workflow(ctx, resp.GetJob())
		return env.Print(&tenderv1.BatchSubmitJobsResponse{Jobs: jobs}, err, func() { env.Out.Printf("%s\n", describe.Join(jobs, "\n", describe.Summary)) })
	}
	return env.Print(resp.GetJob(), err, func() {
		if resp.GetJob().GetState() == tenderv1.JobState_JOB_STATE_SUCCEEDED {
			env.Err.Printf("There is nothing to retry.\n")
		}
		env.Out.Printf("%s\n", describe.Summary(resp.GetJob()))
	})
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
