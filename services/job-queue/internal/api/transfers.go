package api

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/wrapper"
	"github.com/tender-scheduler/tender/services/job-queue/internal/storage"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
)

// transfers serves Tender's wrapper: it stores an open attempt's outputs, and gives it those of its parents.
type transfers struct {
	store    *store.Store
	storage  *storage.Storage
	maxBytes int64
}

func readPiece(r *http.Request) ([]byte, error) {
	switch data, err := io.ReadAll(io.LimitReader(r.Body, wrapper.PieceBytes+1)); {
	case err != nil:
		return nil, status.Error(codes.Unavailable, "the piece did not arrive whole")
	case len(data) > wrapper.PieceBytes:
		return nil, status.Error(codes.InvalidArgument, "a piece may have 1 MiB")
	default:
		return data, nil
	}
}

func (t transfers) putPiece(r *http.Request, attempt lifecycle.AttemptID, piece int32) ([]byte, error) {
	data, err := readPiece(r)
	if err != nil {
		return nil, err
	} else if int64(piece)*wrapper.PieceBytes+int64(len(data)) > t.maxBytes {
		return nil, status.Errorf(codes.InvalidArgument, "a task's outputs may have %d bytes (--max-outputs)", t.maxBytes)
	}
	return nil, t.storage.Put(r.Context(), store.PlaceOf(attempt.TaskID, attempt.Number, ""), piece, data)
}

// putFiles trusts no path, since a task can do all that its wrapper can.
func (t transfers) putFiles(r *http.Request, attempt lifecycle.AttemptID, page int32) ([]byte, error) {
	data, err := readPiece(r)
	if err != nil {
		return nil, err
	}
	var files controlv1.StoredFiles
	if proto.Unmarshal(data, &files) != nil || len(files.GetFiles()) > wrapper.FilesPerPage || page >= jobspec.MaxOutputs/wrapper.FilesPerPage {
		return nil, status.Error(codes.InvalidArgument, "this is no page of outputs")
	}
	p := db.OutputInsertParams{JobID: int64(attempt.Job), Index: attempt.Index, Attempt: attempt.Number}
	for _, file := range files.GetFiles() {
		name := file.GetPath()
		if !fs.ValidPath(name) || name == "." || len(name) > jobspec.MaxOutputPathBytes || strings.ContainsRune(name, 0) ||
			min(file.GetOffset(), file.GetSize()) < 0 || file.GetSize() > t.maxBytes-file.GetOffset() {
			return nil, status.Errorf(codes.InvalidArgument, "%.200q is no output inside a sandbox", name)
		}
		p.Path, p.FirstByte, p.Size = append(p.Path, name), append(p.FirstByte, file.GetOffset()), append(p.Size, file.GetSize())
		p.Executable, p.Directory = append(p.Executable, file.GetExecutable()), append(p.Directory, file.GetDirectory())
	}
	return nil, t.store.Queries().OutputInsert(r.Context(), p)
}

// parent finds the job whose outputs a request asks for, and the range of its tasks that the attempt may read.
func (t transfers) parent(r *http.Request, attempt lifecycle.AttemptID) (job int64, first, last int32, _ error) {
	entry, _ := strconv.ParseUint(r.PathValue("entry"), 10, 31) // What is no number names the first, or none.
	switch d, err := t.store.Queries().DependencyGetWithOutputs(r.Context(), int64(attempt.Job), int32(entry)); {
	case errors.Is(err, pgx.ErrNoRows):
		return 0, 0, 0, status.Error(codes.NotFound, "the job takes no such outputs")
	case err == nil && !d.Kept:
		return 0, 0, 0, status.Errorf(codes.NotFound, "job %d has expired, and its outputs with it", d.ParentID)
	case d.PerTask:
		return d.ParentID, attempt.Index, attempt.Index, err
	default:
		return d.ParentID, 0, math.MaxInt32, err
	}
}

func (t transfers) listFiles(r *http.Request, attempt lifecycle.AttemptID, index int32) ([]byte, error) {
	job, first, last, err := t.parent(r, attempt)
	if err != nil {
		return nil, err
	}
	var page controlv1.StoredFiles
	err = t.store.Read(r.Context(), func(q *db.Queries) error {
		rows, err := listOutputs(r.Context(), q, db.OutputListParams{JobID: job, First: max(first, index), Last: last, After: r.URL.Query().Get("after"), PageSize: wrapper.FilesPerPage})
		page.Files = store.Each(rows, func(row db.Output) *controlv1.StoredFile {
			return &controlv1.StoredFile{Index: row.Index, Path: row.Path, Offset: row.FirstByte, Size: row.Size, Executable: row.Executable, Directory: row.Directory}
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return proto.Marshal(&page)
}

func (t transfers) getPiece(r *http.Request, attempt lifecycle.AttemptID, piece int32) ([]byte, error) {
	job, first, last, err := t.parent(r, attempt)
	if err != nil {
		return nil, err
	}
	index, notNumber := strconv.ParseUint(r.PathValue("index"), 10, 31)
	succeeded, err := t.store.Queries().OutputAttemptGet(r.Context(), job, int32(index))
	if notNumber != nil || int32(index) < first || int32(index) > last || errors.Is(err, pgx.ErrNoRows) {
		return nil, status.Error(codes.NotFound, "the job takes no such outputs")
	} else if err != nil {
		return nil, err
	}
	return t.storage.Get(r.Context(), store.Place{Job: job, Index: int32(index), Attempt: succeeded}, piece, 0, wrapper.PieceBytes)
}
