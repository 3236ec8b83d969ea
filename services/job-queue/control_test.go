package jobqueue_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// place asks for one attempt of a job on a host, and returns nil if it gets none.
func (r *replica) place(id, hostname string, fresh bool) *controlv1.Assignment {
	placement := placements(id, 1)
	placement[0].Hostname, placement[0].Fresh = hostname, fresh
	resp := testkit.Must(r.control.Assign(r.ctx, &controlv1.AssignRequest{Epoch: r.epoch, Placements: placement}))
	return append(resp.GetAssignments(), nil)[0]
}

func (r *replica) demand(depth int32) *controlv1.GetDemandResponse {
	return testkit.Must(r.control.GetDemand(r.ctx, &controlv1.GetDemandRequest{Depth: depth}))
}

func (r *replica) openAttempts() []*controlv1.OpenAttempt {
	return testkit.Must(testkit.Must(r.control.ListOpenAttempts(r.ctx, &controlv1.ListOpenAttemptsRequest{})).Recv()).GetAttempts()
}

func TestDepthCountsTasksInALineOfRetries(t *testing.T) {
	r := start(t)
	for range 3 {
		id := r.submit("count: 2, retry: {limit: 1, backoff: 0s}")
		r.report(exited(r.place(id, "a"+id, true).GetTaskId()), exited(r.place(id, "b"+id, true).GetTaskId()))
	}
	for depth, want := range map[int32]string{
		1: "[[a1]] true", 2: "[[a1 b1]] true", 3: "[[a1 b1] [a2]] true", 5: "[[a1 b1] [a2 b2] [a3]] false", 9: "[[a1 b1] [a2 b2] [a3 b3]] false",
	} {
		line := r.demand(depth).GetLines()[0]
		var hosts [][]string
		for _, job := range line.GetJobs() {
			var last []string
			for _, retry := range job.GetRetries() {
				last = append(last, retry.GetHostnames()...)
			}
			hosts = append(hosts, last)
		}
		same(t, fmt.Sprint("hosts and more at depth ", depth), fmt.Sprint(hosts, line.GetMore()), want)
	}
}

func TestRetriesListTheirHostsLatestFirst(t *testing.T) {
	r := start(t)
	id := r.submit("retry: {limit: -1, backoff: 0s}")
	for host := range 10 {
		r.report(exited(r.place(id, fmt.Sprint(host), false).GetTaskId()))
	}
	same(t, "hosts", fmt.Sprint(r.demand(1).GetLines()[0].GetJobs()[0].GetRetries()[0].GetHostnames()), "[9 8 7 6 5 4 3 2]")
}

func TestTimeoutsThatDifferLittleShareALine(t *testing.T) {
	r := start(t)
	testkit.Must(r.batch("timeout: 3501s", "timeout: 3599.5s", "timeout: 1h"))
	same(t, "lines", r.lines(1), []string{"1×1 …"})
	same(t, "timeout", r.demand(1).GetLines()[0].GetShape().GetTimeout().AsDuration(), time.Hour)
}

func TestFreshPlacementNeverTakesARetry(t *testing.T) {
	r := start(t)
	id := r.submit("count: 2, retry: {limit: 1, backoff: 0s}")
	r.report(exited(r.assign(id, 1)[0]))
	same(t, "index", r.place(id, "agent1", true).GetTaskIndex(), 1)
	same(t, "with only a retry left", r.place(id, "agent1", true), nil)
	same(t, "the retry's attempt", r.place(id, "agent2", false).GetAttempt(), 2)
}

func TestShapesWithMapsShareALine(t *testing.T) {
	r := start(t)
	testkit.Must(r.batch(slices.Repeat([]string{"resources: {custom: {a: 1, b: 2, c: 3, d: 4}}"}, 30)...))
	same(t, "lines", r.lines(1), []string{"1×1 …"})
}

func TestOpenAttemptsSayWhatTheyHoldAndForHowLong(t *testing.T) {
	r := start(t)
	id := r.submit(`timeout: 1h, resources: {ports: 2}, constraints: [{attribute: rack, max_per: 1}],
		container: {image: i, networks: [{name: bridge}], port_mappings: [{container_port: 80, host_port: 8080}]}`)
	r.assign(id, 1)
	r.assign(r.submit(""), 1)
	open := r.openAttempts()
	same(t, "ports", open[0].GetPorts(), r.tasks(id, 0)[0].GetAttempts()[0].GetPorts())
	same(t, "timeouts", []*durationpb.Duration{open[0].GetTimeout(), open[1].GetTimeout()}, []*durationpb.Duration{durationpb.New(time.Hour), nil})
	same(t, "time", open[0].GetAssignedAt(), r.tasks(id, 0)[0].GetAttempts()[0].GetAssignedAt())
}

func TestViewNeedsTheEpochAndNoTurn(t *testing.T) {
	r := start(t)
	testkit.Must(r.connect().Exec(r.ctx, "SELECT pg_advisory_lock(1952804452)"))
	for range 2 {
		testkit.Must(r.control.PutView(r.ctx, &controlv1.PutViewRequest{Epoch: r.epoch, View: &controlv1.View{}}))
	}
	_, err := r.control.PutView(r.ctx, &controlv1.PutViewRequest{Epoch: r.epoch - 1, View: &controlv1.View{}})
	refused(t, err, codes.FailedPrecondition, "later epoch")
}
