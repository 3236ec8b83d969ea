package jobqueue

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tender-scheduler/tender/internal/platform/backoff"
	"github.com/tender-scheduler/tender/services/job-queue/internal/admin"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobchange"
	"github.com/tender-scheduler/tender/services/job-queue/internal/pools"
	"github.com/tender-scheduler/tender/services/job-queue/internal/report"
	"github.com/tender-scheduler/tender/services/job-queue/internal/sampler"
	"github.com/tender-scheduler/tender/services/job-queue/internal/schedules"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/tasklog"
	"github.com/tender-scheduler/tender/services/job-queue/internal/uploads"
	"github.com/tender-scheduler/tender/services/job-queue/internal/wake"
	"github.com/tender-scheduler/tender/services/job-queue/internal/webhooks"
)

// periodic is work that every replica does in the background, a batch at a time.
type periodic struct {
	failure  string // for the log
	interval time.Duration
	// hint, if any, brings the next batch forward.
	hint  *wake.Signal
	batch func(context.Context) (more bool, err error)
}

func (d *database) backgroundWork(retention time.Duration, sandboxes *tasklog.Sandboxes, scheduler *schedules.Service, sender *webhooks.Service) (work []periodic) {
	if sandboxes.Broker != nil {
		copier := &tasklog.Copier{Store: d.store, Storage: d.storage, Sandboxes: sandboxes}
		work = append(work, periodic{"cannot store tasks' logs", time.Second, &d.store.LogCopies, copier.CopySome},
			periodic{"cannot store what attempts use", sampler.Interval, nil, (&sampler.Sampler{Store: d.store, Broker: sandboxes.Broker}).SampleSome})
	}
	return append(work, []periodic{
		{"cannot carry a kill or a retry to a job's tasks", 5 * time.Second, &d.store.Sweeps, d.store.Sweep},
		{"cannot carry a job's end to its children", 5 * time.Second, &d.store.Sweeps, d.store.Settle},
		{"cannot fire the schedules", 5 * time.Second, &d.store.Schedules, scheduler.Fire},
		{"cannot look for deliveries to webhooks", 2 * time.Second, &d.store.Deliveries, sender.SendDue},
		{"cannot expire deliveries to webhooks", time.Minute, nil, sender.Expire},
		{"cannot enforce the pools' leases", pools.CheckInterval, nil, d.expireLeases()},
		{"stored secrets need attention", time.Second, nil, d.encryptSecrets()}, // as often as the file of keys is read
		{"cannot sample the usage", admin.UsageInterval, nil, func(ctx context.Context) (bool, error) {
			return false, admin.New(d.store).SampleUsage(ctx)
		}},
		{"cannot record usage for reports", admin.UsageInterval, nil, func(ctx context.Context) (bool, error) { return report.Record(ctx, d.store) }},
		{"cannot expire reports", time.Hour, nil, func(ctx context.Context) (bool, error) { return report.Expire(ctx, d.store) }},
		{"cannot read an upload's names", time.Hour, nil, func(ctx context.Context) (bool, error) { return uploads.ReadNames(ctx, d.store) }},
		{"cannot expire history", min(max(cmp.Or(retention/10, time.Minute), 100*time.Millisecond), time.Minute), nil, d.expireHistory(retention)},
	}...)
}

// repeat does the work whenever the schema is there, until ctx ends. While there is more, it pauses between
// batches for as long as the last one took, so that catching up leaves the write lock to jobs half of the time.
func (d *database) repeat(ctx context.Context, work periodic) {
	var complaint backoff.Complaint
	hint := cmp.Or(work.hint, &d.connected) // so that the first batch does not wait for an interval
	for ticks := time.Tick(work.interval); ; {
		next, hinted, began := ticks, hint.Next(), time.Now()
		if d.migrated.Load() {
			batch, cancel := context.WithTimeout(ctx, callTimeout)
			more, err := work.batch(batch)
			if cancel(); ctx.Err() == nil && !store.LostConnection(err) { // which maintain reports
				complaint.Note(d.log, work.failure, err)
			}
			if more && err == nil {
				next = time.After(time.Since(began))
			}
		}
		select {
		case <-next:
		case <-hinted:
		case <-ctx.Done():
			return
		}
	}
}

// expireLeases kills the pools whose owners have gone.
func (d *database) expireLeases() func(context.Context) (bool, error) {
	var uptime pools.Uptime
	return func(ctx context.Context) (bool, error) {
		err := jobchange.ExpireLeases(ctx, d.store, func(term time.Duration) bool { return uptime.Covers(term, time.Now()) })
		if err == nil {
			uptime.Note(time.Now())
		}
		return false, err
	}
}

// expireHistory deletes old jobs and events, unless retention is zero, and unused uploads.
func (d *database) expireHistory(retention time.Duration) func(context.Context) (bool, error) {
	if retention > 0 && retention < 5*time.Minute {
		d.log.Warn("with so short a retention, a client that repeats a submission can outlast its job and submit it twice")
	}
	return func(ctx context.Context) (more bool, err error) {
		if retention > 0 {
			if more, err = report.Record(ctx, d.store); more || err != nil { // It needs the events and their jobs.
				return more, err
			}
			if more, err = d.store.Expire(ctx, retention); err != nil {
				return false, err
			}
		}
		moreUploads, err := uploads.Expire(ctx, d.store)
		morePieces, failure := d.storage.Expire(ctx)
		return more || moreUploads || morePieces, errors.Join(err, failure)
	}
}

// encryptSecrets moves the stored secrets to the first key. If some are left that it cannot
// move, its error says what the operator has to do.
func (d *database) encryptSecrets() func(context.Context) (bool, error) {
	encrypting := false
	return func(ctx context.Context) (bool, error) {
		switch uses, err := d.store.KeysInUse(ctx, d.store.Queries()); {
		case err != nil:
			return false, err
		case len(d.store.Keys()) > 0 && (uses[store.NoKey] || uses[store.OtherKey]):
			encrypting = true
			return true, d.store.Reencrypt(ctx)
		case uses[store.MissingKey]:
			return false, errors.New("some are encrypted with a key that is not in --secret-key-file, so their jobs start no tasks")
		case uses[store.NoKey]:
			return false, errors.New("some are in plain text: give --secret-key-file to have them encrypted")
		case encrypting:
			encrypting = false
			d.log.Info("all stored secrets are encrypted with the first key")
		}
		return false, nil
	}
}
