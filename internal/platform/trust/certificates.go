package trust

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
)

// Identity is a certificate and its key.
type Identity struct{ pair Reloaded[tls.Certificate] }

// LoadIdentity reads two PEM files. It returns nil if neither is named.
func LoadIdentity(log *slog.Logger, certFile, keyFile string) (*Identity, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil
	} else if certFile == "" || keyFile == "" {
		return nil, errors.New("give both or neither")
	}
	i := new(Identity)
	return i, i.pair.Start(log, func() (pair tls.Certificate, err error) {
		cert, certErr := readPEM(certFile)
		key, keyErr := readPEM(keyFile)
		if err = errors.Join(certErr, keyErr); err != nil {
			return pair, err
		}
		if pair, err = tls.X509KeyPair(cert, key); err != nil {
			return pair, fmt.Errorf("%s and %s: %w", certFile, keyFile, err)
		}
		return pair, nil
	})
}

// Certificate is the one to present now.
func (i *Identity) Certificate() *tls.Certificate { return new(i.pair.Get()) }

// Authority is the certificates that a peer's must lead to.
type Authority struct{ pool Reloaded[*x509.CertPool] }

// LoadAuthority reads a PEM file. It returns nil if none is named.
func LoadAuthority(log *slog.Logger, file string) (*Authority, error) {
	if file == "" {
		return nil, nil
	}
	a := new(Authority)
	return a, a.pool.Start(log, func() (*x509.CertPool, error) {
		data, err := readPEM(file)
		if err != nil {
			return nil, err
		}
		pool := x509.NewCertPool()
		if !pool.AppendCertsFromPEM(data) {
			return nil, fmt.Errorf("%s holds no PEM certificate", file)
		}
		return pool, nil
	})
}

// Client is how to open TLS connections.
type Client struct {
	// Authority defaults to the system's.
	Authority *Authority
	// Identity is presented to a server that asks. It may be nil.
	Identity *Identity
}

// Config is for one connection: the next may trust others.
func (c Client) Config() *tls.Config {
	config := new(tls.Config)
	if c.Authority != nil {
		config.RootCAs = c.Authority.pool.Get()
	}
	if c.Identity != nil {
		config.Certificates = []tls.Certificate{*c.Identity.Certificate()}
	}
	return config
}

// readPEM refuses a file that ends within a block, which Go would read as a shorter chain, and a
// key with a passphrase, which it would call malformed.
func readPEM(file string) ([]byte, error) {
	data, err := ReadText(file)
	if bytes.Count(data, []byte("-----BEGIN ")) != bytes.Count(data, []byte("-----END ")) {
		return nil, fmt.Errorf("%s is cut short", file)
	} else if bytes.Contains(data, []byte("BEGIN ENCRYPTED")) || bytes.Contains(data, []byte("4,ENCRYPTED")) {
		return nil, fmt.Errorf("%s is encrypted: remove its passphrase with openssl pkey", file)
	}
	return data, err
}
