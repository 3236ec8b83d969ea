package tracing

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// publicMethods begin traces. The services' calls to each other only continue them, or
// each renewal of the lease would be one.
const publicMethods = "/tender.v1."

// ServerOptions give a span to each call that is not a stream.
func (t Tracer) ServerOptions() []grpc.ServerOption {
	if t.provider == nil {
		return nil
	}
	return []grpc.ServerOption{grpc.ChainUnaryInterceptor(func(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		if parents := metadata.ValueFromIncomingContext(ctx, Header); len(parents) > 0 {
			ctx = under(ctx, parents[0])
		} else if !strings.HasPrefix(info.FullMethod, publicMethods) {
			return handler(ctx, req)
		}
		ctx, span := t.Start(ctx, strings.TrimPrefix(info.FullMethod, "/"), trace.WithSpanKind(trace.SpanKindServer))
		resp, err := handler(ctx, req)
		End(span, err)
		return resp, err
	})}
}

// DialOptions have calls carry their context's span.
func (t Tracer) DialOptions() []grpc.DialOption {
	if t.provider == nil {
		return nil
	}
	return []grpc.DialOption{grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if parent := Parent(ctx); parent != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, Header, parent)
		}
		return invoke(ctx, method, req, reply, conn, options...)
	})}
}
