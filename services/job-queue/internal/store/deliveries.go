package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/notify"
	"github.com/tender-scheduler/tender/internal/core/schedule"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// jobsPerNotice is how many of a run's jobs its notice names at most.
const jobsPerNotice = 10

// Deliver stores a delivery of a notice for each of the webhooks that want its end.
func (w *Writer) Deliver(ctx context.Context, to []*tenderv1.Notify, notice *tenderv1.Notice) error {
	webhooks := notify.Webhooks(to, notice.GetEnd())
	if len(webhooks) == 0 {
		return nil
	}
	notice.Time, w.savedDeliveries = Timestamp(w.Now), true
	encoded, err := proto.Marshal(notice)
	return errors.Join(err, w.DeliveryInsert(ctx, webhooks, slices.Repeat([][]byte{encoded}, len(webhooks))))
}

// saveDeliveries tells of the jobs that have just ended, and of the runs that have ended with them.
func (w *Writer) saveDeliveries(ctx context.Context, c lifecycle.Changes) error {
	var ended []lifecycle.Job
	for _, change := range c.Jobs {
		if w.Jobs[int64(change.After.ID)].Notifies && change.After.Ended() && !change.Before.Ended() {
			ended = append(ended, change.After)
		}
	}
	schedules := map[int64]string{} // by a run's first job
	for jobs := range slices.Chunk(ended, SpecsPerRead) {
		specs, err := ReadSpecs(ctx, w.Queries, Each(jobs, idOf))
		if err != nil {
			return err
		}
		for _, job := range jobs {
			stored := specs[idOf(job)]
			notice := &tenderv1.Notice{End: notify.EndOf(job), Owner: stored.Owner, Jobs: []*tenderv1.EndedJob{endedJob(job, stored.Spec)}}
			if err := w.Deliver(ctx, stored.Spec.GetNotify(), notice); err != nil {
				return err
			}
			if name := stored.Spec.GetLabels()[schedule.Label]; name != "" {
				schedules[cmp.Or(w.Jobs[idOf(job)].Workflow, idOf(job))] = name
			}
		}
	}
	if len(schedules) == 0 {
		return nil
	}
	firsts := slices.Collect(maps.Keys(schedules))
	runs, err := w.ScheduleRunListEnded(ctx, Each(firsts, func(first int64) string { return schedules[first] }), firsts)
	for _, run := range runs {
		err = cmp.Or(err, w.deliverRun(ctx, run, ended))
	}
	return err
}

func (w *Writer) deliverRun(ctx context.Context, run db.ScheduleRunListEndedRow, justEnded []lifecycle.Job) error {
	jobs := slices.DeleteFunc(slices.Clone(justEnded), func(job lifecycle.Job) bool { return idOf(job) != run.FirstJob })
	if run.LastJob > run.FirstJob {
		rows, err := w.JobListByWorkflow(ctx, run.FirstJob)
		if jobs = Each(rows, JobOf); err != nil {
			return err
		}
	}
	var settings tenderv1.Schedule
	_ = proto.Unmarshal(run.Settings, &settings) // A damaged schedule must not keep its jobs from ending.
	notice := &tenderv1.Notice{
		End: notify.EndOf(jobs...), Owner: run.Owner, Schedule: run.Name,
		ScheduledAt: Timestamp(time.Time(run.ScheduledAt)), Workflow: lifecycle.JobID(run.FirstJob).String(),
	}
	jobs = slices.DeleteFunc(jobs, func(job lifecycle.Job) bool {
		return job.State() != tenderv1.JobState_JOB_STATE_FAILED && job.State() != tenderv1.JobState_JOB_STATE_KILLED
	})
	jobs = jobs[:min(len(jobs), jobsPerNotice)]
	specs, err := ReadSpecs(ctx, w.Queries, Each(jobs, idOf))
	notice.Jobs = Each(jobs, func(job lifecycle.Job) *tenderv1.EndedJob { return endedJob(job, specs[idOf(job)].Spec) })
	return cmp.Or(err, w.Deliver(ctx, settings.GetNotify(), notice))
}

func idOf(job lifecycle.Job) int64 { return int64(job.ID) }

func endedJob(job lifecycle.Job, spec *tenderv1.JobSpec) *tenderv1.EndedJob {
	return &tenderv1.EndedJob{
		Id: job.ID.String(), Name: spec.GetName(), Queue: spec.GetQueue(), Labels: spec.GetLabels(), State: job.State(), Tasks: CountsMessage(job.Counts),
	}
}
