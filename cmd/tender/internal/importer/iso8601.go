package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// interval is a repeating interval of ISO 8601, such as R5/2030-01-31T02:00:00Z/P1D.
type interval struct {
	// count is -1 for ever.
	count int
	// start is zero if it is left out. Without hasOffset, its zone means nothing.
	start     time.Time
	hasOffset bool
	period
}

// period keeps apart the units whose length depends on the calendar.
type period struct {
	months, days int
	clock        time.Duration
}

var (
	intervalPattern = regexp.MustCompile(`^R(\d{0,18})/(.*)/(P.*)$`)
	startPattern    = regexp.MustCompile(`(?i)^(\d{4}-\d\d?-\d\d?)(?:T(?:(\d\d?)(?::(\d\d?)(?::(\d\d?(?:[.,]\d+)?))?)?)?(?:(Z)|([+-]\d\d):?(\d\d)?)?)?$`)
	// The digits are few enough that no sum overflows.
	periodPattern = regexp.MustCompile(`(?i)^P(?:(\d{1,4})Y)?(?:(\d{1,4})M)?(?:(\d{1,4})W)?(?:(\d{1,5})D)?(?:T(?:(\d{1,6})H)?(?:(\d{1,7})M)?(?:(\d{1,9}(?:[.,]\d{1,9})?)S)?)?$`)
)

func parseInterval(text string) (i interval, err error) {
	parts := intervalPattern.FindStringSubmatch(text)
	if parts == nil {
		return i, fmt.Errorf("%.100q is not a repeating interval such as R/2030-01-31T02:00:00Z/P1D", text)
	}
	i.count, _ = strconv.Atoi(cmp.Or(parts[1], "-1"))
	if i.period, err = parsePeriod(parts[3]); err != nil || parts[2] == "" {
		return i, err
	}
	if at := startPattern.FindStringSubmatch(parts[2]); at != nil {
		i.hasOffset = at[5]+at[6] != ""
		two := func(digits string) string { return strings.Repeat("0", max(0, 2-len(digits))) + digits }
		whole := fmt.Sprintf("%s %s:%s:%s %s%s", at[1], two(at[2]), two(at[3]), two(at[4]), cmp.Or(at[6], "+00"), two(at[7]))
		if i.start, err = time.ParseInLocation("2006-1-2 15:04:5 -0700", whole, time.UTC); err == nil && i.start.Year() >= 1970 {
			return i, nil
		}
	}
	return i, fmt.Errorf("the start %.100q is not a time from 1970 on, such as 2030-01-31T02:00:00Z", parts[2])
}

func parsePeriod(text string) (period, error) {
	parts := periodPattern.FindStringSubmatch(text)
	if parts == nil {
		return period{}, fmt.Errorf("%.100q is not a period such as P1D or PT90M", text)
	}
	count := func(i int) int {
		n, _ := strconv.Atoi(parts[i]) // 0 if it is left out
		return n
	}
	clock, err := time.ParseDuration(fmt.Sprintf("%dh%dm0%ss", count(5), count(6), strings.Replace(parts[7], ",", ".", 1)))
	return period{months: 12*count(1) + count(2), days: 7*count(3) + count(4), clock: clock}, err
}

// seconds leaves out the months, and takes a day for 24 hours.
func (p period) seconds() int64 { return int64(p.days)*24*60*60 + int64(p.clock/time.Second) }
