// Package mesos speaks Mesos's v1 HTTP APIs, and translates between its messages
// and Tender's.
package mesos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	mesosv1 "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/client"
	"github.com/mesos/mesos-go/api/v1/lib/encoding"
	"github.com/mesos/mesos-go/api/v1/lib/encoding/framing"
	"github.com/mesos/mesos-go/api/v1/lib/httpcli"
	"github.com/mesos/mesos-go/api/v1/lib/httpcli/apierrors"
	"github.com/mesos/mesos-go/api/v1/lib/master"
	"github.com/mesos/mesos-go/api/v1/lib/master/calls"
	"github.com/mesos/mesos-go/api/v1/lib/recordio"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/tender-scheduler/tender/internal/platform/trust"
)

const (
	schedulerPath = "/api/v1/scheduler"
	operatorPath  = "/api/v1"

	callTimeout        = 15 * time.Second
	maxHops            = 8
	maxIdleConnections = 16 // to each master or agent
	maxTailReads       = 64
	// maxEventBytes allows for one event with an offer from each of 50,000 agents.
	maxEventBytes = 64 << 20
)

// Client reaches a cluster's leading master and its agents.
type Client struct {
	masters     masters
	credentials Credentials
	leader      atomic.Pointer[url.URL] // the master that last answered, or nil
	http        *http.Transport
	api         *httpcli.Client // has no endpoint: each call names its server
	agents      addressCache
	tails       *semaphore.Weighted

	listingExecutors singleflight.Group
}

// NewClient takes masters' URLs with commas between them, or a zk:// URL.
func NewClient(where string, credentials Credentials) (*Client, error) {
	if err := credentials.check(); err != nil {
		return nil, err
	}
	scheme := "http"
	if credentials.TLS != (trust.Client{}) {
		scheme = "https"
	}
	masters, err := parseMasters(where, scheme)
	if err != nil {
		return nil, err
	} else if scheme == "https" && strings.Contains(strings.ToLower(where), "http://") {
		return nil, errors.New("--mesos-ca and --mesos-cert are for TLS, but a master's URL begins with http://")
	}
	dialer := &net.Dialer{Timeout: 5 * time.Second}
	web := &http.Transport{ // which follows no redirect
		DialContext: dialer.DialContext,
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return credentials.dialTLS(ctx, dialer, network, address)
		},
		ResponseHeaderTimeout: callTimeout,
		MaxIdleConnsPerHost:   maxIdleConnections,
		IdleConnTimeout:       time.Minute,
	}
	return &Client{
		masters:     masters,
		credentials: credentials,
		http:        web,
		api:         httpcli.New(httpcli.Do(web.RoundTrip), httpcli.HandleResponse(openResponse)),
		tails:       semaphore.NewWeighted(maxTailReads),
	}, nil
}

// Close drops the idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// redirectError is a standby master's pointer to the leader.
type redirectError struct{ host string }

func (e redirectError) Error() string { return "redirected to " + e.host }

// sendToLeader follows redirects, and returns the master that answered. It never
// repeats a call that a master may have acted on: after a failure, it is the next
// call that tries another master.
func (c *Client) sendToLeader(ctx context.Context, path string, call encoding.Marshaler) (*httpcli.Response, url.URL, error) {
	master, err := c.likelyLeader(ctx)
	if err != nil {
		return nil, master, err
	}
	for hops := 0; ; hops++ {
		resp, err := c.send(ctx, master, path, call)
		if err == nil {
			c.leader.Store(&master)
			return resp, master, nil
		}
		c.forgetLeader(ctx)
		if hops < maxHops && ctx.Err() == nil {
			if next, ok := c.nextHop(ctx, master, err); ok {
				master = next
				continue
			}
		}
		return nil, master, fmt.Errorf("master %s: %w", master.Host, err)
	}
}

// nextHop is where to send a failed call next. It reports false unless master surely did not act on the call.
func (c *Client) nextHop(ctx context.Context, master url.URL, failure error) (next url.URL, ok bool) {
	if redirect, ok := errors.AsType[redirectError](failure); ok {
		master.Host = redirect.host // the scheme stays, or a redirect could have the credentials sent in plain text
		return master, true
	}
	if netErr, ok := errors.AsType[*net.OpError](failure); !ok || netErr.Op != "dial" {
		return next, false
	}
	next, err := c.masters.candidate(ctx)
	return next, err == nil && next != master
}

// forgetLeader has the next call look for the leader after one failed, unless its own caller cancelled that.
func (c *Client) forgetLeader(ctx context.Context) {
	if !errors.Is(ctx.Err(), context.Canceled) {
		c.leader.Store(nil)
	}
}

func (c *Client) likelyLeader(ctx context.Context) (url.URL, error) {
	if leader := c.leader.Load(); leader != nil {
		return *leader, nil
	}
	return c.masters.candidate(ctx)
}

// send makes one call. The caller closes the response if there is no error.
func (c *Client) send(ctx context.Context, server url.URL, path string, call encoding.Marshaler, options ...httpcli.RequestOpt) (*httpcli.Response, error) {
	server.Path = path
	to := func(r *http.Request) { r.URL, r.Host = &server, server.Host }
	response, err := c.api.Do(call, append(options, to, c.credentials.sign, httpcli.Context(ctx))...)
	if err != nil {
		return nil, c.explain(err)
	}
	return response.(*httpcli.Response), nil
}

func (c *Client) explain(failure error) error {
	if refusedWith(apierrors.CodeNotAuthenticated, failure) {
		return c.credentials.refused()
	}
	return failure
}

// dial connects as a call through c.http would.
func (c *Client) dial(ctx context.Context, server *url.URL) (net.Conn, error) {
	address := net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), server.Scheme))
	if server.Scheme == "https" {
		return c.http.DialTLSContext(ctx, "tcp", address)
	}
	return c.http.DialContext(ctx, "tcp", address)
}

func refusedWith(code apierrors.Code, err error) bool {
	refusal, ok := errors.AsType[*apierrors.Error](err)
	return ok && code.Matches(refusal)
}

// openResponse replaces mesos-go's handler, which cannot read an event over 4 MiB.
func openResponse(res *http.Response, _ client.ResponseClass, err error) (mesosv1.Response, error) {
	if err != nil {
		return nil, err
	}
	if location, err := res.Location(); res.StatusCode == http.StatusTemporaryRedirect && err == nil {
		res.Body.Close()
		return nil, redirectError{location.Host}
	}
	if err := apierrors.FromResponse(res); err != nil {
		return nil, fmt.Errorf("%s: %w", res.Status, err)
	}
	source := encoding.SourceReader(res.Body)
	if res.Request.URL.Path == schedulerPath && res.StatusCode == http.StatusOK {
		frames := recordio.NewReader(res.Body, recordio.MaxMessageSize(maxEventBytes))
		source = func() framing.Reader { return frames }
	}
	return &httpcli.Response{Closer: res.Body, Header: res.Header, Decoder: httpcli.DefaultCodec.NewDecoder(source)}, nil
}

// ask makes a call of the leader's operator API.
func (c *Client) ask(ctx context.Context, call *master.Call) (*master.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	resp, leader, err := c.sendToLeader(ctx, operatorPath, call)
	if err != nil {
		return nil, err
	}
	defer resp.Close()
	var reply master.Response
	if err := resp.Decode(&reply); err != nil {
		return nil, fmt.Errorf("master %s: reading the reply to %v: %w", leader.Host, call.GetType(), err)
	}
	return &reply, nil
}

// Ping checks that there is a leading master.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.ask(ctx, calls.GetHealth())
	return err
}
