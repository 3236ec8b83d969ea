package bare

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/client"
	"github.com/mesos/mesos-go/api/v1/lib/encoding/framing"
	"github.com/mesos/mesos-go/api/v1/lib/httpcli"
	"github.com/mesos/mesos-go/api/v1/lib/httpcli/apierrors"
	"github.com/mesos/mesos-go/api/v1/lib/recordio"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
)

const (
	streamIDHeader = "Mesos-Stream-Id"
	// senders is how many calls are in flight at most, each on its own connection.
	senders = 16
	// backlog is how many calls may wait before events do.
	backlog       = 1 << 14
	maxEventBytes = 64 << 20
)

var errClosed = errors.New("the scheduler is closed")

// A connection is a subscription to a master. Its first failure ends it.
type connection struct {
	ctx  context.Context
	fail context.CancelCauseFunc

	framework *mesos.FrameworkID
	events    framing.Reader
	api       *httpcli.Client
	calls     chan *scheduler.Call
	unsent    sync.WaitGroup
	stop      func() // the senders
}

func connect(ctx context.Context, masterURL string, subscribe *scheduler.Call) (*connection, error) {
	transport := &http.Transport{MaxIdleConnsPerHost: senders, DisableCompression: true}
	c := &connection{
		api:   httpcli.New(httpcli.Endpoint(masterURL+"/api/v1/scheduler"), httpcli.Do(transport.RoundTrip)),
		calls: make(chan *scheduler.Call, backlog),
	}
	c.stop = sync.OnceFunc(func() { close(c.calls) })
	c.ctx, c.fail = context.WithCancelCause(context.Background())
	context.AfterFunc(c.ctx, transport.CloseIdleConnections)
	defer context.AfterFunc(ctx, func() { c.fail(ctx.Err()) })()
	if err := c.subscribe(subscribe); err != nil {
		c.fail(err)
		return nil, err
	}
	return c, nil
}

func (c *connection) subscribe(call *scheduler.Call) error {
	// mesos-go's own handler cannot read an event over 4 MiB.
	restore := c.api.With(httpcli.HandleResponse(func(res *http.Response, _ client.ResponseClass, err error) (mesos.Response, error) {
		if err != nil {
			return nil, err
		}
		c.events = recordio.NewReader(res.Body, recordio.MaxMessageSize(maxEventBytes))
		c.api.With(httpcli.DefaultHeader(streamIDHeader, res.Header.Get(streamIDHeader)))
		return nil, apierrors.FromResponse(res)
	}))
	defer c.api.With(restore)
	if _, err := c.api.Do(call, httpcli.Context(c.ctx)); err != nil {
		return err
	}
	event, err := c.next()
	if err == nil {
		c.framework = event.Subscribed.GetFrameworkID()
	}
	return err
}

func (c *connection) next() (*scheduler.Event, error) {
	record, err := c.events.ReadFrame()
	if err != nil {
		return nil, fmt.Errorf("read an event: %w", err)
	}
	event := new(scheduler.Event)
	if err := event.Unmarshal(record); err != nil {
		return nil, fmt.Errorf("decode an event: %w", err)
	}
	if event.Error != nil {
		return nil, errors.New(event.Error.Message)
	}
	return event, nil
}

// listen hands over events, and sends queued calls, until the connection ends.
func (c *connection) listen(handle func(*scheduler.Event)) {
	for range senders {
		go c.sendQueued()
	}
	for {
		event, err := c.next()
		if err != nil {
			c.fail(err)
			return
		}
		handle(event)
	}
}

// queue must not be called at the same time as drain or tearDown.
func (c *connection) queue(call *scheduler.Call) {
	if c.ctx.Err() == nil {
		c.unsent.Add(1)
		c.calls <- call
	}
}

// drain waits until each queued call has been answered or has failed.
func (c *connection) drain() { c.unsent.Wait() }

func (c *connection) sendQueued() {
	for call := range c.calls {
		if err := c.send(c.ctx, call); err != nil {
			c.fail(err)
		}
		c.unsent.Done()
	}
}

func (c *connection) send(ctx context.Context, call *scheduler.Call) error {
	call.FrameworkID = c.framework
	if _, err := c.api.Send(client.RequestSingleton(call), client.ResponseClassNoData, httpcli.Context(ctx)); err != nil {
		return fmt.Errorf("%s: %w", call.Type, err)
	}
	return nil
}

// failure is nil while the connection lasts.
func (c *connection) failure() error { return context.Cause(c.ctx) }

// tearDown ends the framework and the connection.
func (c *connection) tearDown() error {
	defer c.stop()
	defer c.fail(errClosed)
	if err := c.failure(); err != nil {
		return err
	}
	// The master ends the stream, and with it ctx, before it answers.
	return c.send(context.WithoutCancel(c.ctx), &scheduler.Call{Type: scheduler.Call_TEARDOWN})
}
