package api

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/feed"
	"github.com/tender-scheduler/tender/services/job-queue/internal/shipping"
)

const (
	// followInterval is how often a growing file is read: agents cannot stream one.
	followInterval = 200 * time.Millisecond
	// attemptHeader tells a reader which attempt the latest is, so that it can resume.
	attemptHeader = "tender-attempt"
)

type logStream = grpc.ServerStreamingServer[tenderv1.ReadLogResponse]

func (s *jobService) ReadLog(req *tenderv1.ReadLogRequest, stream logStream) error {
	ctx := stream.Context()
	id, err := s.resolveInLine(ctx, s.store, req.GetId())
	if err != nil {
		return err
	}
	task := lifecycle.TaskID{Job: id, Index: req.GetIndex()}
	bell := s.feed.Bell(id)
	defer bell.Close()
	attempt, err := s.findAttempt(ctx, task, req.GetAttempt())
	if err != nil {
		return err
	} else if attempt == nil && !req.GetFollow() {
		return noAttemptYet(task, req.GetAttempt())
	}
	// Sent before any wait, since it also tells a reader that an outage is over.
	number := cmp.Or(attempt.GetNumber(), req.GetAttempt(), 1)
	if err := stream.SendHeader(metadata.Pairs(attemptHeader, strconv.Itoa(int(number)))); err != nil {
		return err
	}
	for attempt == nil {
		if attempt, err = s.findAttemptLater(ctx, task, number, bell); err != nil {
			return err
		}
	}
	file, err := s.logFile(ctx, attempt, req)
	if err != nil {
		return err
	}
	if req.GetLastBytes() > 0 {
		// If this read fails, the next one says why.
		chunk, _ := s.sandboxes.read(ctx, file)
		file.Offset = max(file.Offset, chunk.GetSize()-req.GetLastBytes())
	}
	for {
		// The attempt was read before the file, so if it has ended the file is whole.
		err := s.sendRest(file, stream)
		following := req.GetFollow() && attempt.GetEndedAt() == nil
		switch {
		case err == nil:
		case ctx.Err() != nil:
			return ctx.Err()
		case following && s.sandboxes.broker != nil: // the agent may be back before the attempt ends
		case file.Name == "stderr" && file.Offset == 0 && attempt.GetStderrTail() != "":
			return stream.Send(&tenderv1.ReadLogResponse{Data: []byte(attempt.GetStderrTail()), TailOnly: true})
		case status.Code(err) == codes.NotFound && attempt.GetStartedAt() == nil: // it wrote nothing
		default:
			return status.Errorf(codes.FailedPrecondition,
				"cannot read the sandbox on %s: %s", attempt.GetHostname(), status.Convert(err).Message())
		}
		if !following {
			return nil
		}
		if err := sleep(ctx, followInterval); err != nil {
			return err
		}
		changed, err := bell.Rung(ctx)
		if changed && err == nil {
			attempt, err = s.findAttempt(ctx, task, attempt.GetNumber())
		}
		if err != nil {
			return err
		}
	}
}

func (s *jobService) findAttempt(ctx context.Context, task lifecycle.TaskID, number int32) (*tenderv1.Attempt, error) {
	return inLine(ctx, s.reads, func() (*tenderv1.Attempt, error) { return s.store.FindAttempt(ctx, task, number) })
}

// findAttemptLater is findAttempt once the job has changed.
func (s *jobService) findAttemptLater(ctx context.Context, task lifecycle.TaskID, number int32, bell *feed.Bell) (*tenderv1.Attempt, error) {
	// The job's other tasks may ring all the time.
	if err := sleep(ctx, followInterval); err != nil {
		return nil, err
	}
	if _, err := bell.Wait(ctx, nil); err != nil {
		return nil, err
	}
	return s.findAttempt(ctx, task, number)
}

func (s *jobService) logFile(ctx context.Context, attempt *tenderv1.Attempt, req *tenderv1.ReadLogRequest) (*controlv1.ReadFileRequest, error) {
	framework, err := inLine(ctx, s.reads, func() (string, error) { return s.store.FrameworkIDAt(ctx, attempt.GetAssignedAt().AsTime()) })
	file := &controlv1.ReadFileRequest{
		FrameworkId: framework,
		Task:        &controlv1.TaskRef{TaskId: attempt.GetMesosTaskId(), AgentId: attempt.GetAgentId()},
		ExecutorId:  attempt.GetExecutorId(),
		Name:        "stdout",
		Offset:      req.GetOffset(),
	}
	if req.GetStream() == tenderv1.LogStream_LOG_STREAM_STDERR {
		file.Name = "stderr"
	}
	return file, err
}

// sendRest sends what the file now holds past its offset, and advances that. It does
// not chase a file that grows faster than it is read.
func (s *jobService) sendRest(file *controlv1.ReadFileRequest, stream logStream) error {
	for size := int64(math.MaxInt64); file.Offset < size; {
		chunk, err := s.sandboxes.read(stream.Context(), file)
		if err != nil || len(chunk.GetData()) == 0 {
			return err
		}
		if err := stream.Send(&tenderv1.ReadLogResponse{Data: []byte(shipping.Mask(string(chunk.GetData()))), Offset: file.Offset}); err != nil {
			return err
		}
		file.Offset += int64(len(chunk.GetData()))
		size = min(size, chunk.GetSize())
	}
	return nil
}
