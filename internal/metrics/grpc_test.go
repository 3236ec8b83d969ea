package metrics_test

import (
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/tender-scheduler/tender/internal/dial"
	"github.com/tender-scheduler/tender/internal/metrics"
	"github.com/tender-scheduler/tender/internal/testkit"
)

func TestAPeerThatRefusesTheTokenIsNotUp(t *testing.T) {
	for code, want := range map[codes.Code]bool{codes.FailedPrecondition: true, codes.Unauthenticated: false} {
		listener := testkit.Listen(t)
		server := grpc.NewServer(grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { return status.Error(code, "no") }))
		go func() { _ = server.Serve(listener) }() // the call fails if this does
		up := !want
		conn := testkit.Must(dial.Any(listener.Addr().String(), metrics.Connected(func(is bool) { up = is })...))
		if err := conn.Invoke(t.Context(), "/a/b", &emptypb.Empty{}, &emptypb.Empty{}); status.Code(err) != code || up != want {
			t.Errorf("after %v, up is %t", err, up)
		}
		conn.Close()
		server.Stop()
	}
}
