package api

import (
	"context"
	"io"
	"mime"
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// outputRoute has an output's raw bytes. Its groups are the job, the index and the path.
var outputRoute = regexp.MustCompile(`(?s)^/v1/jobs/([^/]+)/tasks/(\d{1,9})/outputs/(.+)$`)

// serveOutput returns an error only before it has written anything.
func serveOutput(w http.ResponseWriter, r *http.Request, jobs tenderv1.JobServiceClient, route []string) error {
	index, _ := strconv.ParseInt(route[2], 10, 32) // The pattern admits only what parses.
	ctx := metadata.NewOutgoingContext(r.Context(), metadata.MD{"authorization": r.Header.Values("Authorization")})
	file := &outputReader{req: &tenderv1.ReadOutputRequest{Id: route[1], Index: int32(index), Path: route[3]}, stop: func() {}}
	file.open = func() (grpc.ServerStreamingClient[tenderv1.ReadOutputResponse], error) {
		call, stop := context.WithCancel(ctx)
		file.stop = stop
		return jobs.ReadOutput(call, file.req)
	}
	defer func() { file.stop() }()
	if !utf8.ValidString(route[0]) {
		return status.Error(codes.InvalidArgument, "the path must be UTF-8")
	} else if err := file.receive(); err != nil {
		return err
	}
	asAttachment(w.Header(), path.Base(route[3]))
	if strings.Count(r.Header.Get("Range"), ",") >= maxRanges { // Each would be a call of its own.
		r.Header.Del("Range")
	}
	http.ServeContent(w, r, "", time.Time{}, io.NewSectionReader(file, 0, file.size))
	return nil
}

const maxRanges = 16

// asAttachment is for a user's text. Whatever it holds, a browser must save it, and never show or run it.
func asAttachment(header http.Header, name string) {
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'")
}

// outputReader reads on from one stream for as long as it is asked for what comes next.
type outputReader struct {
	// req has the offset of data.
	req    *tenderv1.ReadOutputRequest
	open   func() (grpc.ServerStreamingClient[tenderv1.ReadOutputResponse], error)
	stop   func()
	stream grpc.ServerStreamingClient[tenderv1.ReadOutputResponse]
	data   []byte
	size   int64
}

func (o *outputReader) receive() (err error) {
	if o.stream == nil {
		if o.stream, err = o.open(); err != nil {
			return err
		}
	}
	piece, err := o.stream.Recv()
	o.data, o.size = piece.GetData(), piece.GetSize()
	return err
}

func (o *outputReader) ReadAt(into []byte, offset int64) (n int, err error) {
	if offset != o.req.GetOffset() {
		o.stop()
		o.stream, o.data, o.req.Offset = nil, nil, offset
	}
	for n < len(into) && err == nil {
		copied := copy(into[n:], o.data)
		if n, o.data, o.req.Offset = n+copied, o.data[copied:], o.req.GetOffset()+int64(copied); n < len(into) {
			err = o.receive()
		}
	}
	return n, err
}
