package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

var (
	// ErrUnsuitable is wrapped by the errors for a database that no waiting will make usable.
	ErrUnsuitable = errors.New("the database cannot be used")

	errReadOnly = errors.New("the database is read-only")
	errPooled   = fmt.Errorf("%w: a pooler such as PgBouncer shares its sessions among clients, "+
		"and Tender needs locks, settings and notifications that last: connect directly, or set pool_mode = session", ErrUnsuitable)
)

// session is what Postgres says of a connection.
type session struct {
	pid, encoding string
	readOnly      bool
	// serverStart tells one run of one server from any other.
	serverStart string
}

// readSession prepares no statement, which a pooler might lose.
func readSession(ctx context.Context, conn *pgconn.PgConn) (session, error) {
	results, err := conn.Exec(ctx, "SELECT pg_backend_pid(), current_setting('server_encoding'), "+
		"current_setting('transaction_read_only'), extract(epoch FROM pg_postmaster_start_time())").ReadAll()
	if err != nil {
		return session{}, err
	}
	row := results[0].Rows[0]
	return session{pid: string(row[0]), encoding: string(row[1]), readOnly: string(row[2]) == "on", serverStart: string(row[3])}, nil
}

// requireWritable has pgx pass over the standbys of a URL with several hosts. A session that
// begins read-only stays so, and must not enter a pool.
func requireWritable(ctx context.Context, conn *pgconn.PgConn) error {
	found, err := readSession(ctx, conn)
	if err == nil && found.readOnly {
		return errReadOnly
	}
	return err
}

// Ping checks that the database answers, and takes writes.
func (s *Store) Ping(ctx context.Context) error {
	conn, err := s.scheduler.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	return requireWritable(ctx, conn.Conn().PgConn())
}

// checkSuitable refuses a database in another encoding than UTF-8, where one job's text could fail the
// batch that it shares with others, and a pooler in transaction mode.
func checkSuitable(ctx context.Context, config *pgx.ConnConfig) error {
	var conns [2]*pgconn.PgConn
	var sessions [3]session
	var err error
	for i := range conns {
		if conns[i], err = pgconn.ConnectConfig(ctx, &config.Config); err != nil {
			return err
		}
		defer conns[i].Close(ctx)
	}
	for i := range sessions {
		if sessions[i], err = readSession(ctx, conns[i%2]); err != nil {
			return err
		}
	}
	switch first, other, again := sessions[0], sessions[1], sessions[2]; {
	case first.encoding != "UTF8":
		return fmt.Errorf("%w: its encoding is %s: make one with CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0, and move any data with pg_dump",
			ErrUnsuitable, first.encoding)
	case first == other, first.pid != again.pid:
		return errPooled
	default:
		return nil
	}
}
