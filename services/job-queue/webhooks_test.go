package jobqueue_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protojson"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

const webhookKey = "a key of twenty-four bytes"

// receiver is the webhooks ops, which takes notices while it is up, and stuck, which never answers.
type receiver struct {
	*replica
	file    string
	down    atomic.Bool
	ids     chan string
	notices chan *tenderv1.Notice
}

func startReceiver(t *testing.T) *receiver {
	t.Helper()
	t.Parallel()
	r := &receiver{file: filepath.Join(t.TempDir(), "webhooks.yaml"), ids: make(chan string, 100), notices: make(chan *tenderv1.Notice, 100)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body := testkit.Must(io.ReadAll(req.Body))
		if req.URL.Path == "/stuck" {
			<-req.Context().Done()
			return
		}
		mac := hmac.New(sha256.New, []byte(webhookKey))
		mac.Write([]byte(req.Header.Get("Webhook-Id") + "." + req.Header.Get("Webhook-Timestamp") + "." + string(body)))
		if req.Header.Get("Webhook-Signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) || req.URL.Path != "/hunter2" {
			t.Errorf("%s has the headers %v", req.URL, req.Header)
		}
		down := r.down.Load()
		if r.ids <- req.Header.Get("Webhook-Id"); down {
			http.Redirect(w, req, "/elsewhere", http.StatusTemporaryRedirect)
			return
		}
		var notice tenderv1.Notice
		testkit.Must(0, protojson.Unmarshal(body, &notice))
		r.notices <- &notice
	}))
	t.Cleanup(server.Close)
	testkit.Must(0, os.WriteFile(r.file, fmt.Appendf(nil, "webhooks: [{name: ops, url: '%s/hunter2', secret: whsec_%s}, {name: stuck, url: '%[1]s/stuck', format: slack}]",
		server.URL, base64.StdEncoding.EncodeToString([]byte(webhookKey))), 0o600))
	r.replica = joinAs(t, jobqueue.Config{Database: dbtest.New(t), WebhookFile: r.file, Logger: testkit.Logger(t)})
	r.awaitReady()
	r.acquire()
	return r
}

// heard waits until ops has taken all that is stored for it, and returns that without its times.
func (r *receiver) heard() (notices []*tenderv1.Notice) {
	testkit.Eventually(r.t, func() error {
		if ops := r.ops(); ops.GetWaiting() > 0 {
			return fmt.Errorf("deliveries wait: %v", ops)
		}
		return nil
	})
	for len(r.notices) > 0 {
		notice := <-r.notices
		notice.Time, notice.ScheduledAt, notices = nil, nil, append(notices, notice)
	}
	return notices
}

func (r *receiver) ops() *tenderv1.Webhook {
	return testkit.Must(r.Webhooks.ListWebhooks(r.ctx, &tenderv1.ListWebhooksRequest{})).GetWebhooks()[0]
}

func (r *receiver) hears(what string, notices ...string) {
	r.t.Helper()
	var want []*tenderv1.Notice
	for _, fields := range notices {
		want = append(want, fill(&tenderv1.Notice{}, "owner: anonymous, "+fields))
	}
	same(r.t, what, r.heard(), want)
}

func TestAWebhookHearsOfTheEndsThatAJobNames(t *testing.T) {
	r := startReceiver(t)
	r.runAs(exited, r.submit("name: a, labels: {k: v}, env: {A: private}, notify: [stuck, ops, ops]"))
	r.hears("a failure, beside a webhook that is stuck", "end: failed, jobs: [{id: 1, name: a, queue: default, labels: {k: v}, state: failed, tasks: {failed: 1}}]")
	r.runAs(finished, r.submit("notify: [ops]"))
	r.kill(r.submit("notify: [ops]"))
	r.submit("after: [{job: '2', when: failed}], notify: [ops]")
	r.hears("by default, a success, a kill and a job that was not needed")
	r.submit("after: ['1'], notify: [ops]")
	r.hears("a skip for a failure", "end: failed, jobs: [{id: 5, queue: default, state: skipped, tasks: {skipped: 1}}]")
	r.kill(r.submit("notify: [{webhook: ops, when: [killed]}]"))
	r.hears("a kill", "end: killed, jobs: [{id: 6, queue: default, state: killed, tasks: {killed: 1}}]")

	for fields, cause := range map[string]string{"[none]": `notify[0]: there is no webhook "none"`, "[{webhook: ops, when: [missed]}]": "for a schedule's own"} {
		_, err := r.Submit(r.ctx, spec("notify: "+fields))
		refused(t, err, codes.InvalidArgument, cause)
		_, err = r.tryPutSchedule("name: s, " + far + ", jobs: [{command: x, notify: " + fields + "}]")
		refused(t, err, codes.InvalidArgument, cause)
	}
	_, err := r.tryPutSchedule("name: s, notify: [none], " + far)
	refused(t, err, codes.InvalidArgument, "schedule.notify[0]")
}

func TestAWebhookHearsOnceOfARun(t *testing.T) {
	r := startReceiver(t)
	r.putSchedule("name: s, " + far + ", notify: [{webhook: ops, when: [failed, succeeded]}], jobs: [{name: a, command: x}, {command: x}, {command: x, after: [a]}]")
	testkit.Must(r.runSchedule("name: s"))
	r.runAs(exited, "1")
	r.hears("while a job of the run goes on")
	r.runAs(finished, "2")
	r.hears("its end", "end: failed, schedule: s, workflow: 1, jobs: [{id: 1, name: a, queue: default, labels: {tender.schedule: s}, state: failed, tasks: {failed: 1}}]")
	testkit.Must(r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: "1"}))
	r.runAs(finished, "1")
	r.runAs(finished, "3")
	r.hears("its end after a retry", "end: succeeded, schedule: s, workflow: 1")
	r.runAs(exited, r.submit("labels: {tender.schedule: s}, notify: [stuck]"))
	r.hears("a job that only has the label")
}

func TestAWebhookHearsOnceOfTimesThatDoNotFire(t *testing.T) {
	r := startReceiver(t)
	r.putSchedule("name: slow, every: 1s")
	r.awaitRuns("slow", "skipped")
	r.putSchedule("name: slow, every: 1s, notify: [ops]")
	r.awaitRuns("slow", fmt.Sprintf("(skipped ?){%d}", len(r.runs("slow"))+1))
	notices := r.heard()
	same(t, "the notices", []any{len(notices), notices[0].GetEnd()}, []any{1, tenderv1.End_END_OVERLAPPED})

	r.putSchedule("name: replaced, every: 1s, overlap: replace, notify: [ops]")
	r.awaitRuns("replaced", "fired.* fired")
	r.hears("a run that is replaced", "end: overlapped, schedule: replaced, times: 1")

	r.putQueue("name: small, max_pending: 1")
	r.putSchedule("name: full, " + far + ", notify: [ops], jobs: [{command: x, queue: small, count: 2}]")
	testkit.Must(r.runSchedule("name: full"))
	r.hears("a refusal", "end: refused, schedule: full, times: 1")
}

func TestADeliveryIsRetriedUnderItsIDAndThenGivenUp(t *testing.T) {
	r := startReceiver(t)
	r.down.Store(true)
	withoutFile := join(t, r.database)
	withoutFile.kill(r.submit("notify: [{webhook: ops, when: [killed]}, {webhook: stuck, when: [killed]}]"))
	first := <-r.ids
	testkit.Eventually(t, func() error {
		if ops := r.ops(); !strings.Contains(ops.GetError(), "307") {
			return fmt.Errorf("ops is %v", ops)
		}
		return nil
	})
	same(t, "the metric shows a wait", r.metric("tender_webhook_oldest_wait_seconds") > 0, true)
	r.expect("POST /v1/webhooks/ops:test", "", 400, "it answered 307")
	r.down.Store(false)
	same(t, "notices", len(r.heard()), 1)
	var last string
	for len(r.ids) > 0 {
		last = <-r.ids
	}
	same(t, "its id", last, first)
	same(t, "the URL is stored", strings.Contains(r.everyRow(), "hunter2"), false)

	testkit.Must(r.connect().Exec(r.ctx, "UPDATE deliveries SET stored_at = now() - interval '73h'"))
	join(t, r.database).awaitRows("deliveries", 0)
}
