// Package attemptclient is how an attempt on an agent calls the job-queue, for what is too large to go through Mesos.
package attemptclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"github.com/tender-scheduler/tender/internal/platform/backoff"
)

const timeout = 2 * time.Minute

// Client is one attempt's connection. It connects at its first call.
type Client struct {
	// URL is a secret.
	URL string
	// Certificates are trusted beside the system's. They are in DER.
	Certificates [][]byte

	client *http.Client
}

func (q *Client) connect() error {
	if q.client != nil {
		return nil
	}
	// An image may lack the authority that its agent trusts, so the task brings the certificate.
	roots, err := x509.SystemCertPool()
	if err != nil {
		return err
	}
	for _, der := range q.Certificates {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return err
		}
		roots.AddCert(certificate)
	}
	// No proxy: the job's environment is the executor's too, and its proxy is for the job's own requests.
	q.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}, Timeout: timeout}
	return nil
}

// Close ends its connections.
func (q *Client) Close() {
	if q.client != nil {
		q.client.CloseIdleConnections()
	}
}

// Get fetches what is at a path below the URL.
func (q *Client) Get(ctx context.Context, path string) ([]byte, error) {
	return q.call(ctx, http.MethodGet, path, nil)
}

// Put stores a piece at a path below the URL.
func (q *Client) Put(ctx context.Context, path string, piece []byte) error {
	_, err := q.call(ctx, http.MethodPut, path, piece)
	return err
}

// call waits for a job-queue that is away for as long as it takes, since tasks outlive Tender.
func (q *Client) call(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	if err := q.connect(); err != nil {
		return nil, err
	}
	var complaint backoff.Complaint
	for pause := (backoff.Backoff{Max: 2 * time.Second}); ; {
		reply, final, err := q.try(ctx, method, path, body)
		if err == nil || final {
			return reply, err
		}
		if !pause.Wait(ctx) {
			return nil, err
		}
		complaint.Note(slog.Default(), "the task cannot reach the job-queue's --advertise URL; trying again", err)
	}
}

// try reports whether an error is final, or may pass.
func (q *Client) try(ctx context.Context, method, path string, body []byte) (reply []byte, final bool, _ error) {
	req, err := http.NewRequestWithContext(ctx, method, q.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, true, errors.New("the job-queue's --advertise is not a URL")
	}
	resp, err := q.client.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return nil, untrusted, failed.Err // without the URL, which is a secret
	}
	defer resp.Body.Close()
	if reply, err = io.ReadAll(resp.Body); err != nil || resp.StatusCode == http.StatusOK {
		return reply, false, err
	}
	final = resp.StatusCode < http.StatusInternalServerError && resp.StatusCode != http.StatusTooManyRequests
	return nil, final, fmt.Errorf("the job-queue answered %s: %.200s", resp.Status, bytes.TrimSpace(reply))
}
