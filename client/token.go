package client

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
)

// WithToken sends a bearer token with every call, unless it is empty. Without TLS it is sent
// only to a loopback address: calls to any other fail as UNAUTHENTICATED.
func WithToken(token string) Option {
	return func(c *Client) { c.token.text = token }
}

// WithPlaintextToken lets the token go to any address without TLS, for a network that
// encrypts by other means.
func WithPlaintextToken() Option {
	return func(c *Client) { c.token.plaintext = true }
}

// token is gRPC's credentials for each call.
type token struct {
	text      string
	plaintext bool
}

func (c *Client) useToken(addresses string) error {
	if c.token.text == "" {
		return nil
	}
	if strings.ContainsFunc(c.token.text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("a token must be one word of ASCII characters")
	}
	c.token.plaintext = c.token.plaintext || allLoopback(addresses)
	c.options = append(c.options, grpc.WithPerRPCCredentials(c.token))
	return nil
}

func allLoopback(addresses string) bool {
	for address := range strings.SplitSeq(addresses, ",") {
		host, _, _ := net.SplitHostPort(strings.TrimPrefix(strings.TrimSpace(address), "http://"))
		if ip, _ := netip.ParseAddr(host); !ip.IsLoopback() && !strings.EqualFold(host, "localhost") {
			return false
		}
	}
	return true
}

func (t token) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	call, _ := credentials.RequestInfoFromContext(ctx)
	if !t.plaintext && credentials.CheckSecurityLevel(call.AuthInfo, credentials.PrivacyAndIntegrity) != nil {
		return nil, status.Error(codes.Unauthenticated, "the token was not sent, since the connection has no TLS and the server is not on loopback")
	}
	return map[string]string{"authorization": "Bearer " + t.text}, nil
}

// RequireTransportSecurity leaves that to GetRequestMetadata, which knows the exceptions.
func (token) RequireTransportSecurity() bool { return false }
