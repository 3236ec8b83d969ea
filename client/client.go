// Package client calls Tender from Go.
//
// A Client outlasts a restart of the server: it repeats calls that got no answer,
// never submits or retries a job twice by doing so, and resumes streams where they broke.
// It waits for an overloaded server in the same way.
package client

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/platform/dial"
)

// DefaultAddress is where `tender dev` listens.
const DefaultAddress = "127.0.0.1:7070"

const (
	defaultPatience = 2 * time.Minute
	// firstPatience is short because a server that never answered is probably not there.
	firstPatience = 2 * time.Second
)

// Client is a connection to a job-queue. It is safe for concurrent use.
type Client struct {
	// The API itself. Its unary calls are repeated while the server is unavailable or
	// overloaded; to have a stream resumed, use the Client's own method, such as Watch.
	Jobs      tenderv1.JobServiceClient
	Schedules tenderv1.ScheduleServiceClient
	Usage     tenderv1.UsageServiceClient
	Webhooks  tenderv1.WebhookServiceClient
	Queues    tenderv1.QueueServiceClient
	Agents    tenderv1.AgentServiceClient
	Events    tenderv1.EventServiceClient
	Framework tenderv1.FrameworkServiceClient
	Executors tenderv1.ExecutorServiceClient
	Pools     tenderv1.PoolServiceClient
	Uploads   tenderv1.UploadServiceClient
	Access    tenderv1.AccessServiceClient

	conn     *grpc.ClientConn
	options  []grpc.DialOption
	token    token
	patience time.Duration
	answered atomic.Bool
}

// An Option changes a Client's settings.
type Option func(*Client)

// WithPatience sets how long a server that has answered before may be unavailable or
// overloaded before a call fails. The default is two minutes.
func WithPatience(patience time.Duration) Option {
	return func(c *Client) { c.patience = patience }
}

// WithTLS connects with TLS, such as to trust a private authority. An address that begins
// with https:// needs no option to trust the system's.
func WithTLS(config *tls.Config) Option {
	return WithDialOptions(dial.TLS(config.Clone))
}

// WithDialOptions passes options to gRPC, after the Client's own.
func WithDialOptions(options ...grpc.DialOption) Option {
	return func(c *Client) { c.options = append(c.options, options...) }
}

// New makes a client for host:port or https://host:port, or for several replicas with commas between them.
// It connects on first use.
func New(address string, options ...Option) (*Client, error) {
	c := &Client{patience: defaultPatience}
	c.options = []grpc.DialOption{grpc.WithChainUnaryInterceptor(c.repeat)}
	for _, option := range options {
		option(c)
	}
	if err := c.useToken(address); err != nil {
		return nil, err
	}
	var err error
	if c.conn, err = dial.Any(address, c.options...); err != nil {
		return nil, err
	}
	c.Jobs = tenderv1.NewJobServiceClient(c.conn)
	c.Usage = tenderv1.NewUsageServiceClient(c.conn)
	c.Webhooks = tenderv1.NewWebhookServiceClient(c.conn)
	c.Schedules = tenderv1.NewScheduleServiceClient(c.conn)
	c.Queues = tenderv1.NewQueueServiceClient(c.conn)
	c.Agents = tenderv1.NewAgentServiceClient(c.conn)
	c.Events = tenderv1.NewEventServiceClient(c.conn)
	c.Framework = tenderv1.NewFrameworkServiceClient(c.conn)
	c.Executors = tenderv1.NewExecutorServiceClient(c.conn)
	c.Pools = tenderv1.NewPoolServiceClient(c.conn)
	c.Access = tenderv1.NewAccessServiceClient(c.conn)
	c.Uploads = tenderv1.NewUploadServiceClient(c.conn)
	return c, nil
}

// Close ends the connection, and any calls on it.
func (c *Client) Close() error { return c.conn.Close() }

func (c *Client) repeat(
	ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	req = repeatable(req.(proto.Message))
	for outage, mayHaveRun := c.newOutage(), false; ; {
		var server peer.Peer
		err := invoke(ctx, method, req, reply, conn, append(options, grpc.Peer(&server))...)
		if server.Addr != nil {
			c.answered.Store(true)
		}
		deletes := method == tenderv1.QueueService_DeleteQueue_FullMethodName || method == tenderv1.ScheduleService_DeleteSchedule_FullMethodName
		if mayHaveRun && deletes && status.Code(err) == codes.NotFound {
			return nil // an earlier try's reply was lost
		}
		mayHaveRun = mayHaveRun || (server.Addr != nil && status.Code(err) == codes.Unavailable)
		if !outage.shouldRetry(ctx, err) {
			return err
		}
	}
}

// repeatable gives a request an id if it can have one. The others are safe to repeat as they are.
func repeatable(req proto.Message) proto.Message {
	field := req.ProtoReflect().Descriptor().Fields().ByName("request_id")
	if field != nil && !req.ProtoReflect().Has(field) {
		req = proto.Clone(req)
		req.ProtoReflect().Set(field, protoreflect.ValueOfString(rand.Text()))
	}
	return req
}
