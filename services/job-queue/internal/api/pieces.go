package api

import (
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/executor"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/lineexec"
	"github.com/tender-scheduler/tender/internal/wrapper"
	"github.com/tender-scheduler/tender/services/job-queue/internal/artifacts"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/uploads"
)

// maxPieces bounds the pieces in memory. Further requests wait.
const maxPieces = 16

// pieceHandler serves attempts the inputs, results and outputs that are too large for Mesos.
type pieceHandler struct {
	store *store.Store
	log   *slog.Logger
	free  *semaphore.Weighted
}

// pieceCall answers a request for one of an open attempt's pieces.
type pieceCall func(r *http.Request, attempt lifecycle.AttemptID, piece int32) ([]byte, error)

func newPieceHandler(s *store.Store, t transfers, log *slog.Logger) http.Handler {
	h, mux := pieceHandler{s, log, semaphore.NewWeighted(maxPieces)}, http.NewServeMux()
	route := func(method, path string, call pieceCall) {
		mux.HandleFunc(method+" "+artifacts.AttemptsPath+"{token}/{attempt}"+path+"{piece}", func(w http.ResponseWriter, r *http.Request) {
			h.respond(w, r, h.serve(w, r, call))
		})
	}
	route(http.MethodGet, lineexec.InputsPath, func(r *http.Request, attempt lifecycle.AttemptID, piece int32) ([]byte, error) {
		return uploads.GetInput(r.Context(), s, attempt.TaskID, piece)
	})
	route(http.MethodGet, lineexec.PartialPath, func(r *http.Request, attempt lifecycle.AttemptID, piece int32) ([]byte, error) {
		return uploads.GetPartialPiece(r.Context(), s, attempt.TaskID, piece)
	})
	route(http.MethodPut, lineexec.ResultPath, func(r *http.Request, attempt lifecycle.AttemptID, piece int32) ([]byte, error) {
		switch data, err := io.ReadAll(io.LimitReader(r.Body, executor.MaxResultSize+1)); {
		case err != nil:
			return nil, status.Error(codes.Unavailable, "the piece did not arrive whole")
		case len(data) != executor.MaxResultSize:
			return nil, status.Error(codes.InvalidArgument, "a piece must have 1 MiB")
		default:
			return nil, uploads.PutResultPiece(r.Context(), s, attempt, piece, data)
		}
	})
	route(http.MethodPut, wrapper.PiecesPath, t.putPiece)
	route(http.MethodPut, wrapper.FilesPath, t.putFiles)
	route(http.MethodGet, wrapper.ParentsPath+"{entry}/files/", t.listFiles)
	route(http.MethodGet, wrapper.ParentsPath+"{entry}/{index}/pieces/", t.getPiece)
	return mux
}

func (h pieceHandler) serve(w http.ResponseWriter, r *http.Request, call pieceCall) error {
	attempt, _, err := signedAttempt(r, h.store, artifacts.AttemptToken)
	if err != nil {
		return err
	}
	if err := uploads.CheckOpen(r.Context(), h.store, attempt); err != nil {
		return err
	}
	piece, err := strconv.ParseUint(r.PathValue("piece"), 10, 31)
	if err != nil {
		return status.Error(codes.InvalidArgument, "a piece is named by its number")
	}
	if err := h.free.Acquire(r.Context(), 1); err != nil {
		return err
	}
	defer h.free.Release(1)
	if err := http.NewResponseController(w).SetReadDeadline(time.Now().Add(chunkTimeout)); err != nil {
		return err
	}
	data, err := call(r, attempt, int32(piece))
	if err == nil {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		_, _ = timeoutWriter{w}.Write(data) // A short body tells the executor of an error.
	}
	return err
}

// respond tells of an error. The executor tries again after a 503.
func (h pieceHandler) respond(w http.ResponseWriter, r *http.Request, err error) {
	if err == nil || r.Context().Err() != nil {
		return
	}
	refusal, isStatus := status.FromError(err)
	if !isStatus || refusal.Code() == codes.Unavailable {
		h.log.Warn("cannot serve an attempt's piece", "to", r.RemoteAddr, "error", err)
	}
	if !isStatus {
		refusal = status.New(codes.Unavailable, "the job-queue's log says why")
	}
	http.Error(w, refusal.Message(), runtime.HTTPStatusFromCode(refusal.Code()))
}
