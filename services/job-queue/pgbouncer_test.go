//go:build pgbouncer

package jobqueue_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"

	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

// pooled returns the URL of a database behind PgBouncer.
func pooled(t *testing.T, mode string) string {
	t.Helper()
	postgres, free := dbtest.NewCluster(t), testkit.Listen(t)
	free.Close()
	direct := testkit.Must(pgx.ParseConfig(postgres.URL()))
	settings := fmt.Sprintf("[databases]\ntender = host=127.0.0.1 port=%d user=%s dbname=%s\n"+
		"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\nauth_type = any\npool_mode = %s\n",
		postgres.ServeTCP().Port, direct.User, direct.Database, free.Addr().(*net.TCPAddr).Port, mode)
	if os.Getuid() == 0 { // as whom it refuses to run
		settings += "user = nobody\n"
	}
	file := filepath.Join(t.TempDir(), "pgbouncer.ini")
	testkit.Must(0, os.WriteFile(file, []byte(settings), 0o600))
	testkit.Background(t, func(ctx context.Context) error {
		if output, err := exec.CommandContext(ctx, "/usr/sbin/pgbouncer", file).CombinedOutput(); ctx.Err() == nil {
			return fmt.Errorf("pgbouncer: %w: %s", err, output)
		}
		return nil
	})
	return "postgres://" + free.Addr().String() + "/tender?sslmode=disable"
}

func TestPgBouncerWorksOnlyInSessionMode(t *testing.T) {
	r := join(t, pooled(t, "session"))
	r.awaitReady()
	r.kill(r.submit(""))
	for _, mode := range []string{"transaction", "statement"} {
		cfg := jobqueue.Config{Database: pooled(t, mode), Listener: testkit.Listen(t), ControlListener: testkit.Listen(t), Logger: testkit.Logger(t)}
		refused(t, jobqueue.Run(testkit.Context(t), cfg), codes.Unknown, "set pool_mode = session")
	}
}
