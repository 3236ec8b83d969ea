// Package schedules stores schedules, and fires them. Package schedule decides when.
package schedules

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/schedule"
	"github.com/tender-scheduler/tender/services/job-queue/internal/access"
	"github.com/tender-scheduler/tender/services/job-queue/internal/paging"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
	"github.com/tender-scheduler/tender/services/job-queue/internal/submit"
	"github.com/tender-scheduler/tender/services/job-queue/internal/webhooks"
)

// Service is one replica's ScheduleService.
type Service struct {
	tenderv1.UnimplementedScheduleServiceServer
	Store      *store.Store
	Submitter  *submit.Submitter
	Authorizer *access.Authorizer
	Webhooks   *webhooks.File
	// Retention is how long the records before a schedule's last keptRuns stay. Zero is for ever.
	Retention time.Duration

	alarm *time.Timer
}

func read(ctx context.Context, q *db.Queries, name string) (db.Schedule, error) {
	row, err := q.ScheduleGet(ctx, name)
	if errors.Is(err, pgx.ErrNoRows) {
		return row, status.Errorf(codes.NotFound, "there is no schedule %.128q", name)
	}
	return row, err
}

var errDamaged = status.Error(codes.FailedPrecondition, "the schedule is damaged in Postgres, or this release does not know its zone: set it again")

// storedSettings are empty if they are damaged, which the schedule's runs say.
func storedSettings(row db.Schedule) *tenderv1.Schedule {
	var settings tenderv1.Schedule
	if proto.Unmarshal(row.Settings, &settings) != nil {
		return &tenderv1.Schedule{}
	}
	return &settings
}

func settingsOf(row db.Schedule) (*tenderv1.Schedule, schedule.Times, error) {
	settings := storedSettings(row)
	times, err := schedule.TimesOf(settings)
	if err != nil {
		return settings, nil, errDamaged
	}
	return settings, times, nil
}

func mayChange(ctx context.Context, row db.Schedule) bool {
	caller := access.CallerOf(ctx)
	return caller.IsAdmin() || caller.Name == row.Owner
}

// GetSchedule implements the API.
func (s *Service) GetSchedule(ctx context.Context, req *tenderv1.GetScheduleRequest) (*tenderv1.GetScheduleResponse, error) {
	var resp tenderv1.GetScheduleResponse
	return &resp, s.Store.Read(ctx, func(q *db.Queries) (err error) {
		resp.Schedule, err = describeWithJobs(ctx, q, req.GetName())
		return err
	})
}

// ListSchedules implements the API. A page's token is the last name before it.
func (s *Service) ListSchedules(ctx context.Context, req *tenderv1.ListSchedulesRequest) (*tenderv1.ListSchedulesResponse, error) {
	var resp tenderv1.ListSchedulesResponse
	size := paging.Size(req.GetPageSize())
	return &resp, s.Store.Read(ctx, func(q *db.Queries) error {
		rows, err := q.ScheduleList(ctx, req.GetPageToken(), size+1)
		if err != nil {
			return err
		} else if len(rows) > int(size) {
			rows, resp.NextPageToken = rows[:size], rows[size-1].Name
		}
		resp.Schedules, err = describe(ctx, q, rows)
		return err
	})
}

// ListScheduleRuns implements the API.
func (s *Service) ListScheduleRuns(ctx context.Context, req *tenderv1.ListScheduleRunsRequest) (*tenderv1.ListScheduleRunsResponse, error) {
	before, err := paging.ParseToken(req.GetPageToken(), int64(math.MaxInt64))
	if err != nil {
		return nil, err
	}
	var resp tenderv1.ListScheduleRunsResponse
	size := paging.Size(req.GetPageSize())
	return &resp, s.Store.Read(ctx, func(q *db.Queries) error {
		row, err := read(ctx, q, req.GetName())
		if err != nil {
			return err
		}
		runs, err := q.ScheduleRunList(ctx, row.ID, before, size+1)
		if err != nil {
			return err
		} else if len(runs) > int(size) {
			runs, resp.NextPageToken = runs[:size], paging.Token(runs[size-1].Number)
		}
		resp.Runs, err = describeRuns(ctx, q, runs, row)
		return err
	})
}

const laterTimes = 4

func describeWithJobs(ctx context.Context, q *db.Queries, name string) (*tenderv1.Schedule, error) {
	row, err := read(ctx, q, name)
	if err != nil {
		return nil, err
	}
	described, err := describe(ctx, q, []db.Schedule{row})
	if err != nil {
		return nil, err
	}
	if _, times, err := settingsOf(row); err == nil && !row.Paused {
		for at := time.Time(row.NextAt); len(described[0].GetLaterTimes()) < laterTimes; {
			at = times.Next(at)
			described[0].LaterTimes = append(described[0].LaterTimes, timestamppb.New(at))
		}
	}
	stored, err := q.ScheduleJobsList(ctx, []int64{row.ID})
	for _, jobs := range stored {
		described[0].Jobs, _ = bareJobs(jobs) // Its runs say so if they are damaged.
	}
	return described[0], err
}

func describe(ctx context.Context, q *db.Queries, rows []db.Schedule) ([]*tenderv1.Schedule, error) {
	last, err := q.ScheduleRunListLast(ctx, store.Each(rows, func(row db.Schedule) int64 { return row.ID }))
	if err != nil {
		return nil, err
	}
	runs, err := describeRuns(ctx, q, last, rows...)
	lastRuns := map[int64]*tenderv1.ScheduleRun{}
	for i, run := range runs {
		lastRuns[last[i].ScheduleID] = run
	}
	return store.Each(rows, func(row db.Schedule) *tenderv1.Schedule {
		message := storedSettings(row)
		message.Name, message.Owner, message.Paused, message.LastRun = row.Name, row.Owner, &row.Paused, lastRuns[row.ID]
		if !row.Paused {
			message.NextTime = timestamppb.New(time.Time(row.NextAt))
		}
		return message
	}), err
}

// describeRuns keeps a refusal's reason from other users, since it may quote a spec.
func describeRuns(ctx context.Context, q *db.Queries, runs []db.ScheduleRun, of ...db.Schedule) ([]*tenderv1.ScheduleRun, error) {
	rows, err := q.ScheduleRunListStates(ctx,
		store.Each(runs, func(run db.ScheduleRun) int64 { return run.FirstJob }), store.Each(runs, func(run db.ScheduleRun) int64 { return run.LastJob }))
	states, own := map[int64]tenderv1.JobState{}, map[int64]bool{}
	for _, row := range rows {
		states[row.RunFirstJob] = together(row.States)
	}
	for _, row := range of {
		own[row.ID] = mayChange(ctx, row)
	}
	return store.Each(runs, func(run db.ScheduleRun) *tenderv1.ScheduleRun {
		message := &tenderv1.ScheduleRun{
			Number: run.Number, ScheduledAt: timestamppb.New(time.Time(run.ScheduledAt)), Through: timestamppb.New(time.Time(run.Through)), Times: run.Times,
			Outcome: tenderv1.RunOutcome(run.Outcome), RecordedAt: timestamppb.New(time.Time(run.RecordedAt)), ByHand: run.RequestID != "", State: states[run.FirstJob],
		}
		if own[run.ScheduleID] || run.Outcome != refused {
			message.Reason = run.Reason
		}
		if run.Outcome == fired {
			message.FirstJobId, message.LastJobId = lifecycle.JobID(run.FirstJob).String(), lifecycle.JobID(run.LastJob).String()
		}
		return message
	}), err
}

// together is the state of a run whose jobs have these distinct states.
func together(states []int16) tenderv1.JobState {
	has := func(state tenderv1.JobState) bool { return slices.Contains(states, int16(state)) }
	if has(tenderv1.JobState_JOB_STATE_QUEUED) && len(states) > 1 {
		return tenderv1.JobState_JOB_STATE_RUNNING
	}
	for _, state := range []tenderv1.JobState{
		tenderv1.JobState_JOB_STATE_RUNNING, tenderv1.JobState_JOB_STATE_QUEUED, tenderv1.JobState_JOB_STATE_FAILED,
		tenderv1.JobState_JOB_STATE_KILLED, tenderv1.JobState_JOB_STATE_SUCCEEDED, tenderv1.JobState_JOB_STATE_SKIPPED,
	} {
		if has(state) {
			return state
		}
	}
	return tenderv1.JobState_JOB_STATE_UNSPECIFIED
}
