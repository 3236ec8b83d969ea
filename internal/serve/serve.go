// Package serve is how Tender's services listen and dial: gRPC, HTTP, probes and
// metrics on one port.
package serve

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/soheilhy/cmux"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"
)

const (
	greetingTimeout = 5 * time.Second
	probeTimeout    = 2 * time.Second
	maxHeaderBytes  = 64 << 10
)

// Server is what one port serves.
type Server struct {
	// GRPC gains the health and reflection services.
	GRPC *grpc.Server
	// HTTP gets what is neither gRPC, a probe nor /metrics. It may be nil.
	HTTP http.Handler
	// Ready says which peer is away, if one is.
	Ready func(context.Context) error
}

// Run serves until ctx ends. It then closes every connection, so that clients get
// UNAVAILABLE and turn to another replica.
//
// gRPC gets the HTTP/2 connections for itself: behind net/http it would have no
// flow control.
func (s Server) Run(ctx context.Context, listeners ...net.Listener) error {
	grpc_health_v1.RegisterHealthServer(s.GRPC, health{ready: s.ready})
	reflection.Register(s.GRPC)
	web := &http.Server{Handler: s.handler(), ReadHeaderTimeout: greetingTimeout, IdleTimeout: time.Minute, MaxHeaderBytes: maxHeaderBytes}

	group, failed := errgroup.WithContext(ctx)
	for _, listener := range listeners {
		mux := cmux.New(listener)
		mux.SetReadTimeout(greetingTimeout)
		forGRPC, forWeb := mux.Match(cmux.HTTP2()), mux.Match(cmux.Any())
		group.Go(mux.Serve)
		group.Go(func() error { return s.GRPC.Serve(forGRPC) })
		group.Go(func() error { return web.Serve(forWeb) })
	}
	<-failed.Done()
	web.Close()
	s.GRPC.Stop()
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s Server) handler() http.Handler {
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
	return mux
}

func (s Server) ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return s.Ready(ctx)
}
