package serve

import (
	"math"
	"time"

	"buf.build/go/protovalidate"
	validating "github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/protovalidate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
)

// Messages between the services are bounded by what they list, not by gRPC: a
// message that one could build and the other not read would stop scheduling.
const maxControlBytes = math.MaxInt32

// A service pings a quiet connection, to notice a peer that has frozen or vanished.
const (
	pingInterval = 10 * time.Second
	pingTimeout  = 5 * time.Second
)

// NewServer makes a gRPC server that pings, and lets its clients ping.
func NewServer(options ...grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options,
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute, Timeout: time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 2, PermitWithoutStream: true}),
	)...)
}

// NewControlServer makes a gRPC server for Tender's other services to call.
func NewControlServer(options ...grpc.ServerOption) *grpc.Server {
	return NewServer(append(options,
		grpc.MaxRecvMsgSize(maxControlBytes),
		grpc.ChainUnaryInterceptor(validating.UnaryServerInterceptor(protovalidate.GlobalValidator)),
		grpc.ChainStreamInterceptor(validating.StreamServerInterceptor(protovalidate.GlobalValidator)),
	)...)
}

// Dial connects to another of Tender's services, now and whenever it is back.
func Dial(address string) (*grpc.ClientConn, error) {
	return grpc.NewClient(address,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxControlBytes)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: 5 * time.Second,
		}),
	)
}
