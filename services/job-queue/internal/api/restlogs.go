package api

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// logRoute has a log's raw bytes. Its groups are the job, the index and the stream.
var logRoute = regexp.MustCompile(`^/v1/jobs/([^/]+)/tasks/(\d{1,9})/(stdout|stderr)$`)

// serveLog returns an error only before it has written anything.
func serveLog(w http.ResponseWriter, r *http.Request, jobs tenderv1.JobServiceClient, route []string) error {
	req, err := logRequest(r, route)
	if err != nil {
		return status.Error(codes.InvalidArgument, err.Error())
	}
	stream, err := jobs.ReadLog(metadata.NewOutgoingContext(r.Context(), metadata.MD{"authorization": r.Header.Values("Authorization")}), req)
	if err != nil {
		return err
	}
	piece, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	asAttachment(w.Header(), fmt.Sprintf("job-%s-task-%s-%s.txt", route[1], route[2], route[3]))
	for ; err == nil; piece, err = stream.Recv() {
		if _, err := w.Write(append([]byte(gapNote(piece)), piece.GetData()...)); err != nil {
			break
		}
	}
	if !errors.Is(err, io.EOF) {
		panic(http.ErrAbortHandler) // or the reader would take a part for the whole
	}
	return nil
}

func logRequest(r *http.Request, route []string) (*tenderv1.ReadLogRequest, error) {
	index, _ := strconv.ParseInt(route[2], 10, 32) // The pattern admits only what parses.
	req := &tenderv1.ReadLogRequest{Id: route[1], Index: int32(index)}
	if route[3] == "stderr" {
		req.Stream = tenderv1.LogStream_LOG_STREAM_STDERR
	}
	for name, texts := range r.URL.Query() {
		attempt, err := strconv.ParseInt(texts[0], 10, 32)
		if req.Attempt = int32(attempt); name != "attempt" {
			return nil, unknownParameter(name)
		} else if err != nil {
			return nil, errors.New("attempt: must be a number")
		}
	}
	if !utf8.ValidString(route[0]) {
		return nil, errors.New("the path must be UTF-8")
	}
	return req, nil
}

// gapNote stands in a file for what is missing before a piece.
func gapNote(piece *tenderv1.ReadLogResponse) string {
	switch {
	case piece.GetTailOnly():
		return "[tender: the sandbox cannot be read, and only the end of this log was kept]\n"
	case piece.GetCut() > 0:
		return fmt.Sprintf("\n[tender: the sandbox cannot be read, and %d bytes were not kept here]\n", piece.GetCut())
	case piece.GetAfterGap():
		return "\n[tender: something may be missing here: the file was truncated, replaced or compressed]\n"
	default:
		return ""
	}
}
