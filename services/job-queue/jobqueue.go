// Package jobqueue is the service that keeps Tender's jobs in Postgres and serves
// the public API. Any number of replicas may share a database.
package jobqueue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/platform/dial"
	"github.com/tender-scheduler/tender/internal/platform/metrics"
	"github.com/tender-scheduler/tender/internal/platform/serve"
	"github.com/tender-scheduler/tender/internal/platform/tracing"
	"github.com/tender-scheduler/tender/internal/platform/trust"
	"github.com/tender-scheduler/tender/services/job-queue/internal/api"
	"github.com/tender-scheduler/tender/services/job-queue/internal/artifacts"
	"github.com/tender-scheduler/tender/services/job-queue/internal/dispatch"
	"github.com/tender-scheduler/tender/services/job-queue/internal/monitor"
	"github.com/tender-scheduler/tender/services/job-queue/internal/overload"
	"github.com/tender-scheduler/tender/services/job-queue/internal/schedules"
	"github.com/tender-scheduler/tender/services/job-queue/internal/spark"
	"github.com/tender-scheduler/tender/services/job-queue/internal/storage"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/submit"
	"github.com/tender-scheduler/tender/services/job-queue/internal/tasklog"
	"github.com/tender-scheduler/tender/services/job-queue/internal/ui"
	"github.com/tender-scheduler/tender/services/job-queue/internal/webhooks"
)

// DefaultRetention is how long Mesos keeps sandboxes by default.
const DefaultRetention = 7 * 24 * time.Hour

const pipeBytes = 64 << 10

// Config is a job-queue's settings.
type Config struct {
	// Database is a Postgres URL.
	Database string
	// Listener serves users, and ControlListener the launcher.
	Listener, ControlListener net.Listener
	// OfferBroker is the address that logs are read through. It may be empty.
	OfferBroker string
	// AllowedHosts are the names that REST answers to, besides localhost and IP addresses.
	AllowedHosts []string
	// Retention is how long events and ended jobs are kept. Zero is for ever.
	Retention time.Duration
	// WebhookFile may be empty.
	WebhookFile string
	Spark       SparkConfig
	Artifacts   ArtifactConfig
	Load        LoadConfig
	Access      AccessConfig
	// Trust is its TLS, its tokens and the keys of secrets.
	Trust trust.Service
	// Logger defaults to slog's.
	Logger *slog.Logger
}

// Run serves until ctx ends. It waits for a database that is away.
func Run(ctx context.Context, cfg Config) error {
	if cfg.Retention < 0 {
		return errors.New("the retention must not be negative")
	}
	unit, err := cfg.Load.unit()
	if err != nil {
		return err
	}
	log, registry := cmp.Or(cfg.Logger, slog.Default()), metrics.NewRegistry()
	authorizer, err := cfg.Access.authorizer(cfg.Spark.Listener != nil, log, registry)
	if err != nil {
		return err
	}
	webhookFile, err := webhooks.Load(log, cfg.WebhookFile, registry)
	if err != nil {
		return err
	}
	uploadLimits, err := cfg.Artifacts.limits()
	if err != nil {
		return err
	}
	source, err := cfg.Artifacts.source(cfg.Listener.Addr(), cfg.Trust.Identity != nil)
	if err != nil {
		return err
	}
	defer source.Executor.Close()
	source.Identity = cfg.Trust.Identity
	tracer, err := tracing.Open(ctx, "job-queue", log)
	if err != nil {
		return err
	}
	defer tracer.Close()
	watcher := monitor.New(log)
	s, err := store.Open(ctx, cfg.Database, store.Settings{SecretKeys: cfg.Trust.SecretKeys, Observe: watcher.Observe, CopiesLogs: cfg.OfferBroker != ""})
	if err != nil {
		return err
	}
	defer s.Close()
	stored, err := storage.New(s, cfg.Artifacts.Storage)
	if err != nil {
		return fmt.Errorf("--storage: %w", err)
	}
	db := &database{store: s, storage: stored, log: log}
	registry.MustRegister(watcher.Collector(s))
	observing, limits := append(metrics.Calls(registry), tracer.ServerOptions()...), overload.NewLimits(registry)

	sandboxes := &tasklog.Sandboxes{}
	if cfg.OfferBroker != "" {
		conn, err := dial.Peer(cfg.OfferBroker, dial.As(cfg.Trust)...)
		if err != nil {
			return err
		}
		defer conn.Close()
		sandboxes.Broker = controlv1.NewBrokerServiceClient(conn)
	}
	sender := webhooks.New(s, webhookFile, log)
	defer sender.Close()
	submitter := submit.New(s, unit, webhookFile)
	scheduler := &schedules.Service{Store: s, Submitter: submitter, Authorizer: authorizer, Webhooks: webhookFile, Retention: cfg.Retention}
	public := api.NewServer(s, submitter, scheduler, sender, authorizer, sandboxes, stored, uploadLimits, limits, observing, db.interceptors()...)

	// REST and Spark reach the gRPC server through memory.
	pipe := bufconn.Listen(pipeBytes)
	conn, err := grpc.NewClient("passthrough:rest",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return pipe.DialContext(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		limits.PaceStreams(),
		// A window that grew would fill for each REST watcher that stalls.
		grpc.WithStaticStreamWindowSize(pipeBytes), grpc.WithStaticConnWindowSize(16*pipeBytes),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32), grpc.ForceCodecV2(overload.Codec{})))
	if err != nil {
		return err
	}
	defer conn.Close()
	rest, err := api.NewREST(ctx, conn, cfg.AllowedHosts, limits)
	if err != nil {
		return err
	}

	port := serve.Server{Ready: db.ready, Metrics: registry, Trust: cfg.Trust}
	port.Trust.Insecure = cfg.Access.Insecure
	if cfg.Access.Enabled() {
		port.Users = authorizer.Wrap
	}

	group, ctx := errgroup.WithContext(ctx)
	if cfg.Spark.Listener != nil {
		settings, err := cfg.Spark.settings(db.log)
		if err != nil {
			return err
		}
		dispatcher := spark.NewDispatcher(settings, authorizer.AsSpark(conn), authorizer.AsAdmin(conn))
		group.Go(func() error { declareSparkQueues(ctx, dispatcher); return nil })
		group.Go(func() error {
			port := port
			port.Audience, port.GRPC = serve.ForSpark, serve.NewServer(serve.Demand(cfg.Trust.Tokens))
			port.HTTP, port.PlainPrefix = ui.WithSparkRoot(dispatcher, cfg.Listener.Addr()), "/v1"
			return port.Run(ctx, cfg.Spark.Listener)
		})
	} else if cfg.Spark.PropertiesFile != "" || len(cfg.Spark.Conf) > 0 {
		db.log.Warn("Spark properties have no effect without --spark-listen")
	}
	group.Go(func() error { authorizer.Run(ctx); return nil })
	group.Go(func() error { return db.maintain(ctx) })
	for _, work := range db.backgroundWork(cfg.Retention, sandboxes, scheduler, sender) {
		group.Go(func() error { db.repeat(ctx, work); return nil })
	}
	group.Go(func() error {
		port := port
		port.Audience, port.OpenPrefix = serve.ForUsers, artifacts.Prefix
		port.GRPC, port.Pipe, port.PlainPrefix = public, pipe, plainFetching(source)
		port.HTTP = api.WithFetching(authorizer.Wrap(ui.WithPages(rest, cfg.AllowedHosts)), s, stored, source, db.log)
		return port.Run(ctx, cfg.Listener)
	})
	group.Go(func() error {
		server := serve.NewControlServer(append(slices.Concat(observing, db.interceptors()), serve.Demand(cfg.Trust.Tokens)))
		controlv1.RegisterSchedulingServiceServer(server, dispatch.New(s, source, log))
		return serve.Server{GRPC: server, Ready: db.ready, Metrics: registry, Trust: cfg.Trust}.Run(ctx, cfg.ControlListener)
	})
	return group.Wait()
}
