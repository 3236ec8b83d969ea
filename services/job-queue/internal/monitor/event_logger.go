package monitor

import (
	"context"
	"log/slog"
	"sync"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

// Each message gets linesPerWindow lines at the level info. The rest are for debug.
const (
	linesPerWindow = 100
	window         = 10 * time.Second
)

// eventLogger logs what happens to jobs. It leaves out names, commands, reasons and all
// else that a user or a task wrote: the job's id leads to those.
type eventLogger struct {
	log     *slog.Logger
	mu      sync.Mutex
	budgets map[string]*budget // by message, so that a flood of one hides no other
}

// budget is a message's lines in the present window.
type budget struct {
	ends          time.Time
	used, omitted int
}

func (j *eventLogger) note(event store.Committed) {
	message := messageOf(event.Event)
	if message == "" {
		return
	}
	ctx := context.Background()
	level, omitted := j.spend(message, time.Now())
	if !j.log.Enabled(ctx, level) {
		return
	}
	attrs := append([]slog.Attr{slog.String("job", event.Job.ID.String()), slog.String("queue", event.Queue)}, detailsOf(event.Event)...)
	if omitted > 0 {
		attrs = append(attrs, slog.Int("omitted", omitted))
	}
	j.log.LogAttrs(ctx, level, message, attrs...)
}

// spend gives a line its level and, for info, how many went to debug since the last.
func (j *eventLogger) spend(message string, now time.Time) (level slog.Level, omitted int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	b := j.budgets[message]
	if b == nil {
		b = &budget{}
		j.budgets[message] = b
	}
	if !now.Before(b.ends) {
		b.ends, b.used = now.Add(window), 0
	}
	if b.used == linesPerWindow {
		b.omitted++
		return slog.LevelDebug, 0
	}
	b.used++
	omitted, b.omitted = b.omitted, 0
	return slog.LevelInfo, omitted
}

var (
	jobEndMessages = map[tenderv1.JobState]string{
		tenderv1.JobState_JOB_STATE_SUCCEEDED: "job succeeded",
		tenderv1.JobState_JOB_STATE_FAILED:    "job failed",
		tenderv1.JobState_JOB_STATE_KILLED:    "job killed",
		tenderv1.JobState_JOB_STATE_SKIPPED:   "job skipped",
	}
	attemptEndMessages = map[tenderv1.AttemptState]string{
		tenderv1.AttemptState_ATTEMPT_STATE_FAILED: "attempt failed",
		tenderv1.AttemptState_ATTEMPT_STATE_LOST:   "attempt lost",
	}
)

// messageOf is empty for an event that gets no line.
func messageOf(event *lifecycle.Event) string {
	switch event.Type {
	case tenderv1.EventType_EVENT_TYPE_JOB_SUBMITTED:
		return "job submitted"
	case tenderv1.EventType_EVENT_TYPE_JOB_STOPPING:
		return "job stopping"
	case tenderv1.EventType_EVENT_TYPE_JOB_RETRIED:
		return "job retried"
	case tenderv1.EventType_EVENT_TYPE_JOB_HELD:
		return "job held"
	case tenderv1.EventType_EVENT_TYPE_JOB_RELEASED:
		return "job released"
	case tenderv1.EventType_EVENT_TYPE_JOB_ENDED:
		return jobEndMessages[event.Job.State()]
	case tenderv1.EventType_EVENT_TYPE_ATTEMPT_ENDED:
		return attemptEndMessages[event.Task.Attempt.State()]
	default:
		return ""
	}
}

func detailsOf(event *lifecycle.Event) []slog.Attr {
	counts, attempt := event.Job.Counts, &event.Task.Attempt
	switch event.Type {
	case tenderv1.EventType_EVENT_TYPE_JOB_STOPPING:
		return []slog.Attr{slog.String("cause", stopCauses[event.Job.Stop])}
	case tenderv1.EventType_EVENT_TYPE_JOB_ENDED:
		return []slog.Attr{slog.Int("succeeded", int(counts.Succeeded)), slog.Int("failed", int(counts.Failed)), slog.Int("killed", int(counts.Killed))}
	case tenderv1.EventType_EVENT_TYPE_ATTEMPT_ENDED:
		attrs := []slog.Attr{
			slog.Int("task", int(event.Task.ID.Index)), slog.Int("attempt", int(attempt.Number)), slog.String("host", attempt.Hostname),
			slog.String("outcome", outcomes[attempt.End.Outcome]), slog.Bool("retry", event.Task.Phase.Live()),
		}
		if attempt.End.Exited() {
			attrs = append(attrs, slog.Int("exit_code", int(attempt.End.ExitCode)))
		}
		return attrs
	default:
		return []slog.Attr{slog.Int("tasks", int(counts.Pending))}
	}
}
