package follow

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

const (
	logStdout = tenderv1.LogStream_LOG_STREAM_STDOUT
	logStderr = tenderv1.LogStream_LOG_STREAM_STDERR
)

// LogOptions choose which of a job's logs are printed.
type LogOptions struct {
	Follow, Stdout, Stderr bool
	Raw                    bool // keep Mesos's routine lines
	OneTask                bool // only Task
	Task, Attempt          int32
}

// Print prints the logs of the job whose id is args[0]. It fails if some could not be read.
func (o *LogOptions) Print(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	job, err := c.Get(ctx, args[0])
	if err != nil {
		return err
	}
	r := logReader{client: c, job: job, follow: o.Follow, attempt: o.Attempt, missed: map[int32]int32{}}
	r.warn = func(text string) { env.Err.Printf("tender: %s\n", terminal.Escape(text)) }
	sink := func(stream tenderv1.LogStream, out *terminal.Stream) logSink {
		if env.WantsJSON() {
			return logSink{stream: stream, w: env.Out, asJSON: true}
		}
		return logSink{stream: stream, w: out.LogWriter(), raw: o.Raw}
	}
	switch {
	case o.Stdout == o.Stderr:
		r.sinks = []logSink{sink(logStdout, env.Out), sink(logStderr, env.Err)}
	case o.Stdout:
		r.sinks = []logSink{sink(logStdout, env.Out)}
	default:
		r.sinks = []logSink{sink(logStderr, env.Out)}
	}
	switch {
	case o.OneTask:
		err = r.printTask(ctx, o.Task)
	case job.GetSpec().GetExecutor() != nil:
		err = r.printExecutors(ctx)
	default:
		err = r.printJob(ctx)
	}
	if err == nil && len(r.missed) > 0 {
		return command.ErrReported
	}
	return err
}

// logSink is where one stream, stdout or stderr, of each attempt goes.
type logSink struct {
	stream      tenderv1.LogStream
	w           io.Writer
	raw, asJSON bool // with neither, Mesos's routine lines are dropped from stderr
}

// logFile is one stream of one attempt, on its way to a sink.
type logFile struct {
	logSink
	// req asks for what has not been printed yet.
	req     *tenderv1.ReadLogRequest
	glog    *glogFilter
	rotated bool // its rotated files were warned of
}

func (f *logFile) write(piece *tenderv1.ReadLogResponse) error {
	switch {
	case f.asJSON:
		return json.NewEncoder(f.w).Encode(logLine{
			f.req.GetIndex(), f.req.GetAttempt(), describe.Enum(f.stream), piece.GetOffset(), piece.GetData(), piece.GetTailOnly(), piece.GetAfterGap(), piece.GetCut(),
		})
	case f.stream != logStderr || f.raw:
		return f.writeBytes(piece.GetData())
	case piece.GetTailOnly():
		return f.writeBytes(f.glog.filterTail(piece.GetData()))
	}
	return f.writeBytes(f.glog.filter(piece.GetData()))
}

func (f *logFile) writeBytes(data []byte) (err error) {
	if len(data) > 0 {
		_, err = f.w.Write(data)
	}
	return err
}

// logLine is a piece of a log in JSON. Data is in base64, since it may be any bytes.
type logLine struct {
	Task     int32  `json:"task"`
	Attempt  int32  `json:"attempt"`
	Stream   string `json:"stream"`
	Offset   int64  `json:"offset"`
	Data     []byte `json:"data"`
	TailOnly bool   `json:"tailOnly"`
	AfterGap bool   `json:"afterGap"`
	Cut      int64  `json:"cut,omitempty"`
}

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

	mu sync.Mutex
	// missed maps a task's index to its last attempt that has an unreadable log, or a gap in
	// stdout. A gap in stderr gets only a warning, since every `>/dev/stderr` makes one.
	missed map[int32]int32
}

// open returns an attempt's logs, one for each sink.
func (r *logReader) open(index, attempt int32, follow bool) (files []*logFile) {
	for _, sink := range r.sinks {
		req := &tenderv1.ReadLogRequest{Id: r.job.GetId(), Index: index, Attempt: attempt, Stream: sink.stream, Follow: follow}
		files = append(files, &logFile{logSink: sink, req: req, glog: newGlogFilter(r.job.GetId(), index, attempt)})
	}
	return files
}

// printJob returns NOT_FOUND if no task has an attempt to print.
func (r *logReader) printJob(ctx context.Context) error {
	if !r.job.GetSpec().GetGang() || !r.follow || r.attempt != 0 {
		return r.printTasks(ctx)
	}
	// A gang's task may run again after it has succeeded, so each attempt of all its tasks goes before the next.
	first, err := r.firstAttempt(ctx, 0)
	for r.attempt = first; err == nil; r.attempt++ {
		if err = r.printTasks(ctx); status.Code(err) == codes.NotFound && r.attempt > first {
			return nil
		}
	}
	return err
}

func (r *logReader) printTasks(ctx context.Context) error {
	var missing error
	printed := false
	for index := int32(0); index < describe.TaskCount(r.job); index++ {
		err := r.printTask(ctx, index)
		if status.Code(err) == codes.NotFound {
			missing = cmp.Or(missing, err)
			if _, err = r.latest(ctx, index); status.Code(err) == codes.NotFound {
				if index, err = r.nextBegun(ctx, index); err == nil {
					index--
				}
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

// nextBegun finds the next task with an attempt after one that has none, or else is the job's count.
func (r *logReader) nextBegun(ctx context.Context, index int32) (next int32, _ error) {
	next = describe.TaskCount(r.job)
	if !slices.ContainsFunc(r.job.GetSpec().GetAfter(), (*tenderv1.Dependency).GetPerTask) { // so its tasks begin in order
		return next, nil
	}
	for task, err := range r.client.ListTasks(ctx, &tenderv1.ListTasksRequest{Id: r.job.GetId(), First: index + 1, PageSize: 1000, View: tenderv1.TaskView_TASK_VIEW_STATES}) {
		if err != nil || len(task.GetAttempts()) > 0 {
			return task.GetIndex(), err
		}
	}
	return next, nil
}

func (r *logReader) latest(ctx context.Context, index int32) (int32, error) {
	resp, err := r.client.Jobs.GetAttempt(ctx, &tenderv1.GetAttemptRequest{Id: r.job.GetId(), Index: index})
	return resp.GetAttempt().GetNumber(), err
}

// firstAttempt is the first of a task's to print.
func (r *logReader) firstAttempt(ctx context.Context, index int32) (int32, error) {
	if r.attempt != 0 || r.fromFirst {
		return max(r.attempt, 1), nil
	}
	latest, err := r.latest(ctx, index)
	if status.Code(err) == codes.NotFound {
		err = nil
	}
	return max(latest, 1), err
}

// printTask returns NOT_FOUND if the task has no attempt to print.
func (r *logReader) printTask(ctx context.Context, index int32) error {
	first, err := r.firstAttempt(ctx, index)
	if err != nil {
		return err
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
	for _, file := range r.open(index, attempt, r.follow) {
		group.Go(func() error { return r.copy(ctx, file) })
	}
	return group.Wait()
}

// copy prints the rest of a log.
func (r *logReader) copy(ctx context.Context, file *logFile) error {
	for piece, err := range r.client.ReadLog(ctx, file.req) {
		if status.Code(err) == codes.FailedPrecondition {
			r.miss(file)
			r.warnOf(file, status.Convert(err).Message())
			break
		} else if err != nil {
			return err
		}
		if err := r.print(file, piece); err != nil {
			return err
		}
	}
	return file.writeBytes(file.glog.flush())
}

// print warns of what a piece lacks, and prints it.
func (r *logReader) print(file *logFile, piece *tenderv1.ReadLogResponse) error {
	if piece.GetTailOnly() {
		r.warnOf(file, "the sandbox cannot be read; this is the end that was kept")
	}
	if piece.GetRotatedFiles() > 0 && !file.rotated {
		file.rotated = true
		r.warnOf(file, fmt.Sprintf("the sandbox's %s.1, and any with higher numbers, are taken for rotated parts of this log", describe.Enum(file.stream)))
	}
	if piece.GetAfterGap() {
		if err := file.writeBytes(file.glog.flush()); err != nil {
			return err
		}
		if file.stream == logStdout {
			r.miss(file)
		}
		gap := fmt.Sprintf("something may be missing here: the file was truncated (as by >/dev/%s), replaced or compressed", describe.Enum(file.stream))
		if piece.GetCut() > 0 {
			gap = fmt.Sprintf("%d bytes were cut here: the sandbox is gone, and the stored copy has only the log's head and tail", piece.GetCut())
		}
		r.warnOf(file, gap)
	}
	return file.write(piece)
}

func (r *logReader) miss(file *logFile) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.missed[file.req.GetIndex()] = file.req.GetAttempt()
}

func (r *logReader) warnOf(file *logFile, text string) {
	r.warn(fmt.Sprintf("%s of task %d, attempt %d: %s", describe.Enum(file.stream), file.req.GetIndex(), file.req.GetAttempt(), text))
}
