//go:build systemd

package schedule

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// systemd differs on purpose where the clocks change. It drops a time that they skip, which here fires as the gap
// ends. With a star or a step in the hours, it fires only once in an hour that they repeat.
func TestSystemdAgreesForTenYears(t *testing.T) {
	from, until := at("2024-01-01T00:00:00Z"), at("2034-01-01T00:00:00Z")
	for name := range strings.FieldsSeq("UTC Europe/Berlin America/New_York America/Santiago Australia/Lord_Howe Asia/Kathmandu Africa/Cairo") {
		zone := testkit.Must(Zone(name))
		for text, calendars := range map[string][]string{
			"30 2 * * *": {"02:30"}, "0 0 * * *": {"00:00"}, "45 1,23 * * *": {"01,23:45"}, "15 2 * * 7": {"Sun 02:15"}, "0 9 29 feb *": {"*-02-29 09:00"},
			"0 6 13 * fri": {"*-*-13 06:00", "Fri 06:00"}, "0 6 */2 * mon-wed": {"Mon..Wed *-*-1/2 06:00"}, "40 * * * sun": {"Sun *:40"}, "10 */2 * * sun": {"Sun 0/2:10"},
		} {
			times, ours := testkit.Must(ParseCron(text, zone)), map[int64]bool{}
			for next := times.Next(from); next.Before(until); next = times.Next(next) {
				ours[next.Unix()] = true
			}
			theirs := map[int64]bool{}
			for _, calendar := range calendars {
				for _, next := range systemdTimes(t, calendar, name, from, len(ours)+1) {
					if theirs[next.Unix()] = true; next.Before(until) && !ours[next.Unix()] {
						t.Errorf("%q in %s: only systemd has %v", text, name, next.In(zone))
					}
				}
			}
			for seconds := range ours {
				next, c := time.Unix(seconds, 0).In(zone), times.(cron)
				change, _ := next.ZoneBounds()
				jump := c.offset(change) - c.offset(change.Add(-time.Second))
				if onPurpose := !c.realHours && jump > 0 && next.Equal(change) || c.realHours && next.Sub(change) < -jump; !theirs[seconds] && !onPurpose {
					t.Errorf("%q in %s: systemd lacks %v", text, name, next)
				}
			}
		}
	}
}

var systemdTime = regexp.MustCompile(`: \w+ (\S+ \S+) UTC`)

func systemdTimes(t *testing.T, calendar, zone string, after time.Time, n int) (times []time.Time) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "systemd-analyze", "calendar", fmt.Sprint("--base-time=@", after.Unix()), fmt.Sprint("--iterations=", n), calendar)
	cmd.Env = append(cmd.Environ(), "TZ="+zone)
	for _, found := range systemdTime.FindAllSubmatch(testkit.Must(cmd.Output()), -1) {
		times = append(times, testkit.Must(time.Parse(time.DateTime, string(found[1]))))
	}
	return times
}
