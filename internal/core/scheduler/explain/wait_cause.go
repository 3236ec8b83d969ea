// Package explain says why a job's pending tasks wait. Facts.Cause has the causes in their order,
// and an Explainer supplies those that depend on the agents.
package explain

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

// FrameworkRemoved is why nothing is launched until an admin acts.
const FrameworkRemoved = "Mesos has removed Tender's framework; 'tender framework reset' registers a new one"

// maxReasonBytes keeps a Fit's reason from swelling a page of jobs past what clients take.
const maxReasonBytes = 400

// Facts is what is known of a job that has pending tasks.
type Facts struct {
	Job       lifecycle.Job
	Queue     string
	Paused    bool
	Framework tenderv1.FrameworkState
	// Parent names the first parent that it waits for, if any.
	Parent string
	// SecretKeyMissing says that its secrets cannot be decrypted.
	SecretKeyMissing bool
	// RetryIn is how long until the first of its backoffs ends.
	RetryIn time.Duration
	// Fit is zero if no launcher has sent a view.
	Fit Fit
	// GraceCap is its queue's max_kill_grace, if that is less than its kill_grace.
	GraceCap *time.Duration
	Ahead    Ahead
}

// Ahead is what goes before a job.
type Ahead struct {
	// Tasks could start, and rank before it in its queue. Over is set if counting stopped short.
	Tasks int64
	Over  bool
	// Above is the pending tasks of queues of higher priority that are not paused.
	Above int64
}

// Cause is the first thing that holds the job back, and that in words.
func (f Facts) Cause() (tenderv1.WaitCause, string) {
	retries, fresh := f.Job.Startable()
	switch limit := f.Job.Policy.MaxParallel; {
	case f.Job.Held:
		return tenderv1.WaitCause_WAIT_CAUSE_HELD, fmt.Sprintf("it is held; 'tender release %v' lets it go on", f.Job.ID)
	case f.Job.AwaitsParents():
		return tenderv1.WaitCause_WAIT_CAUSE_DEPENDENCY, f.dependency()
	case !f.Job.StartAt.IsZero() && f.Job.Begun == 0: // After that, it is a gang's backoff.
		return tenderv1.WaitCause_WAIT_CAUSE_START_TIME, "its start_at is " + f.Job.StartAt.UTC().Format(time.RFC3339)
	case f.SecretKeyMissing:
		return tenderv1.WaitCause_WAIT_CAUSE_SECRET_KEY, "its secrets are encrypted with a key that is not in the job-queue's --secret-key-file"
	case f.Paused:
		return tenderv1.WaitCause_WAIT_CAUSE_QUEUE_PAUSED, fmt.Sprintf("queue %s is paused", f.Queue)
	case f.Framework == tenderv1.FrameworkState_FRAMEWORK_STATE_REMOVED:
		return tenderv1.WaitCause_WAIT_CAUSE_DISCONNECTED, FrameworkRemoved
	case f.Framework != tenderv1.FrameworkState_FRAMEWORK_STATE_SUBSCRIBED:
		return tenderv1.WaitCause_WAIT_CAUSE_DISCONNECTED, "no launcher is connected to Mesos"
	case retries+fresh > 0:
		return f.startable()
	case limit > 0 && f.Job.Counts.Running >= limit:
		return tenderv1.WaitCause_WAIT_CAUSE_MAX_PARALLEL, fmt.Sprintf("at its max_parallel of %d", limit)
	case f.Job.IsPool():
		return tenderv1.WaitCause_WAIT_CAUSE_BACKOFF, f.nextWorker()
	case f.RetryIn > 0:
		return tenderv1.WaitCause_WAIT_CAUSE_BACKOFF, "next retry in " + Roughly(f.RetryIn)
	default:
		return tenderv1.WaitCause_WAIT_CAUSE_BACKOFF, "next retry is due"
	}
}

func (f Facts) dependency() string {
	reason, parents := "waits for ", f.Job.Parents.Jobs.Waiting
	if !f.Job.Blocked() {
		reason, parents = "waits for the tasks of ", f.Job.Parents.Tasks.Waiting
	}
	if reason += cmp.Or(f.Parent, "its parents"); parents > 1 {
		reason += fmt.Sprintf(" and %d more", parents-1)
	}
	return reason
}

func (f Facts) nextWorker() string {
	when := "next worker is due"
	if f.RetryIn > 0 {
		when = "next worker in " + Roughly(f.RetryIn)
	}
	if crashes := f.Job.Pool.Crashes; crashes > 1 {
		return fmt.Sprintf("%s, after %d crashes", when, crashes)
	}
	return when + ", after a crash"
}

func (f Facts) startable() (tenderv1.WaitCause, string) {
	cause := cmp.Or(f.Fit.Cause, tenderv1.WaitCause_WAIT_CAUSE_TURN)
	reason := cmp.Or(shortened(f.Fit.Reason), "waiting for an offer from Mesos")
	if !InLine(cause) {
		return cause, reason
	}
	// Other queues take nothing from a quota.
	if f.Ahead.Above > 0 && cause != tenderv1.WaitCause_WAIT_CAUSE_QUOTA {
		reason = tasksAre(f.Ahead.Above, false) + " pending in queues of higher priority; " + reason
	}
	if f.Ahead.Tasks > 0 {
		reason = tasksAre(f.Ahead.Tasks, f.Ahead.Over) + " ahead; " + reason
	}
	return cause, reason
}

// InLine reports whether what is ahead of a job bears on a cause.
func InLine(cause tenderv1.WaitCause) bool {
	return cause == tenderv1.WaitCause_WAIT_CAUSE_NO_ROOM || cause == tenderv1.WaitCause_WAIT_CAUSE_QUOTA || cause == tenderv1.WaitCause_WAIT_CAUSE_TURN
}

// WaitsForResources reports whether the ends of other tasks would let a job with that cause start.
func WaitsForResources(cause tenderv1.WaitCause) bool {
	return InLine(cause) || cause == tenderv1.WaitCause_WAIT_CAUSE_GATHERING || cause == tenderv1.WaitCause_WAIT_CAUSE_PREEMPTING
}

// Warnings is what the job's owner should know, whatever the cause.
func (f Facts) Warnings() (warnings []string) {
	if f.Fit.Cause == tenderv1.WaitCause_WAIT_CAUSE_NEVER_FITS {
		warnings = append(warnings, "cannot run on the cluster as it is: "+shortened(f.Fit.Reason))
	}
	if f.GraceCap != nil {
		warnings = append(warnings, fmt.Sprintf("its kill_grace is cut to %v, the max_kill_grace of queue %s", *f.GraceCap, f.Queue))
	}
	return warnings
}

func tasksAre(n int64, over bool) string {
	switch {
	case over:
		return fmt.Sprintf("over %d tasks are", n)
	case n == 1:
		return "1 task is"
	default:
		return fmt.Sprintf("%d tasks are", n)
	}
}

func shortened(reason string) string {
	if len(reason) <= maxReasonBytes {
		return reason
	}
	return strings.ToValidUTF8(reason[:maxReasonBytes], "") + "…"
}

// Skipped says why a dependency on a parent that has ended does not hold.
func Skipped(parent string, d lifecycle.Dependency, conclusion lifecycle.Conclusion) string {
	if d.PerTask {
		parent = "their tasks of " + parent
	}
	switch {
	case d.When == tenderv1.When_WHEN_FAILED:
		return parent + " did not fail"
	case conclusion == lifecycle.NotNeeded:
		return parent + " did not need to run"
	default:
		return parent + " did not succeed"
	}
}
