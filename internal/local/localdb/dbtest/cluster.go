package dbtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tender-scheduler/tender/internal/local/localdb"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// Cluster is a Postgres of one test's own, which it may break. It may have a standby.
type Cluster struct {
	tb      testing.TB
	dirs    []string
	servers []*localdb.Server
	sockets []string // their directories
	primary atomic.Int32
}

// NewCluster starts a primary.
func NewCluster(tb testing.TB) *Cluster {
	tb.Helper()
	c := &Cluster{tb: tb}
	c.add()
	return c
}

// NewPair starts a primary and a standby that streams from it.
func NewPair(tb testing.TB) *Cluster {
	tb.Helper()
	c := NewCluster(tb)
	c.add()
	c.check(errors.Join(c.servers[0].Stop(), c.servers[1].Stop()))
	user := testkit.Must(url.Parse(c.servers[0].URL())).User.Username()
	settings := fmt.Sprintf("primary_conninfo = 'host=127.0.0.1 port=%d user=%s sslmode=disable'\nwal_keep_size = 1GB\nwal_retrieve_retry_interval = 100ms\n",
		c.ServeTCP().Port, user)
	c.check(errors.Join(os.WriteFile(c.file(0, "postgresql.auto.conf"), []byte(settings), 0o600), os.RemoveAll(c.file(1, ""))))
	c.check(exec.Command("cp", "-Rp", c.file(0, ""), c.file(1, "")).Run())
	c.Start()
	c.startStandby(1)
	return c
}

func (c *Cluster) add() {
	i := len(c.dirs)
	c.dirs, c.servers = append(c.dirs, c.tb.TempDir()), append(c.servers, nil)
	c.start(i)
	c.sockets = append(c.sockets, testkit.Must(url.Parse(c.servers[i].URL())).Query().Get("host"))
	c.tb.Cleanup(func() { _ = c.servers[i].Stop() }) // it reports a crash, which the test may have caused
}

// URL names all of the servers.
func (c *Cluster) URL() string {
	return strings.Replace(c.servers[0].URL(), c.sockets[0], strings.Join(c.sockets, ","), 1)
}

// PrimaryURL names the one that takes writes now.
func (c *Cluster) PrimaryURL() string { return c.servers[c.primary.Load()].URL() }

// Crash has the primary quit with no checkpoint, so that it must recover from its log.
func (c *Cluster) Crash() {
	i := int(c.primary.Load())
	c.check(syscall.Kill(c.postmaster(i), syscall.SIGQUIT))
	<-c.servers[i].Done()
}

func (c *Cluster) postmaster(i int) int {
	pid, _, _ := strings.Cut(string(testkit.Must(os.ReadFile(c.file(i, "postmaster.pid")))), "\n")
	return testkit.Must(strconv.Atoi(pid))
}

// Failover freezes the primary until the test ends, as if its machine had gone, and promotes the standby.
func (c *Cluster) Failover() {
	old := int(c.primary.Load())
	testkit.Eventually(c.tb, func() error {
		return c.holds(old, "SELECT bool_or(flush_lsn = pg_current_wal_flush_lsn()) FROM pg_stat_replication")
	})
	freeze := func(pid int) {
		_ = syscall.Kill(pid, syscall.SIGSTOP) // a session may have ended
		c.tb.Cleanup(func() { _ = syscall.Kill(pid, syscall.SIGCONT) })
	}
	freeze(c.postmaster(old))
	for child := range strings.FieldsSeq(string(testkit.Must(exec.Command("pgrep", "-P", strconv.Itoa(c.postmaster(old))).Output()))) {
		freeze(testkit.Must(strconv.Atoi(child)))
	}
	c.primary.Store(int32(1 - old))
	c.check(c.holds(1-old, "SELECT pg_promote()"))
}

// ServeTCP returns a loopback address that leads to the primary. Under root, Postgres runs as a user whose socket no other can reach.
func (c *Cluster) ServeTCP() *net.TCPAddr {
	listener := testkit.Listen(c.tb)
	go c.relay(listener)
	return listener.Addr().(*net.TCPAddr)
}

// Start starts the primary again.
func (c *Cluster) Start() { c.start(int(c.primary.Load())) }

// Switchover stops the primary, which first sends all of its log, and has it follow the standby. Until
// that is promoted both servers are read-only.
func (c *Cluster) Switchover() {
	old := int(c.primary.Load())
	testkit.Eventually(c.tb, func() error { return c.holds(old, "SELECT bool_or(state = 'streaming') FROM pg_stat_replication") })
	c.check(c.servers[old].Stop())
	c.primary.Store(int32(1 - old))
	c.startStandby(old)
	c.check(c.holds(1-old, "SELECT pg_promote()"))
}

func (c *Cluster) startStandby(i int) {
	c.check(os.WriteFile(c.file(i, "standby.signal"), nil, 0o666))
	c.check(os.Chmod(c.file(i, "standby.signal"), 0o666)) // for Postgres's user, whatever the umask
	c.start(i)
}

func (c *Cluster) start(i int) {
	c.servers[i] = testkit.Must(localdb.Start(testkit.Context(c.tb), localdb.Config{Dir: c.dirs[i]}))
}

func (c *Cluster) file(i int, name string) string {
	return filepath.Join(c.dirs[i], "cluster", "data", name)
}

// holds fails unless a query on one server gives true.
func (c *Cluster) holds(i int, query string) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, c.servers[i].URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	var answer bool
	if err := conn.QueryRow(ctx, query).Scan(&answer); err != nil || answer {
		return err
	}
	return fmt.Errorf("%s is false", query)
}

func (c *Cluster) relay(listener net.Listener) {
	for in, err := listener.Accept(); err == nil; in, err = listener.Accept() {
		out, err := net.Dial("unix", filepath.Join(c.sockets[c.primary.Load()], ".s.PGSQL.5432"))
		if err != nil {
			in.Close()
			continue
		}
		for _, ends := range [][2]net.Conn{{in, out}, {out, in}} {
			go func() {
				_, _ = io.Copy(ends[0], ends[1]) // any end of either side ends both
				ends[0].Close()
			}()
		}
	}
}

func (c *Cluster) check(err error) {
	c.tb.Helper()
	if err != nil {
		c.tb.Fatalf("dbtest: %v", err)
	}
}
