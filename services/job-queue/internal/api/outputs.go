package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/wrapper"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/overload"
	"github.com/tender-scheduler/tender/services/job-queue/internal/paging"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

const (
	// A download holds downloadBytes at a time, and its client may stall.
	maxDownloads, downloadBytes = 256, 256 << 10
)

var errManyDownloads = overload.TryAgain("the job-queue is at its limit of %d downloads at once", maxDownloads)

func (s *jobService) ListOutputs(ctx context.Context, req *tenderv1.ListOutputsRequest) (*tenderv1.ListOutputsResponse, error) {
	id, err := resolveJobID(ctx, s.store, req.GetId())
	if err != nil {
		return nil, err
	}
	size := paging.Size(req.GetPageSize())
	p := db.OutputListParams{JobID: int64(id), First: req.GetIndex(), Last: *cmp.Or(req.Index, new(int32(math.MaxInt32))), PageSize: size + 1}
	if token := req.GetPageToken(); token != "" {
		place, err := base64.RawURLEncoding.DecodeString(token)
		index, after, _ := strings.Cut(string(place), "/")
		first, notNumber := strconv.ParseUint(index, 10, 31)
		if p.First, p.After = max(p.First, int32(first)), after; err != nil || notNumber != nil || jobspec.CheckInputVariable(after) != nil {
			return nil, paging.ErrToken
		}
	}
	var resp tenderv1.ListOutputsResponse
	return &resp, s.store.Read(ctx, func(q *db.Queries) error {
		job, err := jobview.ReadRow(ctx, q, id)
		if err != nil {
			return err
		} else if req.GetIndex() >= job.Count && req.Index != nil {
			return status.Errorf(codes.NotFound, "job %v has no task %d: its last is %d", id, req.GetIndex(), job.Count-1)
		}
		rows, err := listOutputs(ctx, q, p)
		if len(rows) > int(size) {
			rows = rows[:size]
			resp.NextPageToken = base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d/%s", rows[size-1].Index, rows[size-1].Path))
		}
		resp.Outputs = store.Each(rows, func(row db.Output) *tenderv1.Output {
			return &tenderv1.Output{Index: row.Index, Path: row.Path, Size: row.Size, Executable: row.Executable, Directory: row.Directory}
		})
		return err
	})
}

// listOutputs needs a transaction.
func listOutputs(ctx context.Context, q *db.Queries, p db.OutputListParams) ([]db.Output, error) {
	if err := q.TaskWalkIndexes(ctx); err != nil {
		return nil, err
	}
	return q.OutputList(ctx, p)
}

func (s *jobService) ReadOutput(req *tenderv1.ReadOutputRequest, stream grpc.ServerStreamingServer[tenderv1.ReadOutputResponse]) error {
	ctx := stream.Context()
	id, err := s.resolveLimited(ctx, s.store, req.GetId())
	if err != nil {
		return err
	}
	file, err := limited(ctx, s.reads, func() (db.Output, error) {
		return s.store.Queries().OutputGet(ctx, int64(id), req.GetIndex(), req.GetPath())
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return status.Errorf(codes.NotFound, "task %d of job %v has not succeeded, or has no output %.200q", req.GetIndex(), id, req.GetPath())
	} else if err != nil {
		return err
	}
	if !s.downloads.TryAcquire(1) {
		return errManyDownloads
	}
	defer s.downloads.Release(1)
	place := store.Place{Job: file.JobID, Index: file.Index, Attempt: file.Attempt}
	var data []byte
	for at, end := file.FirstByte+min(req.GetOffset(), file.Size), file.FirstByte+file.Size; ; at += int64(len(data)) {
		if err := stream.Send(&tenderv1.ReadOutputResponse{Data: data, Size: file.Size}); err != nil || at == end {
			return err
		}
		length := int32(min(end-at, downloadBytes, wrapper.PieceBytes-at%wrapper.PieceBytes))
		if data, err = s.storage.Get(ctx, place, int32(at/wrapper.PieceBytes), int32(at%wrapper.PieceBytes), length); err != nil {
			return err
		} else if len(data) != int(length) {
			return status.Errorf(codes.DataLoss, "%.200q is stored only in part", req.GetPath())
		}
	}
}
