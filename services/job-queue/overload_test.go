package jobqueue_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/client"
	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/platform/dial"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	"github.com/tender-scheduler/tender/services/job-queue/internal/overload"
)

// plain is a connection that repeats nothing.
func (r *replica) plain() *grpc.ClientConn {
	conn := testkit.Must(dial.Any(r.address))
	r.t.Cleanup(func() { conn.Close() })
	return conn
}

// holdTable makes every call that touches a table wait.
func (r *replica) holdTable(name string) (release func()) {
	tx := testkit.Must(r.connect().Begin(r.ctx))
	testkit.Must(tx.Exec(r.ctx, "LOCK "+name))
	return func() { same(r.t, "rollback", tx.Rollback(r.ctx), nil) }
}

// answer gives a REST call's status, Retry-After and body.
func (r *replica) answer(method, path string, body io.Reader) string {
	resp, err := http.DefaultClient.Do(testkit.Must(http.NewRequestWithContext(r.ctx, method, "http://"+r.address+path, body)))
	same(r.t, "error", err, nil)
	defer resp.Body.Close()
	return fmt.Sprintf("%d after %s: %s", resp.StatusCode, resp.Header.Get("Retry-After"), testkit.Must(io.ReadAll(resp.Body)))
}

// flood makes n calls at once, and gives their errors as they return.
func flood(n int, call func() error) <-chan error {
	outcomes := make(chan error, n)
	for range n {
		go func() { outcomes <- call() }()
	}
	return outcomes
}

func TestInvariant13CallsPastTheLimitAreRefusedAndControlGoesOn(t *testing.T) {
	r := start(t)
	conn := r.plain()
	release := r.holdTable("job_specs")
	outcomes := flood(overload.MaxCalls+1, func() error {
		_, err := tenderv1.NewJobServiceClient(conn).SubmitJob(r.ctx, &tenderv1.SubmitJobRequest{Spec: spec("")})
		return err
	})
	refused(t, <-outcomes, codes.ResourceExhausted, "limit of 512 calls")

	same(t, "REST", r.answer(http.MethodGet, "/v1/queues", nil)[:3], "429")
	same(t, "refusals", r.metric(`tender_overload_refusals_total{limit="calls"}`), 2)
	same(t, "/readyz", r.answer(http.MethodGet, "/readyz", nil)[:3], "200")
	health := testkit.Must(grpc_health_v1.NewHealthClient(conn).Check(r.ctx, &grpc_health_v1.HealthCheckRequest{}))
	same(t, "health", health.GetStatus(), grpc_health_v1.HealthCheckResponse_SERVING)
	testkit.Must(r.control.RenewLease(r.ctx, &controlv1.RenewLeaseRequest{Epoch: r.epoch}))

	// The library's call is refused too, and gets in once there is room.
	refusals := 0
	relieve := func(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		err := invoke(ctx, method, req, reply, conn, options...)
		if status.Code(err) == codes.ResourceExhausted {
			if refusals++; refusals == 1 {
				release()
			}
		}
		return err
	}
	patient := testkit.Must(client.New(r.address, client.WithDialOptions(grpc.WithChainUnaryInterceptor(relieve))))
	defer patient.Close()
	testkit.Must(patient.Submit(r.ctx, spec("")))
	same(t, "it was refused", refusals > 0, true)
	for range overload.MaxCalls {
		same(t, "an admitted call", <-outcomes, nil)
	}
}

func TestReadersLeaveAConnectionForTheLease(t *testing.T) {
	r := start(t)
	id, jobs := r.submit(""), tenderv1.NewJobServiceClient(r.plain())
	release := r.holdTable("job_specs")
	outcomes := flood(overload.MaxCalls+1, func() error {
		_, err := jobs.GetJob(r.ctx, &tenderv1.GetJobRequest{Id: id})
		return err
	})
	refused(t, <-outcomes, codes.ResourceExhausted, "calls")
	testkit.Must(r.control.RenewLease(r.ctx, &controlv1.RenewLeaseRequest{Epoch: r.epoch}))
	release()
	for range overload.MaxCalls {
		same(t, "an admitted call", <-outcomes, nil)
	}
}

func TestInvariant13LargeRequestsShareALimitAndLightOnesPass(t *testing.T) {
	r := start(t)
	jobs := tenderv1.NewJobServiceClient(r.plain())
	large := &tenderv1.BatchSubmitJobsRequest{Specs: slices.Repeat([]*tenderv1.JobSpec{{Command: strings.Repeat("x", 100_000)}}, 38)}
	release := r.holdTable("job_specs")
	outcomes := flood(3, func() error {
		_, err := jobs.BatchSubmitJobs(r.ctx, large)
		return err
	})
	refused(t, <-outcomes, codes.ResourceExhausted, "limit of 8 MiB of large requests")
	_, err := jobs.SubmitJob(r.ctx, &tenderv1.SubmitJobRequest{Spec: &tenderv1.JobSpec{}})
	refused(t, err, codes.InvalidArgument, "spec.command")
	release()
	for range 2 {
		same(t, "an admitted batch", <-outcomes, nil)
	}
	testkit.Must(jobs.BatchSubmitJobs(r.ctx, large))

	_, err = jobs.BatchSubmitJobs(r.ctx, &tenderv1.BatchSubmitJobsRequest{Specs: slices.Repeat([]*tenderv1.JobSpec{{Command: "x"}}, 300_000)})
	refused(t, err, codes.InvalidArgument, "once decoded")
}

func TestInvariant13LargeBodiesShareALimitAndLightOnesPass(t *testing.T) {
	r := start(t)
	post := func(size int) string {
		body := io.MultiReader(strings.NewReader("command: " + strings.Repeat("x", size))) // of no declared length
		return r.answer(http.MethodPost, "/v1/jobs", body)
	}
	release, held := r.holdTable("job_specs"), make(chan string)
	go func() {
		held <- r.answer(http.MethodPost, "/v1/jobs", strings.NewReader("command: x\n#"+strings.Repeat("x", 1<<20)))
	}()
	r.awaitBlocked(1)

	if got := post(10_000); !strings.HasPrefix(got, "429 after 1:") || !strings.Contains(got, "1 MiB of large bodies") {
		t.Errorf("a large body got %.200s", got)
	}
	r.expect("POST /v1/jobs", "{x-a: &a b, command: *a}", 429, "1 MiB of large bodies")
	r.expect("POST /v1/jobs", "{command: ''}", 400, "must not be empty")
	release()
	same(t, "the body that was held", (<-held)[:3], "200")
	same(t, "a large body", post(10_000)[:3], "200")
}

func TestBodiesPastALimitAreRefusedByItsName(t *testing.T) {
	r := start(t)
	r.expect("POST /v1/jobs", `{"args": [`+strings.Repeat(`"a",`, 400_000)+`"a"]}`, 400, "over 400000 keys and values")
	r.expect("POST /v1/jobs", "{x-a: &a "+strings.Repeat("a", 1<<20)+", args: [*a, *a, *a, *a, *a]}", 400, "once it is encoded")
}

func TestInvariant13StreamsUpToTheirLimitAreServed(t *testing.T) {
	r := start(t)
	ctx, hangUp := context.WithCancel(r.ctx)
	defer hangUp()
	watchers := make([]grpc.ServerStreamingClient[tenderv1.WatchEventsResponse], overload.MaxStreams)
	var opening errgroup.Group
	opening.SetLimit(50)
	for i := range watchers {
		opening.Go(func() (err error) {
			if watchers[i], err = r.Events.WatchEvents(ctx, &tenderv1.WatchEventsRequest{}); err == nil {
				_, err = watchers[i].Header()
			}
			return err
		})
	}
	same(t, "opening", opening.Wait(), nil)
	_, err := testkit.Must(r.Events.WatchEvents(ctx, &tenderv1.WatchEventsRequest{})).Recv()
	refused(t, err, codes.ResourceExhausted, "limit of 5000 streams")

	id := r.submit("")
	for _, watcher := range watchers {
		if got := testkit.Must(watcher.Recv()).GetEvent(); got.GetJobId() != id {
			t.Fatalf("a watcher got %v", got)
		}
	}
	hangUp()
	same(t, "once there is room", len(r.events(&tenderv1.WatchEventsRequest{})), 1)
}
