// Package serve is how Tender's services listen and dial: gRPC, HTTP, probes and
// metrics on one port.
package serve

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"
)

const (
	pingInterval = 10 * time.Second
	pingTimeout  = 10 * time.Second
	probeTimeout = 2 * time.Second
)

// Server is what one port serves.
type Server struct {
	// GRPC gains the health and reflection services. It may be nil.
	GRPC *grpc.Server
	// HTTP gets what is neither gRPC, a probe nor /metrics. It may be nil.
	HTTP http.Handler
	// Ready says which peer is away, if one is.
	Ready func(context.Context) error
}

// Run serves until ctx ends. It then closes every connection, so that clients get
// UNAVAILABLE and turn to another replica.
func (s Server) Run(ctx context.Context, listeners ...net.Listener) error {
	server := &http.Server{
		Handler:           s.handler(),
		ReadHeaderTimeout: 10 * time.Second,
		Protocols:         new(http.Protocols),
		HTTP2:             &http.HTTP2Config{SendPingTimeout: pingInterval, PingTimeout: pingTimeout, MaxConcurrentStreams: 2000},
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)

	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { server.Close() })
	for _, listener := range listeners {
		group.Go(func() error { return server.Serve(listener) })
	}
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s Server) handler() http.Handler {
	if s.GRPC != nil {
		grpc_health_v1.RegisterHealthServer(s.GRPC, health{ready: s.ready})
		reflection.Register(s.GRPC)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if err := s.ready(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	if s.HTTP != nil {
		mux.Handle("/", s.HTTP)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.GRPC != nil && r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
			s.GRPC.ServeHTTP(w, r)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (s Server) ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return s.Ready(ctx)
}
