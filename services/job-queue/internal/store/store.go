// Package store is Tender's tables in Postgres, and the transactions in which other packages change them.
// A change loads what it is about into a Writer, lets package lifecycle decide, and saves the result.
//
// Writers hold one advisory lock, the write lock, until they commit. So rows need no
// lock order, and events commit in the order of their cursors. Throughput comes from
// batches. New jobs, which nobody else can see yet, are inserted before the lock is taken.
//
// An error that is the caller's is a gRPC status. Failure says what to tell of any other.
package store

import (
	"context"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tender-scheduler/tender/internal/platform/trust"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
	"github.com/tender-scheduler/tender/services/job-queue/internal/wake"
)

// Settings is a replica's own.
type Settings struct {
	// SecretKeys may be nil, and then no secret's value is accepted.
	SecretKeys *trust.SecretKeys
	// CopiesLogs is set if it can read sandboxes.
	CopiesLogs bool
	// Observe, if set, hears each event that this replica commits. It must be quick.
	Observe func(Committed)
}

// Store is one replica's connection to the database.
type Store struct {
	// Events is raised when an event was stored, Demand when a user has something for the launcher,
	// Messages when an executor has sent one, Sweeps when there is work for Sweep or Settle, and Schedules when one has changed. All need Listen.
	Events, Demand, Messages, Sweeps, Schedules wake.Signal
	// LogCopies is raised when this replica has stored the end of an attempt, and Deliveries when it has stored a delivery.
	LogCopies, Deliveries wake.Signal

	settings Settings
	unpooled *pgx.ConnConfig
	sockets  sockets
	// pool serves readers, and scheduler the launcher and all writers.
	pool, scheduler                                *pgxpool.Pool
	launcher, submitters, otherWriters, candidates semaphore
	views                                          viewCache
	salt                                           atomic.Pointer[string]
}

// Open prepares a store. It does not connect.
func Open(ctx context.Context, url string, settings Settings) (*Store, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	s := &Store{
		settings: settings, unpooled: config.ConnConfig.Copy(),
		launcher: make(semaphore, launcherWriters), submitters: make(semaphore, 1), otherWriters: make(semaphore, 1), candidates: make(semaphore, 1),
	}
	return s, s.openPools(ctx, config)
}

// Close waits for the calls in progress, and disconnects.
func (s *Store) Close() {
	s.pool.Close()
	s.scheduler.Close()
}

// Keys are those that this replica encrypts and decrypts secrets with.
func (s *Store) Keys() trust.Keyring { return s.settings.SecretKeys.Ring() }

// Queries runs each statement by itself, for users.
func (s *Store) Queries() *db.Queries { return db.New(s.pool) }

// SchedulerQueries is Queries for the launcher, on connections that users cannot use up.
func (s *Store) SchedulerQueries() *db.Queries { return db.New(s.scheduler) }

// Read runs fn on one snapshot.
func (s *Store) Read(ctx context.Context, fn func(*db.Queries) error) error {
	return transact(ctx, s.pool, beginReading, fn)
}

// SchedulerRead is Read for the launcher.
func (s *Store) SchedulerRead(ctx context.Context, fn func(*db.Queries) error) error {
	return transact(ctx, s.scheduler, beginReading, fn)
}

// WriteUnlocked runs fn in a transaction with no lock, for rows that no job's state depends on.
func (s *Store) WriteUnlocked(ctx context.Context, fn func(*db.Queries) error) error {
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error { return fn(db.New(tx)) })
}

// ExecutorSalt is the secret that all replicas mix into the URL of Tender's own executor.
func (s *Store) ExecutorSalt(ctx context.Context, q *db.Queries) (string, error) {
	if salt := s.salt.Load(); salt != nil {
		return *salt, nil
	}
	salt, err := q.ExecutorSaltGet(ctx)
	if err == nil {
		s.salt.Store(&salt)
	}
	return salt, err
}
