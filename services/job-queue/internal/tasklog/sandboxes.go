package tasklog

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/platform/backoff"
)

// maxBrokerWait is how long reads wait for an offer-broker that is away, as in a rolling update.
const maxBrokerWait = 20 * time.Second

var errNoBroker = status.Error(codes.FailedPrecondition, "the job-queue has no --offer-broker")

// Sandboxes reads files through an offer-broker, which may be nil.
type Sandboxes struct {
	Broker controlv1.BrokerServiceClient

	// All reads share one outage, so a reader of a thousand logs waits it out once.
	mu                      sync.Mutex
	firstMissed, lastMissed time.Time
}

// read waits for a broker that does not answer, and not for an agent: that may be gone for good.
func (s *Sandboxes) read(ctx context.Context, file *controlv1.ReadFileRequest) (*controlv1.ReadFileResponse, error) {
	if s.Broker == nil {
		return nil, errNoBroker
	}
	for pause := (backoff.Backoff{Max: 200 * time.Millisecond}); ; {
		var header, trailer metadata.MD
		chunk, err := s.Broker.ReadFile(ctx, file, grpc.Header(&header), grpc.Trailer(&trailer))
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		// A server's refusal always has a header or a trailer, if only its content type. So has a gRPC proxy's.
		answered := status.Code(err) != codes.Unavailable || len(header)+len(trailer) > 0
		if !answered {
			err = status.Error(codes.Unavailable, "the offer-broker does not answer: "+status.Convert(err).Message())
		}
		if !s.worthWaiting(answered, time.Now()) || !pause.Wait(ctx) {
			return chunk, err
		}
	}
}

// worthWaiting notes how a call went.
func (s *Sandboxes) worthWaiting(answered bool, now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answered {
		s.lastMissed = time.Time{}
		return false
	} else if now.Sub(s.lastMissed) > maxBrokerWait {
		s.firstMissed = now
	}
	s.lastMissed = now
	return now.Sub(s.firstMissed) < maxBrokerWait
}

// Of is the sandbox of an attempt, of which it reads only the ids.
func (s *Sandboxes) Of(frameworkID string, attempt *tenderv1.Attempt) Sandbox {
	return sandbox{s, frameworkID, attempt}
}

// sandbox is one attempt's.
type sandbox struct {
	all         *Sandboxes
	frameworkID string
	attempt     *tenderv1.Attempt
}

func (s sandbox) Size(ctx context.Context, name string) (int64, error) {
	file := s.file(name)
	file.SizeOnly = true
	chunk, err := s.all.read(ctx, file)
	return chunk.GetSize(), err
}

func (s sandbox) Read(ctx context.Context, name string, offset int64) (data []byte, size int64, err error) {
	file := s.file(name)
	file.Offset = offset
	chunk, err := s.all.read(ctx, file)
	return chunk.GetData(), chunk.GetSize(), err
}

func (s sandbox) file(name string) *controlv1.ReadFileRequest {
	return &controlv1.ReadFileRequest{
		FrameworkId: s.frameworkID, ExecutorId: s.attempt.GetExecutorId(), Name: name,
		Task: &controlv1.TaskRef{TaskId: s.attempt.GetMesosTaskId(), AgentId: s.attempt.GetAgentId()},
	}
}
