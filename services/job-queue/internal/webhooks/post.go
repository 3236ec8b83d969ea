package webhooks

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

const postTimeout = 10 * time.Second

// newClient follows no redirect, which would lead to an address that no admin has chosen.
func newClient() *http.Client {
	return &http.Client{
		Transport: http.DefaultTransport.(*http.Transport).Clone(), Timeout: postTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// post sends a notice with the headers of Standard Webhooks. Its error has neither the URL nor the reply, which may repeat that.
func (h webhook) post(ctx context.Context, client *http.Client, id string, notice *tenderv1.Notice) error {
	body, err := h.body(notice)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	now := strconv.FormatInt(time.Now().Unix(), 10)
	req.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"Tender"}, "Webhook-Id": {id}, "Webhook-Timestamp": {now}}
	if len(h.key) > 0 {
		mac := hmac.New(sha256.New, h.key)
		fmt.Fprintf(mac, "%s.%s.%s", id, now, body)
		req.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	resp, err := client.Do(req)
	if err != nil {
		return withoutURL(err)
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 4<<10) // so that the connection can be used again
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return nil
}

func (h webhook) body(notice *tenderv1.Notice) ([]byte, error) {
	if h.format == tenderv1.WebhookFormat_WEBHOOK_FORMAT_SLACK {
		return json.Marshal(map[string]any{"text": chatText(notice, h.ui), "unfurl_links": false, "unfurl_media": false})
	}
	return protojson.Marshal(notice)
}

// withoutURL keeps only the kinds of error that quote neither the request nor the reply.
func withoutURL(err error) error {
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return cause
	} else if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return cause
	} else if cause, ok := errors.AsType[net.Error](err); ok && cause.Timeout() {
		return fmt.Errorf("it did not answer within %v", postTimeout)
	}
	return errors.New("it closed the connection, or its answer was not sound HTTP for the URL's scheme")
}
