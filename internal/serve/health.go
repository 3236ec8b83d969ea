package serve

import (
	"context"

	"google.golang.org/grpc/health/grpc_health_v1"
)

// health gives gRPC clients the answer of /readyz.
type health struct {
	grpc_health_v1.UnimplementedHealthServer
	ready func(context.Context) error
}

func (h health) Check(ctx context.Context, _ *grpc_health_v1.HealthCheckRequest) (*grpc_health_v1.HealthCheckResponse, error) {
	state := grpc_health_v1.HealthCheckResponse_NOT_SERVING
	if h.ready(ctx) == nil {
		state = grpc_health_v1.HealthCheckResponse_SERVING
	}
	return &grpc_health_v1.HealthCheckResponse{Status: state}, nil
}
