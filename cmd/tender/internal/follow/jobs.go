// Package follow shows jobs as they run: their progress, their logs and their results.
package follow

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/submission"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// maxFollowed bounds the jobs that are followed at once. Each takes three of the server's streams.
const maxFollowed = 100

// Start submits jobs that the command will follow.
func Start(ctx context.Context, env *command.Env, c *client.Client, sources []submission.Source) ([]*tenderv1.Job, error) {
	if err := submission.UploadFiles(ctx, env, c, sources); err != nil {
		return nil, err
	}
	// An interrupt must not leave jobs behind whose ids never came back.
	return submission.Submit(context.WithoutCancel(ctx), env, c, sources)
}

// Wait shows jobs' progress until all have ended, and fails as conclude does.
func Wait(ctx context.Context, env *command.Env, c *client.Client, jobs []*tenderv1.Job) error {
	if err := untilAllEnd(ctx, c, jobs, func(jobs []*tenderv1.Job) error { return watchAll(ctx, env, c, jobs) }); err != nil {
		return err
	}
	return conclude(env, jobs)
}

// untilAllEnd has follow replace jobs as they end. It gets them parents first, and again any that
// was skipped and has changed since: a later failure revives a job that waits for one.
func untilAllEnd(ctx context.Context, c *client.Client, jobs []*tenderv1.Job, follow func([]*tenderv1.Job) error) error {
	places := make([]int, len(jobs))
	for i := range places {
		places[i] = i
	}
	if slices.ContainsFunc(jobs, func(job *tenderv1.Job) bool { return job.GetWorkflow() != "" }) {
		slices.SortStableFunc(places, func(a, b int) int { return describe.CompareIDs(jobs[a], jobs[b]) })
	}
	for len(places) > 0 {
		some := make([]*tenderv1.Job, len(places))
		for i, place := range places {
			some[i] = jobs[place]
		}
		err := follow(some)
		for i, place := range places {
			jobs[place] = some[i]
		}
		if err != nil {
			return err
		} else if places, err = revived(ctx, c, jobs); err != nil {
			return err
		}
	}
	return nil
}

// revived reads again the jobs that were not needed, and returns the places of those that have changed.
func revived(ctx context.Context, c *client.Client, jobs []*tenderv1.Job) (places []int, _ error) {
	if !slices.ContainsFunc(jobs, wentWrong) {
		return nil, nil
	}
	for i, job := range jobs {
		if job.GetStopCause() != tenderv1.StopCause_STOP_CAUSE_NOT_NEEDED {
			continue
		}
		now, err := c.Get(ctx, job.GetId())
		if err != nil {
			return nil, err
		} else if now.GetStopCause() != job.GetStopCause() {
			jobs[i], places = now, append(places, i)
		}
	}
	return places, nil
}

// wentWrong reports whether an ended job failed, was killed, or was skipped for that.
func wentWrong(job *tenderv1.Job) bool {
	notNeeded := job.GetState() == tenderv1.JobState_JOB_STATE_SKIPPED && job.GetStopCause() == tenderv1.StopCause_STOP_CAUSE_NOT_NEEDED
	return job.GetState() != tenderv1.JobState_JOB_STATE_SUCCEEDED && !notNeeded
}

func watchAll(ctx context.Context, env *command.Env, c *client.Client, jobs []*tenderv1.Job) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxFollowed)
	for i, p := range newProgresses(env, c, jobs) {
		if p.job.GetEndedAt() != nil {
			p.finish(p.job)
			continue
		}
		group.Go(func() (err error) {
			jobs[i], err = p.watch(ctx)
			p.finish(jobs[i])
			return err
		})
	}
	return group.Wait()
}

// Run submits jobs, prints their progress and output, and fails as conclude does. An interrupt kills them.
func Run(ctx context.Context, env *command.Env, c *client.Client, sources []submission.Source) error {
	jobs, err := Start(ctx, env, c, sources)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		env.Err.Printf("job %s: submitted, %s\n", describe.Title(job), describe.Plural(job.GetSpec().GetCount(), "task"))
	}
	var all []*followed
	err = untilAllEnd(ctx, c, jobs, func(some []*tenderv1.Job) error {
		for _, p := range newProgresses(env, c, some) {
			all = append(all, &followed{Progress: p, labelled: len(jobs) > 1})
		}
		return followAll(ctx, env, all[len(all)-len(some):], some)
	})
	if err != nil {
		return KillIfAbandoned(ctx, env, c, slices.DeleteFunc(jobs, func(job *tenderv1.Job) bool { return job.GetEndedAt() != nil }), err)
	}
	var incomplete error
	for _, f := range all {
		if f.incomplete.Load() || f.retried {
			f.Report("some of its output may be missing")
			incomplete = command.ErrIncomplete
		}
	}
	return cmp.Or(conclude(env, jobs), incomplete)
}

// conclude prints ended jobs if JSON is wanted, and fails if any went wrong.
func conclude(env *command.Env, jobs []*tenderv1.Job) error {
	err := env.Print(&tenderv1.BatchSubmitJobsResponse{Jobs: jobs}, nil, func() {})
	if err == nil && slices.ContainsFunc(jobs, wentWrong) {
		return command.ErrReported
	}
	return err
}

// KillIfAbandoned kills jobs and waits for their end if the user has interrupted, or if
// err is a closed pipe. Otherwise it returns err.
func KillIfAbandoned(ctx context.Context, env *command.Env, c *client.Client, jobs []*tenderv1.Job, err error) error {
	if ctx.Err() == nil && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	killed := map[string]bool{} // by workflow, or else by job
	for _, job := range jobs {
		env.Err.Printf("job %s: killing it\n", describe.Title(job))
		if whole := cmp.Or(job.GetWorkflow(), job.GetId()); !killed[whole] {
			if _, err := c.Jobs.KillJob(ctx, &tenderv1.KillJobRequest{Id: job.GetId(), Workflow: true}); err != nil {
				return env.Complain(err)
			}
			killed[whole] = true
		}
	}
	for _, job := range jobs {
		ended, err := c.Wait(ctx, job.GetId())
		if err != nil {
			return env.Complain(err)
		}
		env.Err.Printf("%s\n", describe.Summary(ended))
	}
	return command.ErrReported
}

// followed is a job whose output Run prints.
type followed struct {
	*Progress
	// labelled is set if other jobs' lines may come between its own.
	labelled bool
	// incomplete is set once output of a task's last attempt is known to be missing.
	incomplete atomic.Bool
}

// followAll prints jobs' progress and output as they come, and replaces each in jobs as it ends.
// If stdout is a pipe, it gets one job's output after another, with no labels.
func followAll(ctx context.Context, env *command.Env, all []*followed, jobs []*tenderv1.Job) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxFollowed + 1)
	stdout := env.Out
	if env.WantsJSON() {
		stdout = env.Err
	} else if len(jobs) > 1 && !stdout.IsTerminal {
		stdout = nil
		group.Go(func() error {
			for _, f := range all {
				if err := f.print(ctx, f.Writer(env.Out), nil); err != nil {
					return err
				}
			}
			return nil
		})
	}
	for i, f := range all {
		group.Go(func() error {
			ended, err := f.followTo(ctx, stdout)
			if ended != nil {
				jobs[i] = ended
			}
			return err
		})
	}
	return group.Wait()
}

// followTo follows the job to its end. It prints the tasks' stderr and, unless stdout is nil, their stdout.
func (f *followed) followTo(ctx context.Context, stdout *terminal.Stream) (*tenderv1.Job, error) {
	ended, err := f.Follow(ctx, func(ctx context.Context) error {
		stderr, endStderr := f.lines(f.out)
		defer endStderr()
		if stdout == nil {
			return f.print(ctx, nil, stderr)
		}
		out, endStdout := f.lines(stdout)
		defer endStdout()
		return f.print(ctx, out, stderr)
	})
	if err == nil && f.job.GetSpec().GetExecutor() != nil && ended.GetCounts().GetFailed() > 0 {
		err = f.ShowFirstStderr(ctx)
	}
	return ended, err
}

// print writes the tasks' logs or, if the job has an executor, their results. A writer may be nil.
func (f *followed) print(ctx context.Context, stdout, stderr io.Writer) error {
	if f.job.GetSpec().GetExecutor() == nil {
		return f.printLogs(ctx, stdout, stderr)
	} else if stdout == nil {
		return nil
	}
	return EachResult(ctx, f.client, &tenderv1.ReadResultsRequest{Id: f.job.GetId(), Follow: true},
		func(result *tenderv1.Result, data io.Reader) error { return WriteResult(stdout, result, data) })
}

// printLogs prints what every attempt writes, in order of index. A writer may be nil.
func (f *followed) printLogs(ctx context.Context, stdout, stderr io.Writer) error {
	r := logReader{client: f.client, job: f.job, follow: true, fromFirst: true, missed: map[int32]int32{}}
	r.warn = func(text string) { f.Report("%s", terminal.Escape(text)) }
	if stdout != nil {
		r.sinks = append(r.sinks, logSink{stream: logStdout, w: stdout})
	}
	if stderr != nil {
		r.sinks = append(r.sinks, logSink{stream: logStderr, w: stderr})
	}
	if err := r.printJob(ctx); err != nil && status.Code(err) != codes.NotFound {
		return err
	}
	for index, attempt := range r.missed {
		// Only a task's last attempt counts as the job's output.
		if latest, err := r.latest(ctx, index); err != nil || latest == attempt {
			f.incomplete.Store(true)
			return err
		}
	}
	return nil
}

// lines returns a writer to out that labels each line if need be, and a function that ends an unfinished line.
func (f *followed) lines(out *terminal.Stream) (w io.Writer, end func()) {
	if !f.labelled {
		return f.Writer(out), func() {}
	}
	labeller := &lineLabeller{out: f.Writer(out), label: "[" + describe.Title(f.job) + "] "}
	return labeller, func() {
		if len(labeller.unfinished) > 0 {
			_, _ = labeller.Write([]byte("\n")) // only a terminal or stderr gets labels, and a failure there cannot be reported
		}
	}
}

// lineLabeller writes whole lines, each after a label.
type lineLabeller struct {
	out        io.Writer
	label      string
	unfinished []byte
}

func (l *lineLabeller) Write(data []byte) (int, error) {
	var lines []byte
	for part := range bytes.Lines(data) {
		if l.unfinished = append(l.unfinished, part...); part[len(part)-1] == '\n' || len(l.unfinished) > maxHeldLine {
			lines = append(append(append(lines, l.label...), bytes.TrimSuffix(l.unfinished, []byte("\n"))...), '\n')
			l.unfinished = l.unfinished[:0]
		}
	}
	_, err := l.out.Write(lines)
	return len(data), err
}

// EachResult passes each result to use, with a reader of all its data.
func EachResult(ctx context.Context, c *client.Client, req *tenderv1.ReadResultsRequest, use func(*tenderv1.Result, io.Reader) error) error {
	req.Pieces = true
	for result, err := range c.ReadResults(ctx, req) {
		if err == nil {
			err = use(result, c.ResultData(ctx, req.GetId(), result))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// WriteResult writes a succeeded task's data with a final newline, and nothing for any other task.
func WriteResult(out io.Writer, result *tenderv1.Result, data io.Reader) error {
	if result.GetState() != tenderv1.TaskState_TASK_STATE_SUCCEEDED {
		return nil
	}
	_, err := io.Copy(out, data)
	if err == nil && !bytes.HasSuffix(result.GetData(), []byte("\n")) {
		_, err = io.WriteString(out, "\n")
	}
	return err
}
