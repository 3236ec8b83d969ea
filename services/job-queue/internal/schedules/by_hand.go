package schedules

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/schedule"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

const maxAsked = 1000

// RunSchedule implements the API.
func (s *Service) RunSchedule(ctx context.Context, req *tenderv1.RunScheduleRequest) (*tenderv1.RunScheduleResponse, error) {
	requestID := cmp.Or(req.GetRequestId(), rand.Text())
	var row db.Schedule
	err := s.change(ctx, req.GetName(), func(w *store.Writer, d *draft) error {
		row = d.Schedule
		if earlier, err := w.ScheduleRunListByRequest(ctx, d.ID, requestID); err != nil || len(earlier) > 0 {
			return err
		}
		times, err := timesToRun(ctx, w, d.Schedule, req)
		if err != nil {
			return err
		} else if int(d.Asked)+len(times) > maxAsked {
			return status.Errorf(codes.ResourceExhausted, "%d runs by hand wait already, and the limit is %d", d.Asked, maxAsked)
		}
		for _, at := range times {
			d.add(schedule.Record{Span: schedule.Only(at), Outcome: tenderv1.RunOutcome_RUN_OUTCOME_WAITING, Reason: schedule.Overlapped}, requestID)
		}
		return s.save(ctx, w, d)
	})
	if err != nil {
		return nil, err
	}
	_, _ = s.fireDue(ctx) // so that the reply has the first one's jobs. The runs are stored, and any replica would carry them on.
	var resp tenderv1.RunScheduleResponse
	return &resp, s.Store.Read(ctx, func(q *db.Queries) error {
		runs, err := q.ScheduleRunListByRequest(ctx, row.ID, requestID)
		if err == nil {
			resp.Runs, err = describeRuns(ctx, q, runs, row)
		}
		return err
	})
}

// timesToRun leaves out those that have fired or wait to, unless the request asks for them again.
func timesToRun(ctx context.Context, w *store.Writer, row db.Schedule, req *tenderv1.RunScheduleRequest) ([]time.Time, error) {
	_, times, err := settingsOf(row)
	if err != nil {
		return nil, err
	}
	all, err := timesAsked(times, req, w.Now)
	if err != nil || req.GetAgain() || req.GetAt() == nil && req.GetFrom() == nil {
		return all, err
	}
	taken, err := w.ScheduleRunListTaken(ctx, row.ID, store.Each(all, func(at time.Time) zeronull.Timestamptz { return zeronull.Timestamptz(at) }))
	all = slices.DeleteFunc(all, func(at time.Time) bool {
		comes := !row.Paused && !at.Before(time.Time(row.NextAt)) && times.Next(at.Add(-time.Second)).Equal(at) // It is about to fire by itself.
		return comes || slices.ContainsFunc(taken, func(other zeronull.Timestamptz) bool { return at.Equal(time.Time(other)) })
	})
	if err == nil && len(all) == 0 {
		err = status.Error(codes.FailedPrecondition, "each such time has fired, or is about to: to run it once more, set `again` (--again)")
	}
	return all, err
}

func timesAsked(times schedule.Times, req *tenderv1.RunScheduleRequest, now time.Time) (all []time.Time, _ error) {
	refuse := func(field, message string) ([]time.Time, error) {
		return nil, validation.Error{{Field: field, Message: message}}
	}
	switch at := req.GetAt(); {
	case at != nil && req.GetFrom() != nil:
		return refuse("at", "give either at or from")
	case req.GetTo() != nil && req.GetFrom() == nil:
		return refuse("to", "goes only with from")
	case at.AsTime().After(now), at.GetSeconds() < 0:
		return refuse("at", "must be a past time, since 1970")
	case req.GetFrom().GetSeconds() < 0:
		return refuse("from", "must be a time since 1970")
	case at != nil:
		return []time.Time{at.AsTime().Truncate(time.Second)}, nil
	case req.GetFrom() == nil:
		return []time.Time{now.Truncate(time.Second)}, nil
	case req.GetTo() != nil && req.GetTo().AsTime().Before(now):
		now = req.GetTo().AsTime()
	}
	for at := times.Next(req.GetFrom().AsTime().Add(-time.Nanosecond)); !at.After(now); at = times.Next(at) {
		if all = append(all, at); len(all) > maxAsked {
			return refuse("from", fmt.Sprintf("the range has over %d of the schedule's times", maxAsked))
		}
	}
	if len(all) == 0 {
		return refuse("from", "the range has no past time of the schedule")
	}
	return all, nil
}
