package jobqueue_test

import (
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// evict returns the attempts that the launcher is then to kill.
func (r *replica) evict(forJob string, taskIDs ...string) (kills []string) {
	req := &controlv1.ReportRequest{Epoch: r.epoch}
	for _, id := range taskIDs {
		req.Evictions = append(req.Evictions, &controlv1.Eviction{TaskId: id, ForJobId: placements(forJob, 1)[0].GetJobId()})
	}
	for _, kill := range testkit.Must(r.control.Report(r.ctx, req)).GetKills() {
		kills = append(kills, kill.GetTaskId())
	}
	return kills
}

func TestInvariant19AnEvictionIsStoredAndCostsNoRetry(t *testing.T) {
	r := start(t)
	r.putQueue("name: spare, preemptible: true")
	victim, urgent := r.submit("queue: spare"), r.submit("")
	task := r.assign(victim, 1)[0]
	same(t, "kills", r.evict(urgent, task), []string{task})

	testkit.Must(r.connect().Exec(r.ctx, "UPDATE lease SET expires_at = now()"))
	r.acquire()
	same(t, "a new launcher sees it leaving", r.openAttempts()[0].GetLeaving(), true)
	r.report(killed(task))
	attempt := r.tasks(victim, 0)[0].GetAttempts()[0]
	same(t, "its end", fmt.Sprintln(attempt.GetOutcome(), attempt.GetReason()), "OUTCOME_PREEMPTED preempted for job 2\n")
	same(t, "its next attempt, with no retries", len(r.assign(victim, 1)), 1)
}

func TestInvariant19NothingIsEvictedOnStaleGrounds(t *testing.T) {
	r := start(t)
	r.putQueue("name: spare, preemptible: true")
	r.putQueue("name: held, paused: true")
	urgent, gone := r.submit(""), r.submit("")
	r.kill(gone)
	task := r.assign(r.submit("queue: spare"), 1)[0]
	for name, eviction := range map[string][2]string{
		"for a job that was killed": {gone, task},
		"for a paused queue":        {r.submit("queue: held"), task},
		"for a child that waits":    {r.submit("after: [{job: '1'}]"), task},
		"for no job":                {"999", task},
		"of no attempt":             {urgent, "unknown"},
		"of another queue":          {urgent, r.assign(r.submit(""), 1)[0]},
		"of at_most_once":           {urgent, r.assign(r.submit("queue: spare, at_most_once: true"), 1)[0]},
	} {
		same(t, "kills "+name, r.evict(eviction[0], eviction[1]), nil)
	}
}

func TestAQueueCapsKillGrace(t *testing.T) {
	r := start(t)
	r.putQueue("name: brisk, max_kill_grace: 10s")
	for fields, want := range map[string]*durationpb.Duration{
		"kill_grace: 1m":               durationpb.New(time.Minute),
		"kill_grace: 1m, queue: brisk": durationpb.New(10 * time.Second),
		"kill_grace: 5s, queue: brisk": durationpb.New(5 * time.Second),
		"queue: brisk":                 nil,
	} {
		places := placements(r.submit(fields), 1)
		resp := testkit.Must(r.control.Assign(r.ctx, &controlv1.AssignRequest{Epoch: r.epoch, Placements: places}))
		same(t, fields, resp.GetSpecs()[places[0].GetJobId()].GetKillGrace(), want)
	}
}
