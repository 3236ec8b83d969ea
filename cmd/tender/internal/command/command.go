// Package command is what every command is built from: its environment, its errors and checks of its arguments.
//
// A command has a constructor that only defines flags, an options struct if it has any, and a run function.
package command

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/connection"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
)

// ErrReported fails a command that has already said why.
var ErrReported = errors.New("reported")

// ErrIncomplete ends a run whose jobs succeeded but whose output is partly missing. It has an
// exit code of its own, since a script that took it for a failure would run the jobs again.
// It also ends an import that wrote its files, and paused or left out a job.
var ErrIncomplete = errors.New("output is missing")

// ErrTimedOut ends a wait whose jobs go on. It has said so.
var ErrTimedOut = errors.New("timed out")

// UsageError is a mistake in the command line.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Env is what a command is given: its streams, and the server that it calls.
type Env struct {
	terminal.Streams
	Server connection.Server
}

// RunFunc is the work of a command that calls a server.
type RunFunc func(ctx context.Context, env *Env, c *client.Client, args []string) error

// WithClient gives cmd the client's flags, and makes it connect and call run.
func (e *Env) WithClient(cmd *cobra.Command, run RunFunc) *cobra.Command {
	e.AddClientFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		c, err := e.Server.Connect()
		if err != nil {
			return err
		}
		defer c.Close()
		return run(cmd.Context(), e, c, args)
	}
	return cmd
}

// AddClientFlags gives cmd the flags of every command that calls a server.
func (e *Env) AddClientFlags(cmd *cobra.Command) {
	e.Server.AddFlags(cmd.Flags())
	cmd.Flags().VarP(&e.Format, "output", "o", "table or json")
	flags.Complete(cmd, "output", cobra.FixedCompletions([]string{"table", "json"}, cobra.ShellCompDirectiveNoFileComp))
}

// Complain prints an error on stderr, and returns ErrReported.
func (e *Env) Complain(err error) error {
	e.Err.Printf("tender: %s\n", terminal.EscapeLines(e.Server.Explain(err)))
	return ErrReported
}

// Group makes cmd a command that only holds others.
func Group(cmd *cobra.Command, commands ...*cobra.Command) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(*cobra.Command, []string) error { return cmd.Help() }
	cmd.AddCommand(commands...)
	return cmd
}

// Checks of the number of arguments, which show the usage line if one is missing.
var (
	SomeArgs = atLeast(1)
	OneArg   = cobra.MatchAll(SomeArgs, cobra.MaximumNArgs(1))
	TwoArgs  = cobra.MatchAll(atLeast(2), cobra.MaximumNArgs(2))
)

func atLeast(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < n {
			return UsageError("something is missing: " + cmd.UseLine())
		}
		return nil
	}
}
