// Package schedule decides when a schedule fires, and what becomes of each of its times.
package schedule

import (
	"errors"
	"fmt"
	"time"
	_ "time/tzdata" // for a machine with no zoneinfo

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Times are the endless times of a schedule. Each is a whole second.
type Times interface {
	// Next is the first that is later than after.
	Next(after time.Time) time.Time
}

// TimesOf reads a schedule's cron and time zone, or its period and start.
func TimesOf(s *tenderv1.Schedule) (Times, error) {
	if s.GetEvery() != nil {
		if s.GetEvery().GetSeconds() < 1 {
			return nil, errors.New("the period is under a second")
		}
		return period{s.GetStart().GetSeconds(), s.GetEvery().GetSeconds()}, nil
	}
	zone, err := Zone(s.GetTimeZone())
	if err != nil {
		return nil, err
	}
	return ParseCron(s.GetCron(), zone)
}

// Zone is UTC for the empty name.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" || name == "localtime" { // which replicas would not agree on
		return nil, fmt.Errorf("%.64q is no time zone: give a name such as Europe/Berlin or UTC", name)
	}
	return zone, nil
}

// period is in seconds, from the Unix time start.
type period struct{ start, length int64 }

func (p period) Next(after time.Time) time.Time {
	if after.Unix() < p.start {
		return time.Unix(p.start, 0).UTC()
	}
	return time.Unix(p.start+((after.Unix()-p.start)/p.length+1)*p.length, 0).UTC()
}

// Span is some consecutive times. It is empty if Count is 0.
type Span struct {
	First, Last time.Time
	Count       int64
}

// Through is the span from first, which is one of the times, to the last that is no later than end.
func Through(times Times, first, end time.Time) (s Span) {
	if p, ok := times.(period); ok && !first.After(end) { // A long outage has millions.
		later := (end.Unix() - first.Unix()) / p.length
		return Span{first, time.Unix(first.Unix()+later*p.length, 0).UTC(), later + 1}
	}
	for at := first; !at.After(end); at = times.Next(at) {
		s = Span{first, at, s.Count + 1}
	}
	return s
}

// Only is the span of one time.
func Only(at time.Time) Span { return Span{at, at, 1} }
