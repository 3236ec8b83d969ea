package mesos

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
)

// dialTLS connects to a master or an agent, and explains the failures that name no cause.
func (c Credentials) dialTLS(ctx context.Context, dialer *net.Dialer, network, address string) (net.Conn, error) {
	config := c.TLS.Config()
	config.CipherSuites = cipherSuites()
	conn, err := (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, network, address)
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("it hung up during the TLS handshake, so it may have no TLS: %w", err)
	}
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" && c.TLS.Identity == nil {
		return nil, fmt.Errorf("%w: if it requires a client certificate, give --mesos-cert and --mesos-key", err)
	}
	return conn, err
}

// cipherSuites are Go's and one more. By default Mesos has no TLS 1.3, and shares no
// suite with Go, which has dropped this one for its lack of forward secrecy.
func cipherSuites() (ids []uint16) {
	for _, suite := range tls.CipherSuites() {
		ids = append(ids, suite.ID)
	}
	return append(ids, tls.TLS_RSA_WITH_AES_128_CBC_SHA)
}
