// Package monitor turns what the job-queue stores into metrics and lines of its log.
//
// Gauges are read from Postgres at each scrape, so all replicas give the same. Counters
// and histograms have what this replica committed, so the replicas' add up.
package monitor

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/platform/metrics"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

// statsTimeout is well within the 10 s that Prometheus gives a scrape.
const statsTimeout = 5 * time.Second

var (
	postgresUp     = prometheus.NewDesc("tender_postgres_up", "Whether this replica could read Postgres for this scrape.", nil, nil)
	leaseEpoch     = prometheus.NewDesc("tender_lease_epoch", "The lease's epoch, which grows with each launcher session.", nil, nil)
	frameworkState = prometheus.NewDesc("tender_framework_state", "1 for the state of Tender's framework in Mesos, and 0 for the others.", []string{"state"}, nil)
	storedSecrets  = prometheus.NewDesc("tender_stored_secrets", "Whether any stored secret needs this kind of key.", []string{"key"}, nil)

	waitingTasks  = queueDesc("tender_queue_waiting_tasks", "Tasks that are pending, retries included.")
	runningTasks  = queueDesc("tender_queue_running_tasks", "Tasks that have an open attempt.")
	retryingTasks = queueDesc("tender_queue_retrying_tasks", "Waiting tasks that have had an attempt.")
	maxWaiting    = queueDesc("tender_queue_max_waiting_tasks", "The queue's max_pending, or 0 if it has none.")
	oldestWait    = queueDesc("tender_queue_oldest_wait_seconds", "The longest that a job has had a task that could start.")
	paused        = queueDesc("tender_queue_paused", "Whether the queue is paused.")

	scheduleLateness = prometheus.NewDesc("tender_schedule_lateness_seconds", "How long the oldest time that no job-queue has come to has been due.", nil, nil)
	scheduleFailing  = prometheus.NewDesc("tender_schedule_failing", "1 for a schedule whose last run, or a recent one, has a failed job.", []string{"schedule"}, nil)
	scheduleNotFired = prometheus.NewDesc("tender_schedule_not_fired", "1 for a schedule with a time in the last hour that was missed, refused or skipped for an overlap.", []string{"schedule", "outcome"}, nil)

	deliveryWait = prometheus.NewDesc("tender_webhook_oldest_wait_seconds", "The age of the oldest delivery that a webhook has yet to take.", nil, nil)

	runOutcomes     = labelValues[tenderv1.RunOutcome](tenderv1.RunOutcome_name, "RUN_OUTCOME_")
	frameworkStates = labelValues[tenderv1.FrameworkState](tenderv1.FrameworkState_name, "FRAMEWORK_STATE_")
)

func queueDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"queue"}, nil)
}

// Monitor watches one replica.
type Monitor struct {
	counters    *counters
	eventLogger *eventLogger
}

// New makes a monitor that logs to log.
func New(log *slog.Logger) *Monitor {
	return &Monitor{newCounters(), &eventLogger{log: log, budgets: map[string]*budget{}}}
}

// Observe takes an event that has been committed.
func (m *Monitor) Observe(event store.Committed) {
	m.counters.count(event)
	m.eventLogger.note(event)
}

// Collector gives the monitor's counts, and the store's gauges.
func (m *Monitor) Collector(s *store.Store) prometheus.Collector {
	return &collector{Monitor: m, store: s}
}

type collector struct {
	*Monitor
	store *store.Store
	// scrapes that overlap share one reading, so that they take one connection.
	scrapes singleflight.Group
}

func (c *collector) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		postgresUp, leaseEpoch, frameworkState, storedSecrets, waitingTasks, runningTasks, retryingTasks, maxWaiting, oldestWait, paused,
		scheduleLateness, scheduleFailing, scheduleNotFired, deliveryWait,
	} {
		descs <- desc
	}
	for _, vector := range c.counters.vectors() {
		vector.Describe(descs)
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	shared, err, _ := c.scrapes.Do("", func() (any, error) { return c.read() })
	gauge(postgresUp, metrics.Bool(err == nil))
	for _, vector := range c.counters.vectors() {
		vector.Collect(out)
	}
	if err != nil {
		return
	}
	stats := shared.(reading)
	gauge(leaseEpoch, float64(stats.Framework.GetEpoch()))
	for state, word := range frameworkStates {
		gauge(frameworkState, metrics.Bool(state == stats.Framework.GetState()), word)
	}
	for _, use := range []store.KeyUse{store.FirstKey, store.OtherKey, store.MissingKey, store.NoKey} {
		gauge(storedSecrets, metrics.Bool(stats.SecretKeys[use]), string(use))
	}
	gauge(deliveryWait, stats.DeliverySeconds)
	gauge(scheduleLateness, stats.Lateness.Seconds())
	for _, schedule := range stats.Troubled {
		if schedule.Failing {
			gauge(scheduleFailing, 1, schedule.Name)
		}
		if schedule.Lapse != 0 {
			gauge(scheduleNotFired, 1, schedule.Name, runOutcomes[tenderv1.RunOutcome(schedule.Lapse)])
		}
	}
	for name, queue := range stats.Queues {
		gauge(waitingTasks, float64(queue.Pending), name)
		gauge(runningTasks, float64(queue.Running), name)
		gauge(retryingTasks, float64(queue.Retrying), name)
		gauge(maxWaiting, float64(queue.MaxPending), name)
		gauge(oldestWait, queue.OldestWait.Seconds(), name)
		gauge(paused, metrics.Bool(queue.Paused), name)
	}
}

// read also starts new queues' series at zero, and drops those of deleted ones.
func (c *collector) read() (reading, error) {
	ctx, cancel := context.WithTimeout(context.Background(), statsTimeout)
	defer cancel()
	known := c.counters.names() // beforehand, or a queue newer than the stats would look deleted
	stats, err := readStats(ctx, c.store)
	if err != nil {
		c.eventLogger.log.Warn("cannot read Postgres for metrics", "error", err)
		return stats, err
	}
	for _, name := range known {
		if stats.Queues[name] == nil {
			c.counters.forget(name)
		}
	}
	for name := range stats.Queues {
		c.counters.of(name)
	}
	return stats, nil
}
