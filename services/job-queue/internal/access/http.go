package access

import (
	"net/http"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
)

// Wrap lets only users through to next. That reads what it shows through the gRPC server,
// with the request's Authorization header, and so under the rules. It must refuse changes from
// another origin, since a browser adds its password to whatever request a page makes.
func (a *Authorizer) Wrap(next http.Handler) http.Handler {
	if a.open() {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s, err := a.authenticate(r.Context(), r.Header.Values("Authorization")); err != nil {
			refuse(w, r, status.Convert(a.counted(err)))
		} else {
			next.ServeHTTP(w, r.WithContext(withSession(r.Context(), s)))
		}
	})
}

// refuse answers as REST does, but for a person: a browser's dialog does not say what it wants.
func refuse(w http.ResponseWriter, r *http.Request, refusal *status.Status) {
	if refusal.Code() == codes.Unauthenticated {
		w.Header().Add("WWW-Authenticate", `Basic realm="Tender: your token is the password"`)
		w.Header().Add("WWW-Authenticate", `Bearer realm="Tender"`)
		if r.Header.Get("Sec-Fetch-Dest") == "document" {
			http.Error(w, "To sign in to Tender, load this page again. Give any name, and your token as the password.", http.StatusUnauthorized)
			return
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(runtime.HTTPStatusFromCode(refusal.Code()))
	body, _ := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(refusal.Proto()) // it holds only Tender's own text
	_, _ = w.Write(body)                                                                  // the client has gone
}
