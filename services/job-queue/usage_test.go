package jobqueue_test

import (
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/platform/dial"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func (r *replica) usage() tenderv1.UsageServiceClient {
	conn := testkit.Must(dial.Any(r.address))
	r.t.Cleanup(func() { conn.Close() })
	return tenderv1.NewUsageServiceClient(conn)
}

func (r *replica) usageHistory(span time.Duration) (history *tenderv1.GetUsageHistoryResponse) {
	usage := r.usage()
	testkit.Eventually(r.t, func() (err error) {
		if history, err = usage.GetUsageHistory(r.ctx, &tenderv1.GetUsageHistoryRequest{Span: durationpb.New(span)}); len(history.GetSamples()) == 0 {
			return fmt.Errorf("no sample: %w", err)
		}
		return nil
	})
	return history
}

func TestUsageSetsQueuesAgainstTheClusterAndTheirQuotas(t *testing.T) {
	r := start(t)
	r.putQueue("name: film, quota: {cpus: 6, gpus: 0}")
	r.assign(r.submit("queue: film, count: 5"), 2)
	var view controlv1.View
	same(t, "the view", prototext.Unmarshal([]byte(`
		agents {agent {id: "a" portions {role: "*" amounts {cpus: 4000 memory: 1000000}}} used {amounts {cpus: 2000 memory: 1000000}}}
		agents {agent {id: "b" portions {role: "*" amounts {cpus: 4000 memory: 1000000}}} others {amounts {cpus: 1000}}}
		queues {key: "film" value {cpus: 2000 memory: 1000000}}
		subscribed {master: "master1:5050" version: "1.11.0"}`), &view), nil)
	r.putView(&view)
	r.expect("GET /v1/usage", "", 200, `"stale":true`)
	r.expect("GET /v1/framework", "", 200, `"master":""`)
	r.subscribe()
	r.expect("GET /v1/framework", "", 200, `"master":"master1:5050"`)

	got := testkit.Must(r.usage().GetUsage(r.ctx, &tenderv1.GetUsageRequest{}))
	got.Usage.Time = nil
	same(t, "usage", got.GetUsage(), fill(&tenderv1.Usage{},
		"agents: 2, size: {cpus: 8, memory_mib: 2000}, used: {cpus: 2, memory_mib: 1000}, used_by_others: {cpus: 1}, pending: 3, running: 2, shares: {film: {due: 0.75}}"))
	film := got.GetQueues()[1]
	same(t, "share", film.GetDominantShare(), 0.5)
	same(t, "quotas", film.GetQuotas(), []*tenderv1.QuotaUsage{{Resource: "cpus", Used: 2, Limit: 6}, {Resource: "gpus"}})
}

func TestUsageHistoryIsSharedBoundedAndThinned(t *testing.T) {
	r := start(t)
	r.usageHistory(time.Hour)
	r.submit("count: 7")
	conn := r.connect()
	testkit.Must(conn.Exec(r.ctx, "SELECT pg_advisory_lock(1952804452)")) // sampling takes no lock
	// Every slot holds a sample that is over a day old.
	testkit.Must(conn.Exec(r.ctx, "TRUNCATE usage_samples; INSERT INTO usage_samples SELECT n, n, '' FROM generate_series(0, 5759) n"))
	join(t, r.database)
	same(t, "pending, as any replica sampled it", r.usageHistory(24 * time.Hour).GetSamples()[0].GetPending(), 7)
	var rows int
	same(t, "counting", conn.QueryRow(r.ctx, "SELECT count(*) FROM usage_samples").Scan(&rows), nil)
	same(t, "rows", rows, 5760)

	testkit.Must(conn.Exec(r.ctx, "UPDATE usage_samples SET tick = floor(extract(epoch FROM now()) / 15) - slot, sample = $1",
		testkit.Must(proto.Marshal(&tenderv1.Usage{Pending: 1}))))
	day := r.usageHistory(24 * time.Hour)
	same(t, "step", day.GetStep().AsDuration(), 6*time.Minute)
	same(t, "about 240 samples", len(day.GetSamples())/10, 24)
	r.expect("GET /v1/usage/history?span=25h", "", 400, "span")
}

func TestTasksAreListedFromAnIndex(t *testing.T) {
	r := start(t)
	page := testkit.Must(r.Jobs.ListTasks(r.ctx, &tenderv1.ListTasksRequest{Id: r.submit("count: 10"), First: 7, PageSize: 2}))
	same(t, "the first page", indexes(page.GetTasks()), []int32{7, 8})
	page = testkit.Must(r.Jobs.ListTasks(r.ctx, &tenderv1.ListTasksRequest{Id: "1", First: 7, PageToken: page.GetNextPageToken()}))
	same(t, "the next", indexes(page.GetTasks()), []int32{9})
}
