package schedules

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/schedule"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/services/job-queue/internal/access"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
	"github.com/tender-scheduler/tender/services/job-queue/internal/submit"
)

const maxSchedules = 20_000

// change runs fn on a schedule of the caller's, under the submit lock.
func (s *Service) change(ctx context.Context, name string, fn func(*store.Writer, *draft) error) error {
	return s.Store.WriteSchedules(ctx, func(w *store.Writer) error {
		row, err := readOwn(ctx, w, name)
		if err != nil {
			return err
		}
		return fn(w, &draft{Schedule: row})
	})
}

func readOwn(ctx context.Context, w *store.Writer, name string) (db.Schedule, error) {
	row, err := read(ctx, w.Queries, name)
	if err == nil && !mayChange(ctx, row) {
		err = status.Errorf(codes.PermissionDenied, "schedule %s belongs to %s: only its owner or an admin may do this", name, row.Owner)
	}
	return row, err
}

// PutSchedule implements the API.
func (s *Service) PutSchedule(ctx context.Context, req *tenderv1.PutScheduleRequest) (*tenderv1.PutScheduleResponse, error) {
	given := req.GetSchedule()
	order := orderOf(access.CallerOf(ctx), given.GetName(), given.GetJobs(), "schedule.jobs", time.Now())
	// The label and the variable may take a job past a limit.
	stamped := schedule.Settings(given)
	stamped.Name, stamped.Jobs = given.GetName(), store.Each(order.Submissions, func(s submit.Submission) *tenderv1.JobSpec { return s.Spec })
	if err := cmp.Or(validation.Check(&tenderv1.PutScheduleRequest{Schedule: stamped}), s.Webhooks.Check("schedule", given.GetNotify())); err != nil {
		return nil, err
	}
	var resp tenderv1.PutScheduleResponse
	return &resp, s.Store.WriteSchedules(ctx, func(w *store.Writer) error {
		old, err := readOwn(ctx, w, given.GetName())
		if status.Code(err) == codes.NotFound {
			err = checkRoom(ctx, w)
		}
		if err != nil {
			return err
		} else if err := s.Submitter.Check(ctx, w, order); err != nil {
			return err
		} else if err := s.put(ctx, w, old, given); err != nil {
			return err
		}
		resp.Schedule, err = describeWithJobs(ctx, w.Queries, given.GetName())
		return err
	})
}

func checkRoom(ctx context.Context, w *store.Writer) error {
	count, err := w.ScheduleCount(ctx)
	if count >= maxSchedules {
		return status.Errorf(codes.ResourceExhausted, "there are %d schedules, which is the limit", count)
	}
	return err
}

// put keeps the next time unless the times change, so that no deployment costs a run. old is zero for a new schedule.
func (s *Service) put(ctx context.Context, w *store.Writer, old db.Schedule, given *tenderv1.Schedule) error {
	settings := schedule.Settings(given)
	times, unread := schedule.TimesOf(settings)
	encoded, err := proto.Marshal(settings)
	if err = cmp.Or(unread, err); err != nil {
		return err
	}
	owner, groups := access.CallerOf(ctx).Name, access.GroupsOf(ctx)
	if keeps, err := s.keepsOwner(ctx, w, old, given); err != nil {
		return err
	} else if keeps {
		owner, groups = old.Owner, old.Groups
	}
	row, err := w.SchedulePut(ctx, db.SchedulePutParams{
		Name: given.GetName(), Owner: owner, Groups: groups, Settings: encoded, Overlap: int16(settings.GetOverlap()),
		Paused: given.GetPaused(), Weight: int32(proto.Size(given) + jobWeight*len(given.GetJobs())), NextAt: zeronull.Timestamptz(times.Next(w.Now)),
	})
	if err != nil {
		return err
	} else if err := putJobs(ctx, w, row.ID, given.GetJobs()); err != nil || old.ID == 0 {
		return err
	}
	d := &draft{Schedule: row}
	oldSettings, oldTimes, _ := settingsOf(old) // A damaged one has no times.
	paused := *cmp.Or(given.Paused, &old.Paused)
	if paused && !old.Paused {
		err = d.skipWaiting(ctx, w)
	}
	d.move(w.Now, oldTimes, times, !schedule.SameTimes(oldSettings, settings), paused)
	return errors.Join(err, s.save(ctx, w, d))
}

// keepsOwner reports whether an admin sets another's schedule with the jobs that it has, and its owner may still run those.
// Other jobs could hold the admin's secrets, which the owner must not get.
func (s *Service) keepsOwner(ctx context.Context, w *store.Writer, old db.Schedule, given *tenderv1.Schedule) (bool, error) {
	if old.ID == 0 || old.Owner == access.CallerOf(ctx).Name {
		return false, nil
	}
	stored, err := w.ScheduleJobsList(ctx, []int64{old.ID})
	if err != nil || len(stored) == 0 {
		return false, err
	}
	jobs, _ := wholeJobs(w, stored[0]) // Damaged ones equal none.
	volumes, err := store.ReadAllowedVolumes(ctx, w.Queries)
	_, refusal := s.ownerOf(old, jobs, volumes)
	return refusal == nil && proto.Equal(&tenderv1.Schedule{Jobs: jobs}, &tenderv1.Schedule{Jobs: given.GetJobs()}), err
}

// move gives a schedule other times, or pauses or resumes it. The old times that have come, and will
// now never fire, get a record. Those of a pause get one when it ends.
func (d *draft) move(now time.Time, old, times schedule.Times, changed, paused bool) {
	if changed || old == nil || d.Paused && !paused {
		record := schedule.Record{Outcome: tenderv1.RunOutcome_RUN_OUTCOME_SKIPPED, Reason: schedule.Changed}
		if d.Paused {
			record.Reason = schedule.Paused
		}
		if old != nil {
			record.Span = schedule.Through(old, time.Time(d.NextAt), now)
		}
		if record.Count > 0 {
			d.add(record, "")
		}
		// The clock of a new primary may be behind.
		d.NextAt = zeronull.Timestamptz(times.Next(slices.MaxFunc([]time.Time{now, time.Time(d.Through)}, time.Time.Compare)))
	}
	d.Paused = paused
}

// PauseSchedule implements the API.
func (s *Service) PauseSchedule(ctx context.Context, req *tenderv1.PauseScheduleRequest) (*tenderv1.PauseScheduleResponse, error) {
	paused, err := s.setPaused(ctx, req.GetName(), true)
	return &tenderv1.PauseScheduleResponse{Schedule: paused}, err
}

// ResumeSchedule implements the API.
func (s *Service) ResumeSchedule(ctx context.Context, req *tenderv1.ResumeScheduleRequest) (*tenderv1.ResumeScheduleResponse, error) {
	resumed, err := s.setPaused(ctx, req.GetName(), false)
	return &tenderv1.ResumeScheduleResponse{Schedule: resumed}, err
}

func (s *Service) setPaused(ctx context.Context, name string, paused bool) (reply *tenderv1.Schedule, err error) {
	err = s.change(ctx, name, func(w *store.Writer, d *draft) error {
		_, times, err := settingsOf(d.Schedule)
		if err == nil && paused {
			err = d.skipWaiting(ctx, w)
		}
		if err != nil {
			return err
		}
		d.move(w.Now, times, times, false, paused)
		if err := s.save(ctx, w, d); err != nil {
			return err
		}
		reply, err = describeWithJobs(ctx, w.Queries, name)
		return err
	})
	return reply, err
}

// DeleteSchedule implements the API.
func (s *Service) DeleteSchedule(ctx context.Context, req *tenderv1.DeleteScheduleRequest) (*tenderv1.DeleteScheduleResponse, error) {
	return &tenderv1.DeleteScheduleResponse{}, s.change(ctx, req.GetName(), func(w *store.Writer, d *draft) error { return w.ScheduleDelete(ctx, d.ID) })
}
