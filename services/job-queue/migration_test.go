package jobqueue_test

import (
	"database/sql"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pressly/goose/v3"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// schemaAt makes a database with a version of the schema.
func schemaAt(t *testing.T, version int64) (database string, conn *sql.DB) {
	t.Helper()
	database = dbtest.New(t)
	conn = testkit.Must(sql.Open("pgx", dbtest.ByHand(database)))
	t.Cleanup(func() { conn.Close() })
	provider := testkit.Must(goose.NewProvider(goose.DialectPostgres, conn, os.DirFS("internal/store/migrations"), goose.WithTableName("schema_versions")))
	testkit.Must(provider.UpTo(t.Context(), version))
	return database, conn
}

// upgraded runs a job-queue on the first release's rows, written into a version of the schema.
func upgraded(t *testing.T, version int64) *replica {
	t.Helper()
	t.Parallel()
	database, conn := schemaAt(t, version)
	testkit.Must(conn.ExecContext(t.Context(), string(testkit.Must(os.ReadFile("testdata/first_schema_rows.sql")))))
	r := join(t, database)
	r.awaitReady()
	r.acquire()
	return r
}

func TestTheFirstReleasesJobsAreWholeAndRun(t *testing.T) {
	for name, version := range map[string]int64{"stored before the migration": 1, "stored under the second schema": 2, "stored under the fifth": 5} {
		t.Run(name, func(t *testing.T) {
			r := upgraded(t, version)
			const waiting = `queue: film, count: 2, priority: 5, idempotency_key: waiting, labels: {team: film},
				resources: {cpus: 2, ports: 1}, container: {image: debian}`
			same(t, "spec", r.job("1").GetSpec(), jobspec.WithDefaults(spec(waiting)))
			same(t, "the job under its key", r.submit(waiting), "1")
			same(t, "jobs", r.list(nil), []string{"6", "5", "4", "3", "2", "1"})
			same(t, "an ended attempt", r.tasks("6", 0)[0].GetAttempts()[0].GetReason(), "exit code 3")
			same(t, "events of an ended job", len(r.events(&tenderv1.WatchEventsRequest{JobId: "5"})), 5)
			open := r.openAttempts()[0]
			same(t, "timeout", open.GetTimeout(), jobspec.Shape(r.job("2").GetSpec()).GetTimeout())

			r.submit("queue: film, resources: {cpus: 2, ports: 1}")
			same(t, "lines", r.lines(9), []string{"1×2 7×1", "2×1", "retry 4×1"})
			testkit.Must(r.connect().Exec(r.ctx, "UPDATE live_tasks SET wake_at = now() WHERE phase = 'backoff'"))
			r.report(finished(open.GetTask().GetTaskId()))
			testkit.Must(r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: "6"}))
			for _, id := range r.list(nil) {
				r.finish(id)
				same(t, "state of job "+id, r.job(id).GetState(), tenderv1.JobState_JOB_STATE_SUCCEEDED)
			}
			same(t, "lines at the end", r.lines(9), nil)
		})
	}
}

func TestTheMigrationGivesShapesTheirTimeouts(t *testing.T) {
	t.Parallel()
	database, conn := schemaAt(t, 1)
	timeouts := []time.Duration{time.Millisecond, 100 * time.Second, 100*time.Second + time.Millisecond, 128 * time.Second, time.Hour, 87600 * time.Hour}
	for id, timeout := range timeouts {
		testkit.Must(conn.ExecContext(t.Context(), `
			WITH job AS (
				INSERT INTO jobs (id, queue, priority, line, spec_bytes, count, max_parallel, max_failures, retry_limit, backoff, max_backoff,
					timeout, at_most_once, unreachable_grace, state, pending, submitted_at)
				VALUES (nextval('job_ids'), 'default', 0, -4, 0, 1, 0, 0, 0, '1s', '1s', $1, false, '1s', 1, 1, now())
			), spec AS (INSERT INTO job_specs VALUES ($2, 'anonymous', '', '{}', '\x0a0708e8071080e807', ''))
			INSERT INTO demand VALUES ($2, false, -4, 0, 1, now())`, timeout, id+1))
	}
	r := join(t, database)
	r.awaitReady()
	for _, timeout := range timeouts {
		r.submit("timeout: " + timeout.String())
	}
	same(t, "old jobs share lines with new ones", r.lines(9), []string{"1×1 7×1", "2×1 8×1", "3×1 9×1", "4×1 10×1", "5×1 11×1", "6×1 12×1"})
}

func TestTheMigrationFindsOldJobsNames(t *testing.T) {
	t.Parallel()
	database, conn := schemaAt(t, 10)
	long := strings.Repeat("Ü", 199) + "x" // Its length takes two bytes.
	encoded := func(name string) []byte {
		return testkit.Must(proto.Marshal(&tenderv1.JobSpec{Name: name, Command: "x", Count: new(int32(1))}))
	}
	for id, stored := range [][]byte{encoded("Render"), encoded(""), encoded(long), []byte("\x0a\x02\xff\xfe"), {0x0a}} {
		testkit.Must(conn.ExecContext(t.Context(), `
			WITH job AS (
				INSERT INTO jobs (id, queue, priority, line, spec_bytes, count, max_parallel, max_failures, retry_limit, backoff, max_backoff,
					timeout, at_most_once, unreachable_grace, state, pending, submitted_at, started_at)
				VALUES ($1, 'default', 0, -4, 0, 1, 0, 0, 0, '1s', '1s', '0', false, '1s', 1, 1, now(), now())
			) INSERT INTO job_specs VALUES ($1, 'anonymous', '', '{}', '', $2)`, id+1, stored))
	}
	r := join(t, database)
	r.awaitReady()
	same(t, "by a short name", r.find("name: rEnd"), "1")
	same(t, "by a long one", r.find("name: "+strings.ToLower(long)), "3")
	same(t, "a job that had been retried", r.states("1"), "queued")
}
