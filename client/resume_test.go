package client_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/client"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/localcluster"
	"github.com/tender-scheduler/tender/internal/testkit"
)

// brittle is a stream that breaks after some messages.
type brittle struct {
	grpc.ClientStream
	left int
}

func (s *brittle) RecvMsg(msg any) error {
	if s.left--; s.left < 0 {
		return status.Error(codes.Unavailable, "the stream broke")
	}
	return s.ClientStream.RecvMsg(msg)
}

// brittleClient's first stream breaks after one message, its second after two, and so on.
func brittleClient(t *testing.T) *client.Client {
	t.Helper()
	address, stop := startTender(testkit.Must(localcluster.ParseAgent("cpus:2;mem:1024")))
	t.Cleanup(stop)
	opened := 0
	weaken := func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
		stream, err := open(ctx, desc, conn, method, options...)
		opened++
		return &brittle{stream, opened}, err
	}
	c := testkit.Must(client.New(address, client.WithDialOptions(grpc.WithChainStreamInterceptor(weaken))))
	t.Cleanup(func() { c.Close() })
	return c
}

func TestResultsComeOnceThoughTheirStreamBreaks(t *testing.T) {
	ctx, c := testkit.Context(t), brittleClient(t)
	// Killed tasks have results too, and need no executor to run.
	job := testkit.Must(c.Submit(ctx, &tenderv1.JobSpec{Executor: &tenderv1.Executor{Command: "sleep 600"}, Inputs: []string{"a", "b", "c"}}))
	testkit.Must(c.Jobs.KillJob(ctx, &tenderv1.KillJobRequest{Id: job.GetId()}))
	var indexes []int32
	for result, err := range c.ReadResults(ctx, &tenderv1.ReadResultsRequest{Id: job.GetId(), First: 1, Follow: true}) {
		indexes = append(indexes, testkit.Must(result, err).GetIndex())
	}
	if diff := cmp.Diff([]int32{1, 2}, indexes); diff != "" {
		t.Error(diff)
	}
}

func TestWorkersEventsComeOnceThoughTheirStreamBreaks(t *testing.T) {
	ctx, c := testkit.Context(t), brittleClient(t)
	spec := &tenderv1.JobSpec{Command: "exec sleep 600", Pool: &tenderv1.PoolSpec{Workers: new(int32(2))}}
	id := testkit.Must(c.CreatePool(ctx, spec)).GetJob().GetId()
	testkit.Eventually(t, func() error {
		started := 0
		for worker, err := range c.ListWorkers(ctx, id) {
			if testkit.Must(worker, err).GetAttempt().GetStartedAt() != nil {
				started++
			}
		}
		if started < 2 {
			return fmt.Errorf("%d workers have started", started)
		}
		return nil
	})
	got := map[string][]tenderv1.PoolEventType{}
	for event, err := range c.WatchPool(ctx, &tenderv1.WatchPoolRequest{Id: id}) {
		testkit.Must(c.Pools.DeletePool(ctx, &tenderv1.DeletePoolRequest{Id: id}))
		if worker := testkit.Must(event, err).GetWorker(); worker != nil {
			got[worker.GetId()] = append(got[worker.GetId()], event.GetType())
		}
	}
	life := []tenderv1.PoolEventType{
		tenderv1.PoolEventType_POOL_EVENT_TYPE_WORKER_ADDED,
		tenderv1.PoolEventType_POOL_EVENT_TYPE_WORKER_STARTED,
		tenderv1.PoolEventType_POOL_EVENT_TYPE_WORKER_REMOVED,
	}
	if diff := cmp.Diff(map[string][]tenderv1.PoolEventType{"1-0-1": life, "1-1-1": life}, got); diff != "" {
		t.Error(diff)
	}
}
