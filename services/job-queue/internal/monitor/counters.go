package monitor

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

var (
	waitBuckets   = []float64{.01, .05, .25, 1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600}
	launchBuckets = []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60, 300}

	jobEnds = []tenderv1.JobState{tenderv1.JobState_JOB_STATE_SUCCEEDED, tenderv1.JobState_JOB_STATE_FAILED, tenderv1.JobState_JOB_STATE_KILLED, tenderv1.JobState_JOB_STATE_SKIPPED}
)

// counters counts events by queue.
type counters struct {
	submitted, jobsEnded, assigned, attemptsEnded *prometheus.CounterVec
	wait, launch                                  *prometheus.HistogramVec

	mu     sync.Mutex
	queues map[string]*series
}

// series are one queue's. All exist from the start, since Prometheus sees no increase
// in a series' first sample.
type series struct {
	submitted, assigned prometheus.Counter
	jobsEnded           map[tenderv1.JobState]prometheus.Counter
	attemptsEnded       map[tenderv1.Outcome]prometheus.Counter
	wait, launch        prometheus.Observer
}

func newCounters() *counters {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"queue"}, labels...))
	}
	histogram := func(name, help string, buckets []float64) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"queue"})
	}
	return &counters{
		submitted:     counter("tender_jobs_submitted_total", "Jobs that were accepted."),
		jobsEnded:     counter("tender_jobs_ended_total", "Jobs that ended, by state.", "state"),
		assigned:      counter("tender_attempts_assigned_total", "Attempts that were given to an agent."),
		attemptsEnded: counter("tender_attempts_ended_total", "Attempts that ended, by outcome.", "outcome"),
		wait:          histogram("tender_task_wait_seconds", "Time from a job's submission to each task's first attempt.", waitBuckets),
		launch:        histogram("tender_attempt_launch_seconds", "Time from an attempt's assignment until it runs.", launchBuckets),
		queues:        map[string]*series{},
	}
}

func (t *counters) vectors() []*prometheus.MetricVec {
	return []*prometheus.MetricVec{
		t.submitted.MetricVec, t.jobsEnded.MetricVec, t.assigned.MetricVec, t.attemptsEnded.MetricVec, t.wait.MetricVec, t.launch.MetricVec,
	}
}

func (t *counters) count(event store.Committed) {
	queue, attempt := t.of(event.Queue), &event.Task.Attempt
	switch event.Type {
	case tenderv1.EventType_EVENT_TYPE_JOB_SUBMITTED:
		queue.submitted.Inc()
	case tenderv1.EventType_EVENT_TYPE_JOB_ENDED:
		queue.jobsEnded[event.Job.State()].Inc()
	case tenderv1.EventType_EVENT_TYPE_ATTEMPT_ASSIGNED:
		queue.assigned.Inc()
		if attempt.Number == 1 && !event.Job.IsPool() { // whose workers are not wanted from the start
			queue.wait.Observe(attempt.AssignedAt.Sub(event.SubmittedAt).Seconds())
		}
	case tenderv1.EventType_EVENT_TYPE_ATTEMPT_STARTED:
		queue.launch.Observe(attempt.StartedAt.Sub(attempt.AssignedAt).Seconds())
	case tenderv1.EventType_EVENT_TYPE_ATTEMPT_ENDED:
		queue.attemptsEnded[attempt.End.Outcome].Inc()
	default:
	}
}

// of finds or starts a queue's series.
func (t *counters) of(queue string) *series {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s, ok := t.queues[queue]; ok {
		return s
	}
	s := &series{
		submitted: t.submitted.WithLabelValues(queue), assigned: t.assigned.WithLabelValues(queue),
		jobsEnded: map[tenderv1.JobState]prometheus.Counter{}, attemptsEnded: map[tenderv1.Outcome]prometheus.Counter{},
		wait: t.wait.WithLabelValues(queue), launch: t.launch.WithLabelValues(queue),
	}
	for _, state := range jobEnds {
		s.jobsEnded[state] = t.jobsEnded.WithLabelValues(queue, jobStates[state])
	}
	for outcome, word := range outcomes {
		s.attemptsEnded[outcome] = t.attemptsEnded.WithLabelValues(queue, word)
	}
	t.queues[queue] = s
	return s
}

func (t *counters) names() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.queues))
}

func (t *counters) forget(queue string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.queues, queue)
	for _, vector := range t.vectors() {
		vector.DeletePartialMatch(prometheus.Labels{"queue": queue})
	}
}

var (
	outcomes   = labelValues[tenderv1.Outcome](tenderv1.Outcome_name, "OUTCOME_")
	jobStates  = labelValues[tenderv1.JobState](tenderv1.JobState_name, "JOB_STATE_")
	stopCauses = labelValues[tenderv1.StopCause](tenderv1.StopCause_name, "STOP_CAUSE_")
)

// labelValues spells an enum's values as labels and logs have them, and leaves out its zero.
func labelValues[Enum ~int32](names map[int32]string, prefix string) map[Enum]string {
	spelled := map[Enum]string{}
	for value, name := range names {
		if value != 0 {
			spelled[Enum(value)] = strings.ToLower(strings.TrimPrefix(name, prefix))
		}
	}
	return spelled
}
