package schedules

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/notify"
	"github.com/tender-scheduler/tender/internal/core/schedule"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// The outcomes, as they are stored.
const (
	fired   = int16(tenderv1.RunOutcome_RUN_OUTCOME_FIRED)
	waiting = int16(tenderv1.RunOutcome_RUN_OUTCOME_WAITING)
	skipped = int16(tenderv1.RunOutcome_RUN_OUTCOME_SKIPPED)
	missed  = int16(tenderv1.RunOutcome_RUN_OUTCOME_MISSED)
	refused = int16(tenderv1.RunOutcome_RUN_OUTCOME_REFUSED)
)

// keptRuns is how many of a schedule's records outlast the retention, so that a monthly one has a past.
const keptRuns = 100

// draft is a schedule's row as a transaction changes it, with the records that it adds or changes.
type draft struct {
	db.Schedule
	runs []*db.ScheduleRun
}

// add gives some times a record. requestID is empty unless it is a run by hand.
func (d *draft) add(r schedule.Record, requestID string) *db.ScheduleRun {
	d.Runs++
	run := &db.ScheduleRun{
		ScheduleID: d.ID, Number: d.Runs, ScheduledAt: zeronull.Timestamptz(r.First), Through: zeronull.Timestamptz(r.Last), Times: r.Count,
		Outcome: int16(r.Outcome), Reason: r.Reason, RequestID: requestID,
	}
	if requestID != "" {
		d.Asked++
	} else if d.Through = run.Through; run.Outcome == waiting {
		d.Held = run.Number
	}
	d.runs = append(d.runs, run)
	return run
}

// takeWaiting gives the held time, or else the first run by hand, another outcome.
func (d *draft) takeWaiting(ctx context.Context, w *store.Writer, outcome int16, reason string) (*db.ScheduleRun, error) {
	run, err := w.ScheduleRunGetWaiting(ctx, d.ID, d.Held)
	if d.Held != 0 {
		d.Held = 0
	} else {
		d.Asked--
	}
	run.Outcome, run.Reason, d.runs = outcome, reason, append(d.runs, &run)
	return &run, err
}

// skipWaiting is part of a pause.
func (d *draft) skipWaiting(ctx context.Context, w *store.Writer) error {
	d.Held, d.Asked = 0, 0
	return w.ScheduleRunSkipWaiting(ctx, schedule.Paused, d.ID)
}

// A lapse is a time that went otherwise than anyone wished. lapseEnds has its end by the outcome that stands for it.
var lapseEnds = map[int16]tenderv1.End{missed: tenderv1.End_END_MISSED, refused: tenderv1.End_END_REFUSED, skipped: tenderv1.End_END_OVERLAPPED}

// lapseOf is 0 for a record that is none. A time that has the last run killed counts as one that was skipped for it.
func (d *draft) lapseOf(run *db.ScheduleRun) int16 {
	replaces := run.Number == d.Held && d.Overlap == int16(tenderv1.Overlap_OVERLAP_REPLACE) && !d.ByHand
	switch {
	case run.Outcome == missed, run.Outcome == refused:
		return run.Outcome
	case run.Reason == schedule.Overlapped && (run.Outcome == skipped || replaces):
		return skipped
	default:
		return 0
	}
}

// Webhooks hear of lapses of one kind once in quietFor, or a frequent schedule would flood them.
const quietFor = 30 * time.Minute

// noteLapses is for the metrics and the webhooks.
func (d *draft) noteLapses(ctx context.Context, w *store.Writer) (err error) {
	for _, run := range d.runs {
		lapse := d.lapseOf(run)
		if lapse == 0 {
			continue
		}
		to, end := storedSettings(d.Schedule).GetNotify(), lapseEnds[lapse]
		if len(notify.Webhooks(to, end)) > 0 && (lapse != d.Lapse || w.Now.Sub(time.Time(d.ToldAt)) > quietFor) {
			notice := &tenderv1.Notice{End: end, Owner: d.Owner, Schedule: d.Name, ScheduledAt: store.Timestamp(time.Time(run.ScheduledAt)), Times: run.Times}
			d.ToldAt, err = zeronull.Timestamptz(w.Now), cmp.Or(err, w.Deliver(ctx, to, notice))
		}
		d.Lapse, d.LapsedAt = lapse, zeronull.Timestamptz(w.Now)
	}
	return err
}

func (s *Service) save(ctx context.Context, w *store.Writer, drafts ...*draft) error {
	var p db.ScheduleUpdateParams
	r := db.ScheduleRunPutParams{Now: zeronull.Timestamptz(w.Now)}
	var long []int64
	for _, d := range drafts {
		if err := d.noteLapses(ctx, w); err != nil {
			return err
		}
		p.ID, p.Paused, p.NextAt, p.Through = append(p.ID, d.ID), append(p.Paused, d.Paused), append(p.NextAt, d.NextAt), append(p.Through, d.Through)
		p.Runs, p.Held, p.Asked, p.ByHand = append(p.Runs, d.Runs), append(p.Held, d.Held), append(p.Asked, d.Asked), append(p.ByHand, d.ByHand)
		p.FirstJob, p.LastJob, p.Lapse, p.LapsedAt = append(p.FirstJob, d.FirstJob), append(p.LastJob, d.LastJob), append(p.Lapse, d.Lapse), append(p.LapsedAt, d.LapsedAt)
		p.ToldAt = append(p.ToldAt, d.ToldAt)
		for _, run := range d.runs {
			r.ScheduleID, r.Number, r.RequestID = append(r.ScheduleID, d.ID), append(r.Number, run.Number), append(r.RequestID, run.RequestID)
			r.ScheduledAt, r.Through, r.Times = append(r.ScheduledAt, run.ScheduledAt), append(r.Through, run.Through), append(r.Times, run.Times)
			r.Outcome, r.Reason = append(r.Outcome, run.Outcome), append(r.Reason, run.Reason)
			r.FirstJob, r.LastJob = append(r.FirstJob, run.FirstJob), append(r.LastJob, run.LastJob)
		}
		if d.Runs > keptRuns && s.Retention > 0 {
			long = append(long, d.ID)
		}
	}
	if len(long) > 0 {
		if err := w.ScheduleRunExpire(ctx, keptRuns, long, s.Retention); err != nil {
			return err
		}
	}
	if err := w.ScheduleRunPut(ctx, r); err != nil {
		return err
	}
	return w.ScheduleUpdate(ctx, p)
}
