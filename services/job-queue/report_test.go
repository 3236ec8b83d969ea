package jobqueue_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// hoursBy has a row for each name: its cpu, memory and gpu hours.
func (r *replica) hoursBy(by string) (rows []string) {
	for _, row := range testkit.Must(r.Usage.GetReport(r.ctx, &tenderv1.GetReportRequest{By: by})).GetRows() {
		rows = append(rows, fmt.Sprintf("%s %.0f %.0f %.0f", row.GetName(), row.GetCpuHours(), row.GetMemoryGibHours(), row.GetGpuHours()))
	}
	return rows
}

func TestAReportCountsEachHourOnceAndOutlivesTheJobs(t *testing.T) {
	r := start(t)
	r.putQueue("name: film")
	tasks := slices.Concat(
		r.assign(r.submit("queue: film, count: 2, labels: {project: moon}, resources: {cpus: 2, memory: 4GiB, gpus: 1}"), 2),
		r.assign(r.submit("resources: {cpus: 1, memory: 1GiB}"), 1))
	testkit.Must(r.connect().Exec(r.ctx, "UPDATE live_tasks SET assigned_at = now() - '3h'::interval"))
	check := func(when string) {
		t.Helper()
		same(t, "by queue "+when, r.hoursBy(""), []string{"film 12 24 6", "default 3 3 0"})
		same(t, "by label "+when, r.hoursBy("label:project"), []string{"moon 12 24 6", " 3 3 0"})
		same(t, "by owner "+when, r.hoursBy("owner"), []string{"anonymous 15 27 6"})
	}
	check("while they run")
	r.report(finished(tasks[0]), exited(tasks[1]), finished(tasks[2]))
	check("once they have ended")

	joinKeeping(t, r.database, time.Millisecond)
	joinKeeping(t, r.database, time.Millisecond)
	testkit.Eventually(t, func() error {
		if check("while they expire"); len(r.list(nil)) > 0 {
			return errors.New("jobs are left")
		}
		return nil
	})
	check("once they have gone")
	r.expect("GET /v1/usage/report?by=colour", "", 400, "must be queue, owner or label:KEY")
}
