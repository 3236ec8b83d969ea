package cli

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/client"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// logReader prints a job's output, a task at a time.
type logReader struct {
	client *client.Client
	job    *tenderv1.Job
	sinks  []logSink
	warn   func(string)
	follow bool
	// attempt is the only one to print. With 0 it is the latest, or the first if
	// fromFirst is set, and then any that follow it.
	attempt   int32
	fromFirst bool
	// incomplete is set once a sandbox could not be read.
	incomplete atomic.Bool
}

// printOutput prints all that a job writes, around its progress. It reports whether all could be read.
func printOutput(ctx context.Context, c *client.Client, job *tenderv1.Job, p *progress, stdout *output) (whole bool, err error) {
	r := logReader{
		client: c, job: job, follow: true, fromFirst: true,
		sinks: []logSink{bytesSink(logStdout, p.writer(stdout), false), bytesSink(logStderr, p.writer(p.out), false)},
		warn:  func(text string) { p.say("%s", visible(text)) },
	}
	if err = r.printJob(ctx); status.Code(err) == codes.NotFound {
		err = nil
	}
	return !r.incomplete.Load(), err
}

// printJob returns NOT_FOUND if no task has an attempt to print.
func (r *logReader) printJob(ctx context.Context) error {
	var missing error
	printed := false
	for index := range taskCount(r.job) {
		err := r.printTask(ctx, index)
		if status.Code(err) == codes.NotFound {
			missing = cmp.Or(missing, err)
			if _, err = r.latest(ctx, index); status.Code(err) == codes.NotFound {
				break // tasks begin in order, so none of the rest has an attempt either
			}
		} else {
			printed = true
		}
		if err != nil {
			return err
		}
	}
	if printed {
		return nil
	}
	return missing
}

func (r *logReader) latest(ctx context.Context, index int32) (int32, error) {
	resp, err := r.client.Jobs.GetAttempt(ctx, &tenderv1.GetAttemptRequest{Id: r.job.GetId(), Index: index})
	return resp.GetAttempt().GetNumber(), err
}

// printTask returns NOT_FOUND if the task has no attempt to print.
func (r *logReader) printTask(ctx context.Context, index int32) error {
	first := max(r.attempt, 1)
	if r.attempt == 0 && !r.fromFirst {
		latest, err := r.latest(ctx, index)
		if err != nil && status.Code(err) != codes.NotFound {
			return err
		}
		first = max(first, latest)
	}
	for attempt := first; ; attempt++ {
		err := r.printAttempt(ctx, index, attempt)
		if status.Code(err) == codes.NotFound && attempt > first {
			return nil
		}
		if err != nil || !r.follow || r.attempt != 0 {
			return err
		}
	}
}

func (r *logReader) printAttempt(ctx context.Context, index, attempt int32) error {
	group, ctx := errgroup.WithContext(ctx)
	if !r.follow {
		group.SetLimit(1)
	}
	for _, sink := range r.sinks {
		req := &tenderv1.ReadLogRequest{Id: r.job.GetId(), Index: index, Attempt: attempt, Stream: sink.stream, Follow: r.follow}
		group.Go(func() error { return r.copy(ctx, req, sink) })
	}
	return group.Wait()
}

func (r *logReader) copy(ctx context.Context, req *tenderv1.ReadLogRequest, sink logSink) error {
	warn := func(text string) {
		r.warn(fmt.Sprintf("%s of task %d, attempt %d: %s", word(sink.stream), req.GetIndex(), req.GetAttempt(), text))
	}
	for piece, err := range r.client.ReadLog(ctx, req) {
		if status.Code(err) == codes.FailedPrecondition {
			r.incomplete.Store(true)
			warn(status.Convert(err).Message())
			return nil
		} else if err != nil {
			return err
		}
		if piece.GetTailOnly() {
			warn("the sandbox cannot be read; this is the end that was kept")
		}
		if err := sink.write(req, piece); err != nil {
			return err
		}
	}
	return nil
}
