package jobcmd

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	"github.com/tender-scheduler/tender/cmd/tender/internal/follow"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func logsCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs [-f] ID",
		Short: "Print a job's output",
		Long: `Print the output of each task's latest attempt, in order of index: its stdout to
stdout, and its stderr to stderr. With --follow, wait for more until the job ends,
and go on into each retry. Tasks on an executor share its logs, so each executor's
are printed once; with --follow, line by line as they come.`,
		Example: `  tender logs -f 12
  tender logs 12 --task 3 --attempt 1 --stderr`,
		Args:              command.OneArg,
		ValidArgsFunction: env.CompleteJobs(),
	}
	var o follow.LogOptions
	cmd.Flags().BoolVarP(&o.Follow, "follow", "f", false, "keep printing until the tasks end")
	cmd.Flags().Int32VarP(&o.Task, "task", "t", 0, "only the task with this `index`, from 0")
	cmd.Flags().Int32VarP(&o.Attempt, "attempt", "a", 0, "the attempt with this `number`, from 1")
	cmd.Flags().BoolVar(&o.Stdout, "stdout", false, "print stdout alone")
	cmd.Flags().BoolVar(&o.Stderr, "stderr", false, "print stderr alone, to stdout")
	cmd.Flags().BoolVar(&o.Raw, "raw", false, "keep the routine lines that Mesos itself writes to stderr")
	flags.RefuseRepeats(cmd, "task", "attempt")
	cmd.PreRun = func(*cobra.Command, []string) { o.OneTask = cmd.Flags().Changed("task") }
	return env.WithClient(cmd, o.Print)
}

type eventsOptions struct{ req tenderv1.WatchEventsRequest }

func eventsCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Stream what happens to jobs",
		Long:  "Print the stored events, and then new ones until Ctrl-C. Each starts with its cursor.",
		Example: `  tender events --new
  tender events --job 12 --no-follow
  tender events --after 3041 -o json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var o eventsOptions
	cmd.Flags().StringVar(&o.req.JobId, "job", "", "only events of the job with this `id`")
	cmd.Flags().StringVarP(&o.req.Queue, "queue", "q", "", "only events of this `queue`")
	after := cmd.Flags().Int64("after", 0, "start after this `cursor`")
	cmd.Flags().BoolVar(&o.req.NewOnly, "new", false, "skip the stored events")
	cmd.Flags().BoolVar(&o.req.StoredOnly, "no-follow", false, "stop after the stored events")
	cmd.MarkFlagsMutuallyExclusive("after", "new")
	flags.RefuseRepeats(cmd, "job", "queue")
	flags.Complete(cmd, "job", env.CompleteJobs())
	flags.Complete(cmd, "queue", env.CompleteQueues())
	cmd.PreRun = func(*cobra.Command, []string) {
		if cmd.Flags().Changed("after") {
			o.req.After = after
		}
	}
	return env.WithClient(cmd, o.run)
}

func (o *eventsOptions) run(ctx context.Context, env *command.Env, c *client.Client, _ []string) error {
	parameters := follow.Parameters{Client: c}
	return terminal.PrintEach(&env.Streams, c.Watch(ctx, &o.req), func(event *tenderv1.Event) error {
		parameters.AddTo(ctx, event)
		env.Out.Printf("%d  %s  job %s: %s\n", event.GetCursor(), describe.EventTime(event.GetTime()), event.GetJobId(), eventLine(event))
		return nil
	})
}

func eventLine(event *tenderv1.Event) string {
	what := strings.TrimPrefix(describe.Enum(event.GetType()), "job ")
	switch {
	case event.GetTask() != nil:
		return describe.AttemptEvent(event)
	case event.GetType() == tenderv1.EventType_EVENT_TYPE_JOB_ENDED:
		what = describe.Enum(event.GetJobState())
	}
	return what + describe.CountsAside(event.GetCounts())
}
