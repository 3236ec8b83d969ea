package spark

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	// sparkVersion is that of the dispatcher whose protocol this is.
	sparkVersion = "3.5.5"
	maxBodyBytes = 1 << 20
	// answerWithin leaves time to tell spark-submit why, before it gives up after 10 s.
	answerWithin = 8 * time.Second

	statusUnknownVersion = 468
	usage                = " Please submit requests through http://[host]:[port]/v1/submissions/..."
)

// response is any of the protocol's.
type response struct {
	Action                 string      `json:"action"`
	DriverState            driverState `json:"driverState,omitempty"`
	HighestProtocolVersion string      `json:"highestProtocolVersion,omitempty"`
	Message                string      `json:"message,omitempty"`
	ServerSparkVersion     string      `json:"serverSparkVersion"`
	SubmissionID           string      `json:"submissionId,omitempty"`
	Success                *bool       `json:"success,omitempty"`
	UnknownFields          []string    `json:"unknownFields,omitempty"`
}

// replyError is an ErrorResponse that spark-submit prints, and exits 0 on. Any other error is a refusal.
type replyError struct {
	status  int
	message string
}

func (e replyError) Error() string { return e.message }

func malformed(message string) error { return replyError{http.StatusBadRequest, message} }

func (d *Dispatcher) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), answerWithin)
	defer cancel()
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	resp, err := d.route(ctx, r)

	status, contentType := http.StatusOK, "application/json;charset=utf-8"
	if bad, ok := errors.AsType[replyError](err); ok {
		status, resp = bad.status, response{Action: "ErrorResponse", Message: bad.message}
		if status == statusUnknownVersion {
			resp.HighestProtocolVersion = "v1"
		}
	} else if err != nil {
		// Only for a 500 that does not claim to be JSON does spark-submit both print the body and fail.
		status, contentType = http.StatusInternalServerError, "text/plain;charset=utf-8"
		resp = response{Action: "ErrorResponse", Message: err.Error(), Success: new(false)}
	}
	resp.ServerSparkVersion = sparkVersion
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	out.SetIndent("", "  ")
	_ = out.Encode(resp) // the client has gone
}

func (d *Dispatcher) route(ctx context.Context, r *http.Request) (response, error) {
	// The fourth part is an id, and any after it are ignored.
	parts := append(strings.Split(strings.Trim(r.URL.Path, "/"), "/"), "", "", "")
	version, prefix, action, id := parts[0], parts[1], parts[2], parts[3]
	method, known := map[string]string{"create": http.MethodPost, "kill": http.MethodPost, "status": http.MethodGet}[action]
	switch {
	case r.Header.Get("Origin") != "": // a page on any site could otherwise start a driver
		return response{}, replyError{http.StatusForbidden, "Requests from browsers are refused."}
	case version == "":
		return response{}, malformed("Missing protocol version." + usage)
	case version == "v1" && prefix == "":
		return response{}, malformed("Missing the /submissions prefix." + usage)
	case version != "v1" || prefix != "submissions":
		return response{}, replyError{statusUnknownVersion, fmt.Sprintf("Unknown protocol version '%.40s'.", version) + usage}
	case !known:
		return response{}, malformed("Missing an action: please specify one of /create, /kill, or /status." + usage)
	case r.Method != method:
		return response{}, replyError{http.StatusMethodNotAllowed, fmt.Sprintf("Use %s for /%s.", method, action)}
	case action == "create":
		request, err := readRequest(r.Body)
		if err != nil {
			return response{}, err
		}
		return d.create(ctx, request)
	case id == "":
		return response{}, malformed("Submission ID is missing in " + action + " request.")
	case action == "kill":
		return d.kill(ctx, id)
	default:
		return d.status(ctx, id)
	}
}

func readRequest(body io.Reader) (*request, error) {
	data, err := io.ReadAll(body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, fmt.Errorf("the submission is larger than the limit of %d bytes", maxBodyBytes)
	} else if err != nil {
		return nil, err
	}
	r, err := parseRequest(data)
	if err != nil {
		return nil, malformed("Malformed request: " + err.Error())
	}
	return r, nil
}
