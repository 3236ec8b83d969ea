package validation

import (
	"slices"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/schedule"
)

func (e *Error) checkSchedule(path string, s *tenderv1.Schedule) {
	hasCron := s.GetCron() != ""
	e.refuse(path, "cron", hasCron == (s.GetEvery() != nil), "give either cron or every")
	e.refuse(path, "time_zone", !hasCron && s.GetTimeZone() != "", "goes only with cron: every counts real time")
	e.refuse(path, "start", hasCron && s.GetStart() != nil, "goes only with every")
	e.refuse(path, "start", s.GetStart().GetNanos() != 0, "must be a whole second")
	if every := s.GetEvery(); every != nil {
		const year = 366 * 24 * time.Hour
		e.refuse(path, "every", every.GetSeconds() < 1 || every.GetNanos() != 0 || every.AsDuration() > 100*year, "must be whole seconds, from 1s to 100 years")
	}
	e.refuse(path, "catch_up", s.GetCatchUp() != nil && s.GetCatchUp().AsDuration() < time.Second, "must be at least 1s, since every run is a little late")
	if zone, err := schedule.Zone(s.GetTimeZone()); err != nil {
		e.Add(Join(path, "time_zone"), err.Error())
	} else if _, err := schedule.ParseCron(s.GetCron(), zone); hasCron && err != nil {
		e.Add(Join(path, "cron"), err.Error())
	}
	for i, job := range s.GetJobs() {
		at := Index(Join(path, "jobs"), i)
		e.refuse(at, "idempotency_key", job.GetIdempotencyKey() != "", "does not go with a schedule, since every run makes new jobs")
		e.refuse(at, "start_at", job.GetStartAt() != nil, "does not go with a schedule, whose times say when it starts")
		e.refuse(at, "pool", job.GetPool() != nil, "does not go with a schedule, since a pool does not end by itself")
	}
}

func (e *Error) checkNotify(path string, spec *tenderv1.JobSpec) {
	for i, notify := range spec.GetNotify() {
		ofTimes := slices.ContainsFunc(notify.GetWhen(), func(end tenderv1.End) bool { return end > tenderv1.End_END_KILLED })
		e.refuse(Index(Join(path, "notify"), i), "when", ofTimes, "a job's end is succeeded, failed or killed: the others are for a schedule's own notify")
	}
}
