// Package schedulecmd holds the commands for schedules.
package schedulecmd

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	"github.com/tender-scheduler/tender/cmd/tender/internal/submission"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/yamlproto"
)

// Command returns `tender schedule`.
func Command(env *command.Env) *cobra.Command {
	return command.Group(&cobra.Command{
		Use:     "schedule",
		Short:   "Run jobs at set times",
		Example: "  tender schedule set nightly job.yaml --cron '30 2 * * *' --time-zone Europe/Berlin\n  tender schedule show nightly",
	}, setCommand(env), listCommand(env), showCommand(env), pauseCommand(env), resumeCommand(env), runCommand(env), deleteCommand(env), previewCommand(env))
}

func setCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set NAME [flags] FILE | NAME [flags] -- COMMAND...",
		Short: "Create a schedule, or replace it",
		Long: `Create a schedule, or replace it. That fires no past time, and the same content
changes nothing. A paused one stays paused. FILE holds one job, a workflow, or a
schedule's own fields with its jobs under "jobs". Flags override what it says.`,
		Example: `  tender schedule set nightly job.yaml --cron '30 2 * * *' --time-zone Europe/Berlin
  tender schedule set poll --every 5m --overlap wait -- /opt/poll`,
		Args: command.SomeArgs,
	}
	type schedule = *tenderv1.Schedule
	e := &flags.Edits[schedule]{Cmd: cmd}
	flags.Edit(e, "cron", "five fields as in crontab(5), or @daily and the like, as one `expression`", quotedCron, func(s schedule, v string) { s.Cron, s.Every, s.Start = v, nil, nil })
	flags.Edit(e, "time-zone", "the `zone` of --cron, such as Europe/Berlin (default UTC)", flags.Text, func(s schedule, v string) { s.TimeZone = v })
	flags.Edit(e, "every", "in place of --cron, a `duration` of whole seconds", flags.Duration, func(s schedule, v *durationpb.Duration) {
		if s.GetCron() != "" {
			s.Cron, s.TimeZone = "", ""
		}
		s.Every = v
	})
	flags.Edit(e, "start", "the first `time` of --every (default: the start of 1970)", yamlproto.ParseTime, func(s schedule, v *timestamppb.Timestamp) { s.Start = v })
	flags.EditEnum(e, "overlap", "while the last run has not ended", func(s schedule, v tenderv1.Overlap) { s.Overlap = v })
	flags.Edit(e, "catch-up", "after an outage, the `duration` within which times still fire (default 1h)", flags.Duration, func(s schedule, v *durationpb.Duration) { s.CatchUp = v })
	flags.Edit(e, "notify", "a webhook to tell of each run, as `NAME[:END,...]` (default ends: failed, overlapped, missed, refused); repeatable", flags.Notify,
		func(s schedule, v *tenderv1.Notify) { s.Notify = append(s.Notify, v) })
	flags.EditSwitch(e, "paused", "fire no times", func(s schedule, v bool) { s.Paused = &v })
	cmd.MarkFlagsMutuallyExclusive("cron", "every")
	cmd.MarkFlagsMutuallyExclusive("cron", "start")
	cmd.MarkFlagsMutuallyExclusive("every", "time-zone")
	flags.RefuseRepeats(cmd, "cron", "every", "time-zone")
	jobFlags := submission.AddFlags(env, cmd, "idempotency-key", "start-at", "after")
	return env.WithClient(cmd, func(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
		if cmd.ArgsLenAtDash() == 0 {
			return command.UsageError("give the schedule's name before --")
		}
		scheduled, err := submission.ReadSchedule(env, jobFlags, e, args[0], args[1:])
		if err != nil {
			return err
		}
		set, err := scheduled.Put(ctx, env, c)
		return printOne(env, set, err)
	})
}

// quotedCron refuses a lone field, which is what the shell leaves of an expression with no quotes.
func quotedCron(text string) (string, error) {
	if len(strings.Fields(text)) == 1 && !strings.HasPrefix(text, "@") {
		return "", errors.New("has one field of five: put the whole expression in quotes, as in '30 2 * * *'")
	}
	return flags.Text(text)
}

// named makes a command whose one argument is a schedule's name.
func named(env *command.Env, verb, short string, run command.RunFunc) *cobra.Command {
	return env.WithClient(&cobra.Command{
		Use: verb + " NAME", Short: short, Example: "  tender schedule " + verb + " nightly",
		Args: command.OneArg, ValidArgsFunction: command.FirstArg(env.CompleteSchedules()),
	}, run)
}

func pauseCommand(env *command.Env) *cobra.Command {
	return named(env, "pause", "Keep a schedule's times from firing, and skip the runs that wait", func(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
		resp, err := c.Schedules.PauseSchedule(ctx, &tenderv1.PauseScheduleRequest{Name: args[0]})
		return printOne(env, resp.GetSchedule(), err)
	})
}

func resumeCommand(env *command.Env) *cobra.Command {
	return named(env, "resume", "Have a paused schedule fire from now on", func(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
		resp, err := c.Schedules.ResumeSchedule(ctx, &tenderv1.ResumeScheduleRequest{Name: args[0]})
		return printOne(env, resp.GetSchedule(), err)
	})
}

func deleteCommand(env *command.Env) *cobra.Command {
	return named(env, "delete", "Delete a schedule, and leave its jobs running", func(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
		resp, err := c.Schedules.DeleteSchedule(ctx, &tenderv1.DeleteScheduleRequest{Name: args[0]})
		return env.Print(resp, err, func() {})
	})
}

func runCommand(env *command.Env) *cobra.Command {
	type request = *tenderv1.RunScheduleRequest
	e := &flags.Edits[request]{}
	e.Cmd = named(env, "run", "Run a schedule now, or for past times", func(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
		req := &tenderv1.RunScheduleRequest{Name: args[0]}
		e.Apply(req)
		resp, err := c.Schedules.RunSchedule(ctx, req)
		err = env.Print(resp, err, func() { printRuns(env.Out, time.UTC, resp.GetRuns()) })
		if err == nil && slices.ContainsFunc(resp.GetRuns(), func(run *tenderv1.ScheduleRun) bool {
			return run.GetOutcome() == tenderv1.RunOutcome_RUN_OUTCOME_REFUSED
		}) {
			return errors.New("the run was refused")
		}
		return err
	})
	e.Cmd.Long = `Run a schedule now, for one past time, or for each of its times within a range.
Unless its overlap is allow, each run waits until the last has ended.`
	e.Cmd.Example += "\n  tender schedule run nightly --from 2024-01-01T00:00:00Z --to 2024-01-31T23:59:59Z"
	flags.Edit(e, "at", "the past `time` to run for (default: now)", yamlproto.ParseTime, func(r request, v *timestamppb.Timestamp) { r.At = v })
	flags.Edit(e, "from", "run for each of its times from this `time` on", yamlproto.ParseTime, func(r request, v *timestamppb.Timestamp) { r.From = v })
	flags.Edit(e, "to", "the last `time` of that range (default: now)", yamlproto.ParseTime, func(r request, v *timestamppb.Timestamp) { r.To = v })
	flags.EditSwitch(e, "again", "also run for times that have fired", func(r request, v bool) { r.Again = v })
	flags.RefuseRepeats(e.Cmd, "at", "from", "to")
	return e.Cmd
}
