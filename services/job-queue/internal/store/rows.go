package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// JobOf is a row as the state machine has it.
func JobOf(row db.Job) lifecycle.Job {
	return lifecycle.Job{
		ID: lifecycle.JobID(row.ID),
		Policy: lifecycle.Policy{
			Count: row.Count, MaxParallel: row.MaxParallel, MaxFailures: row.MaxFailures,
			RetryLimit: row.RetryLimit, Backoff: row.Backoff, MaxBackoff: row.MaxBackoff,
			Timeout: row.Timeout, AtMostOnce: row.AtMostOnce, UnreachableGrace: row.UnreachableGrace, Fatal: lifecycle.ExitCodes(row.FatalCodes),
			Gang: row.Gang,
		},
		Counts: lifecycle.Counts{
			Pending: row.Pending, Running: row.Running, Succeeded: row.Succeeded, Failed: row.Failed, Killed: row.Killed, Skipped: row.Skipped,
		},
		Begun:      row.Begun,
		Ready:      row.Ready,
		Suspects:   row.Suspects,
		Stop:       tenderv1.StopCause(row.StopCause),
		StartedAt:  time.Time(row.StartedAt),
		EndedAt:    time.Time(row.EndedAt),
		IdleSince:  time.Time(row.IdleSince),
		Idle:       row.Idle,
		LiftedStop: tenderv1.StopCause(row.LiftedStop),
		Held:       row.Held,
		StartAt:    time.Time(row.StartAt),
		Parents:    parentsOf(row),
		Gang:       gangOf(row),
		Pool: lifecycle.Pool{
			Kind: lifecycle.PoolKind(row.PoolKind), Size: row.PoolSize, Workers: row.PoolWorkers, Units: row.PoolUnits,
			Delayed: row.PoolHeld, ResumeAt: time.Time(row.ResumeAt), Crashes: row.Crashes, CrashedAt: time.Time(row.CrashedAt),
		},
	}
}

func gangOf(row db.Job) lifecycle.Gang {
	var n [3]int32
	copy(n[:], row.GangState)
	return lifecycle.Gang{Endings: lifecycle.Endings(n[0]), Failures: n[1], FreeRetries: n[2]}
}

func gangColumn(g lifecycle.Gang) []int32 {
	if g == (lifecycle.Gang{}) {
		return nil
	}
	return []int32{int32(g.Endings), g.Failures, g.FreeRetries}
}

func parentsOf(row db.Job) lifecycle.Parents {
	var n [6]int32
	copy(n[:], row.Unmet)
	return lifecycle.Parents{
		Jobs:    lifecycle.Unmet{Waiting: n[0], Failed: n[1], NotNeeded: n[2]},
		Tasks:   lifecycle.Unmet{Waiting: n[3], Failed: n[4], NotNeeded: n[5]},
		PerTask: row.PerTask, Unscanned: row.Unscanned,
	}
}

// UnmetColumn is how a job's row has its unmet dependencies.
func UnmetColumn(p lifecycle.Parents) []int32 {
	if p.Jobs == (lifecycle.Unmet{}) && p.Tasks == (lifecycle.Unmet{}) {
		return []int32{}
	}
	return []int32{p.Jobs.Waiting, p.Jobs.Failed, p.Jobs.NotNeeded, p.Tasks.Waiting, p.Tasks.Failed, p.Tasks.NotNeeded}
}

// LiveTaskOf is a row as the state machine has it.
func LiveTaskOf(row db.LiveTask) lifecycle.Task {
	return lifecycle.Task{
		ID:          lifecycle.TaskID{Job: lifecycle.JobID(row.JobID), Index: row.Index},
		Phase:       lifecycle.Phase(row.Phase),
		Failures:    row.Failures,
		FreeRetries: row.FreeRetries,
		Suspect:     row.Suspect,
		WakeAt:      time.Time(row.WakeAt),
		Attempt: lifecycle.Attempt{
			Number: row.Attempt,
			Nonce:  uint32(row.Nonce),
			Place: lifecycle.Place{
				AgentID: row.AgentID, Hostname: row.Hostname, Ports: row.Ports, ExecutorID: row.ExecutorID, Units: row.Units,
				Bundle: lifecycle.Bundle{First: row.BundleFirst, Size: row.BundleSize},
			},
			AssignedAt:    time.Time(row.AssignedAt),
			StartedAt:     time.Time(row.StartedAt),
			UnreachableAt: time.Time(row.UnreachableAt),
			Kill:          lifecycle.Kill{At: time.Time(row.KillAt), Cause: lifecycle.KillCause(row.KillCause), For: lifecycle.JobID(row.KillFor)},
			PeakMemory:    row.PeakMemory,
			CPUTime:       row.CpuTime,
		},
	}
}

// Each maps rows, or takes one column from them for a statement over arrays.
func Each[In, Out any](items []In, convert func(In) Out) []Out {
	out := make([]Out, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

// Distinct sorts keys, and leaves out repeats.
func Distinct[Key cmp.Ordered](keys []Key) []Key {
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// SetOf is for looking names up.
func SetOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// Timestamp is nil for the zero time.
func Timestamp(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}

// CountsMessage is the API's form.
func CountsMessage(c lifecycle.Counts) *tenderv1.TaskCounts {
	return &tenderv1.TaskCounts{Pending: c.Pending, Running: c.Running, Succeeded: c.Succeeded, Failed: c.Failed, Killed: c.Killed, Skipped: c.Skipped}
}

// TaskMessage leaves the attempts to its caller.
func TaskMessage(task lifecycle.Task) *tenderv1.Task {
	msg := &tenderv1.Task{Index: task.ID.Index, State: task.Phase.State()}
	if task.Phase == lifecycle.Backoff {
		msg.RetryAt = Timestamp(task.WakeAt)
	}
	return msg
}

// AttemptMessage is the API's form.
func AttemptMessage(task lifecycle.TaskID, a lifecycle.Attempt) *tenderv1.Attempt {
	msg := &tenderv1.Attempt{
		Number:      a.Number,
		State:       a.State(),
		Hostname:    a.Hostname,
		AgentId:     a.AgentID,
		MesosTaskId: a.MesosTaskID(task),
		Ports:       a.Ports,
		ExecutorId:  a.ExecutorID,
		Units:       a.Units,
		Outcome:     a.End.Outcome,
		Reason:      a.End.Reason,
		StderrTail:  a.End.StderrTail,
		AssignedAt:  Timestamp(a.AssignedAt),
		StartedAt:   Timestamp(a.StartedAt),
		EndedAt:     Timestamp(a.EndedAt),
	}
	if a.PeakMemory > 0 {
		msg.PeakMemoryBytes, msg.CpuTime = a.PeakMemory, durationpb.New(a.CPUTime)
	}
	if a.End.Exited() {
		msg.ExitCode = new(a.End.ExitCode)
	}
	return msg
}

// eventMessage leaves out what the event's row has columns for.
func eventMessage(e lifecycle.Event) *tenderv1.Event {
	msg := &tenderv1.Event{JobState: e.Job.State(), Counts: CountsMessage(e.Job.Counts)}
	if e.AboutAttempt() {
		e.Task.Attempt.End.StderrTail = ""
		msg.Task = TaskMessage(e.Task)
		msg.Task.Attempts = []*tenderv1.Attempt{AttemptMessage(e.Task.ID, e.Task.Attempt)}
	}
	return msg
}

// OwnedSpec is a stored spec, and whose it is.
type OwnedSpec struct {
	Owner string
	Spec  *tenderv1.JobSpec
	// Damaged is set if the spec cannot be decoded. Spec is then empty.
	Damaged bool
}

// DamagedSpec is what users are told of such a job.
const DamagedSpec = "its spec is damaged in Postgres: submit it again"

// SpecsPerRead bounds the memory of one who goes through many specs, and keeps little of each.
const SpecsPerRead = 64

// ReadSpecs reads specs by job. They lack their secrets' values.
func ReadSpecs(ctx context.Context, q *db.Queries, ids []int64) (map[int64]OwnedSpec, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	rows, err := q.JobSpecListByID(ctx, ids)
	if err != nil {
		return nil, err
	}
	specs := make(map[int64]OwnedSpec, len(rows))
	for _, row := range rows {
		stored := OwnedSpec{Owner: row.Owner, Spec: &tenderv1.JobSpec{}}
		if stored.Damaged = proto.Unmarshal(row.Spec, stored.Spec) != nil; stored.Damaged {
			proto.Reset(stored.Spec)
		}
		specs[row.JobID] = stored
	}
	return specs, nil
}
