package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/tender-scheduler/tender/client"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/localstack"
)

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [--local] [flags] FILE | [--local] [flags] -- COMMAND...",
		Short: "Submit a job, follow it, and print its output",
		Long: `Submit a job, show its progress, and print its tasks' output in order of index.
It exits 0 only if every task succeeds. Ctrl-C kills the job. A job that no agent
can hold waits for one to join, but fails on the cluster that --local starts.

A FILE holds one or more jobs in YAML or JSON; - is standard input. Flags override
what it says. A COMMAND runs with no shell.`,
		Example: `  tender run --local examples/frames.yaml
  tender run --count 3 -- sh -c 'echo task $TENDER_TASK_INDEX'`,
	}
	local := cmd.Flags().Bool("local", false, "start a Tender on this machine for this job alone")
	flags := a.addSpecFlags(cmd)
	a.addClientFlags(cmd)
	stack := addStackFlags(cmd, "with --local, ")

	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		if *local && a.server != "" {
			return usageError("give either --local or --server, not both")
		} else if !*local && stack.given() {
			return usageError("--agent, --allocation-interval, --database and the --mesos flags need --local")
		}
		sources, err := a.readSpecs(flags, args)
		if err != nil {
			return err
		}
		// A closed pipe should fail a write, not end the process with its job running.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		if *local {
			log := slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
			var tender *localstack.Stack
			if tender, err = stack.start(cmd.Context(), localstack.Config{Logger: log}); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, tender.Stop()) }()
			a.server, a.fixedCluster = tender.Address, stack.broker.Mesos == ""
		}
		return a.run(cmd.Context(), sources, *local && stack.database == "")
	}
	return cmd
}

// run creates the jobs' queues if the database is a new one, where nobody else could have.
func (a *app) run(ctx context.Context, sources []source, newDatabase bool) error {
	c, err := client.New(a.address())
	if err != nil {
		return err
	}
	defer c.Close()
	for _, s := range sources {
		if name := s.spec.GetQueue(); newDatabase && name != "" {
			if _, err := c.Queues.PutQueue(ctx, &tenderv1.PutQueueRequest{Queue: &tenderv1.Queue{Name: name}}); err != nil {
				return err
			}
		}
	}
	// An interrupt must not leave jobs behind whose ids never came back.
	uninterrupted := context.WithoutCancel(ctx)
	jobs, err := submit(uninterrupted, c, sources)
	if err != nil {
		return err
	}
	a.warn(jobs)
	for i, job := range jobs {
		ended, err := a.followWithOutput(ctx, c, job)
		if err != nil {
			if ctx.Err() != nil || errors.Is(err, syscall.EPIPE) {
				return a.abandon(uninterrupted, c, jobs[i:])
			}
			return err
		}
		jobs[i] = ended
	}
	return a.conclude(jobs)
}

func (a *app) followWithOutput(ctx context.Context, c *client.Client, job *tenderv1.Job) (ended *tenderv1.Job, err error) {
	p := a.newProgress(job)
	p.say("job %s: submitted, %s", title(job), plural(job.GetSpec().GetCount(), "task"))
	stdout := a.stdout
	if a.format == formatJSON {
		stdout = a.stderr
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		ended, err = p.follow(ctx, c)
		return err
	})
	group.Go(func() error { return printOutput(ctx, c, job, p, stdout) })
	err = group.Wait()
	p.finish(ended)
	return ended, err
}

// abandon kills jobs, and waits until they have ended.
func (a *app) abandon(ctx context.Context, c *client.Client, jobs []*tenderv1.Job) error {
	for _, job := range jobs {
		a.stderr.printf("job %s: killing it\n", title(job))
		if _, err := c.Jobs.KillJob(ctx, &tenderv1.KillJobRequest{Id: job.GetId()}); err != nil {
			a.complain(err)
			return errReported
		}
	}
	for _, job := range jobs {
		ended, err := c.Wait(ctx, job.GetId())
		if err != nil {
			a.complain(err)
			break
		}
		a.stderr.printf("%s\n", summary(ended))
	}
	return errReported
}

// conclude prints ended jobs for programs, and fails unless all succeeded.
func (a *app) conclude(jobs []*tenderv1.Job) error {
	if err := a.printJobs(jobs, func(*tenderv1.Job) {}); err != nil {
		return err
	}
	for _, job := range jobs {
		if job.GetState() != tenderv1.JobState_JOB_STATE_SUCCEEDED {
			return errReported
		}
	}
	return nil
}

func (a *app) waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "wait ID...",
		Short:             "Wait for jobs to end",
		Long:              "Wait for jobs to end. It exits 0 only if all succeed. Ctrl-C leaves them running.",
		Example:           "  tender wait 12 13",
		Args:              someArgs,
		ValidArgsFunction: a.completeJobs(),
	}
	return a.calling(cmd, func(ctx context.Context, c *client.Client, ids []string) (err error) {
		jobs := make([]*tenderv1.Job, len(ids))
		for i, id := range ids {
			if jobs[i], err = c.Get(ctx, id); err != nil {
				return err
			}
		}
		for i, job := range jobs {
			p := a.newProgress(job)
			jobs[i], err = p.follow(ctx, c)
			if p.finish(jobs[i]); err != nil {
				return err
			}
		}
		return a.conclude(jobs)
	})
}
