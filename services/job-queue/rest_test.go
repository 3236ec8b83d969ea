package jobqueue_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func (r *replica) request(call, body string, header ...string) *http.Response {
	method, path, _ := strings.Cut(call, " ")
	req := testkit.Must(http.NewRequestWithContext(r.ctx, method, "http://"+r.address+path, strings.NewReader(body)))
	for _, line := range header {
		key, value, _ := strings.Cut(line, ": ")
		if req.Header.Set(key, value); key == "Host" {
			req.Host = value
		}
	}
	resp, err := http.DefaultClient.Do(req)
	same(r.t, call, err, nil)
	return resp
}

// protojson varies the spaces between fields.
var spacing = regexp.MustCompile(`, +"`)

func (r *replica) expect(call, body string, code int, text string, header ...string) {
	r.t.Helper()
	resp := r.request(call, body, header...)
	defer resp.Body.Close()
	got := spacing.ReplaceAllString(string(testkit.Must(io.ReadAll(resp.Body))), `,"`)
	if resp.StatusCode != code || !strings.Contains(got, text) {
		r.t.Errorf("%s %.60s\n got %d %.400s\nwant %d with %s", call, body, resp.StatusCode, got, code, text)
	}
}

func TestAParameterThatARouteWouldNotReadIsRefused(t *testing.T) {
	r := start(t)
	id := r.submit("")
	r.expect("POST /v1/agents/h:drain?grace=10m", "", 400, "grace: belongs in the body")
	r.expect("POST /v1/jobs/"+id+":kill?dryRun=true", "", 400, "dryRun: unknown parameter")
	r.expect("GET /v1/jobs/"+id+"/messages?after=1", "", 400, "after: unknown parameter")
	r.expect("GET /v1/jobs/"+id, "", 200, "JOB_STATE_QUEUED")
}

func TestRoutes(t *testing.T) {
	r := start(t)
	r.expect("PUT /v1/queues/film", `{"priority": 2.5, "maxPending": "3", "paused": true}`, 200, `"name":"film","priority":2.5`)
	r.expect("GET /v1/queues", "", 200, `"maxPending":"3"`)
	r.expect("POST /v1/jobs", `{"command": "x", "queue": "film", "count": 2, "labels": {"a": "b"}}`, 200,
		`"state":"JOB_STATE_QUEUED","counts":{"pending":2,"running":0,"succeeded":0,"failed":0,"killed":0,"skipped":0},"waitReason":"queue film is paused"`)
	r.expect("POST /v1/jobs", `{"command": "x", "queue": "film", "count": 2}`, 429, "queue film is full")
	r.expect("POST /v1/jobs:batchSubmit", `{"specs": [{"args": ["x"]}, {"command": "y"}]}`, 200, `{"jobs":[{"id":"2"`)
	r.expect("GET /v1/jobs?pageSize=1", "", 200, `"nextPageToken":"3"`)
	r.expect("GET /v1/jobs?queue=film&state=queued&label=a=b", "", 200, `{"jobs":[{"id":"1"`)
	r.expect("GET /v1/jobs/1/tasks", "", 200, `{"index":1,"state":"TASK_STATE_PENDING","attempts":[],"parameters":{}}`)
	r.expect("POST /v1/jobs/1:kill", "", 200, `"state":"JOB_STATE_KILLED"`)
	r.expect("POST /v1/jobs/1:retry", `{"killed": true}`, 200, `"state":"JOB_STATE_QUEUED"`)
	r.expect("GET /v1/jobs/1", "", 200, `{"id":"1","owner":"anonymous"`)
	r.expect("GET /v1/jobs/9", "", 404, `there is no job \"9\"`)
	r.expect("GET /v1/jobs/nonsense", "", 404, "there is no job")
	r.expect("GET /v1/events?after=99", "", 400, "outside the log")
	r.expect("GET /readyz", "", 200, "ok")
	r.expect("GET /metrics", "", 200, "go_goroutines")
}

func TestEventStreamAnswersBeforeItsFirstEvent(t *testing.T) {
	r := start(t)
	resp := r.request("GET /v1/events?queue=default", "")
	defer resp.Body.Close()
	r.submit("")
	line := testkit.Must(bufio.NewReader(resp.Body).ReadString('\n'))
	if !strings.HasPrefix(line, `{"result":{"cursor":"1"`) {
		t.Errorf("first line: %s", line)
	}
}

func TestBadBodiesStoreNothing(t *testing.T) {
	r := start(t)
	for body, want := range map[string]string{
		``:                                   "spec: value is required",
		`{}`:                                 "command: must not be empty",
		`{"command": "x", "comand": "y"}`:    "comand: unknown field",
		`{"command": "x", "timeout": "ten"}`: "timeout: ",
		`{"command": "a\u0000"}`:             "command: must not contain a NUL",
		`{"command": "x", "queue": "nope"}`:  "queue: there is no queue",
		`{"command": "x"`:                    "cannot be read as JSON",
		`[{"command": "x"}]`:                 "not a list",
		`{"command": "x", "resources": {"cpus": "NaN"}}`:    "resources.cpus",
		`{"command": "` + strings.Repeat("x", 4<<20) + `"}`: "larger than the limit of 4194304 bytes",
	} {
		r.expect("POST /v1/jobs", body, 400, want)
	}
	r.expect("GET /v1/jobs?queue=%00", "", 400, "queue: must not contain a NUL")
	r.expect("GET /v1/jobs?queue=%ff", "", 400, "queue")
	r.expect("GET /v1/jobs?stat=JOB_STATE_FAILED", "", 400, "stat: unknown")
	same(t, "jobs", r.list(nil), nil)
}

func TestWebPagesCannotSubmit(t *testing.T) {
	r := start(t)
	const job = `{"command": "x"}`
	r.expect("POST /v1/jobs", job, 403, "cross-origin", "Origin: http://evil.example", "Content-Type: text/plain")
	r.expect("POST /v1/jobs", job, 403, "cross-origin", "Sec-Fetch-Site: cross-site")
	r.expect("POST /v1/jobs", job, 403, "host name", "Host: evil.example", "Origin: http://evil.example")
	r.expect("GET /v1/jobs", "", 403, "host name", "Host: evil.example")
	same(t, "jobs", r.list(nil), nil)
	r.expect("POST /v1/jobs", job, 200, `"id":"1"`, "Host: tender.example:7070")
}

func TestARequestIDInTheURLCountsOnEveryRoute(t *testing.T) {
	r := start(t)
	for range 2 {
		r.expect("POST /v1/jobs?requestId=a", "command: x", 200, `"id":"1"`)
		r.expect("POST /v1/jobs:batchSubmit?requestId=b", "specs: [{command: x}]", 200, `"id":"2"`)
		r.expect("POST /v1/jobs:batchSubmit?request_id=b", "{specs: [{command: x}], requestId: c}", 200, `"id":"3"`)
	}
	r.expect("POST /v1/jobs:batchSubmit?requestId=%ff", "specs: [{command: x}]", 400, "must be UTF-8")
}

func TestAParameterMayNameAFieldOfAField(t *testing.T) {
	r := start(t)
	const limited, body = "POST /v1/jobs?limit.label=few&limit.maxJobs=1", "{command: x, labels: {few: a}}"
	r.expect(limited, body, 200, "few")
	r.expect(limited, body, 429, "the limit is 1")
	r.expect(limited+"&limit.label.size=1", body, 400, "limit.label.size: unknown parameter")
	r.expect("POST /v1/jobs?spec.idempotencyKey=k", body, 400, "spec.idempotencyKey: belongs in the body")
}

func TestDurationsTakeDaysInBodiesAndParameters(t *testing.T) {
	r := start(t)
	r.expect("POST /v1/jobs", `{"command": "x", "timeout": "1w"}`, 200, `"timeout":"604800s"`)
	r.expect("GET /v1/usage/history?span=1d", "", 200, `"step":"360s"`)
	r.expect("GET /v1/usage/history?span=1", "", 400, `span: \"1\" is not a duration`)
}

func TestAnEmptyListOfInputsIsRefused(t *testing.T) {
	r := start(t)
	for fields, want := range map[string]string{
		`"executor": {}, "inputs": []`:             "inputs: is empty, so the job would have no task",
		`"executor": {}, "inputs": null`:           "inputs: is empty",
		`"executor": {}, "inputs": [], "args": []`: "inputs: is empty",
		`"executor": {}, "inputUpload": ""`:        "input_upload: is empty",
		`"inputs": []`:                             "inputs: is empty",
	} {
		job := `{"command": "x", ` + fields + `}`
		r.expect("POST /v1/jobs", job, 400, want)
		r.expect("POST /v1/jobs:batchSubmit", `{"specs": [{"command": "x"}, `+job+`]}`, 400, "specs[1]."+want)
	}
	same(t, "jobs", r.list(nil), nil)
}

func TestASpecThatIsReadBackSubmitsAsItIs(t *testing.T) {
	r := start(t)
	for _, job := range []string{
		`{"command": "x", "queue": null, "inputs": null}`, `{"args": ["x"], "executor": {}, "inputs": [], "count": 2}`, `{"command": "x", "pool": {"workers": 1}}`,
	} {
		resp := r.request("POST /v1/jobs", job)
		var reply struct{ Spec json.RawMessage }
		same(t, "reading the reply", json.NewDecoder(resp.Body).Decode(&reply), nil)
		resp.Body.Close()
		r.expect("POST /v1/jobs", string(reply.Spec), 200, `"maxFailures":0`)
	}
}
