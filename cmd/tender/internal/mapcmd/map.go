// Package mapcmd holds the commands for small tasks on executors: map, results and message.
package mapcmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/batch"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	"github.com/tender-scheduler/tender/cmd/tender/internal/follow"
	"github.com/tender-scheduler/tender/cmd/tender/internal/localcmd"
	"github.com/tender-scheduler/tender/cmd/tender/internal/submission"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// mapCPUs is just under 1, so that an agent holds the executor and one task for each cpu.
const mapCPUs = 0.95

// Commands returns map, results and message.
func Commands(env *command.Env) []*cobra.Command {
	return []*cobra.Command{mapCommand(env), resultsCommand(env), messageCommand(env)}
}

type mapOptions struct {
	inputs, resume string
	batch          int
	spec           *submission.Flags
	server         *localcmd.ServerChoice
}

func mapCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "map [--local] --inputs FILE [flags] -- COMMAND... | --resume ID",
		Short: "Run each line of a file through a command, and print the answers in order",
		Long: `Run each line of a file through a command, on many agents at once.

Each task starts COMMAND, and gives it a batch of lines on its standard input. It must
print one line for each, in their order, and exit with 0. Line N of the output answers line N
of the file; a line that failed is left empty, and named on stderr. If COMMAND crashes,
its lines run again in smaller parts, to find the line at fault; with --at-most-once each
line has a process of its own instead. It exits 0 only if every line has an answer.
Ctrl-C kills the job.`,
		Example: `  seq 10 | tender map --local --inputs - -- sed 's/^/number /'
  tender map --inputs urls.txt --upload check.py --retries 2 -- python3 check.py
  tender map --resume 12`,
	}
	var o mapOptions
	cmd.Flags().StringVar(&o.inputs, "inputs", "", "the `file` of lines; - is standard input")
	cmd.Flags().IntVar(&o.batch, "batch", 0, "the most `lines` in one task (default: two tasks for each of the cluster's slots)")
	o.spec = submission.AddFlags(env, cmd, "count", "ports", "matrix", "each-line", "outputs")
	o.spec.Add(func(s *tenderv1.JobSpec) { // first, so that the flags override it
		s.Executor, s.Resources = &tenderv1.Executor{}, &tenderv1.Resources{}
		if !cmd.Flags().Changed("load") {
			s.Resources.Cpus = new(mapCPUs)
		}
	})
	cmd.Flags().StringVar(&o.resume, "resume", "", "run the lines that the job with this `id` has no answer to, and print all answers again")
	o.server = localcmd.AddServerChoice(env, cmd)
	flags.Complete(cmd, "resume", env.CompleteJobs())
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := cmp.Or(o.server.Check(), o.check(cmd, args)); err != nil {
			return err
		}
		return o.run(cmd.Context(), env, args)
	}
	return cmd
}

func (o *mapOptions) check(cmd *cobra.Command, args []string) error {
	switch {
	case o.resume != "":
		return checkResume(cmd, args)
	case o.inputs == "":
		return command.UsageError("give --inputs FILE, or --inputs - for standard input")
	case len(args) == 0 || cmd.ArgsLenAtDash() != 0:
		return command.UsageError("give the command after --")
	case o.batch < 1 && cmd.Flags().Changed("batch"):
		return command.UsageError("--batch must be at least 1")
	}
	return nil
}

// checkResume refuses a command, and any flag but the client's.
func checkResume(cmd *cobra.Command, args []string) (err error) {
	const asItIs = "--resume runs the job as it was submitted, and takes no "
	var anyClient cobra.Command
	new(command.Env).AddClientFlags(&anyClient)
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "resume" && anyClient.Flags().Lookup(flag.Name) == nil {
			err = command.UsageError(asItIs + "--" + flag.Name)
		}
	})
	if len(args) > 0 {
		return command.UsageError(asItIs + "command")
	}
	return err
}

func (o *mapOptions) run(ctx context.Context, env *command.Env, args []string) error {
	if o.resume != "" {
		return o.server.Call(ctx, nil, func(c *client.Client) error { return resumeMap(ctx, env, c, o.resume) })
	}
	sources, err := submission.Read(env, o.spec, args)
	if err != nil {
		return err
	}
	input, err := batch.ReadInput(ctx, &env.Streams, o.inputs)
	if err != nil {
		return err
	}
	defer input.Close()
	if input.Lines() == 0 {
		env.Err.Printf("There are no lines, so no job was submitted.\n")
		return nil
	}
	return o.server.Call(ctx, sources, func(c *client.Client) error {
		if err := input.Upload(ctx, c, sources[0].Spec, o.batch); err != nil {
			return err
		}
		jobs, err := follow.Start(ctx, env, c, sources)
		if err != nil {
			return err
		}
		return followMap(ctx, env, c, jobs[0], "submitted", !o.server.Local)
	})
}

func resumeMap(ctx context.Context, env *command.Env, c *client.Client, id string) error {
	job, err := c.Get(ctx, id)
	if err != nil {
		return err
	}
	if _, ok := batch.LayoutOf(job.GetSpec()); !ok {
		return fmt.Errorf("job %s was not submitted by 'tender map'; 'tender retry %[1]s' runs its failed tasks again", job.GetId())
	}
	resp, err := c.Jobs.RetryJob(ctx, &tenderv1.RetryJobRequest{Id: id, Killed: true})
	if err != nil {
		return err
	}
	return followMap(ctx, env, c, resp.GetJob(), "resumed", true)
}

// followMap prints a job's answers as they come. If the server outlives the command, it says how to resume.
func followMap(ctx context.Context, env *command.Env, c *client.Client, job *tenderv1.Job, begun string, serverStays bool) error {
	layout, _ := batch.LayoutOf(job.GetSpec())
	p := follow.NewProgress(env, c, job)
	p.Failure = retryLine
	p.Report("%s, %s in %s", begun, describe.Plural(int32(layout.Lines), "line"), describe.Plural(job.GetSpec().GetCount(), "task"))
	answers := &answerPrinter{Layout: layout, asJSON: env.WantsJSON(), told: map[string]int{}, out: p.Writer(env.Out), say: p.Say}
	_, err := p.Follow(ctx, func(ctx context.Context) error {
		return follow.EachResult(ctx, c, &tenderv1.ReadResultsRequest{Id: job.GetId(), Follow: true}, answers.print)
	})
	if err != nil {
		err = follow.KillIfAbandoned(ctx, env, c, []*tenderv1.Job{job}, err)
		if ctx.Err() != nil && serverStays {
			p.Report("'tender map --resume %s' runs the lines that have no answer", job.GetId())
		}
		return err
	}
	if answers.answered == layout.Lines {
		return nil
	}
	if err := p.ShowFirstStderr(ctx); err != nil {
		return err
	}
	hint := ""
	if serverStays && answers.answered == 0 {
		// The command itself is likely at fault, and --resume cannot change it.
		hint = fmt.Sprintf("; 'tender status %s' shows the job", job.GetId())
	} else if serverStays && !job.GetSpec().GetAtMostOnce() {
		hint = fmt.Sprintf("; 'tender map --resume %s' runs only those again", job.GetId())
	}
	return fmt.Errorf("%d of %s failed%s", layout.Lines-answers.answered, describe.Plural(int32(layout.Lines), "line"), hint)
}

// retryLine describes only failures that will be retried. The answers report the final ones, line by line.
func retryLine(event *tenderv1.Event) string {
	if event.GetTask().GetState() == tenderv1.TaskState_TASK_STATE_FAILED {
		return ""
	}
	event = proto.CloneOf(event)
	if attempt := describe.LatestAttempt(event.GetTask()); attempt.GetOutcome() == tenderv1.Outcome_OUTCOME_FAILED {
		attempt.Reason = "" // it would mislead: the executor numbers lines within the task, not the file
	}
	return describe.AttemptEvent(event)
}
