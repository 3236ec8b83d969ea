// Package jobcmd holds the commands that submit, show and control jobs.
package jobcmd

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/follow"
	"github.com/tender-scheduler/tender/cmd/tender/internal/localcmd"
	"github.com/tender-scheduler/tender/cmd/tender/internal/submission"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/validation"
)

// Commands returns the commands about jobs.
func Commands(env *command.Env) []*cobra.Command {
	return []*cobra.Command{
		runCommand(env), submitCommand(env), waitCommand(env), listCommand(env), tasksCommand(env), statusCommand(env), specCommand(env),
		whyCommand(env), logsCommand(env), outputsCommand(env), eventsCommand(env), priorityCommand(env),
		holdCommand(env), releaseCommand(env), killCommand(env), retryCommand(env),
	}
}

type submitOptions struct{ spec *submission.Flags }

func submitCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [flags] FILE... | [flags] -- COMMAND...",
		Short: "Submit jobs, and print their ids",
		Long: `Submit jobs, all or none, and print each one's id.

A FILE holds one or more jobs in YAML or JSON; - is standard input. Flags override
what it says. A COMMAND runs with no shell, in an empty sandbox that --upload can fill.`,
		Example: `  tender submit examples/frames.yaml
  tender submit --count 100 --cpus 2 --retries 3 -- /opt/film/render
  tender submit --constraint rack=a,b --resource licenses=1 --secret API_TOKEN -- /opt/film/sync
  tender wait $(tender submit nightly/*.yaml)`,
	}
	return env.WithClient(cmd, submitOptions{spec: submission.AddFlags(env, cmd)}.run)
}

func (o submitOptions) run(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	sources, err := submission.Read(env, o.spec, args)
	if err != nil {
		return err
	}
	if err := submission.UploadFiles(ctx, env, c, sources); err != nil {
		return err
	}
	jobs, err := submission.Submit(ctx, env, c, sources)
	if err != nil {
		return err
	}
	return submission.PrintIDs(env, &tenderv1.BatchSubmitJobsResponse{Jobs: jobs}, jobs...)
}

type runOptions struct {
	spec   *submission.Flags
	server *localcmd.ServerChoice
}

func runCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [--local] [flags] FILE | [--local] [flags] -- COMMAND...",
		Short: "Submit a job, follow it, and print its output",
		Long: `Submit a job, show its progress, and print its tasks' output in order of index:
their results, if the job has an executor. It exits 0 only if no job fails or is
killed, and 3 if so but some of their output is missing. Ctrl-C kills the job. A job that no
agent can hold waits for one to join, but fails on the cluster that --local starts.

A FILE holds one or more jobs in YAML or JSON; - is standard input. Flags override
what it says. A COMMAND runs with no shell.`,
		Example: `  tender run --local examples/frames.yaml
  tender run --count 3 -- sh -c 'echo task $TENDER_TASK_INDEX'`,
	}
	o := runOptions{spec: submission.AddFlags(env, cmd), server: localcmd.AddServerChoice(env, cmd)}
	cmd.RunE = func(_ *cobra.Command, args []string) error { return o.run(cmd.Context(), env, args) }
	return cmd
}

func (o runOptions) run(ctx context.Context, env *command.Env, args []string) error {
	if err := o.server.Check(); err != nil {
		return err
	}
	sources, err := submission.Read(env, o.spec, args)
	if err != nil {
		return err
	}
	for _, s := range sources {
		if s.Spec.GetPool() != nil {
			return s.Locate(validation.Error{{Field: "pool", Message: "a pool does not end by itself: use 'tender pool create'"}})
		}
	}
	if o.server.Local && slices.ContainsFunc(sources, func(s submission.Source) bool { return len(s.Spec.GetOutputs()) > 0 }) {
		env.Err.Printf("With --local, outputs last only for this run. To download them, run it on `tender dev`.\n")
	}
	return o.server.Call(ctx, sources, func(c *client.Client) error { return follow.Run(ctx, env, c, sources) })
}
