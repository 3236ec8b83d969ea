package api

import (
	"crypto/subtle"
	"net/http"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/wrapper"
	"github.com/tender-scheduler/tender/services/job-queue/internal/artifacts"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

// signedAttempt is the attempt in a request's path, if the token there is the one that sign gives it.
func signedAttempt(r *http.Request, s *store.Store, sign func(attemptID, salt string) string) (_ lifecycle.AttemptID, salt string, err error) {
	if salt, err = s.ExecutorSalt(r.Context(), s.Queries()); err != nil {
		return lifecycle.AttemptID{}, "", err
	}
	attempt, ok := lifecycle.ParseAttemptID(r.PathValue("attempt"))
	if !ok || subtle.ConstantTimeCompare([]byte(r.PathValue("token")), []byte(sign(r.PathValue("attempt"), salt))) == 0 {
		return attempt, "", status.Error(codes.NotFound, "there is no such attempt")
	}
	return attempt, salt, nil
}

// serveSecrets gives an attempt's secrets to the first who asks. If that was not its agent, the attempt does not start.
func serveSecrets(w http.ResponseWriter, r *http.Request, s *store.Store, source artifacts.Source) error {
	attempt, salt, err := signedAttempt(r, s, artifacts.SecretsToken)
	if err != nil || r.Method == http.MethodHead {
		return err
	}
	spec, err := s.SpecForFetch(r.Context(), attempt)
	if err != nil {
		return err
	}
	secrets := &controlv1.FetchedSecrets{Transfers: source.Transfers(spec, r.PathValue("attempt"), salt)}
	secrets.Secrets, _ = jobspec.SplitSecrets(spec)
	sealed, err := wrapper.Seal(artifacts.SecretsKey(r.PathValue("attempt"), salt), secrets)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Length", strconv.Itoa(len(sealed)))
	_, _ = timeoutWriter{w}.Write(sealed) // A short body tells the fetcher of an error.
	return nil
}
