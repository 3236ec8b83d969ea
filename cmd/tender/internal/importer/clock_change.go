package importer

import (
	"strings"
	"time"

	"github.com/tender-scheduler/tender/internal/core/schedule"
)

// meetsClockChange reports whether one of a zone's next changes skips or repeats a time of day that
// a valid expression names. One that follows the real hours names none.
func meetsClockChange(cron string, zone *time.Location, now time.Time) bool {
	words := strings.Fields(cron)
	readings, err := schedule.ParseCron(words[0]+" "+words[1]+" * * *", time.UTC)
	if err != nil || strings.ContainsAny(words[1], "*/") {
		return false
	}
	at := now.In(zone)
	for range 4 { // Go also ends a zone's span with the year.
		_, before := at.Zone()
		if _, at = at.ZoneBounds(); at.IsZero() {
			break
		}
		_, after := at.Zone()
		if readings.Next(time.Unix(at.Unix()+int64(min(before, after))-1, 0)).Unix() < at.Unix()+int64(max(before, after)) {
			return true
		}
	}
	return false
}
