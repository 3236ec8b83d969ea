package jobqueue_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"google.golang.org/grpc/codes"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	"github.com/tender-scheduler/tender/services/job-queue/internal/admin"
	"github.com/tender-scheduler/tender/services/job-queue/internal/artifacts"
	"github.com/tender-scheduler/tender/services/job-queue/internal/dispatch"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobchange"
	"github.com/tender-scheduler/tender/services/job-queue/internal/load"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/submit"
	"github.com/tender-scheduler/tender/services/job-queue/internal/uploads"
)

const outdated = "this job-queue is older than the schema"

// migrateFurther applies the migration of a later release, which knows nothing of the fence.
func (r *replica) migrateFurther(statements string) {
	conn := stdlib.OpenDB(*testkit.Must(pgx.ParseConfig(dbtest.ByHand(r.database))))
	defer conn.Close()
	files := fstest.MapFS{fmt.Sprint(store.SchemaVersion+1, "_later.sql"): {Data: []byte("-- +goose Up\n" + statements)}}
	testkit.Must(testkit.Must(goose.NewProvider(goose.DialectPostgres, conn, files, goose.WithTableName("schema_versions"))).Up(r.ctx))
}

func (r *replica) awaitOutdated() {
	testkit.Eventually(r.t, func() error {
		resp, err := http.Get("http://" + r.address + "/readyz")
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if text := testkit.Must(io.ReadAll(resp.Body)); resp.StatusCode != http.StatusServiceUnavailable || !strings.Contains(string(text), outdated) {
			return fmt.Errorf("/readyz says %s %q", resp.Status, text)
		}
		return nil
	})
}

func TestInvariant20AnOlderJobQueueIsNotReadyAndWritesNothing(t *testing.T) {
	running := start(t)
	pool := running.createPool("pool: {workers: 1, lease: 1h}")
	// A store without a replica around it has not heard of the migration, so only Postgres stops it.
	unaware := testkit.Must(store.Open(running.ctx, running.database, store.Settings{}))
	defer unaware.Close()
	running.migrateFurther("SELECT 1;")

	for _, r := range []*replica{running, join(t, running.database)} {
		r.awaitOutdated()
		r.expect("POST /v1/jobs", "{command: x}", 503, outdated)
		_, err := r.control.RenewLease(r.ctx, &controlv1.RenewLeaseRequest{Epoch: running.epoch})
		refused(t, err, codes.Unavailable, outdated)
	}
	ctx, id := running.ctx, lifecycle.JobID(testkit.Must(strconv.Atoi(pool)))
	launcher := dispatch.New(unaware, artifacts.Source{}, testkit.Logger(t))
	for name, err := range map[string]error{
		"submit":     errorOf(submit.New(unaware, load.Unit{}, nil).Submit(ctx, submit.Caller{Name: "anonymous"}, "", []submit.Submission{{Spec: spec("")}})),
		"kill":       errorOf(jobchange.KillJob(ctx, unaware, id)),
		"lease":      errorOf(launcher.RenewLease(ctx, &controlv1.RenewLeaseRequest{Epoch: running.epoch})),
		"view":       errorOf(launcher.PutView(ctx, &controlv1.PutViewRequest{Epoch: running.epoch})),
		"upload":     errorOf(uploads.Begin(ctx, unaware, tenderv1.UploadKind_UPLOAD_KIND_INPUTS, "", 1<<20)),
		"usage":      admin.New(unaware).SampleUsage(ctx),
		"pool lease": jobchange.ExtendLease(ctx, unaware, id, 0),
		"expiry":     errorOf(unaware.Expire(ctx, 0)),
	} {
		if told := store.Failure(err); err == nil || told.Code() != codes.Unavailable || !strings.Contains(told.Message(), outdated) {
			t.Errorf("%s: got %v, told as %v", name, err, told)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestInvariant20EveryTableOfTendersAndNoOtherIsFenced(t *testing.T) {
	r := start(t)
	testkit.Must(r.connect().Exec(r.ctx, "CREATE TABLE another_programs (n integer)"))
	r.migrateFurther("CREATE TABLE added_later (n integer);")
	tables := testkit.Must(pgx.CollectRows(
		testkit.Must(r.connect().Query(r.ctx, "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")), pgx.RowTo[string]))

	// The first release names no version.
	for _, database := range []string{r.database, fmt.Sprint(r.database, "&tender.schema_version=", store.SchemaVersion)} {
		conn := testkit.Must(pgx.Connect(r.ctx, database))
		defer conn.Close(r.ctx)
		var open []string
		for _, table := range tables {
			_, err := conn.Exec(r.ctx, "DELETE FROM "+table+" WHERE false")
			if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || !strings.Contains(refusal.Message, "an older job-queue may not write") {
				open = append(open, table)
			}
		}
		same(t, "tables without a fence", open, []string{"another_programs"})
	}
}

func TestInvariant20AMigrationWaitsForWritesAndRefusesNewOnes(t *testing.T) {
	r := start(t)
	write := testkit.Must(r.connect().Begin(r.ctx))
	testkit.Must(write.Exec(r.ctx, "DELETE FROM usage_samples WHERE false"))
	migration, locked := r.connect(), make(chan error)
	go func() { locked <- errorOf(migration.Exec(r.ctx, "SELECT pg_advisory_lock(1952804454)")) }()
	r.awaitBlocked(1)
	_, err := r.control.RenewLease(r.ctx, &controlv1.RenewLeaseRequest{Epoch: r.epoch})
	refused(t, err, codes.Unavailable, outdated)
	same(t, "the write in progress", write.Commit(r.ctx), nil)
	same(t, "the migration's lock", <-locked, nil)
}

func TestMigrationsAreNumberedWithNoGap(t *testing.T) {
	names := testkit.Must(fs.Glob(os.DirFS("internal/store/migrations"), "*"))
	same(t, "the last", testkit.Must(goose.NumericComponent(names[len(names)-1])), int64(store.SchemaVersion))
}
