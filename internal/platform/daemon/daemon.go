// Package daemon is what the commands of Tender's servers share: flags from the
// environment, logs, signals and listeners.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The servers' default addresses, so that all of them fit on one machine.
const (
	JobQueueAddress    = "127.0.0.1:7070"
	ControlAddress     = "127.0.0.1:7071"
	OfferBrokerAddress = "127.0.0.1:7072"
	LauncherAddress    = "127.0.0.1:7073"
	ClusterAddress     = "127.0.0.1:5050"
)

// Serve makes cmd a server that calls run. Call it after defining cmd's flags: it
// gives each an environment variable.
func Serve(cmd *cobra.Command, run func(context.Context, *slog.Logger) error) *cobra.Command {
	var level slog.Level
	cmd.Flags().TextVar(&level, "log-level", slog.LevelInfo, "the least severe `level` to log: debug, info, warn or error")
	cmd.Flags().Bool("insecure", false, "let a listener with no authentication serve other Unix users and other machines")
	var format logFormat
	cmd.Flags().TextVar(&format, "log-format", textLogs, "the `format` of the log: text or json")
	var flags []*pflag.Flag
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Usage += " [$" + envName(flag) + "]"
		flags = append(flags, flag)
	})
	cmd.Args = cobra.NoArgs
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for _, flag := range flags {
			if value := os.Getenv(envName(flag)); value != "" && !flag.Changed {
				if err := cmd.Flags().Set(flag.Name, value); err != nil {
					return fmt.Errorf("%s: %w", envName(flag), err)
				}
			}
		}
		return nil
	}
	cmd.RunE = func(*cobra.Command, []string) error {
		defer PaceGC()()
		return run(cmd.Context(), format.logger(cmd.ErrOrStderr(), level))
	}
	return cmd
}

func envName(flag *pflag.Flag) string {
	return "TENDER_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// Main runs a command as the program, and exits if it fails.
func Main(cmd *cobra.Command) {
	cmd.Version = Version()
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	if err := cmd.ExecuteContext(Interruptible()); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", cmd.Name(), err)
		os.Exit(1)
	}
}

// Interruptible is a context that the first SIGINT, SIGTERM or SIGHUP ends. Another ends the
// process, but not within 2 s: timeout(1) signals both its child and the child's group.
func Interruptible() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() { time.AfterFunc(2*time.Second, stop) })
	return ctx
}

// logFormat is the value of --log-format.
type logFormat string

const (
	textLogs logFormat = "text"
	jsonLogs logFormat = "json"
)

func (f logFormat) MarshalText() ([]byte, error) { return []byte(f), nil }

func (f *logFormat) UnmarshalText(text []byte) error {
	if *f = logFormat(strings.ToLower(string(text))); *f != textLogs && *f != jsonLogs {
		return errors.New("it must be text or json")
	}
	return nil
}

func (f logFormat) logger(w io.Writer, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if f == jsonLogs {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// Version describes this build, as "v1.2.0 (go1.26.0 linux/amd64)". Go takes the
// version from the module or from git: a tag, a commit's pseudo-version, or "(devel)".
func Version() string {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	return fmt.Sprintf("%s (%s %s/%s)", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
