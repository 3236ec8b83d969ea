package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// Each is the name of a schedule, and its overlap. One run at a time leaves the agents to the other jobs.
var chaosSchedules = map[string]tenderv1.Overlap{"skip": tenderv1.Overlap_OVERLAP_SKIP, "wait": tenderv1.Overlap_OVERLAP_WAIT}

// setSchedules has each run note its time in a ledger. With at_most_once, a second line can only be a second firing.
func (c *chaos) setSchedules() {
	for name, overlap := range chaosSchedules {
		job := spec(fmt.Sprintf(`command: "echo %s $TENDER_SCHEDULED_AT >> %s.times", resources: {cpus: 0.1}, at_most_once: true, unreachable_grace: 300ms`, name, c.ledger))
		testkit.Must(c.Schedules.PutSchedule(c.ctx, &tenderv1.PutScheduleRequest{Schedule: &tenderv1.Schedule{
			Name: name, Every: durationpb.New(time.Second), CatchUp: durationpb.New(2 * time.Second), Overlap: overlap, Jobs: []*tenderv1.JobSpec{job},
		}}))
	}
}

// checkSchedules pauses them, and finds a time that has no record or two, or that ran though its record says otherwise. It returns how many fired.
func (c *chaos) checkSchedules() (fired int) {
	for name := range chaosSchedules {
		testkit.Must(c.Schedules.PauseSchedule(c.ctx, &tenderv1.PauseScheduleRequest{Name: name}))
	}
	least, most := map[string]int{}, map[string]int{} // lines
	for name := range chaosSchedules {
		var later int64
		for run, err := range c.ListScheduleRuns(c.ctx, name) {
			first, last := testkit.Must(run, err).GetScheduledAt().GetSeconds(), run.GetThrough().GetSeconds()
			if later != 0 && last != later-1 || run.GetTimes() != last-first+1 {
				c.t.Errorf("before the time %d, schedule %s has %v", later, name, run)
			}
			if later = first; run.GetOutcome() != tenderv1.RunOutcome_RUN_OUTCOME_FIRED {
				continue
			}
			testkit.Eventually(c.t, func() error { return c.ended(run.GetFirstJobId()) })
			line := name + " " + run.GetScheduledAt().AsTime().Format(time.RFC3339)
			if fired, most[line] = fired+1, 1; c.job(run.GetFirstJobId()).GetState() == tenderv1.JobState_JOB_STATE_SUCCEEDED {
				least[line] = 1
			}
		}
	}
	ran := map[string]int{}
	for line := range strings.Lines(string(testkit.Must(os.ReadFile(c.ledger + ".times")))) {
		ran[strings.TrimSpace(line)]++
	}
	for _, line := range slices.Concat(slices.Collect(maps.Keys(ran)), slices.Collect(maps.Keys(least))) {
		if ran[line] < least[line] || ran[line] > most[line] {
			c.t.Errorf("%s ran %d times, and its records allow %d to %d", line, ran[line], least[line], most[line])
		}
	}
	c.t.Logf("%d scheduled times fired, and %d of them ran", fired, len(ran))
	return fired
}
