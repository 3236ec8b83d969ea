package jobqueue

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/internal/platform/backoff"
	"github.com/tender-scheduler/tender/services/job-queue/internal/storage"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/wake"
)

// callTimeout turns a Postgres that has frozen into UNAVAILABLE.
const callTimeout = time.Minute

// database looks after the store's connection, and tells callers when it is away.
type database struct {
	store    *store.Store
	storage  *storage.Storage
	log      *slog.Logger
	migrated atomic.Bool // the schema is this release's
	outdated atomic.Bool // the schema was a newer release's when it was last read
	// connected is raised each time that the schema is found to be this release's.
	connected wake.Signal
	unready   backoff.Complaint
}

// maintain migrates the schema, and then listens for notifications until ctx ends. It fails only
// if the database is unsuitable.
func (d *database) maintain(ctx context.Context) error {
	var complaint backoff.Complaint
	for pause := (backoff.Backoff{Max: 2 * time.Second}); ; {
		var err error
		if !d.migrated.Load() {
			err = d.store.Migrate(ctx)
		}
		if err == nil {
			d.outdated.Store(false)
			d.migrated.Store(true)
			d.connected.Raise()
			began := time.Now()
			if err = d.store.Listen(ctx); time.Since(began) > time.Minute { // so this is a new outage
				complaint = backoff.Complaint{}
			}
		}
		if errors.Is(err, store.ErrUnsuitable) {
			return err
		} else if errors.Is(err, store.ErrOutdated) {
			d.outdated.Store(true)
			d.migrated.Store(false)
		}
		if !pause.Wait(ctx) {
			return nil
		}
		complaint.Note(d.log, "cannot use Postgres; trying again", err)
	}
}

func (d *database) ready(ctx context.Context) error {
	err := d.store.Ping(ctx)
	if d.unready.Note(d.log, "not ready", err); err != nil {
		return errors.New(store.Failure(err).Message()) // err names the database, and strangers may ask
	}
	if d.outdated.Load() {
		return errors.New(status.Convert(store.ErrOutdated).Message())
	} else if !d.migrated.Load() {
		return errors.New("the schema in Postgres is not up to date yet")
	}
	return nil
}

func (d *database) interceptors() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.ChainUnaryInterceptor(func(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (resp any, err error) {
			err = d.serve(ctx, info.FullMethod, func() error {
				call, cancel := context.WithTimeout(ctx, callTimeout)
				defer cancel()
				resp, err = handler(call, req)
				return err
			})
			return resp, err
		}),
		grpc.ChainStreamInterceptor(func(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			return d.serve(stream.Context(), info.FullMethod, func() error { return handler(srv, stream) })
		}),
	}
}

// serve runs a call once the schema is there, and gives the job-queue's own errors a status.
// Their text stays in the log.
func (d *database) serve(ctx context.Context, method string, call func() error) error {
	if !strings.HasPrefix(method, "/tender.") {
		return call()
	}
	if d.outdated.Load() {
		return store.ErrOutdated
	} else if !d.migrated.Load() {
		return status.Error(codes.Unavailable, "the job-queue is waiting for Postgres")
	}
	err := call()
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	if ctx.Err() != nil {
		return status.FromContextError(ctx.Err()).Err()
	}
	level, failure := slog.LevelError, store.Failure(err)
	if failure.Code() == codes.Unavailable {
		level = slog.LevelWarn
	}
	d.log.Log(ctx, level, "call failed", "method", method, "error", err)
	return failure.Err()
}
