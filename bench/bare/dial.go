package bare

import (
	"bufio"
	"context"
	"net"
	"net/http"

	"github.com/mesos/mesos-go/api/v1/lib/httpcli"
)

// dial returns a connection for one call at a time, which lasts until ctx ends.
// The caller's own goroutine writes each request and reads its answer, where an
// http.Transport would hand it over to two others.
func dial(ctx context.Context, address string) (httpcli.DoFunc, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	in, out := bufio.NewReader(conn), bufio.NewWriter(conn)
	return func(request *http.Request) (*http.Response, error) {
		if err := request.Write(out); err != nil {
			return nil, err
		}
		if err := out.Flush(); err != nil {
			return nil, err
		}
		return http.ReadResponse(in, request)
	}, nil
}
