// Package storage keeps the bytes of outputs and logs, in Postgres or in S3. Either way each piece has a
// row, which says where it is. It needs no lock: outputs count only once their attempt has succeeded.
package storage

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
)

const (
	// logsPiece is the number of the piece that holds a sandbox's logs.
	logsPiece = -1
	// smallLogs is the size up to which logs stay in Postgres, where they cost less than an object's request.
	smallLogs       = 16 << 10
	piecesPerExpiry = 64
)

var errNoBucket = status.Error(codes.Unavailable, "it is stored in S3, and this job-queue has no --storage")

// Storage is one replica's.
type Storage struct {
	store *store.Store
	// bucket is nil if new pieces go to Postgres.
	bucket *bucket
}

// New takes an s3:// URL, or none for Postgres. It does not connect.
func New(s *store.Store, address string) (_ *Storage, err error) {
	storage := &Storage{store: s}
	if address != "" {
		storage.bucket, err = openBucket(address)
	}
	return storage, err
}

// Put stores a piece, in place of any with its number.
func (s *Storage) Put(ctx context.Context, place store.Place, piece int32, data []byte) error {
	row := db.StoredPiecePutParams{JobID: place.Job, Index: place.Index, Attempt: place.Attempt, Executor: place.Executor, Piece: piece}
	if s.bucket == nil || piece == logsPiece && len(data) <= smallLogs {
		row.Data = append([]byte{}, data...)
	}
	switch object, err := s.store.Queries().StoredPiecePut(ctx, row); {
	case err != nil || object == "":
		return err
	case s.bucket == nil:
		return errNoBucket
	default:
		return s.bucket.put(ctx, place.Job, object, data)
	}
}

// Get reads up to length bytes of a piece. One that is not there is NOT_FOUND.
func (s *Storage) Get(ctx context.Context, place store.Place, piece, offset, length int32) ([]byte, error) {
	row, err := s.store.Queries().StoredPieceGet(ctx, db.StoredPieceGetParams{
		JobID: place.Job, Index: place.Index, Attempt: place.Attempt, Executor: place.Executor, Piece: piece, FirstByte: offset, Length: length,
	})
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, status.Error(codes.NotFound, "it is not stored, or has expired")
	case err != nil || row.Object == "":
		return row.Data, err
	case s.bucket == nil:
		return nil, errNoBucket
	default:
		return s.bucket.get(ctx, place.Job, row.Object, int64(offset), int64(length))
	}
}

// PutLogs stores the copy of a sandbox's logs.
func (s *Storage) PutLogs(ctx context.Context, place store.Place, logs *controlv1.StoredLogs) error {
	data, err := proto.Marshal(logs)
	if err != nil {
		return err
	}
	return s.Put(ctx, place, logsPiece, data)
}

// GetLogs reads the copy of a sandbox's logs.
func (s *Storage) GetLogs(ctx context.Context, place store.Place) (*controlv1.StoredLogs, error) {
	data, err := s.Get(ctx, place, logsPiece, 0, math.MaxInt32-1)
	var logs controlv1.StoredLogs
	return &logs, cmp.Or(err, proto.Unmarshal(data, &logs))
}

// Expire deletes some pieces of the jobs and attempts that have expired, each object before its
// row. Without a bucket, it leaves those that are in one. It reports whether there may be more.
func (s *Storage) Expire(ctx context.Context) (more bool, err error) {
	rows, err := s.store.Queries().StoredPieceListUnneeded(ctx, s.bucket != nil, piecesPerExpiry)
	if err != nil || len(rows) == 0 {
		return false, err
	}
	var p db.StoredPieceDeleteParams
	for _, row := range rows {
		if row.Object != "" {
			if err := s.bucket.remove(ctx, row.JobID, row.Object); err != nil {
				return false, err
			}
		}
		p.JobID, p.Index, p.Attempt = append(p.JobID, row.JobID), append(p.Index, row.Index), append(p.Attempt, row.Attempt)
		p.Executor, p.Piece = append(p.Executor, row.Executor), append(p.Piece, row.Piece)
	}
	return true, s.store.Queries().StoredPieceDelete(ctx, p)
}
