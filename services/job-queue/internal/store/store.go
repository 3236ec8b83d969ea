// Package store keeps Tender's state in Postgres. It loads what a change is about,
// lets package lifecycle decide, and writes the result.
//
// Writers take turns, on one advisory lock that is held until commit. So there is
// no lock order to get wrong, and events commit in the order of their cursors.
// Throughput comes from batches.
//
// An error that is the caller's is a gRPC status. Any other is Postgres's.
package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tender-scheduler/tender/services/job-queue/internal/load"
	"github.com/tender-scheduler/tender/services/job-queue/internal/shipping"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
	"github.com/tender-scheduler/tender/services/job-queue/internal/wake"
)

// stallLimit is how long a replica that has frozen in its turn holds the others up.
const stallLimit = 2 * time.Second

// A replica that freezes must not keep a snapshot, a commit must be on disk,
// and a plan made for an empty table must not outlive that.
const sessionSettings = `
SET idle_in_transaction_session_timeout = '30s';
SET plan_cache_mode = force_custom_plan;
SET jit = off;
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// Settings is what a replica adds to the specs that pass through it.
type Settings struct {
	Load   load.Unit
	Source shipping.Source
}

// Store is one replica's connection to the database.
type Store struct {
	// Events is raised when an event was stored, Demand when a user has something for
	// the launcher, and Messages when an executor has sent one. All need Listen.
	Events, Demand, Messages wake.Signal

	settings Settings
	pool     *pgxpool.Pool
	// turn lines this replica's writers up, so that they wait without a connection.
	turn  chan struct{}
	views viewCache
}

// Open prepares a store. It does not connect.
func Open(ctx context.Context, url string, settings Settings) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The cause quotes the URL, which may hold a password.
		return nil, errors.New("the database is not a Postgres URL such as postgres://user:password@host/tender")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSettings)
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Store{settings: settings, pool: pool, turn: make(chan struct{}, 1)}, nil
}

// Close waits for the calls in progress, and disconnects.
func (s *Store) Close() { s.pool.Close() }

// Ping checks that the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

// read runs fn on one snapshot.
func (s *Store) read(ctx context.Context, fn func(*db.Queries) error) error {
	options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	return pgx.BeginTxFunc(ctx, s.pool, options, func(tx pgx.Tx) error { return fn(db.New(tx)) })
}

// write runs fn in its turn, and commits unless it fails.
func (s *Store) write(ctx context.Context, fn func(*writer) error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		q := db.New(tx)
		stop := s.evictStalled(ctx)
		now, err := q.WriterWait(ctx)
		stop()
		if err != nil {
			return err
		}
		return fn(&writer{Queries: q, now: time.Time(now), jobs: map[int64]db.Job{}})
	})
}

// evictStalled clears the way for a statement that may wait on a frozen writer, until stop.
func (s *Store) evictStalled(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		for ticks := time.Tick(stallLimit / 4); ; {
			select {
			case <-ticks:
				_ = db.New(s.pool).WriterEvict(ctx, stallLimit) // the next tick tries again
			case <-ctx.Done():
				return
			}
		}
	}()
	return cancel
}
