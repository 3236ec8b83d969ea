package schedule

import (
	"cmp"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Each job of a run gets this label, with its schedule's name, and this variable.
const (
	Label        = "tender.schedule"
	TimeVariable = "TENDER_SCHEDULED_AT"
)

// Settings is a schedule's times and rules, with their defaults, and nothing else.
func Settings(s *tenderv1.Schedule) *tenderv1.Schedule {
	settings := &tenderv1.Schedule{
		Cron: s.GetCron(), Every: s.GetEvery(), Start: s.GetStart(),
		Overlap: cmp.Or(s.GetOverlap(), tenderv1.Overlap_OVERLAP_SKIP), CatchUp: cmp.Or(s.GetCatchUp(), durationpb.New(time.Hour)), Notify: s.GetNotify(),
	}
	if s.GetCron() != "" {
		settings.TimeZone = cmp.Or(s.GetTimeZone(), "UTC")
	}
	return settings
}

// SameTimes compares two schedules' Settings.
func SameTimes(a, b *tenderv1.Schedule) bool {
	return a.GetCron() == b.GetCron() && a.GetTimeZone() == b.GetTimeZone() && proto.Equal(a.GetEvery(), b.GetEvery()) && proto.Equal(a.GetStart(), b.GetStart())
}

// Stamped is a copy of one of a schedule's jobs, for the run of a time.
func Stamped(job *tenderv1.JobSpec, name string, at time.Time) *tenderv1.JobSpec {
	job = proto.CloneOf(job)
	proto.Merge(job, &tenderv1.JobSpec{Labels: map[string]string{Label: name}, Env: map[string]string{TimeVariable: at.UTC().Format(time.RFC3339)}})
	return job
}
