package jobqueue_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localdb"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

func TestAMissingAuthorityOfPostgresIsNamed(t *testing.T) {
	missing := t.TempDir() + "/ca.crt"
	cfg := jobqueue.Config{Database: "postgres://127.0.0.1:1/tender?sslmode=verify-full&sslrootcert=" + missing, Listener: testkit.Listen(t)}
	refused(t, jobqueue.Run(t.Context(), cfg), codes.Unknown, missing+": no such file")
}

func TestOnlyPostgresFaultsAreLaidToPostgres(t *testing.T) {
	r := start(t)
	conn := r.connect()
	testkit.Must(conn.Exec(r.ctx, `
		CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE TRIGGER fail BEFORE INSERT ON job_specs EXECUTE FUNCTION fail()`))
	r.expect("POST /v1/jobs", "{command: x}", 503, "Postgres's disk is full")
	testkit.Must(conn.Exec(r.ctx, "ALTER TABLE uploads RENAME TO gone; DELETE FROM executor_salt"))
	r.expect("GET /fetch/uploads/token/name", "", 500, "Postgres refused the call")
	r.expect("GET /fetch/executor/key/tender-executor", "", 500, "the job-queue failed")
}

func TestAPostgresThatIsAwayIsSaidToBe(t *testing.T) {
	t.Parallel()
	postgres := testkit.Must(localdb.Start(t.Context(), localdb.Config{Dir: t.TempDir()}))
	t.Cleanup(func() { _ = postgres.Stop() }) // the test reports its first Stop
	r := join(t, postgres.URL())
	r.awaitReady()
	id := r.submit("")
	same(t, "stopping Postgres", postgres.Stop(), nil)
	for range 10 { // each pooled connection breaks in its own way, and then none can be made
		r.expect("GET /v1/jobs/"+id, "", 503, "cannot reach Postgres")
		r.expect("POST /v1/jobs", "{command: x}", 503, "cannot reach Postgres")
		r.expect("GET /fetch/uploads/token/name", "", 503, "cannot reach Postgres")
	}
}

// nameOf is the database that a URL of dbtest's names.
func nameOf(database string) string { return testkit.Must(pgx.ParseConfig(database)).Database }

// awaitAnswer repeats a REST call until its reply has the text.
func (r *replica) awaitAnswer(method, path, body, want string) {
	r.t.Helper()
	testkit.Eventually(r.t, func() error {
		if got := r.answer(method, path, strings.NewReader(body)); !strings.Contains(got, want) {
			return fmt.Errorf("%s %s got %.200s", method, path, got)
		}
		return nil
	})
}

const endOthers = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"

func TestAReplicaIsNotReadyWhilePostgresIsReadOnlyAndWorksAfterwards(t *testing.T) {
	r := start(t)
	conn := r.connect()
	set := func(value string) {
		testkit.Must(conn.Exec(r.ctx, "ALTER DATABASE "+nameOf(r.database)+" SET default_transaction_read_only = "+value))
	}
	set("on")
	testkit.Must(conn.Exec(r.ctx, endOthers))
	r.awaitAnswer("POST", "/v1/jobs", "{command: x}", "Postgres is read-only")
	r.awaitAnswer("GET", "/readyz", "", "503 after : Postgres is read-only")
	set("off")
	r.awaitAnswer("GET", "/readyz", "", "200")
	for range 10 { // so no connection that began read-only was kept
		r.expect("POST /v1/jobs", "{command: x}", 200, "")
	}
}

func TestAReplicaFollowsASwitchover(t *testing.T) {
	t.Parallel()
	postgres := dbtest.NewPair(t)
	r := join(t, postgres.URL())
	r.awaitReady()
	watcher := testkit.Must(r.Events.WatchEvents(r.ctx, &tenderv1.WatchEventsRequest{NewOnly: true}))
	testkit.Must(watcher.Header())
	ids := []string{r.submit("")}
	same(t, "the event", testkit.Must(watcher.Recv()).GetEvent().GetJobId(), ids[0])
	for range 2 { // after the first, the URL's first host is a standby
		postgres.Switchover()
		ids = append(ids, r.submit(""))
	}
	for _, id := range ids {
		same(t, "state", r.job(id).GetState(), tenderv1.JobState_JOB_STATE_QUEUED)
	}
	same(t, "events", len(r.events(&tenderv1.WatchEventsRequest{})), len(ids))
}

func TestAReplicaLeavesAPrimaryThatHasFrozen(t *testing.T) {
	t.Parallel()
	postgres := dbtest.NewPair(t)
	r := join(t, postgres.URL())
	r.awaitReady()
	before := r.submit("")
	postgres.Failover()
	for _, id := range []string{r.submit(""), before} {
		same(t, "state", r.job(id).GetState(), tenderv1.JobState_JOB_STATE_QUEUED)
	}
}

func TestTooManyConnectionsAndALockTimeoutAreNamed(t *testing.T) {
	t.Parallel()
	postgres := dbtest.NewCluster(t)
	r := join(t, postgres.URL()+"&lock_timeout=100")
	r.awaitReady()
	release := r.holdTable("job_specs")
	r.expect("POST /v1/jobs", "{command: x}", 503, "Postgres's lock_timeout")
	release()

	conn := r.connect()
	testkit.Eventually(t, func() error {
		testkit.Must(conn.Exec(r.ctx, endOthers+" AND application_name <> 'filler'"))
		for {
			filler, err := pgx.Connect(r.ctx, postgres.URL()+"&application_name=filler")
			if err != nil {
				break
			}
			t.Cleanup(func() { filler.Close(r.ctx) })
		}
		if got := r.answer("GET", "/readyz", nil); !strings.Contains(got, "Postgres has too many connections") {
			return errors.New(got)
		}
		return nil
	})
}

func TestADatabaseInAnotherEncodingIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	ctx, usual := testkit.Context(t), dbtest.New(t)
	conn := testkit.Must(pgx.Connect(ctx, usual))
	defer conn.Close(ctx)
	testkit.Must(conn.Exec(ctx, "CREATE DATABASE japanese ENCODING 'EUC_JP' TEMPLATE template0"))
	defer func() { testkit.Must(conn.Exec(ctx, "DROP DATABASE japanese WITH (FORCE)")) }()
	database := strings.Replace(usual, "/"+nameOf(usual), "/japanese", 1)

	cfg := jobqueue.Config{Database: database, Listener: testkit.Listen(t), ControlListener: testkit.Listen(t), Logger: testkit.Logger(t)}
	refused(t, jobqueue.Run(ctx, cfg), codes.Unknown, "its encoding is EUC_JP")
	other := testkit.Must(pgx.Connect(ctx, database))
	defer other.Close(ctx)
	same(t, "tables", testkit.Must(other.Exec(ctx, "SELECT FROM pg_tables WHERE schemaname = 'public'")).RowsAffected(), 0)
}

func TestEveryTableCanBePublished(t *testing.T) {
	t.Parallel()
	ctx, database := testkit.Context(t), dbtest.New(t)
	conn := testkit.Must(pgx.Connect(ctx, dbtest.ByHand(database)))
	defer conn.Close(ctx)
	testkit.Must(conn.Exec(ctx, "CREATE PUBLICATION everything FOR ALL TABLES"))
	r := join(t, database)
	r.awaitReady()
	r.submit("")
	for _, table := range testkit.Must(pgx.CollectRows(testkit.Must(conn.Query(ctx, "SELECT tablename FROM pg_publication_tables")), pgx.RowTo[string])) {
		_, err := conn.Exec(ctx, "DELETE FROM "+table+" WHERE false")
		same(t, table, err, nil)
	}
}
