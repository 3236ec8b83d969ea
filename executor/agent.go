package executor

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
)

const (
	callTimeout  = 30 * time.Second
	maxEventSize = 64 << 20
)

// errRefused marks an answer that a repeat of the call would get too.
var errRefused = errors.New("the agent refused the executor")

// agent makes calls to the executor API.
type agent struct {
	env    environment
	client *http.Client
}

func newAgent(env environment) *agent {
	// The default transport would obey a job's HTTP_PROXY.
	return &agent{env: env, client: &http.Client{Transport: &http.Transport{
		DialContext:           (&net.Dialer{Timeout: callTimeout}).DialContext,
		ResponseHeaderTimeout: callTimeout,
	}}}
}

// send makes a call whose answer has no body.
func (a *agent) send(ctx context.Context, c call) error {
	body, err := a.open(ctx, c)
	if err != nil {
		return err
	}
	return body.Close()
}

// open makes a call, and returns the body of its answer.
func (a *agent) open(ctx context.Context, c call) (io.ReadCloser, error) {
	c.FrameworkID, c.ExecutorID = id{a.env.frameworkID}, id{a.env.executorID}
	body, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+a.env.endpoint+"/api/v1/executor", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	if a.env.token != "" {
		request.Header.Set("Authorization", "Bearer "+a.env.token)
	}
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, 1024))
	err = fmt.Errorf("%s got %s: %s", c.Type, response.Status, text)
	if c.Type == callSubscribe && response.StatusCode < http.StatusInternalServerError {
		return nil, fmt.Errorf("%w: %w", errRefused, err)
	}
	return nil, err
}

// readEvent reads one record of a subscription: its size, a newline, and its JSON.
func readEvent(stream *bufio.Reader) (e event, err error) {
	header, err := stream.ReadSlice('\n')
	if err != nil {
		return e, err
	}
	size, err := strconv.Atoi(string(bytes.TrimSpace(header)))
	if err != nil || size < 0 || size > maxEventSize {
		return e, fmt.Errorf("an event's size is %q, and not a number up to 64 MiB", header)
	}
	e.record = make(record, size)
	if _, err := io.ReadFull(stream, e.record); err != nil {
		return e, err
	}
	err = json.Unmarshal(e.record, &e)
	return e, err
}
