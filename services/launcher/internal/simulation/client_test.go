package simulation

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
)

var errNoReply = errors.New("no reply")

// call is one call to the job-queue, with all that can go wrong on the way there and back.
func call[R any](t *leader, name string, commit func() (R, error)) (none R, _ error) {
	if t.strikesIn(delay, name) {
		t.sleep(t.between(100*time.Millisecond, 15*time.Second))
	}
	if err := t.cross(name, pauseBefore, crashBefore, lostRequest); err != nil {
		return none, err
	}
	if t.strikesIn(lateCommit, name) {
		t.after(t.between(10*time.Millisecond, 10*time.Second), func() { _, _ = commit() })
		return none, pick(t.world, errNoReply, errCrashed)
	}
	reply, refusal := commit()
	if err := t.cross(name, pauseAfter, crashAfter, lostReply); err != nil {
		return none, err
	}
	return reply, refusal
}

// cross carries a request or a reply over the network, where one of the three faults may strike.
func (t *leader) cross(name string, pause, crash, loss fault) error {
	if t.strikesIn(pause, name) {
		t.paused = true
		t.sleep(t.between(time.Second, 20*time.Second))
		t.paused = false
		if t.epoch > 0 && t.epoch < t.store.epoch {
			t.note(sawWokeDeposed)
		}
	} else if !t.faultsOver() { // with no fault to race against, latency only costs time
		t.sleep(t.latency())
	}
	switch {
	case t.crashed() || t.strikesIn(crash, name):
		return errCrashed
	case t.strikesIn(loss, name):
		return errNoReply
	}
	return nil
}

// queueClient is the part of the job-queue's API that a session calls.
type queueClient struct {
	controlv1.SchedulingServiceClient
	leader *leader
}

func (c queueClient) GetDemand(_ context.Context, req *controlv1.GetDemandRequest, _ ...grpc.CallOption) (*controlv1.GetDemandResponse, error) {
	return call(c.leader, "GetDemand", func() (*controlv1.GetDemandResponse, error) { return c.leader.store.demand(req), nil })
}

func (c queueClient) Assign(_ context.Context, req *controlv1.AssignRequest, _ ...grpc.CallOption) (*controlv1.AssignResponse, error) {
	return call(c.leader, "Assign", func() (*controlv1.AssignResponse, error) { return c.leader.store.assign(req) })
}

func (c queueClient) Report(_ context.Context, req *controlv1.ReportRequest, _ ...grpc.CallOption) (*controlv1.ReportResponse, error) {
	return call(c.leader, "Report", func() (*controlv1.ReportResponse, error) { return c.leader.store.report(req) })
}

func (c queueClient) GetRecentUse(context.Context, *controlv1.GetRecentUseRequest, ...grpc.CallOption) (*controlv1.GetRecentUseResponse, error) {
	return &controlv1.GetRecentUseResponse{RecentUse: c.leader.store.view.GetRecentUse()}, nil
}

func (c queueClient) PutView(_ context.Context, req *controlv1.PutViewRequest, _ ...grpc.CallOption) (*controlv1.PutViewResponse, error) {
	return call(c.leader, "PutView", func() (*controlv1.PutViewResponse, error) { return nil, c.leader.store.putView(req) })
}

func (c queueClient) ListOpenAttempts(context.Context, *controlv1.ListOpenAttemptsRequest, ...grpc.CallOption) (controlv1.SchedulingService_ListOpenAttemptsClient, error) {
	page, err := call(c.leader, "ListOpenAttempts", func() (*controlv1.ListOpenAttemptsResponse, error) { return c.leader.store.openAttempts(), nil })
	return &onePage{page: page}, err
}

type onePage struct {
	grpc.ClientStream
	page *controlv1.ListOpenAttemptsResponse
}

func (p *onePage) Recv() (page *controlv1.ListOpenAttemptsResponse, _ error) {
	if page, p.page = p.page, nil; page == nil {
		return nil, io.EOF
	}
	return page, nil
}
