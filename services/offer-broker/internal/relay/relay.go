// Package relay serves Mesos to Tender's other services: one subscription for the
// launcher, a view of it for anyone, and the agents' files.
package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/platform/metrics"
	"github.com/tender-scheduler/tender/internal/platform/tracing"
	"github.com/tender-scheduler/tender/services/offer-broker/internal/mesos"
)

// readBytes is the most that an agent gives at once.
const readBytes = 64 << 10

// pingTimeout is well within the 10 s that Prometheus gives a scrape.
const pingTimeout = 2 * time.Second

// Relay is the BrokerService.
type Relay struct {
	controlv1.UnimplementedBrokerServiceServer
	client    *mesos.Client
	framework mesos.Framework
	log       *slog.Logger
	meters    *mesos.Meters
	tracer    tracing.Tracer

	mu      sync.Mutex
	epochs  map[string]int64 // the highest seen, by framework id
	current *session         // nil without a launcher
}

// New makes a relay that is not subscribed.
func New(client *mesos.Client, framework mesos.Framework, log *slog.Logger, registry prometheus.Registerer, tracer tracing.Tracer) *Relay {
	registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "tender_mesos_up", Help: "Whether this broker could reach a master for this scrape.",
	}, func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
		defer cancel()
		return metrics.Bool(client.Ping(ctx) == nil)
	}))
	return &Relay{client: client, framework: framework, log: log, meters: mesos.NewMeters(registry), tracer: tracer, epochs: map[string]int64{}}
}

// Ready checks that a master answers. It needs no subscription, or no launcher
// would ever be sent here.
func (r *Relay) Ready(ctx context.Context) error {
	if err := r.client.Ping(ctx); err != nil {
		return fmt.Errorf("no connection to Mesos: %w", err)
	}
	return nil
}

// Ping implements the BrokerService.
func (r *Relay) Ping(ctx context.Context, _ *controlv1.PingRequest) (*controlv1.PingResponse, error) {
	if err := r.Ready(ctx); err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	return &controlv1.PingResponse{}, nil
}

// ListAgents implements the BrokerService.
func (r *Relay) ListAgents(ctx context.Context, req *controlv1.ListAgentsRequest) (*controlv1.ListAgentsResponse, error) {
	agents, err := r.client.ListAgents(ctx, req.GetFrameworkId())
	if err != nil {
		return nil, asStatus(err)
	}
	limits, err := r.client.RoleLimits(ctx)
	if err != nil {
		r.log.Debug("cannot read the roles' quotas, so waits will not name them", "error", err)
	}
	return &controlv1.ListAgentsResponse{Agents: agents, RoleLimits: limits}, nil
}

// ReadFile implements the BrokerService.
func (r *Relay) ReadFile(ctx context.Context, req *controlv1.ReadFileRequest) (*controlv1.ReadFileResponse, error) {
	file := mesos.File{FrameworkID: req.GetFrameworkId(), Task: req.GetTask(), ExecutorID: req.GetExecutorId(), Name: req.GetName()}
	length := int64(readBytes)
	if req.GetSizeOnly() {
		length = 0
	}
	data, size, err := r.client.ReadFile(ctx, file, req.GetOffset(), length)
	return &controlv1.ReadFileResponse{Data: data, Size: size}, asStatus(err)
}

// ReadUsage implements the BrokerService.
func (r *Relay) ReadUsage(ctx context.Context, req *controlv1.ReadUsageRequest) (*controlv1.ReadUsageResponse, error) {
	executors, err := r.client.ReadUsage(ctx, req.GetFrameworkId(), req.GetAgentId())
	return &controlv1.ReadUsageResponse{Executors: executors}, asStatus(err)
}

func asStatus(err error) error {
	switch _, isStatus := status.FromError(err); {
	case isStatus:
		return err
	case errors.Is(err, mesos.ErrNotFound):
		return status.Error(codes.NotFound, err.Error())
	default:
		return status.Error(codes.Unavailable, err.Error())
	}
}
