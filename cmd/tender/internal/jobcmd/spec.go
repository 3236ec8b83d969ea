package jobcmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func specCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "spec ID",
		Short: "Print a job as a job file",
		Long: `Print a job file that submits a new job like this one. It names the job's uploads,
which are kept as long as the job, and its parents by id. Secrets' values are never shown,
so a comment says how to give them again.`,
		Example: `  tender spec 12 > job.yaml
  tender spec 12 | tender submit --memory 8GiB -
  tender spec --workflow 12 | tender run -`,
		Args:              command.OneArg,
		ValidArgsFunction: command.FirstArg(env.CompleteJobs()),
	}
	whole := cmd.Flags().Bool("workflow", false, "print every job of its workflow")
	return env.WithClient(cmd, func(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
		resp, err := c.Jobs.GetJobFile(ctx, &tenderv1.GetJobFileRequest{Id: args[0], Workflow: *whole})
		if resp.GetRedacted() {
			return fmt.Errorf("job %s is another user's: only its owner, an admin or an operator of its queue may read what it runs", args[0])
		}
		return env.Print(resp, err, func() { env.Out.Printf("%s", resp.GetText()) })
	})
}
