package api

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/tender-scheduler/tender/services/job-queue/internal/store"

	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/feed"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/tasklog"
)

const (
	// followInterval is how often a growing file is read: agents cannot stream one.
	followInterval = 200 * time.Millisecond
	// attemptHeader tells a reader which attempt the latest is, so that it can resume.
	attemptHeader = "tender-attempt"
)

type logStream = grpc.ServerStreamingServer[tenderv1.ReadLogResponse]

func (s *jobService) ReadLog(req *tenderv1.ReadLogRequest, stream logStream) error {
	if err := s.readLog(req, &limitedStream{stream, cmp.Or(req.GetMostBytes(), math.MaxInt64)}); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}

// limitedStream fails once it has sent all that it may.
type limitedStream struct {
	logStream
	left int64
}

func (s *limitedStream) Send(piece *tenderv1.ReadLogResponse) error {
	piece.Data = piece.GetData()[:min(int64(len(piece.GetData())), s.left)]
	if err := s.logStream.Send(piece); err != nil {
		return err
	} else if s.left -= int64(len(piece.GetData())); s.left == 0 {
		return errEnough
	}
	return nil
}

var errEnough = errors.New("most_bytes have been sent")

func (s *jobService) readLog(req *tenderv1.ReadLogRequest, stream logStream) error {
	ctx := stream.Context()
	id, err := s.resolveLimited(ctx, s.store, req.GetId())
	if err != nil {
		return err
	}
	task := lifecycle.TaskID{Job: id, Index: req.GetIndex()}
	notifier := s.feed.Notifier(id)
	defer notifier.Close()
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
		if attempt, err = s.findAttemptLater(ctx, task, number, notifier); err != nil {
			return err
		}
	}
	// A whole copy spares the agent, which may take long to prove gone. An executor's may be behind.
	if req.GetOffset() == 0 && attempt.GetEndedAt() != nil && attempt.GetExecutorId() == "" {
		if sent, err := s.sendCopy(stream, task, attempt, req, 0, true); sent {
			return err
		}
	}
	log, err := s.openLog(ctx, attempt, req)
	if err != nil {
		return err
	}
	for {
		// The attempt was read before the file, so if it has ended the file is whole.
		err := log.SendRest(ctx, stream.Send)
		if errors.Is(err, errEnough) {
			return err
		}
		following := req.GetFollow() && attempt.GetEndedAt() == nil
		if err != nil && !following {
			if sent, err := s.sendCopy(stream, task, attempt, req, log.Offset(), false); sent {
				return err
			}
		}
		switch {
		case err == nil:
		case ctx.Err() != nil:
			return ctx.Err()
		case following && s.sandboxes.Broker != nil: // the agent may be back before the attempt ends
		case req.GetStream() == tenderv1.LogStream_LOG_STREAM_STDERR && log.Offset() == 0 && attempt.GetStderrTail() != "":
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
		changed, err := notifier.Changed(ctx)
		if changed && err == nil {
			attempt, err = s.findAttempt(ctx, task, attempt.GetNumber())
		}
		if err != nil {
			return err
		}
	}
}

// sendCopy reports whether there is a stored copy of the log that will do.
func (s *jobService) sendCopy(stream logStream, task lifecycle.TaskID, attempt *tenderv1.Attempt, req *tenderv1.ReadLogRequest, offset int64, onlyWhole bool) (sent bool, _ error) {
	ctx := stream.Context()
	logs, err := limited(ctx, s.reads, func() (*controlv1.StoredLogs, error) {
		return s.storage.GetLogs(ctx, store.PlaceOf(task, attempt.GetNumber(), attempt.GetExecutorId()))
	})
	log := logs.GetStdout()
	if req.GetStream() == tenderv1.LogStream_LOG_STREAM_STDERR {
		log = logs.GetStderr()
	}
	if err != nil || log == nil || onlyWhole && log.GetCut() > 0 {
		return err != nil && !onlyWhole && status.Code(err) != codes.NotFound, err
	}
	// Its sender may stall, so a large one takes a place among the downloads.
	places := int64(len(log.GetHead())+len(log.GetTail())) / downloadBytes
	if !s.downloads.TryAcquire(places) {
		return !onlyWhole, errManyDownloads
	}
	defer s.downloads.Release(places)
	return true, tasklog.SendCopy(log, offset, req.GetLastBytes(), stream.Send)
}

func (s *jobService) findAttempt(ctx context.Context, task lifecycle.TaskID, number int32) (*tenderv1.Attempt, error) {
	return limited(ctx, s.reads, func() (*tenderv1.Attempt, error) { return jobview.FindAttempt(ctx, s.store, task, number) })
}

// findAttemptLater is findAttempt once the job has changed.
func (s *jobService) findAttemptLater(ctx context.Context, task lifecycle.TaskID, number int32, notifier *feed.Notifier) (*tenderv1.Attempt, error) {
	// The job's other tasks may change it all the time.
	if err := sleep(ctx, followInterval); err != nil {
		return nil, err
	}
	if _, err := notifier.Wait(ctx, nil); err != nil {
		return nil, err
	}
	return s.findAttempt(ctx, task, number)
}

func (s *jobService) openLog(ctx context.Context, attempt *tenderv1.Attempt, req *tenderv1.ReadLogRequest) (*tasklog.Reader, error) {
	framework, err := limited(ctx, s.reads, func() (string, error) {
		return s.store.Queries().FrameworkIDAt(ctx, zeronull.Timestamptz(attempt.GetAssignedAt().AsTime()))
	})
	if err != nil {
		return nil, err
	}
	name := "stdout"
	if req.GetStream() == tenderv1.LogStream_LOG_STREAM_STDERR {
		name = "stderr"
	}
	log := tasklog.NewReader(s.sandboxes.Of(framework, attempt), name, req.GetOffset(), req.GetPreceding())
	if req.GetLastBytes() > 0 {
		_ = log.SkipToLast(ctx, req.GetLastBytes()) // If this fails, the next read says why.
	}
	return log, nil
}
