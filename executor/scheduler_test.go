package executor_test

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tender-scheduler/tender/internal/local/localcluster"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

type value struct{ Value string }

type status struct {
	TaskID                 value `json:"task_id"`
	ExecutorID             value `json:"executor_id"`
	State, Source, Message string
	Data, UUID             []byte
}

type offer struct {
	ID      value
	AgentID value `json:"agent_id"`
}

// scheduler is a framework on a local cluster, whose executor is this test binary.
type scheduler struct {
	t      *testing.T
	url    string
	faults localcluster.Faults
	// dir is the executor's start-up data.
	dir      string
	streamID string

	mu       sync.Mutex
	offers   []offer
	agent    string
	statuses []status
	messages []string
	exits    []int
}

func newScheduler(t *testing.T) *scheduler {
	t.Helper()
	t.Parallel()
	listener := testkit.Listen(t)
	s := &scheduler{t: t, url: "http://" + listener.Addr().String() + "/api/v1/scheduler", dir: t.TempDir()}
	cfg := localcluster.Config{
		Dir: t.TempDir(), Faults: &s.faults,
		Agents: []localcluster.Agent{testkit.Must(localcluster.ParseAgent("cpus:100;mem:100000"))},
	}
	testkit.Background(t, func(ctx context.Context) error { return localcluster.Run(ctx, listener, cfg) })
	response := testkit.Must(s.post("SUBSCRIBE", //nolint:bodyclose // It ends with the test's context.
		`{"framework_info": {"id": {"value": "test"}, "user": "", "name": "test", "checkpoint": true, "capabilities": [{"type": "PARTITION_AWARE"}]}}`))
	s.streamID = response.Header.Get("Mesos-Stream-Id")
	go s.read(bufio.NewReader(response.Body))
	return s
}

func (s *scheduler) post(kind, body string) (*http.Response, error) {
	body = fmt.Sprintf(`{"type": %q, "framework_id": {"value": "test"}, %q: %s}`, kind, strings.ToLower(kind), body)
	request := testkit.Must(http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.url, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	if s.streamID != "" {
		request.Header.Set("Mesos-Stream-Id", s.streamID)
	}
	return http.DefaultClient.Do(request)
}

func (s *scheduler) call(kind, body string) {
	s.t.Helper()
	response, err := s.post(kind, body)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusAccepted {
		s.t.Fatalf("%s: %s", kind, testkit.Must(io.ReadAll(response.Body)))
	}
}

func (s *scheduler) read(stream *bufio.Reader) {
	for {
		var size int
		if _, err := fmt.Fscanln(stream, &size); err != nil {
			return
		}
		var e struct {
			Offers  struct{ Offers []offer }
			Update  *struct{ Status status }
			Message *struct{ Data []byte }
			Failure *struct{ Status int }
		}
		if record, _ := io.ReadAll(io.LimitReader(stream, int64(size))); json.Unmarshal(record, &e) != nil {
			return
		}
		s.mu.Lock()
		s.offers = append(s.offers, e.Offers.Offers...)
		switch {
		case e.Update != nil:
			s.statuses = append(s.statuses, e.Update.Status)
			if response, err := s.post("ACKNOWLEDGE", fmt.Sprintf(`{"agent_id": {"value": %q}, "task_id": {"value": %q}, "uuid": %q}`,
				s.agent, e.Update.Status.TaskID.Value, encode(string(e.Update.Status.UUID)))); err == nil {
				response.Body.Close()
			}
		case e.Message != nil:
			s.messages = append(s.messages, string(e.Message.Data))
		case e.Failure != nil:
			s.exits = append(s.exits, e.Failure.Status)
		}
		s.mu.Unlock()
	}
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func (s *scheduler) await(what string, happened func() bool) {
	s.t.Helper()
	testkit.Eventually(s.t, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !happened() {
			return fmt.Errorf("no %s", what)
		}
		return nil
	})
}

func (s *scheduler) launch(id, input string) { s.t.Helper(); s.launchWithPartial(id, input, "") }

func (s *scheduler) launchWithPartial(id, input, partial string) {
	s.t.Helper()
	s.launchLabelled(id, input+partial, "tender.input_size", len(input))
}

func (s *scheduler) launchLabelled(id, data, label string, value int) {
	s.t.Helper()
	var offers []string
	s.await("offer", func() bool {
		for _, o := range s.offers {
			offers, s.agent = append(offers, fmt.Sprintf(`{"value": %q}`, o.ID.Value)), o.AgentID.Value
		}
		s.offers = nil
		return len(offers) > 0
	})
	const resources = `[{"name": "cpus", "type": "SCALAR", "scalar": {"value": 1}}, {"name": "mem", "type": "SCALAR", "scalar": {"value": 64}}]`
	program := testkit.Must(os.Executable())
	executor := fmt.Sprintf(`{"executor_id": {"value": "e"}, "resources": %s, "data": %q, "command": {"shell": false, "value": %q, "arguments": [%q]}}`,
		resources, encode(s.dir), program, executorName)
	task := fmt.Sprintf(`{"name": "t", "task_id": {"value": %q}, "agent_id": {"value": %q}, "resources": %s, "executor": %s, "data": %q,
		"labels": {"labels": [{"key": %q, "value": "%d"}]}}`, id, s.agent, resources, executor, encode(data), label, value)
	s.call("ACCEPT", fmt.Sprintf(`{"offer_ids": [%s], "filters": {"refuse_seconds": 0}, "operations": [{"type": "LAUNCH", "launch": {"task_infos": [%s]}}]}`,
		strings.Join(offers, ","), task))
}

// tell makes a call about the executor.
func (s *scheduler) tell(kind, fields string) {
	s.t.Helper()
	s.call(kind, fmt.Sprintf(`{"agent_id": {"value": %q}, "executor_id": {"value": "e"}%s}`, s.agent, fields))
}

func (s *scheduler) awaitMessage(text string) {
	s.t.Helper()
	s.await("message "+text, func() bool { return slices.Contains(s.messages, text) })
}

// wantEnd waits for a task's last status, whose message must contain the given one.
func (s *scheduler) wantEnd(id, state, message, data string) (got status) {
	s.t.Helper()
	s.await("end of "+id, func() bool {
		i := slices.IndexFunc(s.statuses, func(s status) bool { return s.TaskID.Value == id && s.State != "TASK_RUNNING" })
		if i >= 0 {
			got = s.statuses[i]
		}
		return i >= 0
	})
	if got.State != state || !strings.Contains(got.Message, message) || string(got.Data) != data {
		s.t.Errorf("%s ended as %s, %q, %.80q; want %s, %q, %.80q", id, got.State, got.Message, got.Data, state, message, data)
	}
	if got.ExecutorID.Value != "e" {
		s.t.Errorf("the end of %s names the executor %q", id, got.ExecutorID.Value)
	}
	return got
}

func (s *scheduler) awaitRunning(id string) {
	s.t.Helper()
	s.await("start of "+id, func() bool {
		return slices.ContainsFunc(s.statuses, func(s status) bool { return s.TaskID.Value == id && s.State == "TASK_RUNNING" })
	})
}

func (s *scheduler) wantExit(code int) {
	s.t.Helper()
	var got int
	s.await("exit", func() bool {
		if len(s.exits) > 0 {
			got = s.exits[0]
		}
		return len(s.exits) > 0
	})
	if got != code<<8 {
		s.t.Errorf("the executor's wait status is %d, want exit code %d", got, code)
	}
}
