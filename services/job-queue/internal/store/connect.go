package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Every session: a replica that freezes must not keep a snapshot, and a commit must reach the disk.
const sessionSettings = `
SET idle_in_transaction_session_timeout = '30s';
SET jit = off;
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';`

// Users' reads have optional filters, so Postgres plans each call for the filters that it has.
const readerSettings = `SET plan_cache_mode = force_custom_plan`

// Scheduling's tables fill and empty faster than their statistics follow, and all of its
// statements look rows up by an index. They reuse plans, since planning costs more than a small batch.
const schedulerSettings = `
SET plan_cache_mode = force_generic_plan;
SET enable_seqscan = off;
SET enable_bitmapscan = off`

const (
	// connectTimeout is for each host of the URL.
	connectTimeout = 3 * time.Second
	// planLife is short, so that a plan made for an empty table is not kept once the table has filled.
	planLife = time.Second
	// maxLockWaiters is how many connections can be waiting for a lock: the sum of Store's semaphores.
	maxLockWaiters = launcherWriters + 3
	// schedulerConns leaves three for what takes no lock, such as disconnecting a frozen lock holder.
	schedulerConns = maxLockWaiters + 3
)

func parseURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("a file that the database's URL names: %w", missing)
	} else if err != nil {
		// The cause quotes the URL, which may hold a password.
		return nil, errors.New("the database is not a Postgres URL such as postgres://user:password@host/tender")
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	conn.RuntimeParams["client_encoding"], conn.ValidateConnect = "UTF8", requireWritable
	return config, nil
}

// openPools gives the launcher and all writers a pool of their own, so that readers cannot starve them.
func (s *Store) openPools(ctx context.Context, config *pgxpool.Config) (err error) {
	config.ConnConfig.DialFunc = s.sockets.dialer(config.ConnConfig.DialFunc, config.ConnConfig.ConnectTimeout)
	config.AfterConnect, config.BeforeClose = s.applying(readerSettings), s.sockets.remove
	if s.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return err
	}
	config = config.Copy()
	config.AfterConnect, config.PrepareConn, config.MaxConns = s.applying(schedulerSettings), discardOldPlans, schedulerConns
	s.scheduler, err = pgxpool.NewWithConfig(ctx, config)
	return err
}

// resetPools closes the idle connections, and the others as they are released.
func (s *Store) resetPools() {
	s.pool.Reset()
	s.scheduler.Reset()
}

func (s *Store) applying(settings string) func(context.Context, *pgx.Conn) error {
	return func(ctx context.Context, conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, fmt.Sprintf("SET tender.schema_version = %d;", SchemaVersion)+sessionSettings+settings); err != nil {
			return err
		}
		return s.sockets.add(ctx, conn)
	}
}

func discardOldPlans(ctx context.Context, conn *pgx.Conn) (usable bool, _ error) {
	const key = "planned at"
	notes := conn.PgConn().CustomData()
	if at, _ := notes[key].(time.Time); time.Since(at) < planLife {
		return true, nil
	}
	notes[key] = time.Now()
	_, err := conn.Exec(ctx, "DISCARD PLANS")
	return err == nil, ctx.Err()
}
