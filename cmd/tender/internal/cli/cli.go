// Package cli is the tender command. It assembles the command groups, and turns their errors into exit codes.
package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/cmd/tender/internal/admincmd"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/importcmd"
	"github.com/tender-scheduler/tender/cmd/tender/internal/jobcmd"
	"github.com/tender-scheduler/tender/cmd/tender/internal/localcmd"
	"github.com/tender-scheduler/tender/cmd/tender/internal/mapcmd"
	"github.com/tender-scheduler/tender/cmd/tender/internal/poolcmd"
	"github.com/tender-scheduler/tender/cmd/tender/internal/schedulecmd"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	"github.com/tender-scheduler/tender/internal/platform/daemon"
)

// The exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitIncomplete  = 3
	exitTimedOut    = 124 // as that of timeout(1)
	exitInterrupted = 130
)

// Run runs a command line, and returns its exit code. Cancelling ctx interrupts the command.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	env := &command.Env{Streams: terminal.NewStreams(stdin, stdout, stderr)}
	root, parsed := newRoot(env), false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true } // any error before this is one of usage
	if cmd, _, _ := root.Find(args); cmd.Name() == "priority" || cmd.Name() == "resize" {
		args = moveNegativeNumber(args)
	}
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(ctx)
	err = cmp.Or(err, env.Out.Failure())
	_, misused := errors.AsType[command.UsageError](err)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		return exitInterrupted
	case errors.Is(err, command.ErrIncomplete):
		return exitIncomplete
	case errors.Is(err, command.ErrTimedOut):
		return exitTimedOut
	case misused || !parsed:
		env.Err.Printf("tender: %s\nRun '%s --help' for usage.\n", terminal.EscapeLines(strings.TrimSpace(err.Error())), cmd.CommandPath())
		return exitUsage
	case !errors.Is(err, command.ErrReported):
		_ = env.Complain(err)
	}
	return exitFailed
}

func newRoot(env *command.Env) *cobra.Command {
	root := &cobra.Command{
		Use:   "tender",
		Short: "A durable job queue and scheduler for Apache Mesos",
		Example: `  tender run --local -- echo hello    # try it, with nothing to set up
  tender dev                          # keep a Tender running on this machine
  tender submit job.yaml`,
		Version:       daemon.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	group := func(title string, commands []*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Jobs", append(jobcmd.Commands(env), schedulecmd.Command(env), importcmd.Command(env)))
	group("Small tasks and workers", append(mapcmd.Commands(env), poolcmd.Command(env)))
	group("Administration", admincmd.Commands(env))
	group("On one machine", localcmd.Commands(env))
	root.AddCommand(versionCommand(env))
	return root
}

func versionCommand(env *command.Env) *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print this program's version",
		Example:           "  tender version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Run:               func(*cobra.Command, []string) { env.Out.Printf("tender version %s\n", daemon.Version()) },
	}
}

var negative = regexp.MustCompile(`^-\d`)

// moveNegativeNumber moves a negative number behind --, where it is not taken for a flag.
func moveNegativeNumber(args []string) []string {
	i := slices.IndexFunc(args, negative.MatchString)
	if i < 0 || slices.Contains(args, "--") {
		return args
	}
	return slices.Concat(args[:i], args[i+1:], []string{"--", args[i]})
}
