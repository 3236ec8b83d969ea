package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// Save stores a batch's changes, and what follows from them for its jobs' children.
func (w *Writer) Save(ctx context.Context, c lifecycle.Changes) error {
	return w.inOrder(ctx, c, w.saveRows, w.settleAfter)
}

// saveRows has one statement for each kind of change.
func (w *Writer) saveRows(ctx context.Context, c lifecycle.Changes) error {
	return w.inOrder(ctx, c, w.saveJobs, w.saveWaits, w.savePools, w.saveDemand, w.saveQueueCounts, w.saveTasks, w.saveAttempts, w.saveGangs, w.saveResults, w.saveLogCopies, w.forgetAttempts, w.sweep, w.saveDeliveries, w.saveEvents)
}

func (w *Writer) inOrder(ctx context.Context, c lifecycle.Changes, steps ...func(context.Context, lifecycle.Changes) error) error {
	for _, step := range steps {
		if err := step(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) saveJobs(ctx context.Context, c lifecycle.Changes) error {
	if len(c.Jobs) == 0 {
		return nil
	}
	var p db.JobUpdateParams
	for _, change := range c.Jobs {
		job := change.After
		p.ID = append(p.ID, int64(job.ID))
		p.State = append(p.State, int16(job.State()))
		p.StopCause = append(p.StopCause, int16(job.Stop))
		p.Count = append(p.Count, job.Policy.Count)
		p.Pending = append(p.Pending, job.Counts.Pending)
		p.Running = append(p.Running, job.Counts.Running)
		p.Succeeded = append(p.Succeeded, job.Counts.Succeeded)
		p.Failed = append(p.Failed, job.Counts.Failed)
		p.Killed = append(p.Killed, job.Counts.Killed)
		p.Skipped = append(p.Skipped, job.Counts.Skipped)
		p.Begun = append(p.Begun, job.Begun)
		p.Ready = append(p.Ready, job.Ready)
		p.Suspects = append(p.Suspects, job.Suspects)
		p.StartedAt = append(p.StartedAt, zeronull.Timestamptz(job.StartedAt))
		p.EndedAt = append(p.EndedAt, zeronull.Timestamptz(job.EndedAt))
	}
	return w.JobUpdate(ctx, p)
}

func (w *Writer) saveWaits(ctx context.Context, c lifecycle.Changes) error {
	var p db.JobUpdateWaitsParams
	for _, change := range c.Jobs {
		job, was := change.After, change.Before
		if job.Parents == was.Parents && job.Gang == was.Gang && job.StartAt.Equal(was.StartAt) &&
			job.Held == was.Held && job.LiftedStop == was.LiftedStop && job.Idle == was.Idle && job.IdleSince.Equal(was.IdleSince) {
			continue
		}
		p.ID = append(p.ID, int64(job.ID))
		p.StartAt = append(p.StartAt, zeronull.Timestamptz(job.StartAt))
		p.Unmet = append(p.Unmet, arrayText(UnmetColumn(job.Parents)))
		p.PerTask = append(p.PerTask, job.Parents.PerTask)
		p.GangState = append(p.GangState, arrayText(gangColumn(job.Gang)))
		p.Unscanned = append(p.Unscanned, job.Parents.Unscanned)
		p.Held = append(p.Held, job.Held)
		p.LiftedStop = append(p.LiftedStop, int16(job.LiftedStop))
		p.Idle = append(p.Idle, job.Idle)
		p.IdleSince = append(p.IdleSince, zeronull.Timestamptz(job.IdleSince))
	}
	if len(p.ID) == 0 {
		return nil
	}
	return w.JobUpdateWaits(ctx, p)
}

func (w *Writer) savePools(ctx context.Context, c lifecycle.Changes) error {
	var p db.PoolUpdateParams
	for _, change := range c.Jobs {
		pool := change.After.Pool
		if pool == change.Before.Pool {
			continue
		}
		p.ID = append(p.ID, int64(change.After.ID))
		p.Size = append(p.Size, pool.Size)
		p.Workers = append(p.Workers, pool.Workers)
		p.Units = append(p.Units, pool.Units)
		p.Held = append(p.Held, pool.Delayed)
		p.ResumeAt = append(p.ResumeAt, zeronull.Timestamptz(pool.ResumeAt))
		p.Crashes = append(p.Crashes, pool.Crashes)
		p.CrashedAt = append(p.CrashedAt, zeronull.Timestamptz(pool.CrashedAt))
	}
	if len(p.ID) == 0 {
		return nil
	}
	return w.PoolUpdate(ctx, p)
}

func (w *Writer) saveQueueCounts(ctx context.Context, c lifecycle.Changes) error {
	pending, running := map[string]int64{}, map[string]int64{}
	for _, change := range c.Jobs {
		queue := w.Jobs[int64(change.After.ID)].Queue
		pending[queue] += int64(change.After.Counts.Pending - change.Before.Counts.Pending)
		running[queue] += int64(change.After.Counts.Running - change.Before.Counts.Running)
	}
	if len(pending) == 0 {
		return nil
	}
	names := slices.Collect(maps.Keys(pending))
	return w.QueueAddCounts(ctx, names,
		Each(names, func(name string) int64 { return pending[name] }),
		Each(names, func(name string) int64 { return running[name] }))
}

func (w *Writer) saveTasks(ctx context.Context, c lifecycle.Changes) error {
	var p db.LiveTaskPutParams
	var endedJobs []int64
	var endedIndexes []int32
	for _, task := range c.Tasks {
		if !task.Phase.Live() {
			endedJobs, endedIndexes = append(endedJobs, int64(task.ID.Job)), append(endedIndexes, task.ID.Index)
			continue
		}
		attempt := task.Attempt
		p.JobID = append(p.JobID, int64(task.ID.Job))
		p.Index = append(p.Index, task.ID.Index)
		p.Phase = append(p.Phase, string(task.Phase))
		p.Failures = append(p.Failures, task.Failures)
		p.FreeRetries = append(p.FreeRetries, task.FreeRetries)
		p.Suspect = append(p.Suspect, task.Suspect)
		p.WakeAt = append(p.WakeAt, zeronull.Timestamptz(task.WakeAt))
		p.Attempt = append(p.Attempt, attempt.Number)
		p.Nonce = append(p.Nonce, int64(attempt.Nonce))
		p.AgentID = append(p.AgentID, attempt.AgentID)
		p.Hostname = append(p.Hostname, attempt.Hostname)
		p.ExecutorID = append(p.ExecutorID, attempt.ExecutorID)
		p.Units = append(p.Units, attempt.Units)
		p.Ports = append(p.Ports, arrayText(attempt.Ports))
		p.AssignedAt = append(p.AssignedAt, zeronull.Timestamptz(cmp.Or(attempt.AssignedAt, w.Now))) // A ready task may have had no attempt.
		p.StartedAt = append(p.StartedAt, zeronull.Timestamptz(attempt.StartedAt))
		p.UnreachableAt = append(p.UnreachableAt, zeronull.Timestamptz(attempt.UnreachableAt))
		p.KillAt = append(p.KillAt, zeronull.Timestamptz(attempt.Kill.At))
		p.BundleFirst, p.BundleSize = append(p.BundleFirst, attempt.Bundle.First), append(p.BundleSize, attempt.Bundle.Size)
		p.KillFor = append(p.KillFor, int64(attempt.Kill.For))
		p.KillCause = append(p.KillCause, int16(attempt.Kill.Cause))
	}
	if len(p.JobID) > 0 {
		if err := w.LiveTaskPut(ctx, p); err != nil {
			return err
		}
	}
	if len(endedJobs) == 0 {
		return nil
	}
	return w.LiveTaskDelete(ctx, endedJobs, endedIndexes)
}

func arrayText(numbers []int32) string {
	return "{" + strings.Join(Each(numbers, func(n int32) string { return strconv.Itoa(int(n)) }), ",") + "}"
}

func (w *Writer) saveAttempts(ctx context.Context, c lifecycle.Changes) error {
	if len(c.Ended) == 0 {
		return nil
	}
	var p db.AttemptInsertParams
	for _, task := range c.Ended {
		a := &task.Attempt
		p.JobID = append(p.JobID, int64(task.ID.Job))
		p.Index = append(p.Index, task.ID.Index)
		p.Attempt = append(p.Attempt, a.Number)
		p.Nonce = append(p.Nonce, int64(a.Nonce))
		p.AgentID = append(p.AgentID, a.AgentID)
		p.Hostname = append(p.Hostname, a.Hostname)
		p.ExecutorID = append(p.ExecutorID, a.ExecutorID)
		p.Units = append(p.Units, a.Units)
		p.Ports = append(p.Ports, arrayText(a.Ports))
		p.AssignedAt = append(p.AssignedAt, zeronull.Timestamptz(a.AssignedAt))
		p.StartedAt = append(p.StartedAt, zeronull.Timestamptz(a.StartedAt))
		p.EndedAt = append(p.EndedAt, zeronull.Timestamptz(a.EndedAt))
		p.Outcome = append(p.Outcome, int16(a.End.Outcome))
		p.ExitCode = append(p.ExitCode, a.End.ExitCode)
		p.Reason = append(p.Reason, storable(a.End.Reason))
		p.StderrTail = append(p.StderrTail, storable(a.End.StderrTail))
		p.BundleFirst, p.BundleSize = append(p.BundleFirst, a.Bundle.First), append(p.BundleSize, a.Bundle.Size)
		p.PeakMemory = append(p.PeakMemory, a.PeakMemory)
		p.CpuTime = append(p.CpuTime, a.CPUTime)
		p.TaskEnd = append(p.TaskEnd, taskEnd(task.Phase))
	}
	return w.AttemptInsert(ctx, p)
}

// saveGangs needs no sweep, since a gang is small.
func (w *Writer) saveGangs(ctx context.Context, c lifecycle.Changes) (err error) {
	if len(c.Broken) > 0 {
		err = w.LiveTaskWakeOpen(ctx, zeronull.Timestamptz(w.Now), jobNumbers(c.Broken))
	}
	if len(c.Regrouped) > 0 {
		err = cmp.Or(err, w.LiveTaskRegroup(ctx, jobNumbers(c.Regrouped)))
	}
	return err
}

func jobNumbers(ids []lifecycle.JobID) []int64 {
	return Each(ids, func(id lifecycle.JobID) int64 { return int64(id) })
}

func taskEnd(phase lifecycle.Phase) string {
	if phase.Live() {
		return ""
	}
	return string(phase)
}

// storable replaces the one character that Postgres refuses in text.
func storable(text string) string { return strings.ReplaceAll(text, "\x00", "\uFFFD") }

func (w *Writer) saveResults(ctx context.Context, c lifecycle.Changes) error {
	var p db.ResultInsertParams
	for _, task := range c.Ended {
		if result := task.Attempt.End.Result; len(result) > 0 {
			p.JobID, p.Index = append(p.JobID, int64(task.ID.Job)), append(p.Index, task.ID.Index)
			p.Attempt, p.Data = append(p.Attempt, task.Attempt.Number), append(p.Data, []byte(result))
		}
	}
	if len(p.Data) == 0 {
		return nil
	}
	return w.ResultInsert(ctx, p)
}
