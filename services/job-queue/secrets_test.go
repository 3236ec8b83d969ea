package jobqueue_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

const withSecrets = "idempotency_key: k, secrets: [{env: A, reference: vault/a}, {env: B, value: hunter2}]"

func hides(t *testing.T, what, text string) {
	t.Helper()
	if strings.Contains(text, "hunter") || strings.Contains(text, fmt.Sprintf("%x", "hunter")) {
		t.Errorf("%s shows the secret: %s", what, text)
	}
}

func TestOnlyATaskGetsASecretsValue(t *testing.T) {
	r := start(t)
	id := r.submit(withSecrets)
	same(t, "what users see", r.job(id).GetSpec().GetSecrets(), []*tenderv1.Secret{{Env: "A", Reference: "vault/a"}, {Env: "B"}})
	same(t, "what a task gets", r.launchedSecrets(id), spec(withSecrets).GetSecrets())

	for _, call := range [][2]string{
		{"POST /v1/jobs", "{command: x, " + withSecrets + "}"},
		{"POST /v1/jobs", "{command: y, " + withSecrets + "}"},
		{"POST /v1/jobs", "{command: x, secrets: [{value: hunter2}]}"},
		{"POST /v1/jobs", "{command: x, secrets: [{env: A, value: [hunter2]}]}"},
		{"POST /v1/jobs", "{command: x, secrets: [{env: A, value: \"hunter2}]}"},
		{"POST /v1/jobs:batchSubmit", "{specs: [{command: x, secrets: [{env: A, value: hunter2}]}]}"},
		{"POST /v1/jobs/1:setPriority", "{priority: 1}"},
		{"POST /v1/jobs/1:kill"},
		{"GET /v1/jobs"},
		{"GET /v1/jobs/1/why"},
		{"GET /v1/jobs/1/tasks"},
		{"GET /v1/events?storedOnly=true"},
	} {
		resp := r.request(call[0], call[1])
		hides(t, call[0], string(testkit.Must(io.ReadAll(resp.Body))))
		resp.Body.Close()
	}
	hides(t, "the database", r.everyRow())
}

func TestARepeatMustHaveTheSameSecrets(t *testing.T) {
	r := start(t)
	same(t, "repeat", r.submit(withSecrets), r.submit(withSecrets))
	_, err := r.Submit(r.ctx, spec(strings.Replace(withSecrets, "hunter2", "hunter3", 1)))
	refused(t, err, codes.AlreadyExists, "another spec")
}

func TestSecretsCountTowardsARoundsBytes(t *testing.T) {
	r := start(t)
	id := r.submit("count: 1000, secrets: [{file: A, value: " + strings.Repeat("x", 40_000) + "}]")
	same(t, "attempts of one round", len(r.assign(id, 1000)), 418)
}

func TestSecretsExpireWithTheirJob(t *testing.T) {
	r := start(t)
	r.kill(r.submit(withSecrets))
	r.submit("secrets: [{env: A, value: kept}]")
	joinKeeping(t, r.database, time.Millisecond)
	conn := r.connect()
	testkit.Eventually(t, func() error {
		var jobs string
		err := conn.QueryRow(r.ctx, "SELECT array_agg(job_id)::text FROM job_secrets").Scan(&jobs)
		if err == nil && jobs != "{2}" {
			err = fmt.Errorf("jobs %s have secrets", jobs)
		}
		return err
	})
}

// Postgres quotes a row that it refuses.
func TestSecretsAreFetchedOnlyByAnOpenAttemptAndItsFetchIsThenForgotten(t *testing.T) {
	r := start(t)
	sent := r.send(r.submit("executor: {}, inputs: [a, b], "+withSecrets), 2)
	same(t, "what the launcher sees", sent.GetSpecs()[1].GetSecrets(), []*tenderv1.Secret{{Env: "A", Reference: "vault/a"}})
	first, second := sent.GetAssignments()[0], sent.GetAssignments()[1]
	get := func(url string) int {
		code, _ := r.callPiece(http.MethodGet, url, "")
		return code
	}
	url := first.GetSecretsFetch().GetUrl()
	same(t, "for another attempt", get(strings.Replace(url, first.GetTaskId(), second.GetTaskId(), 1)), http.StatusNotFound)
	same(t, "for pieces", get(strings.Replace(url, "/secrets/", "/attempts/", 1)+"/inputs/0"), http.StatusNotFound)
	same(t, "twice", []int{get(url), get(url)}, []int{http.StatusOK, http.StatusNotFound})

	r.report(answered(first, finished, ""), answered(second, finished, ""))
	same(t, "after the end", get(second.GetSecretsFetch().GetUrl()), http.StatusNotFound)
	joinKeeping(t, r.database, time.Millisecond)
	conn := r.connect()
	testkit.Eventually(t, func() error {
		var rows int
		if err := conn.QueryRow(r.ctx, "SELECT count(*) FROM secret_fetches").Scan(&rows); err != nil || rows == 0 {
			return err
		}
		return fmt.Errorf("%d fetches are remembered", rows)
	})
	same(t, "once it is forgotten", get(url), http.StatusNotFound)
}

func TestARefusedSecretReachesNeitherCallerNorLog(t *testing.T) {
	r := start(t)
	testkit.Must(r.connect().Exec(r.ctx, "ALTER TABLE job_secrets ADD CONSTRAINT refuse_all CHECK (false)"))
	log := testkit.Must(os.Create(filepath.Join(t.TempDir(), "log")))
	t.Cleanup(func() { log.Close() })
	logging := joinAs(t, jobqueue.Config{Database: r.database, Logger: slog.New(slog.NewJSONHandler(log, nil))})
	logging.awaitReady()

	_, err := logging.Submit(r.ctx, spec(withSecrets))
	refused(t, err, codes.Internal, "Postgres refused")
	hides(t, "the error", err.Error())
	logged := string(testkit.Must(os.ReadFile(log.Name())))
	same(t, "the log has the cause", strings.Contains(logged, "refuse_all"), true)
	hides(t, "the log", logged)
}
