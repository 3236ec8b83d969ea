// Package servers holds the command lines of the three services.
package servers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tender-scheduler/tender/internal/platform/daemon"
	"github.com/tender-scheduler/tender/internal/platform/duration"
	"github.com/tender-scheduler/tender/internal/platform/trust"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
	"github.com/tender-scheduler/tender/services/launcher"
	offerbroker "github.com/tender-scheduler/tender/services/offer-broker"
)

// JobQueue is the main of job-queue.
func JobQueue() {
	cmd := &cobra.Command{
		Use:     "job-queue",
		Short:   "Keep Tender's jobs in Postgres, and serve its API",
		Example: "  job-queue --database postgres://tender@localhost/tender",
	}
	var cfg jobqueue.Config
	flags := cmd.Flags()
	flags.StringVar(&cfg.Database, "database", "", "the Postgres `URL`")
	flags.String("control-listen", daemon.ControlAddress, "the `address` for the launcher")
	flags.StringVar(&cfg.OfferBroker, "offer-broker", daemon.OfferBrokerAddress, "the offer-broker's `addresses`, to read logs through")
	listen := AddJobQueueFlags(flags, &cfg)
	secretKeyFile := flags.String("secret-key-file", "", "a `file` of keys for jobs' secrets; the first encrypts (default: refuse secrets' values)")
	loadTrust := cfg.Trust.AddFlags(flags)

	daemon.Main(daemon.Serve(cmd, func(ctx context.Context, log *slog.Logger) (err error) {
		if cfg.Database == "" {
			return errors.New("--database is required")
		}
		if err := loadTrust(log); err != nil {
			return err
		}
		if cfg.Trust.SecretKeys, err = trust.LoadSecretKeys(log, *secretKeyFile); err != nil {
			return fmt.Errorf("--secret-key-file: %w", err)
		}
		if err := listen(log); err != nil {
			return err
		}
		if cfg.ControlListener, err = daemon.Listen(log, flags, "control-listen", daemon.Services); err != nil {
			return err
		}
		cfg.Logger, cfg.Trust.Insecure = log, daemon.Insecure(flags)
		return jobqueue.Run(ctx, cfg)
	}))
}

// AddJobQueueFlags defines the flags that job-queue shares with `tender dev`. Once they
// are parsed, listen opens the ports that users call, and puts them into cfg.
func AddJobQueueFlags(flags *pflag.FlagSet, cfg *jobqueue.Config) (listen func(*slog.Logger) error) {
	flags.String("listen", daemon.JobQueueAddress, "the `address` for gRPC and REST")
	flags.StringSliceVar(&cfg.AllowedHosts, "allowed-host", nil, "host `names` that REST answers to, besides localhost and IP addresses")
	duration.FlagVar(flags, &cfg.Retention, "retention", jobqueue.DefaultRetention, "how long to keep events and ended jobs; 0 is for ever")
	flags.StringVar(&cfg.WebhookFile, "webhook-file", "", "a `file` of the webhooks that jobs and schedules may notify")
	cfg.Artifacts.AddFlags(flags)
	cfg.Load.AddFlags(flags)
	cfg.Access.AddFlags(flags)
	sparkListen := cfg.Spark.AddFlags(flags)
	return func(log *slog.Logger) (err error) {
		cfg.Access.Insecure = daemon.Insecure(flags)
		cfg.Listener, err = daemon.Listen(log, flags, "listen", daemon.Users)
		if err == nil && *sparkListen != "" {
			cfg.Spark.Listener, err = daemon.Listen(log, flags, "spark-listen", daemon.NoAuth)
		}
		return err
	}
}

// Launcher is the main of launcher.
func Launcher() {
	cmd := &cobra.Command{
		Use:     "launcher",
		Short:   "Match Tender's tasks with Mesos's offers",
		Example: "  launcher --job-queue 127.0.0.1:7071 --offer-broker 127.0.0.1:7072",
	}
	cfg := launcher.Config{Policy: new(launcher.DefaultPolicy)}
	flags := cmd.Flags()
	cfg.Policy.AddFlags(flags)
	flags.StringVar(&cfg.JobQueue, "job-queue", daemon.ControlAddress, "the `addresses` of the job-queue's --control-listen")
	flags.StringVar(&cfg.OfferBroker, "offer-broker", daemon.OfferBrokerAddress, "the offer-broker's `addresses`")
	flags.String("listen", daemon.LauncherAddress, "the `address` for probes and metrics")
	loadTrust := cfg.Trust.AddFlags(flags)

	daemon.Main(daemon.Serve(cmd, func(ctx context.Context, log *slog.Logger) (err error) {
		if err := loadTrust(log); err != nil {
			return err
		}
		if cfg.Listener, err = daemon.Listen(log, flags, "listen", daemon.Metrics); err != nil {
			return err
		}
		cfg.Logger, cfg.Trust.Insecure = log, daemon.Insecure(flags)
		return launcher.Run(ctx, cfg)
	}))
}

// OfferBroker is the main of offer-broker.
func OfferBroker() {
	cmd := &cobra.Command{
		Use:     "offer-broker",
		Short:   "Hold Tender's connection to Mesos",
		Example: "  offer-broker --mesos http://localhost:5050 --framework-user batch",
	}
	var cfg offerbroker.Config
	flags := cmd.Flags()
	flags.StringVar(&cfg.Mesos, "mesos", "", "a Mesos master's `URL`, several with commas, or zk://host:2181/mesos")
	cfg.AddCredentialFlags(flags)
	flags.String("listen", daemon.OfferBrokerAddress, "the `address` for the other services and for watchers")
	flags.StringVar(&cfg.FrameworkName, "framework-name", "tender", "Tender's `name` in Mesos")
	flags.StringVar(&cfg.FrameworkUser, "framework-user", "", "the Unix `user` that tasks run as (default: this process's)")
	flags.StringVar(&cfg.FrameworkURL, "framework-url", "", "the `URL` that Mesos's pages link Tender to")
	loadMesosTLS := cfg.AddMesosTLSFlags(flags)
	loadTrust := cfg.Trust.AddFlags(flags)

	daemon.Main(daemon.Serve(cmd, func(ctx context.Context, log *slog.Logger) (err error) {
		if cfg.Mesos == "" {
			return errors.New("--mesos is required")
		}
		if err := errors.Join(loadTrust(log), loadMesosTLS(log)); err != nil {
			return err
		}
		if cfg.Listener, err = daemon.Listen(log, flags, "listen", daemon.Services); err != nil {
			return err
		}
		cfg.Logger, cfg.Trust.Insecure = log, daemon.Insecure(flags)
		return offerbroker.Run(ctx, cfg)
	}))
}
