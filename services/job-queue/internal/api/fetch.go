package api

import (
	"crypto/subtle"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/services/job-queue/internal/artifacts"
	"github.com/tender-scheduler/tender/services/job-queue/internal/storage"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/uploads"
)

const (
	// maxFetches bounds the chunks in memory. The others wait, since a refusal would fail their tasks.
	maxFetches = 128
	// chunkTimeout keeps a fetcher that has stalled from holding its place.
	chunkTimeout = 30 * time.Second
)

// timeoutWriter gives each write chunkTimeout.
type timeoutWriter struct{ http.ResponseWriter }

func (w timeoutWriter) Write(chunk []byte) (int, error) {
	if err := http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(chunkTimeout)); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(chunk)
}

// WithFetching serves agents' fetchers under any host name, and leaves the rest to next.
// A web page gains nothing by that: nobody can guess these URLs.
func WithFetching(next http.Handler, s *store.Store, stored *storage.Storage, source artifacts.Source, log *slog.Logger) http.Handler {
	fetches := semaphore.NewWeighted(maxFetches)
	fail := func(w http.ResponseWriter, r *http.Request, err error) {
		if r.Context().Err() == nil {
			log.Warn("cannot serve a fetch", "route", r.Pattern, "to", r.RemoteAddr, "error", err)
		}
		failure, isRefusal := status.FromError(err)
		if !isRefusal {
			failure = store.Failure(err)
		}
		http.Error(w, failure.Message(), runtime.HTTPStatusFromCode(failure.Code()))
	}
	mux := http.NewServeMux()
	mux.Handle("/", next)
	mux.Handle(artifacts.AttemptsPath, newPieceHandler(s, transfers{s, stored, source.MaxOutputBytes}, log))
	mux.HandleFunc("GET "+artifacts.SecretsPath+"{token}/{attempt}", func(w http.ResponseWriter, r *http.Request) {
		if fetches.Acquire(r.Context(), 1) != nil {
			return
		}
		defer fetches.Release(1)
		if err := serveSecrets(w, r, s, source); err != nil {
			fail(w, r, err)
		}
	})
	mux.Handle(artifacts.Prefix, http.NotFoundHandler()) // anyone may ask for these paths, so none may reach next
	mux.HandleFunc("GET "+artifacts.UploadsPath+"{token}/{name}", func(w http.ResponseWriter, r *http.Request) {
		if fetches.Acquire(r.Context(), 1) != nil {
			return
		}
		defer fetches.Release(1)
		archive, err := uploads.FindArchive(r.Context(), s, r.PathValue("token"))
		switch {
		case err != nil:
			fail(w, r, err)
		case archive == nil:
			http.Error(w, "there is no such upload", http.StatusNotFound)
		default:
			w.Header().Set("Content-Type", "application/gzip")
			w.Header().Set("Content-Length", strconv.FormatInt(archive.Size, 10))
			if r.Method == http.MethodGet {
				err = archive.CopyTo(r.Context(), timeoutWriter{w}) // a short body tells the fetcher of an error
			}
		}
		if err != nil && r.Context().Err() == nil {
			log.Warn("cannot send an upload", "to", r.RemoteAddr, "error", err)
		}
	})
	mux.HandleFunc("GET "+artifacts.ExecutorPath+"{key}/"+jobspec.ExecutorFile, func(w http.ResponseWriter, r *http.Request) {
		salt, err := s.ExecutorSalt(r.Context(), s.Queries())
		var key string
		if err == nil {
			key, err = source.Executor.Key(salt)
		}
		if err != nil {
			fail(w, r, err)
			return
		}
		if subtle.ConstantTimeCompare([]byte(key), []byte(r.PathValue("key"))) == 0 {
			http.Error(w, "this replica has another version of the executor", http.StatusNotFound)
			return
		}
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(timeoutWriter{w}, r, "", time.Time{}, source.Executor.Content())
	})
	return mux
}
