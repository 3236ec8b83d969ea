package schedulecmd

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	"github.com/tender-scheduler/tender/internal/core/schedule"
	"github.com/tender-scheduler/tender/internal/yamlproto"
)

func previewCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "preview --cron EXPRESSION [flags]",
		Short:             "Print the next times of an expression, with no server",
		Example:           "  tender schedule preview --cron '30 2 * * mon-fri' --time-zone Europe/Berlin",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var expression string
	cmd.Flags().Func("cron", "five fields as in crontab(5), or @daily and the like, as one `expression`", func(text string) (err error) {
		expression, err = quotedCron(text)
		return err
	})
	zoneName := cmd.Flags().String("time-zone", "UTC", "its `zone`")
	count := cmd.Flags().Uint("count", 5, "the `number` of times")
	at := time.Now()
	cmd.Flags().Func("from", "print those after this `time` (default: now)", func(text string) error {
		from, err := yamlproto.ParseTime(text)
		at = from.AsTime()
		return err
	})
	flags.RefuseRepeats(cmd, "cron", "time-zone", "count", "from")
	cmd.RunE = func(*cobra.Command, []string) error {
		zone, err := schedule.Zone(*zoneName)
		if err != nil {
			return fmt.Errorf("--time-zone: %w", err)
		}
		times, err := schedule.ParseCron(expression, zone)
		if err != nil {
			return fmt.Errorf("--cron: %w", err)
		}
		for i := uint(0); i < *count && env.Out.Failure() == nil; i++ {
			at = times.Next(at)
			env.Out.Printf("%s\n", at.In(zone).Format(time.RFC3339))
		}
		return nil
	}
	return cmd
}
