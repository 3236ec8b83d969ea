package follow

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/sync/errgroup"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/batch"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/submission"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

const (
	// stallAfter is how long a job runs nothing before its wait reason is shown.
	stallAfter = 2 * time.Second
	// repeatReasonAfter is how often a wait reason is shown again while only its numbers change.
	repeatReasonAfter = time.Minute
)

// Progress shows a job on stderr: as a bar on a terminal, and as lines elsewhere.
type Progress struct {
	// Failure describes an attempt that did not succeed. An empty text is not shown.
	Failure func(*tenderv1.Event) string

	job    *tenderv1.Job
	client *client.Client
	out    *terminal.Stream
	// fixedCluster means that no agent will join, so a job that none can hold is killed.
	fixedCluster bool
	alone        bool
	executorHelp sync.Once

	mu      *sync.Mutex              // shared by jobs that are shown side by side
	bar     *progressbar.ProgressBar // nil off a terminal, or beside other jobs
	counts  *tenderv1.TaskCounts
	meter   meter
	ended   bool // it has ended once. Until then, a gang retries itself.
	retried bool // a user retried the job, so tasks whose output was printed may have run again
	midLine bool // a task's output on the terminal has not ended its line
}

// NewProgress prepares to show one job.
func NewProgress(env *command.Env, c *client.Client, job *tenderv1.Job) *Progress {
	return newProgresses(env, c, []*tenderv1.Job{job})[0]
}

func newProgresses(env *command.Env, c *client.Client, jobs []*tenderv1.Job) []*Progress {
	all, mu := make([]*Progress, len(jobs)), new(sync.Mutex)
	for i, job := range jobs {
		all[i] = &Progress{
			Failure: describe.AttemptEvent, job: job, client: c, out: env.Err, fixedCluster: env.Server.FixedCluster,
			alone: len(jobs) == 1, mu: mu, counts: job.GetCounts(), meter: meterOf(job.GetSpec()),
		}
	}
	if len(all) == 1 && env.Err.IsTerminal && jobs[0].GetSpec().GetPool() == nil {
		p := all[0]
		p.bar = progressbar.NewOptions(p.meter.Lines,
			progressbar.OptionSetWriter(writerFunc(p.writeBar)),
			progressbar.OptionShowCount(),
			progressbar.OptionSetWidth(30),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false),
			progressbar.OptionUseANSICodes(true),
			progressbar.OptionClearOnFinish())
	}
	return all
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(data []byte) (int, error) { return w(data) }

// writeBar keeps the bar from drawing over an unfinished line of output.
func (p *Progress) writeBar(data []byte) (int, error) {
	if p.midLine {
		return len(data), nil
	}
	return p.out.Write(data)
}

// Follow shows the job until it ends, while output prints what it makes. It returns the ended job.
func (p *Progress) Follow(ctx context.Context, output func(context.Context) error) (ended *tenderv1.Job, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		ended, err = p.watch(ctx)
		return err
	})
	group.Go(func() error { return output(ctx) })
	err = group.Wait()
	p.finish(ended)
	return ended, err
}

// watch shows the job's events, and returns the job once it has ended.
func (p *Progress) watch(ctx context.Context) (*tenderv1.Job, error) {
	if p.job.GetEndedAt() != nil {
		return p.job, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	var stalls errgroup.Group
	stalls.Go(func() error { return p.explainStalls(ctx) })
	defer func() { cancel(); _ = stalls.Wait() }() // a failure to reach the server also ends the stream of events

	// Skip the events from before a user last retried the job.
	events := &tenderv1.WatchEventsRequest{JobId: p.job.GetId()}
	retries := &tenderv1.WatchEventsRequest{JobId: p.job.GetId(), StoredOnly: true, Type: []tenderv1.EventType{tenderv1.EventType_EVENT_TYPE_JOB_RETRIED}}
	for retry, err := range p.client.Watch(ctx, retries) {
		if err != nil {
			return nil, err
		}
		events.After = new(retry.GetCursor() - 1)
	}
	parameters := Parameters{Client: p.client}
	return watchUntilEnd(ctx, p.client, events, func(event *tenderv1.Event) {
		if jobspec.TasksHaveParameters(p.job.GetSpec()) {
			parameters.AddTo(ctx, event)
		}
		p.note(event)
	})
}

// watchUntilEnd passes a job's events to note, and returns the job once it has ended.
func watchUntilEnd(ctx context.Context, c *client.Client, req *tenderv1.WatchEventsRequest, note func(*tenderv1.Event)) (*tenderv1.Job, error) {
	for event, err := range c.Watch(ctx, req) {
		if err != nil {
			return nil, err
		}
		note(event)
		if event.GetType() == tenderv1.EventType_EVENT_TYPE_JOB_ENDED {
			// A user may have retried the job since this event.
			if job, err := c.Get(ctx, req.GetJobId()); err != nil || job.GetEndedAt() != nil {
				return job, err
			}
		}
	}
	return nil, io.ErrUnexpectedEOF
}

// explainStalls polls the job, and shows its wait reason while none of its tasks runs.
func (p *Progress) explainStalls(ctx context.Context) (err error) {
	var shown *tenderv1.Job
	var shownAt time.Time
	for job, stalled := p.job, false; ; stalled = job.GetCounts().GetRunning() == 0 && job.GetWaitReason() != "" {
		if p.fixedCluster && job.GetWaitCause() == tenderv1.WaitCause_WAIT_CAUSE_NEVER_FITS {
			p.Report("cannot run on this local cluster, which --agent shapes: %s", terminal.Escape(job.GetWaitReason()))
			_, err := p.client.Jobs.KillJob(ctx, &tenderv1.KillJobRequest{Id: job.GetId()})
			return err
		}
		// Beside its parents, a job's wait for them goes without saying.
		stalled = stalled && (p.alone || job.GetWaitCause() != tenderv1.WaitCause_WAIT_CAUSE_DEPENDENCY || job.GetWorkflow() == "")
		if stalled && job.GetWaitReason() != shown.GetWaitReason() && (job.GetWaitCause() != shown.GetWaitCause() || time.Since(shownAt) > repeatReasonAfter) {
			p.Report("%s", terminal.Escape(job.GetWaitReason()))
			shown, shownAt = job, time.Now()
		}
		select {
		case <-time.After(stallAfter):
		case <-ctx.Done():
			return nil
		}
		if job, err = p.client.Get(ctx, job.GetId()); err != nil {
			return err
		}
	}
}

// note updates the bar for an event, and reports a failure or, without a bar, each further percent.
func (p *Progress) note(event *tenderv1.Event) {
	p.mu.Lock()
	before := p.meter.done(p.counts)
	p.counts = event.GetCounts()
	byHand := p.ended || !p.job.GetSpec().GetGang()
	p.retried = p.retried || byHand && event.GetType() == tenderv1.EventType_EVENT_TYPE_JOB_RETRIED
	p.ended = p.ended || event.GetType() == tenderv1.EventType_EVENT_TYPE_JOB_ENDED
	p.meter.note(event.GetTask())
	now, total := p.meter.done(p.counts), p.meter.Lines
	p.draw()
	p.mu.Unlock()

	percent := func(n int) int64 { return 100 * int64(n) / int64(total) }
	switch attempt := describe.LatestAttempt(event.GetTask()); {
	case event.GetType() == tenderv1.EventType_EVENT_TYPE_JOB_STARTED && p.job.GetWorkflow() != "":
		p.Report("started")
	case event.GetType() == tenderv1.EventType_EVENT_TYPE_ATTEMPT_UNREACHABLE:
		p.Report("%s", describe.AttemptEvent(event))
	case event.GetType() != tenderv1.EventType_EVENT_TYPE_ATTEMPT_ENDED,
		attempt.GetState() == tenderv1.AttemptState_ATTEMPT_STATE_KILLED, handedBack(attempt):
	case attempt.GetState() != tenderv1.AttemptState_ATTEMPT_STATE_SUCCEEDED:
		if line := p.Failure(event); line != "" {
			p.Report("%s", line)
		}
		if submission.MayBeNoExecutor(p.job.GetSpec(), attempt) {
			p.executorHelp.Do(func() { p.Report("%s", submission.ExecutorHelp) })
		}
	case p.job.GetSpec().GetPool() != nil: // a pool has no total
	case p.bar == nil && percent(now) > percent(before) && now < total:
		p.Report("%d of %d%s done", now, total, describe.Prefixed(" ", p.meter.unit))
	}
}

// handedBack is routine: one slow task has a hundred others of its bundle dropped and retried.
func handedBack(a *tenderv1.Attempt) bool {
	return lifecycle.BundleSize(a.GetMesosTaskId()) > 0 && a.GetOutcome() == tenderv1.Outcome_OUTCOME_DROPPED
}

func (p *Progress) draw() {
	if p.bar != nil {
		p.bar.Describe(fmt.Sprintf("job %s, %d running", p.job.GetId(), p.counts.GetRunning()))
		_ = p.bar.Set(p.meter.done(p.counts)) // a bar that cannot be drawn is no reason to fail
	}
}

// withoutBar runs write with the bar out of its way.
func (p *Progress) withoutBar(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	write()
	p.draw()
}

// Say prints a line of its own.
func (p *Progress) Say(format string, args ...any) {
	p.withoutBar(func() {
		if p.midLine {
			format, p.midLine = "\n"+format, false
		}
		p.out.Printf(format+"\n", args...)
	})
}

// Report is Say with the job's title in front.
func (p *Progress) Report(format string, args ...any) {
	p.Say("job %s: %s", describe.Title(p.job), fmt.Sprintf(format, args...))
}

// Writer passes a task's output to out without disturbing the bar.
func (p *Progress) Writer(out *terminal.Stream) io.Writer {
	log := out.LogWriter()
	return writerFunc(func(data []byte) (n int, err error) {
		p.withoutBar(func() {
			n, err = log.Write(data)
			if out.IsTerminal && p.out.IsTerminal && len(data) > 0 {
				p.midLine = data[len(data)-1] != '\n'
			}
		})
		return n, err
	})
}

// finish removes the bar, and prints the job's summary if it has ended.
func (p *Progress) finish(ended *tenderv1.Job) {
	p.withoutBar(func() { p.bar = nil })
	if ended != nil {
		p.Say("%s", describe.Summary(ended))
	}
}

// ShowFirstStderr prints the end of the first failed task's stderr, if any was kept.
func (p *Progress) ShowFirstStderr(ctx context.Context) error {
	resp, err := p.client.Jobs.ListTasks(ctx, &tenderv1.ListTasksRequest{Id: p.job.GetId(), State: tenderv1.TaskState_TASK_STATE_FAILED, PageSize: 1})
	for _, task := range resp.GetTasks() {
		if tail := StderrTail(p.job.GetId(), task); tail != "" {
			p.Say("The end of the command's stderr, when task %d of job %s failed:", task.GetIndex(), describe.Title(p.job))
			_, err = fmt.Fprintln(p.Writer(p.out), tail)
		}
	}
	return err
}

// meter counts what is done of a job: lines if map submitted it, and otherwise tasks.
type meter struct {
	batch.Layout
	unit string // empty for tasks
	// lastEnded is set once the last task has ended. It may have fewer lines than the others.
	lastEnded bool
}

func meterOf(s *tenderv1.JobSpec) meter {
	if layout, mapped := batch.LayoutOf(s); mapped {
		return meter{Layout: layout, unit: "lines"}
	}
	return meter{Layout: batch.Layout{Lines: int(s.GetCount()), PerTask: 1}}
}

// note takes an event's task, which may be nil.
func (m *meter) note(task *tenderv1.Task) {
	if task != nil && task.GetIndex() == m.Tasks()-1 {
		state := task.GetState()
		m.lastEnded = state != tenderv1.TaskState_TASK_STATE_PENDING && state != tenderv1.TaskState_TASK_STATE_RUNNING
	}
}

func (m *meter) done(counts *tenderv1.TaskCounts) int {
	lines := int(describe.EndedTasks(counts)) * m.PerTask
	if m.lastEnded {
		_, ofLast := m.Task(m.Tasks() - 1)
		lines -= m.PerTask - ofLast
	}
	return min(max(lines, 0), m.Lines)
}
