package schedulecmd

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/connection"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/schedule"
)

func listCommand(env *command.Env) *cobra.Command {
	return env.WithClient(&cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List schedules", Example: "  tender schedule list",
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, env *command.Env, c *client.Client, _ []string) error {
		all, _, err := connection.Collect(c.ListSchedules(ctx), 0)
		return env.Print(&tenderv1.ListSchedulesResponse{Schedules: all}, err, func() { printSchedules(env.Out, all...) })
	})
}

func showCommand(env *command.Env) *cobra.Command {
	var limit uint
	cmd := named(env, "show", "Show a schedule, and what became of its last times", func(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
		resp, err := c.Schedules.GetSchedule(ctx, &tenderv1.GetScheduleRequest{Name: args[0]})
		if err != nil {
			return err
		}
		s := resp.GetSchedule()
		runs, _, err := connection.Collect(c.ListScheduleRuns(ctx, s.GetName()), limit)
		return env.Print(s, err, func() {
			jobs := make([]string, len(s.GetJobs()))
			for i, job := range s.GetJobs() {
				jobs[i] = cmp.Or(job.GetName(), describe.Command(job), "-")
			}
			env.Out.Table(nil, [][]string{
				{"Schedule", s.GetName()},
				{"Owner", s.GetOwner()},
				{"Times", when(s)},
				{"Next", next(s)},
				{"Overlap", describe.Enum(s.GetOverlap())},
				{"Catch-up", s.GetCatchUp().AsDuration().String()},
				{"Notify", cmp.Or(describe.Join(s.GetNotify(), " ", describe.Notify), "-")},
				{"Jobs", describe.Examples(jobs, 10, len(jobs))},
			})
			if len(runs) > 0 {
				env.Out.Printf("\n")
				printRuns(env.Out, zoneOf(s), runs)
			}
		})
	})
	cmd.Flags().UintVar(&limit, "runs", 10, "the `number` of records to show; 0 is all")
	return cmd
}

func printOne(env *command.Env, s *tenderv1.Schedule, err error) error {
	return env.Print(s, err, func() { printSchedules(env.Out, s) })
}

func printSchedules(out *terminal.Stream, all ...*tenderv1.Schedule) {
	var rows [][]string
	for _, s := range all {
		last := "-"
		if run := s.GetLastRun(); run != nil {
			last = outcome(run)
		}
		rows = append(rows, []string{s.GetName(), when(s), next(s), last, s.GetOwner()})
	}
	out.Table([]string{"name", "times", "next", "last", "owner"}, rows)
}

func printRuns(out *terminal.Stream, zone *time.Location, runs []*tenderv1.ScheduleRun) {
	var rows [][]string
	for _, run := range runs {
		jobs, note := cmp.Or(run.GetFirstJobId(), "-"), run.GetReason()
		if run.GetLastJobId() != run.GetFirstJobId() {
			jobs += " to " + run.GetLastJobId()
		}
		if run.GetTimes() > 1 {
			note = fmt.Sprintf("%d times, through %s: %s", run.GetTimes(), inZone(run.GetThrough(), zone), note)
		} else if run.GetByHand() {
			note = "by hand" + describe.Prefixed(": ", note)
		}
		rows = append(rows, []string{inZone(run.GetScheduledAt(), zone), outcome(run), jobs, note})
	}
	out.Table([]string{"time", "outcome", "jobs", "note"}, rows)
}

func outcome(run *tenderv1.ScheduleRun) string {
	if run.GetState() != tenderv1.JobState_JOB_STATE_UNSPECIFIED {
		return "fired, " + describe.Enum(run.GetState())
	}
	return describe.Enum(run.GetOutcome())
}

func when(s *tenderv1.Schedule) string {
	if s.GetEvery() == nil {
		return fmt.Sprintf("%s (%s)", s.GetCron(), s.GetTimeZone())
	} else if s.GetStart() != nil {
		return fmt.Sprintf("every %v from %s", s.GetEvery().AsDuration(), inZone(s.GetStart(), time.UTC))
	}
	return fmt.Sprint("every ", s.GetEvery().AsDuration())
}

func next(s *tenderv1.Schedule) string {
	if s.GetPaused() {
		return "paused"
	}
	return inZone(s.GetNextTime(), zoneOf(s))
}

// zoneOf is UTC if only the server knows the zone.
func zoneOf(s *tenderv1.Schedule) *time.Location {
	zone, _ := schedule.Zone(s.GetTimeZone())
	return cmp.Or(zone, time.UTC)
}

func inZone(t *timestamppb.Timestamp, zone *time.Location) string {
	return t.AsTime().In(zone).Format(time.RFC3339)
}
