package jobqueue_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/platform/trust"
	"github.com/tender-scheduler/tender/internal/platform/trust/trusttest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	"github.com/tender-scheduler/tender/internal/wrapper"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

// joinWithKeys runs a job-queue with a file of secret keys, or with none.
func joinWithKeys(t *testing.T, database, file string) *replica {
	t.Helper()
	log := testkit.Logger(t)
	r := run(t, jobqueue.Config{Database: database, Logger: log, Trust: trust.Service{SecretKeys: testkit.Must(trust.LoadSecretKeys(log, file))}})
	r.awaitReady()
	return r
}

// launchedSecrets starts a task of a job, and returns the secrets that it is given.
func (r *replica) launchedSecrets(id string) []*tenderv1.Secret {
	one := placements(id, 1)
	assigned := r.assignAll(one)
	secrets := assigned.GetSpecs()[one[0].GetJobId()].GetSecrets()
	for _, a := range assigned.GetAssignments() {
		if fetch := a.GetSecretsFetch(); fetch != nil {
			_, sealed := r.callPiece(http.MethodGet, fetch.GetUrl(), "")
			secrets = append(secrets, testkit.Must(wrapper.Open(fetch.GetKey(), []byte(sealed))).GetSecrets()...)
		}
	}
	return secrets
}

// awaitKeysInUse waits until stored secrets need just these kinds of key.
func (r *replica) awaitKeysInUse(want string) {
	r.t.Helper()
	testkit.Eventually(r.t, func() error {
		var used []string
		for _, key := range []string{"first", "other", "missing", "none"} {
			if r.metric(`tender_stored_secrets{key="`+key+`"}`) == 1 {
				used = append(used, key)
			}
		}
		if got := strings.Join(used, " "); got != want {
			return fmt.Errorf("the keys in use are %q, want %q", got, want)
		}
		return nil
	})
}

// everyRow is the text of all of Tender's tables.
func (r *replica) everyRow() string {
	conn := r.connect()
	var query, rows string
	same(r.t, "listing tables", conn.QueryRow(r.ctx, `
		SELECT format('SELECT concat(%s)', string_agg(format('(SELECT array_agg(t)::text FROM %I AS t)', tablename), ', '))
		FROM pg_tables WHERE schemaname = current_schema()`).Scan(&query), nil)
	same(r.t, "reading tables", conn.QueryRow(r.ctx, query).Scan(&rows), nil)
	return rows
}

func TestWithNoKeyAValueIsRefusedAndAReferenceIsNot(t *testing.T) {
	t.Parallel()
	r := joinWithKeys(t, dbtest.New(t), "")
	r.acquire()
	_, err := r.Submit(r.ctx, spec(withSecrets))
	refused(t, err, codes.InvalidArgument, "secrets[1].value: the job-queue has no key to encrypt a secret with: its operator must give it --secret-key-file")
	const reference = "secrets: [{env: A, reference: vault/a}]"
	same(t, "what a task gets", r.launchedSecrets(r.submit(reference)), spec(reference).GetSecrets())
}

func TestValuesStoredInPlainTextRunAndAreEncryptedOnceThereIsAKey(t *testing.T) {
	t.Parallel()
	database, conn := schemaAt(t, 10)
	testkit.Must(conn.ExecContext(t.Context(), string(testkit.Must(os.ReadFile("testdata/first_schema_rows.sql")))))
	stored := spec("secrets: [{env: A, reference: vault/a}, {env: B}]")
	testkit.Must(conn.ExecContext(t.Context(), "UPDATE job_specs SET spec = $1 WHERE job_id = 1", testkit.Must(proto.Marshal(stored))))
	testkit.Must(conn.ExecContext(t.Context(), `INSERT INTO job_secrets VALUES (1, '{"",hunter2}'), (2, '{""}')`))

	keyless := joinWithKeys(t, database, "")
	keyless.awaitKeysInUse("none")
	keyless.acquire()
	same(t, "what a task gets before there is a key", keyless.launchedSecrets("1"), spec(withSecrets).GetSecrets())

	keyed := joinWithKeys(t, database, trusttest.SecretKeyFile(t, "new"))
	keyed.awaitKeysInUse("first")
	hides(t, "the database", keyed.everyRow())
	keyed.epoch = keyless.epoch
	same(t, "what a task gets afterwards", keyed.launchedSecrets("1"), spec(withSecrets).GetSecrets())
	same(t, "attempts of a job that has no values, with no key", len(keyless.assign("2", 1)), 1)
}

func TestASecretKeyIsReplacedWithNoRestart(t *testing.T) {
	t.Parallel()
	file := trusttest.SecretKeyFile(t, "old")
	r := joinWithKeys(t, dbtest.New(t), file)
	const jobs, secret = 70, "secrets: [{env: B, value: hunter2}]" // more than two batches
	for range jobs {
		r.submit(secret)
	}
	next := joinWithKeys(t, r.database, trusttest.SecretKeyFile(t, "new"))
	next.awaitKeysInUse("missing")

	testkit.Must(0, os.Rename(trusttest.SecretKeyFile(t, "new", "old"), file))
	next.awaitKeysInUse("first")
	next.acquire()
	for _, id := range []string{"1", fmt.Sprint(jobs)} {
		same(t, "what a task gets with the new key alone", next.launchedSecrets(id), spec(secret).GetSecrets())
	}
}

func TestWithAWrongKeyAJobWaitsSaysWhyAndHoldsUpNoOther(t *testing.T) {
	right := start(t)
	first := right.submit(withSecrets)
	plain := right.submit("")
	right.submit("secrets: [{env: B, value: hunter2}]")
	right.submit("")
	for name, file := range map[string]string{"another key": trusttest.SecretKeyFile(t, "wrong"), "no key": ""} {
		wrong := joinWithKeys(t, right.database, file)
		wrong.epoch = right.epoch
		same(t, "the front, with "+name, wrong.lines(1), []string{"2×1 …"})
		same(t, "the line", wrong.lines(9), []string{"2×1 4×1"})
		same(t, "attempts", len(wrong.assign(first, 1)), 0)
		same(t, "the cause", wrong.job(first).GetWaitCause(), tenderv1.WaitCause_WAIT_CAUSE_SECRET_KEY)
		wrong.expect("GET /v1/jobs/1/why", "", 200, "--secret-key-file")
		_, err := wrong.Submit(wrong.ctx, spec(withSecrets))
		refused(t, err, codes.FailedPrecondition, "already names job 1, whose secrets cannot be compared")
	}

	wrong := joinWithKeys(t, right.database, "")
	wrong.epoch = right.epoch
	round := wrong.assignAll([]*controlv1.Placement{placements(first, 1)[0], placements(plain, 1)[0]}).GetAssignments()
	same(t, "a round's assignments, and the placement that has one", []int{len(round), int(round[0].GetPlacement())}, []int{1, 1})
	same(t, "what a task gets with the right key", right.launchedSecrets(first), spec(withSecrets).GetSecrets())
}

func TestAValueDecryptsOnlyForItsOwnJob(t *testing.T) {
	r := start(t)
	r.submit("secrets: [{env: A, value: hunter2}]")
	other := r.submit("secrets: [{env: A, value: other}]")
	testkit.Must(r.connect().Exec(r.ctx, "UPDATE job_secrets SET stored_values = (SELECT stored_values FROM job_secrets WHERE job_id = 1)"))
	same(t, "attempts to launch", r.assign(other, 1), nil)
	same(t, "running tasks", r.job(other).GetCounts().GetRunning(), 0)
}
