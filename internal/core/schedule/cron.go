package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// set has a bit for each value of a field.
type set uint64

func (s set) has(value int) bool { return s&(1<<value) != 0 }

// cron is an expression of crontab(5) in a zone.
type cron struct {
	minutes, hours, days, months, weekdays set
	// eitherDay is set if the day of the month or that of the week is enough: if neither field begins with *.
	eitherDay bool
	// realHours is set if the hours have * or a step. It then ignores that the clocks change.
	realHours bool
	zone      *time.Location
}

type field struct {
	name      string
	low, high int
	// names are those of the values from low on.
	names []string
}

var fields = [5]field{
	{"minute", 0, 59, nil},
	{"hour", 0, 23, nil},
	{"day of the month", 1, 31, nil},
	{"month", 1, 12, strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")},
	{"day of the week", 0, 7, strings.Fields("sun mon tue wed thu fri sat")},
}

var nicknames = map[string]string{
	"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
	"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *",
}

// ParseCron refuses an expression that never fires.
func ParseCron(text string, zone *time.Location) (Times, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if meaning, ok := nicknames[text]; ok {
		text = meaning
	} else if strings.HasPrefix(text, "@") {
		return nil, fmt.Errorf("%q is not @hourly, @daily, @weekly, @monthly or @yearly", text)
	}
	words := strings.Fields(text)
	switch {
	case strings.Contains(text, "tz="):
		return nil, errors.New("takes no zone: give that as time_zone (--time-zone)")
	case len(words) == 6:
		return nil, errors.New("has six fields, and takes five: there is none for seconds or years, and `every` gives periods of seconds")
	case len(words) != len(fields):
		return nil, fmt.Errorf("takes five fields, not %d: minute, hour, day of the month, month, and day of the week", len(words))
	}
	c := cron{zone: zone, realHours: strings.ContainsAny(words[1], "*/"), eitherDay: words[2][0] != '*' && words[4][0] != '*'}
	for i, values := range []*set{&c.minutes, &c.hours, &c.days, &c.months, &c.weekdays} {
		for item := range strings.SplitSeq(words[i], ",") {
			some, err := fields[i].parse(item)
			if err != nil {
				return nil, fmt.Errorf("the %s %w", fields[i].name, err)
			}
			*values |= some
		}
	}
	c.weekdays |= c.weekdays >> 7 // Sunday
	if !c.hasDay() {
		return nil, errors.New("never fires: none of its months has such a day")
	} else if c.Next(time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)).Equal(never) { // by when a zone has only its yearly rule
		return nil, errors.New("never fires: the clocks skip each of its times")
	}
	return c, nil
}

// parse reads *, a value or a range, of which the first and the last may have a step.
func (f field) parse(item string) (values set, _ error) {
	span, stepText, hasStep := strings.Cut(item, "/")
	from, to, isRange := strings.Cut(span, "-")
	low, high, step := f.low, f.high, 1
	if span != "*" {
		if low, high = f.value(from), f.value(to); !isRange {
			high = low
		} else if to == "sun" && high == 0 && low > 0 {
			high = 7
		}
	}
	if hasStep {
		step = number(stepText)
	}
	switch {
	case (low < 0 || high < 0) && f.names != nil:
		return 0, fmt.Errorf("%q is not *, a value from %d to %d, a name such as %s, or a range of those", item, f.low, f.high, f.names[1])
	case low < 0 || high < 0:
		return 0, fmt.Errorf("%q is not *, a value from %d to %d, or a range of those", item, f.low, f.high)
	case high < low:
		return 0, fmt.Errorf("%q runs backwards: give two ranges, with a comma", item)
	case step < 1 || step > f.high+1:
		return 0, fmt.Errorf("%q needs a step from 1 to %d: steps count within their field, and `every` gives longer periods", item, f.high+1)
	case hasStep && span != "*" && !isRange:
		return 0, fmt.Errorf("%q has a step but no range: write %s-%d/%d", item, from, f.high, step)
	}
	for value := low; value <= high; value += step {
		values |= 1 << value
	}
	return values, nil
}

// value is -1 if the text names none.
func (f field) value(text string) int {
	if i := slices.Index(f.names, text); i >= 0 {
		return f.low + i
	} else if n := number(text); f.low <= n && n <= f.high {
		return n
	}
	return -1
}

// number is -1 if the text is none.
func number(text string) int {
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return -1
	}
	return int(n)
}

// hasDay looks at a leap year, since every date falls on every day of the week in some year.
func (c cron) hasDay() bool {
	for day := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() == 2000; day = day.AddDate(0, 0, 1) {
		if c.months.has(int(day.Month())) && (c.eitherDay || c.days.has(day.Day())) {
			return true
		}
	}
	return false
}

// never follows the last time of an expression. Its days come round within 40 years.
var never = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)

const searchYears = 41

// Next goes from one change of the zone's offset to the next. A time that the clocks
// skip fires as the gap ends, and one that they repeat fires the first time.
func (c cron) Next(after time.Time) time.Time {
	from := after.UTC().Truncate(time.Second).Add(time.Second)
	for from.Year() <= after.Year()+searchYears {
		start, end := from.In(c.zone).ZoneBounds()
		if !end.IsZero() && !end.After(from) { // Go ends a year after 365 days, a leap year too.
			end = from.Truncate(24 * time.Hour).Add(24 * time.Hour)
		}
		offset := c.offset(from)
		earliest := from.Add(offset)
		if shown := start.UTC().Add(c.offset(start.Add(-time.Second))); !c.realHours && !start.IsZero() && (from.Equal(start) || shown.After(earliest)) {
			earliest = shown // what the clocks would have shown without their last change
		}
		switch at := c.onClock(earliest).Add(-offset); {
		case at.Before(from):
			return from
		case end.IsZero() || at.Before(end):
			return at
		}
		from = end.UTC()
	}
	return never
}

func (c cron) offset(at time.Time) time.Duration {
	_, seconds := at.In(c.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// onClock is the first reading of a clock, from earliest on, that the fields match. Both are written as UTC.
func (c cron) onClock(earliest time.Time) time.Time {
	for at := earliest.Add(time.Minute - time.Second).Truncate(time.Minute); ; {
		byDate, byWeekday := c.days.has(at.Day()), c.weekdays.has(int(at.Weekday()))
		switch onDay := byDate && byWeekday || c.eitherDay && (byDate || byWeekday); {
		case !c.months.has(int(at.Month())):
			at = time.Date(at.Year(), at.Month()+1, 1, 0, 0, 0, 0, time.UTC)
		case !onDay:
			at = at.Truncate(24 * time.Hour).Add(24 * time.Hour)
		case !c.hours.has(at.Hour()):
			at = at.Truncate(time.Hour).Add(time.Hour)
		case !c.minutes.has(at.Minute()):
			at = at.Add(time.Minute)
		default:
			return at
		}
	}
}
