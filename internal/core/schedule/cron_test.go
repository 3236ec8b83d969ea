package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func at(text string) time.Time { return testkit.Must(time.Parse(time.RFC3339, text)) }

func TestCronMeansWhatCrontabSays(t *testing.T) {
	for _, tt := range []struct{ cron, zone, after, want string }{
		{"@DAILY", "", "2024-02-28T00:00:00Z", "02-29 00:00Z, 03-01 00:00Z"},
		{" 0 0  * * 7 ", "", "2024-01-01T00:00:00Z", "01-07 00:00Z, 01-14 00:00Z"},
		{"0 0 * Jan sat-SUN", "", "2024-01-26T00:00:00Z", "01-27 00:00Z, 01-28 00:00Z, 01-04 00:00Z"},
		{"5,10-30/10 04 * * *", "", "2024-01-01T04:04:59Z", "01-01 04:05Z, 01-01 04:10Z, 01-01 04:20Z, 01-01 04:30Z, 01-02 04:05Z"},
		// Either day is enough, unless one of the two fields begins with a star.
		{"0 0 13 * fri", "", "2024-02-08T00:00:00Z", "02-09 00:00Z, 02-13 00:00Z, 02-16 00:00Z"},
		{"0 0 */2 * fri", "", "2024-02-08T00:00:00Z", "02-09 00:00Z, 02-23 00:00Z"},
		{"0 0 30 feb mon", "", "2024-02-20T00:00:00Z", "02-26 00:00Z, 02-03 00:00Z"},
		// Skipped times fire once, as the gap ends, and repeated ones the first time.
		{"15,30 2 * * *", "Europe/Berlin", "2024-03-30T02:20:00+01:00", "03-30 02:30+01:00, 03-31 03:00+02:00, 04-01 02:15+02:00"},
		{"0 2,3 * * *", "Europe/Berlin", "2024-03-31T00:00:00+01:00", "03-31 03:00+02:00, 04-01 02:00+02:00"},
		{"30 2 * * *", "Europe/Berlin", "2024-10-27T00:00:00+02:00", "10-27 02:30+02:00, 10-28 02:30+01:00"},
		{"30 2 * * *", "Europe/Berlin", "2024-10-27T02:10:00+01:00", "10-28 02:30+01:00"},
		{"0 12 * * *", "Pacific/Apia", "2011-12-29T13:00:00-10:00", "12-31 00:00+14:00, 12-31 12:00+14:00"},
		// A star or a step follows the real hours.
		{"30 * * * *", "Europe/Berlin", "2024-10-27T02:00:00+02:00", "10-27 02:30+02:00, 10-27 02:30+01:00, 10-27 03:30+01:00"},
		{"30 */2 * * *", "Europe/Berlin", "2024-03-31T00:00:00+01:00", "03-31 00:30+01:00, 03-31 04:30+02:00"},
		{"0 12 * * *", "Europe/Berlin", "2040-12-30T13:00:00+01:00", "12-31 12:00+01:00, 01-01 12:00+01:00"},
	} {
		zone := testkit.Must(Zone(tt.zone))
		times, next := testkit.Must(ParseCron(tt.cron, zone)), at(tt.after)
		var got []string
		for range strings.Count(tt.want, ",") + 1 {
			next = times.Next(next)
			got = append(got, next.In(zone).Format("01-02 15:04Z07:00"))
		}
		if strings.Join(got, ", ") != tt.want {
			t.Errorf("%+v: got %v", tt, got)
		}
	}
}

func TestABadCronIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range map[string]string{
		"": "takes five fields, not 0", "0 0 0 * * *": "six fields", "@reboot": "is not @hourly", "0 0 31 feb,apr *": "never fires",
		"60 * * * *": `minute "60" is not`, "0 0 L * *": "day of the month", "0 0 ? * 1": "day of the month", "0 0 * * 1#2": "day of the week",
		"0 2-2/1 25-31 3 */7": "the clocks skip", "TZ=UTC 0 0 * * *": "time_zone", "0 0 * * monday": "such as mon",
		"0 22-2 * * *": "backwards", "*/90 * * * *": "step from 1 to 60", "*/0 * * * *": "step", "5/15 * * * *": "write 5-59/15", "1, * * * *": `minute ""`,
	} {
		if _, err := ParseCron(text, testkit.Must(Zone("Europe/Berlin"))); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", text, err, cause)
		}
	}
	for _, name := range []string{"Local", "Mars/Olympus", "../passwd"} {
		if _, err := Zone(name); err == nil {
			t.Errorf("%s is taken for a zone", name)
		}
	}
}

func FuzzCronGoesForward(f *testing.F) {
	f.Add("0 0 29 2 */7", uint32(0))
	f.Add("*/7 1-3 1,15 jan-dec/2 mon", uint32(1_711_846_800))
	zone := testkit.Must(Zone("Australia/Lord_Howe"))
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		times, err := ParseCron(text, zone)
		if err != nil {
			return
		}
		after := time.Unix(int64(seconds), 0)
		if next := times.Next(after); !next.After(after) || !times.Next(next.Add(-time.Second)).Equal(next) {
			t.Errorf("after %v comes %v", after, next)
		}
	})
}
