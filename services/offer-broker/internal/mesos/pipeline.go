package mesos

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/client"
	"github.com/mesos/mesos-go/api/v1/lib/encoding/codecs"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

const (
	// maxCalls is how many calls may await their answers. Those must fit in the socket's buffers, since none is read meanwhile.
	maxCalls = 128
	// maxIdle is shorter than any proxy keeps a connection, for a call that meets its closing has an unknown outcome.
	maxIdle = time.Second
)

// pipeline sends a subscription's calls on one connection, without waiting for each answer, as Mesos's own library does. Mesos
// wants a call for each acknowledgement, and net/http would spend more on each than the master does. It is for one goroutine.
type pipeline struct {
	client *Client
	// request lacks its body.
	request *http.Request

	conn   net.Conn // nil while there is none
	stop   func() bool
	in     *bufio.Reader
	out    *bufio.Writer
	usedAt time.Time
}

func (s *Subscription) newPipeline() *pipeline {
	endpoint, protobuf := s.master, string(codecs.MediaTypeProtobuf)
	endpoint.Path = schedulerPath
	request := &http.Request{Method: http.MethodPost, URL: &endpoint, Header: http.Header{
		"Content-Type": {protobuf}, "Accept": {protobuf}, streamIDHeader: {s.streamID},
	}}
	s.client.credentials.sign(request)
	return &pipeline{client: s.client, request: request}
}

// send makes some of the calls, and returns how many were accepted. An error is that of the next one.
func (p *pipeline) send(ctx context.Context, calls []*scheduler.Call) (accepted int, err error) {
	if err := p.connect(ctx); err != nil {
		return 0, err
	}
	calls = calls[:min(len(calls), maxCalls)]
	if err := p.write(calls); err != nil {
		return 0, err
	}
	for ; accepted < len(calls) && p.conn != nil; accepted++ {
		if err := p.readAnswer(); err != nil {
			return accepted, err
		}
	}
	p.usedAt = time.Now()
	return accepted, nil
}

func (p *pipeline) connect(ctx context.Context) error {
	if p.conn != nil && time.Since(p.usedAt) < maxIdle {
		return nil
	}
	p.disconnect()
	dialing, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	conn, err := p.client.dial(dialing, p.request.URL)
	if err != nil {
		return err
	}
	p.conn, p.in, p.out = conn, bufio.NewReader(conn), bufio.NewWriterSize(conn, 64<<10)
	p.stop = context.AfterFunc(ctx, func() { conn.Close() })
	return nil
}

func (p *pipeline) disconnect() {
	if p.conn != nil {
		p.stop()
		p.conn.Close()
		p.conn = nil
	}
}

func (p *pipeline) write(calls []*scheduler.Call) error {
	if err := p.conn.SetDeadline(time.Now().Add(callTimeout)); err != nil {
		return err
	}
	for _, call := range calls {
		body, err := call.Marshal()
		if err != nil {
			return err
		}
		p.request.Body, p.request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		if err := p.request.Write(p.out); err != nil {
			return err
		}
	}
	return p.out.Flush()
}

// readAnswer disconnects after one that says so. By HTTP's rules, the server has then acted on no later call.
func (p *pipeline) readAnswer() error {
	res, err := http.ReadResponse(p.in, p.request)
	answer, err := openResponse(res, client.ResponseClassNoData, err)
	if err != nil {
		return p.client.explain(err)
	} else if err := answer.Close(); err != nil {
		return err
	} else if res.Close {
		p.disconnect()
		return nil
	}
	return p.conn.SetDeadline(time.Now().Add(callTimeout))
}
