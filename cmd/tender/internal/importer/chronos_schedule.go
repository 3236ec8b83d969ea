package importer

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/schedule"
)

// chronosSchedule takes the rules of Chronos 2 for a late time, since a file does not say its version and 3 runs more.
func chronosSchedule(job field, concurrent bool, now time.Time) *tenderv1.Schedule {
	s, p := chronosTimes(job.get("schedule"), job.get("scheduleTimeZone"), now)
	s.Overlap, s.CatchUp = tenderv1.Overlap_OVERLAP_SKIP, &durationpb.Duration{Seconds: epsilon(job.get("epsilon"))}
	if concurrent {
		s.Overlap = tenderv1.Overlap_OVERLAP_ALLOW
		if p.seconds() > 0 { // `allow` makes up for each time within catch_up, and Chronos for one.
			s.CatchUp.Seconds = min(s.GetCatchUp().GetSeconds(), p.seconds())
		}
	}
	return s
}

func chronosTimes(f, zone field, now time.Time) (*tenderv1.Schedule, period) {
	if !f.given() {
		return byHand(f, Paused, "is missing, so Chronos ran the job once"), period{}
	}
	i, err := parseInterval(f.text())
	if err != nil {
		f.refuse("%v", err)
		return &tenderv1.Schedule{}, period{}
	}
	// Whoever writes the times anew needs all of this.
	original := fmt.Sprintf("%.100q", f.text())
	if zone.text() != "" {
		original += fmt.Sprintf(" in %.64s", zone.text())
	}
	if i.count >= 0 {
		return byHand(f, Paused, "%s ends after its count, and a schedule has no end", original), i.period
	}
	unsure := !i.start.IsZero() && !i.hasOffset && zone.text() == ""
	if i.start, err = chronosStart(f, zone, i); err != nil {
		return byHand(zone, Paused, "%s: %v", original, err), i.period
	}
	s, err := timesOf(f, i, now)
	if err != nil {
		return byHand(f, Paused, "%s %v", original, err), i.period
	}
	if unsure {
		s.Paused = new(true)
		f.note(Paused, "the start has no offset, so it was in the zone of Chronos's machine: it is written as UTC")
	}
	f.warn("a time that `overlap` or `catch_up` rules out is passed over, where Chronos 3 ran the job late")
	return s, i.period
}

// epsilon is in seconds, of which catch_up needs one.
func epsilon(f field) int64 {
	p, err := parsePeriod(f.textOr("PT60S"))
	if err != nil || p.months > 0 || p.days > 366 {
		f.warn("%.40q is no fixed period of up to a year, so `catch_up` is Chronos's default", f.text())
		return 60
	}
	return max(p.seconds(), 1)
}

// chronosStart keeps the start's reading of the clock, and puts the zone in the place of its offset.
func chronosStart(f, zoneField field, i interval) (time.Time, error) {
	name, at := zoneField.text(), i.start
	if at.IsZero() {
		f.warn("has no start, so Chronos counted from when it got the job, in UTC: the period now counts from 1970")
		return time.Unix(0, 0).UTC(), nil
	} else if name == "" {
		return at, nil
	}
	zone, err := schedule.Zone(name)
	if err != nil || name == "EST" || name == "MST" { // which Joda-Time may take for New York and Denver
		return at, errors.New("that is no name of one zone, such as America/New_York")
	}
	local := time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond(), zone)
	if i.hasOffset && !local.Equal(at) {
		zoneField.warn("overrides the start's offset, as in Chronos: the start is %s", local.Format(time.RFC3339))
	}
	return local, nil
}

// timesOf gives a period of the calendar as cron if it can, and any other as every.
func timesOf(f field, i interval, now time.Time) (*tenderv1.Schedule, error) {
	_, change := i.start.ZoneBounds()
	followsClocks := i.days > 0 && !change.IsZero()
	switch {
	case i.months > 0, followsClocks && i.clock == 0 && (i.days == 1 || i.days == 7):
		return calendarTimes(f, i, now)
	case i.clock%time.Second != 0, i.seconds() == 0, i.seconds() > 100*365*24*60*60:
		return nil, errors.New("has a period that is not whole seconds, from 1 s to 100 years")
	case followsClocks:
		f.warn("`every` counts real time, so the time of day moves when the clocks of %s change", i.start.Location())
	}
	if i.start.Nanosecond() != 0 {
		f.warn("the start loses its fraction of a second")
	}
	s := &tenderv1.Schedule{Every: &durationpb.Duration{Seconds: i.seconds()}}
	if i.start.Unix() != 0 {
		s.Start = &timestamppb.Timestamp{Seconds: i.start.Unix()}
	}
	return s, nil
}

func calendarTimes(f field, i interval, now time.Time) (*tenderv1.Schedule, error) {
	days, err := cronDays(i)
	if err != nil {
		return nil, err
	}
	s := &tenderv1.Schedule{Cron: fmt.Sprintf("%d %d %s", i.start.Minute(), i.start.Hour(), days), TimeZone: i.start.Location().String()}
	if _, offset := i.start.Zone(); s.GetTimeZone() == "" {
		s.TimeZone = fmt.Sprintf("Etc/GMT%+g", float64(-offset)/3600) // These names have the opposite sign.
	}
	times, err := schedule.TimesOf(s)
	if err != nil {
		return nil, errors.New("has an offset that is no zone's name: give scheduleTimeZone")
	}
	if meetsClockChange(s.GetCron(), i.start.Location(), now) {
		f.warn("keeps its time of day when the clocks skip or repeat that, where a skipped time moved Chronos's for good")
	}
	first := i.start.Truncate(time.Minute)
	if !first.Equal(i.start) {
		f.warn("`cron` has no seconds, so it fires %v earlier", i.start.Sub(first))
	}
	if times.Next(now).Before(first) {
		s.Paused = new(true)
		f.note(Paused, "`cron` has no start, and would fire too soon: resume it just before %s", first.Format(time.RFC3339))
	}
	return s, nil
}

// cronDays is the last three fields of an expression.
func cronDays(i interval) (string, error) {
	switch {
	case i.months == 0 && i.days == 1:
		return "* * *", nil
	case i.months == 0:
		return "* * " + strings.ToLower(i.start.Weekday().String()[:3]), nil
	case i.days > 0, i.clock > 0, 12%i.months != 0:
		return "", errors.New("has a period that neither `cron` nor `every` can give")
	}
	var months []string
	for month := (int(i.start.Month())-1)%i.months + 1; month <= 12; month += i.months {
		if time.Date(2001, time.Month(month), i.start.Day(), 0, 0, 0, 0, time.UTC).Day() != i.start.Day() {
			return "", errors.New("starts on a day that some of its months lack, where Chronos moved to an earlier day for good")
		}
		months = append(months, strconv.Itoa(month))
	}
	if i.months == 1 {
		months = []string{"*"}
	}
	return fmt.Sprintf("%d %s *", i.start.Day(), strings.Join(months, ",")), nil
}
