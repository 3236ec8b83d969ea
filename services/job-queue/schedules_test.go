package jobqueue_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/platform/trust/trusttest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

// far is a schedule's times, none of which comes during a test.
const far = "every: 1000h, start: 2999-01-01T00:00:00Z"

func (r *replica) tryPutSchedule(fields string) (*tenderv1.Schedule, error) {
	if !strings.Contains(fields, "jobs:") {
		fields += ", jobs: [{command: x}]"
	}
	resp, err := r.Schedules.PutSchedule(r.ctx, &tenderv1.PutScheduleRequest{Schedule: fill(&tenderv1.Schedule{}, fields)})
	return resp.GetSchedule(), err
}

func (r *replica) putSchedule(fields string) *tenderv1.Schedule {
	return testkit.Must(r.tryPutSchedule(fields))
}

func (r *replica) runSchedule(fields string) ([]*tenderv1.ScheduleRun, error) {
	resp, err := r.Schedules.RunSchedule(r.ctx, fill(&tenderv1.RunScheduleRequest{}, fields))
	return resp.GetRuns(), err
}

// runs lists a schedule's records, oldest first.
func (r *replica) runs(name string) []*tenderv1.ScheduleRun {
	runs := all(r.ListScheduleRuns(r.ctx, name))
	slices.Reverse(runs)
	return runs
}

func outcomes(runs []*tenderv1.ScheduleRun) string {
	return strings.Join(store.Each(runs, func(run *tenderv1.ScheduleRun) string {
		return strings.ToLower(strings.TrimPrefix(run.GetOutcome().String(), "RUN_OUTCOME_"))
	}), " ")
}

// awaitRuns waits until a schedule's outcomes match a pattern.
func (r *replica) awaitRuns(name, pattern string) (runs []*tenderv1.ScheduleRun) {
	r.t.Helper()
	testkit.Eventually(r.t, func() error {
		if runs = r.runs(name); !regexp.MustCompile(pattern).MatchString(outcomes(runs)) {
			return fmt.Errorf("the runs of %s are %v", name, runs)
		}
		return nil
	})
	return runs
}

// rewind makes it as if no job-queue had run for a while. It locks, or a firing that has read the row would write it back.
func (r *replica) rewind(name, interval string) {
	testkit.Must(r.connect().Exec(r.ctx, "LOCK schedules; UPDATE schedules SET next_at = next_at - interval '"+interval+"', through = NULL WHERE name = '"+name+"'; NOTIFY tender_schedules"))
}

func TestInvariant17TwoReplicasFireEachTimeOnce(t *testing.T) {
	r := start(t)
	join(t, r.database)
	r.putSchedule("name: s, every: 1s, overlap: allow, jobs: [{name: a, command: x}, {command: y, after: [a]}]")
	runs := r.awaitRuns("s", "^fired fired fired")
	for i, run := range runs {
		at := runs[0].GetScheduledAt().AsTime().Add(time.Duration(i) * time.Second)
		same(t, "its jobs", []string{run.GetFirstJobId(), run.GetLastJobId()}, []string{fmt.Sprint(2*i + 1), fmt.Sprint(2*i + 2)})
		job := r.job(run.GetLastJobId())
		same(t, "its time, label and parent", []string{job.GetSpec().GetEnv()["TENDER_SCHEDULED_AT"], job.GetSpec().GetLabels()["tender.schedule"], job.GetParents()[0]},
			[]string{at.Format(time.RFC3339), "s", run.GetFirstJobId()})
		same(t, "it is early", job.GetSubmittedAt().AsTime().Before(at), false)
	}
}

func TestInvariant17ALongOutageMakesOneRecord(t *testing.T) {
	r := start(t)
	r.putSchedule("name: s, every: 1s, catch_up: 1m")
	r.rewind("s", "365 days")
	runs := r.awaitRuns("s", "missed")
	i := slices.IndexFunc(runs, func(run *tenderv1.ScheduleRun) bool {
		return run.GetOutcome() == tenderv1.RunOutcome_RUN_OUTCOME_MISSED
	})
	same(t, "it has most of a year", runs[i].GetTimes() > 364*24*3600, true)
	same(t, "the time after it", runs[i+1].GetScheduledAt().GetSeconds(), runs[i].GetScheduledAt().GetSeconds()+runs[i].GetTimes())
	same(t, "jobs", r.rows("jobs"), 1)
}

func TestOverlapWaitsOrReplaces(t *testing.T) {
	r := start(t)
	r.putSchedule("name: wait, every: 1s, overlap: wait")
	r.putSchedule("name: replace, every: 1s, overlap: replace")
	first := r.awaitRuns("wait", "^fired waiting skipped")[0].GetFirstJobId()
	same(t, "the metric", r.metric(`tender_schedule_not_fired{outcome="skipped",schedule="wait"}`), 1)
	r.runAs(finished, first)
	same(t, "the first run", r.awaitRuns("wait", "^fired fired")[0].GetState(), tenderv1.JobState_JOB_STATE_SUCCEEDED)
	same(t, "the replaced run", r.awaitRuns("replace", "^fired.* fired")[0].GetState(), tenderv1.JobState_JOB_STATE_KILLED)
}

func TestSettingOrResumingAScheduleFiresNoPastTime(t *testing.T) {
	r := start(t)
	const daily = "name: s, cron: '0 3 * * *', time_zone: Asia/Tokyo"
	set := r.putSchedule(daily + ", paused: true")
	same(t, "setting it again", r.putSchedule(daily), set)
	r.rewind("s", "72 hours")
	r.putSchedule(daily + ", jobs: [{command: other}]")
	resumed := testkit.Must(r.Schedules.ResumeSchedule(r.ctx, &tenderv1.ResumeScheduleRequest{Name: "s"})).GetSchedule()
	same(t, "the pause's record", []any{resumed.GetLastRun().GetTimes() >= 3, resumed.GetLastRun().GetReason()}, []any{true, "the schedule was paused"})
	same(t, "its next time is to come", resumed.GetNextTime().AsTime().After(resumed.GetLastRun().GetRecordedAt().AsTime()), true)
	same(t, "its next time, after a change", r.putSchedule("name: s, "+far).GetNextTime().AsTime().Year(), 2999)
	same(t, "jobs", r.rows("jobs"), 0)
}

func TestRunsByHandTakeTurns(t *testing.T) {
	r := start(t)
	r.putSchedule("name: s, cron: '@daily', paused: true")
	const fill = "name: s, from: 2020-01-01T00:00:00Z, to: 2020-01-03T00:00:00Z"
	runs := testkit.Must(r.runSchedule(fill + ", request_id: once"))
	same(t, "at first", outcomes(runs), "fired waiting waiting")
	same(t, "a repeat", testkit.Must(r.runSchedule(fill+", request_id: once")), runs)
	for fields, cause := range map[string]string{
		fill: "has fired", "name: s, at: 2020-01-02T00:00:00Z": "has fired",
	} {
		_, err := r.runSchedule(fields)
		refused(t, err, codes.FailedPrecondition, cause)
	}
	for fields, cause := range map[string]string{"at: 2999-01-01T00:00:00Z": "past time", "from: 1980-01-01T00:00:00Z": "over 1000", "to: 2020-01-01T00:00:00Z": "only with from"} {
		_, err := r.runSchedule("name: s, " + fields)
		refused(t, err, codes.InvalidArgument, cause)
	}
	r.runAs(finished, runs[0].GetFirstJobId())
	second := r.awaitRuns("s", "^fired fired waiting$")[1]
	same(t, "the second's time", r.job(second.GetFirstJobId()).GetSpec().GetEnv()["TENDER_SCHEDULED_AT"], "2020-01-02T00:00:00Z")
	same(t, "once more", outcomes(testkit.Must(r.runSchedule(fill+", again: true"))), "waiting waiting waiting")
	testkit.Must(r.Schedules.PauseSchedule(r.ctx, &tenderv1.PauseScheduleRequest{Name: "s"}))
	same(t, "after a pause", outcomes(r.runs("s")), "fired fired skipped skipped skipped skipped")
}

func TestATimeWaitsForARunByHandAndThenGoesFirst(t *testing.T) {
	r := start(t)
	r.putSchedule("name: s, every: 1s, overlap: replace, paused: true")
	first := testkit.Must(r.runSchedule("name: s, from: 2020-01-01T00:00:00Z, to: 2020-01-01T00:00:01Z"))[0].GetFirstJobId()
	testkit.Must(r.Schedules.ResumeSchedule(r.ctx, &tenderv1.ResumeScheduleRequest{Name: "s"}))
	r.awaitRuns("s", "^fired waiting.* waiting skipped")
	r.runAs(exited, first)
	r.awaitRuns("s", "^fired waiting.* fired")
	same(t, "the failure of a run before the last", r.metric(`tender_schedule_failing{schedule="s"}`), 1)
}

func TestABadScheduleIsRefused(t *testing.T) {
	r := start(t)
	for fields, cause := range map[string]string{
		"cron: '0 0 30 2 *'": "schedule.cron: never fires", "cron: '@daily', time_zone: CEST": "no time zone", "every: 1500ms": "whole seconds", "paused: true": "either cron or every",
		far + ", jobs: [{command: x, queue: none}]": "schedule.jobs[0].queue", far + ", jobs: [{command: x, after: [b]}]": "schedule.jobs[0].after[0].job",
		far + ", jobs: [{command: x, secrets: [{env: A, value: ''}]}]": "schedule.jobs[0].secrets[0]",
		far + ", jobs: [{command: x, uploads: [abc]}]":                 "no upload", far + ", jobs: [{command: x, idempotency_key: k}]": "does not go with a schedule",
	} {
		_, err := r.tryPutSchedule("name: s, " + fields)
		refused(t, err, codes.InvalidArgument, cause)
	}
	same(t, "schedules", r.rows("schedules"), 0)
}

func TestARefusedOrDamagedScheduleHoldsNoOtherUp(t *testing.T) {
	r := start(t)
	r.putQueue("name: small, max_pending: 1")
	r.putSchedule("name: full, every: 1s, jobs: [{command: x, queue: small, count: 2}]")
	for _, name := range []string{"times", "jobs"} {
		r.putSchedule("name: " + name + ", every: 1s, overlap: allow")
	}
	testkit.Must(r.connect().Exec(r.ctx, `UPDATE schedules SET settings = '\xff' WHERE name = 'times'; UPDATE schedule_jobs SET jobs = '\xff' WHERE schedule_id = 3`))
	r.putSchedule("name: sound, every: 1s")
	for name, cause := range map[string]string{"full": "queue small is full", "times": "damaged", "jobs": "damaged"} {
		runs := r.awaitRuns(name, "refused$")
		same(t, "the reason of "+name, strings.Contains(runs[len(runs)-1].GetReason(), cause), true)
	}
	r.runAs(exited, r.awaitRuns("sound", "^fired")[0].GetFirstJobId())
	r.putSchedule("name: times, every: 1s, overlap: allow, paused: false")
	r.awaitRuns("times", "refused.* fired")

	r.putSchedule("name: failing, " + far)
	r.runAs(exited, testkit.Must(r.runSchedule("name: failing"))[0].GetFirstJobId())
	same(t, "the metrics", []float64{r.metric(`tender_schedule_failing{schedule="failing"}`), r.metric(`tender_schedule_not_fired{outcome="refused",schedule="full"}`)}, []float64{1, 1})
}

func TestAScheduleKeepsItsSecretsAndUploads(t *testing.T) {
	t.Parallel()
	file := trusttest.SecretKeyFile(t, "old")
	r := joinWithKeys(t, dbtest.New(t), file)
	const secrets = "secrets: [{env: B, value: hunter2}]"
	upload := testkit.Must(r.UploadFiles(r.ctx, noise(t, 10))).GetId()
	testkit.Must(r.UploadFiles(r.ctx, noise(t, 20)))
	set := r.putSchedule("name: s, " + far + ", jobs: [{command: x, secrets: [{env: A, value: first}]}, {command: x, uploads: ['" + upload + "'], " + secrets + "}]")
	for _, text := range []string{set.String(), r.everyRow()} {
		same(t, "the secret shows", strings.Contains(text, "hunter2") || strings.Contains(text, fmt.Sprintf("%x", "hunter2")), false)
	}

	next := joinWithKeys(t, r.database, trusttest.SecretKeyFile(t, "usual")) // as every replica that may fire it has
	next.awaitKeysInUse("missing")
	testkit.Must(0, os.Rename(trusttest.SecretKeyFile(t, "usual", "old"), file))
	next.awaitKeysInUse("first")

	testkit.Must(r.connect().Exec(r.ctx, "UPDATE uploads SET used_at = now() - interval '2h'"))
	joinKeeping(t, r.database, time.Millisecond)
	r.awaitRows("uploads", 1)
	next.acquire()
	run := testkit.Must(next.runSchedule("name: s"))[0]
	same(t, "what a task gets with the new key alone", next.launchedSecrets(run.GetLastJobId()), spec(secrets).GetSecrets())
}

func TestAReplicaThatLacksAKeyLeavesARunToTheOthers(t *testing.T) {
	t.Parallel()
	database := dbtest.New(t)
	joinWithKeys(t, database, trusttest.SecretKeyFile(t, "new")).putSchedule("name: s, " + far + ", jobs: [{command: x, secrets: [{env: A, value: v}]}]")
	r := joinWithKeys(t, database, trusttest.SecretKeyFile(t, "old"))
	testkit.Must(r.runSchedule("name: s"))
	r.awaitRuns("s", "^fired$")

	testkit.Must(r.connect().Exec(r.ctx, "UPDATE schedule_secrets SET key_id = 'lost'; UPDATE schedules SET overlap = 4, first_job = 0, last_job = 0"))
	same(t, "a run whose key none has", outcomes(testkit.Must(r.runSchedule("name: s"))), "waiting")
	testkit.Must(r.connect().Exec(r.ctx, "UPDATE schedule_runs SET recorded_at = now() - interval '2m'"))
	r.awaitRuns("s", "^fired refused$")
}

func TestAScheduleRunsWithItsOwnersPresentRights(t *testing.T) {
	g := startGuarded(t, jobqueue.Config{})
	ada, bob := g.as("ada"), g.as("bob")
	ada.putSchedule("name: s, overlap: allow, " + far + ", jobs: [{command: private}]")
	_, err := bob.tryPutSchedule("name: s, " + far)
	refused(t, err, codes.PermissionDenied, "belongs to ada")
	same(t, "its owner, once an admin has set the same", g.as("root").putSchedule("name: s, overlap: allow, "+far+", jobs: [{command: private}]").GetOwner(), "ada")
	same(t, "whose job an admin's run is", ada.job(testkit.Must(g.as("root").runSchedule("name: s"))[0].GetFirstJobId()).GetOwner(), "ada")

	g.grant(strings.Replace(users, "[default]", "[other]", 1))
	testkit.Eventually(t, func() error {
		if run := testkit.Must(ada.runSchedule("name: s"))[0]; !strings.Contains(run.GetReason(), `may not submit to queue "default"`) {
			return fmt.Errorf("its run is %v", run)
		}
		return nil
	})
	for _, path := range []string{"/v1/schedules", "/v1/schedules/s", "/v1/schedules/s/runs"} {
		resp, body := g.browse("bob", "GET", path, "")
		same(t, path, []any{resp.StatusCode, strings.Contains(body, "REFUSED"), strings.Contains(body, "private") || strings.Contains(body, "may not")}, []any{http.StatusOK, true, false})
	}
}

func TestOnlyASchedulesLastRecordsOutlastTheRetention(t *testing.T) {
	t.Parallel()
	r := joinKeeping(t, dbtest.New(t), time.Hour)
	r.putSchedule("name: s, every: 1s, overlap: allow, paused: true")
	testkit.Must(r.runSchedule("name: s, from: 2020-01-01T00:00:01Z, to: 2020-01-01T00:01:50Z"))
	r.awaitRuns("s", "^(fired ?){110}$")
	testkit.Must(r.connect().Exec(r.ctx, "UPDATE schedule_runs SET recorded_at = now() - interval '2h' WHERE number <> 3"))
	testkit.Must(r.runSchedule("name: s"))
	runs := r.runs("s")
	same(t, "how many are kept, and the first two", []int64{int64(len(runs)), runs[0].GetNumber(), runs[1].GetNumber()}, []int64{101, 3, 12})
}

func TestScheduleRoutes(t *testing.T) {
	r := start(t)
	r.expect("PUT /v1/schedules/nightly", `{"cron": "30 2 29 2 *", "timeZone": "Europe/Berlin", "overlap": "wait", "catchUp": "2h", "paused": false, "jobs": [{"command": "x"}]}`,
		200, `"overlap":"OVERLAP_WAIT","catchUp":"7200s"`)
	r.expect("POST /v1/schedules/nightly:pause", "", 200, `"paused":true`)
	r.expect("POST /v1/schedules/nightly:run", "", 200, `"firstJobId":"1"`)
	r.expect("GET /v1/schedules/nightly/runs", "", 200, `"state":"JOB_STATE_QUEUED"`)
	r.putSchedule("name: other, " + far)
	r.expect("GET /v1/schedules?pageSize=1", "", 200, `"nextPageToken":"nightly"`)
	r.expect("GET /v1/schedules?pageToken=nightly", "", 200, `{"schedules":[{"name":"other"`)
	r.expect("DELETE /v1/schedules/nightly", "", 200, "{}")
	r.expect("GET /v1/schedules/nightly", "", 404, "no schedule")
}
