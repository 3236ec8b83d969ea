package jobqueue_test

import (
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/tender-scheduler/tender/internal/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

func TestAMissingAuthorityOfPostgresIsNamed(t *testing.T) {
	missing := t.TempDir() + "/ca.crt"
	cfg := jobqueue.Config{Database: "postgres://127.0.0.1:1/tender?sslmode=verify-full&sslrootcert=" + missing, Listener: testkit.Listen(t)}
	refused(t, jobqueue.Run(t.Context(), cfg), codes.Unknown, missing+": no such file")
}
