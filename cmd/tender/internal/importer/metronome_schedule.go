package importer

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/schedule"
)

func metronomeTimings(name string, schedules field, now time.Time) (timings []timing) {
	for i, f := range schedules.items() {
		t, id := timing{name, metronomeSchedule(f, now)}, f.get("id").text()
		if i > 0 {
			t.name, t.Paused = name+"."+id, new(true)
			f.note(Paused, "Metronome takes one schedule for a job, so this one is paused, and its runs may overlap those of the first")
		}
		timings = append(timings, t)
	}
	if len(timings) == 0 {
		return []timing{{name, byHand(schedules, Warning, "the job has none")}}
	}
	return timings
}

func metronomeSchedule(f field, now time.Time) *tenderv1.Schedule {
	f.ignore("nextRunAt")
	s, deadline := metronomeTimes(f.get("cron"), f.get("timezone"), now), f.get("startingDeadlineSeconds")
	s.Overlap, s.CatchUp = tenderv1.Overlap_OVERLAP_ALLOW, &durationpb.Duration{Seconds: int64(max(deadline.whole(900), 1))}
	deadline.warn("became `catch_up`: a time is made up for after an outage, and a job waits for room without limit, where Metronome did neither")
	if f.get("concurrencyPolicy").oneOf("ALLOW", "FORBID") == "FORBID" {
		s.Overlap = tenderv1.Overlap_OVERLAP_SKIP
	}
	if !f.get("enabled").flag(true) {
		s.Paused = new(true)
	}
	return s
}

func metronomeTimes(cron, zone field, now time.Time) *tenderv1.Schedule {
	const lost = "%.100q in %.64s cannot be carried over: %v"
	s := &tenderv1.Schedule{TimeZone: zone.textOr("UTC")}
	location, err := schedule.Zone(s.GetTimeZone())
	if err != nil {
		return byHand(zone, Paused, lost, cron.text(), s.GetTimeZone(), err)
	}
	if s.Cron, err = crontab(cron.required(), location); err != nil {
		return byHand(cron, Paused, lost, cron.text(), s.GetTimeZone(), err)
	}
	if meetsClockChange(s.GetCron(), location, now) {
		cron.warn("fires once on a day when the clocks skip or repeat its time, where Metronome fired not at all, or twice")
	}
	if strings.Contains(s.GetCron(), " "+bothDays) {
		cron.warn("%q is the 1st, and its * makes both day fields count, as in Metronome", bothDays)
	}
	return s
}

// bothDays begins the days of the month with a *, so that crontab wants the day of the week as well.
const bothDays = "*/32"

var (
	openStep = regexp.MustCompile(`^(\d*)/(\d+)$`)
	// cron-utils reads 7 as 0 before it looks at a range, and has a way of its own with steps of days of the week.
	oddWeekdays  = regexp.MustCompile(`(?i)(^|,)(0+|sun)-0*7|-(0*7|sun)/|^\w*/|,.*/|/.*,`)
	fromTheFirst = regexp.MustCompile(`^0?1($|[,-])`)
)

// crontab rewrites an expression of cron-utils, as Metronome sets that up, into one with the same times.
func crontab(text string, zone *time.Location) (string, error) {
	words := strings.Fields(text)
	if len(words) == 6 && words[5] == "*" {
		words = words[:5]
	}
	if len(words) != 5 {
		return "", errors.New("it must have five fields, and any sixth is the year, which Tender lacks")
	} else if oddWeekdays.MatchString(words[4]) {
		return "", errors.New("such days of the week may not mean to Metronome what they do to crontab: list them")
	}
	for i, bounds := range [][2]int{{0, 59}, {0, 23}, {1, 31}, {1, 12}} {
		items := strings.Split(words[i], ",")
		for k, item := range items {
			items[k] = closeStep(item, bounds[0], bounds[1])
		}
		words[i] = strings.Join(items, ",")
	}
	if words[2][0] != '*' && words[4][0] != '*' {
		if !fromTheFirst.MatchString(words[2]) {
			return "", errors.New("a day had to match both of its day fields, and in crontab either is enough")
		}
		words[2] = bothDays + "," + words[2]
	}
	text = strings.Join(words, " ")
	_, err := schedule.ParseCron(text, zone)
	return text, err
}

// closeStep makes 5-59/15 of 5/15. It leaves 40/15 to be refused, since cron-utils counts back from there too.
func closeStep(item string, low, high int) string {
	parts := openStep.FindStringSubmatch(item)
	if parts == nil {
		return item
	} else if parts[1] == "" {
		return "*" + item
	}
	from, _ := strconv.Atoi(parts[1])
	if step, _ := strconv.Atoi(parts[2]); from-low >= step {
		return item
	}
	return parts[1] + "-" + strconv.Itoa(high) + "/" + parts[2]
}
