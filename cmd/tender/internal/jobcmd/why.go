package jobcmd

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/scheduler/explain"
)

func whyCommand(env *command.Env) *cobra.Command {
	return env.WithClient(&cobra.Command{
		Use:   "why ID",
		Short: "Say why a job waits",
		Long:  "Say why a job's pending tasks wait, when the next should start, and what first keeps it off each agent.",
		Example: `  tender why 12
  tender why 12 -o json | jq -r .job.waitCause`,
		Args:              command.OneArg,
		ValidArgsFunction: command.FirstArg(env.CompleteJobs()),
	}, runWhy)
}

func runWhy(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	resp, err := c.Jobs.ExplainJob(ctx, &tenderv1.ExplainJobRequest{Id: args[0], Estimate: true})
	return env.Print(resp, err, func() { printExplanation(env.Out, resp) })
}

func printExplanation(out *terminal.Stream, resp *tenderv1.ExplainJobResponse) {
	job := resp.GetJob()
	out.Printf("%s\n", describe.Summary(job))
	if job.GetCounts().GetPending() == 0 {
		out.Printf("No task waits. 'tender status %s' shows how they fare.\n", job.GetId())
		return
	}
	out.Printf("%s\n", terminal.Escape(job.GetWaitReason()))
	if at := resp.GetEstimatedStart(); at != nil {
		out.Printf("It should start in about %v, going by past run times and by what waits now.\n", explain.Roughly(max(time.Until(at.AsTime()), time.Second)))
	}
	if share := resp.GetQueueShare(); share != nil && explain.WaitsForResources(job.GetWaitCause()) {
		out.Printf("Queue %s %s, and is due %s.\n", job.GetSpec().GetQueue(), holdsText(share), describe.Share(share, (*tenderv1.Share).GetDue))
		if own := resp.GetOwnerShare(); own != nil {
			out.Printf("Its users share that equally: %s %s.\n", terminal.Escape(job.GetOwner()), holdsText(own))
		}
	}
	if awaited := resp.GetAwaited(); awaited != nil {
		out.Printf("\nIt all waits for %s\n", describe.Summary(awaited))
		if reason := awaited.GetWaitReason(); reason != "" {
			out.Printf("%s\n", terminal.Escape(reason))
		}
	}
	var rows [][]string
	for _, group := range resp.GetAgents() {
		hosts := group.GetHostnames()
		rows = append(rows, []string{fmt.Sprint(group.GetCount()), group.GetVerdict(), describe.Examples(hosts, len(hosts), int(group.GetCount()))})
	}
	if len(rows) > 0 {
		out.Printf("\n")
		out.Table([]string{"agents", "verdict", "hosts"}, rows)
	}
}

func holdsText(share *tenderv1.Share) string {
	return fmt.Sprintf("holds %s of the cluster, has had %s lately", describe.Share(share, (*tenderv1.Share).GetHeld), describe.Share(share, (*tenderv1.Share).GetRecent))
}
