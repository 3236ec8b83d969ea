package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

const pieceBytes = 256 << 10

// putArchive streams a request's body to PutUpload. The gateway could only take JSON.
func putArchive(r *http.Request, uploads tenderv1.UploadServiceClient) (*tenderv1.Upload, error) {
	ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(r.Context(), metadata.MD{
		sizeHeader: {strconv.FormatInt(r.ContentLength, 10)}, "authorization": r.Header.Values("Authorization"),
	}))
	defer cancel()
	stream, err := uploads.PutUpload(ctx)
	if err != nil {
		return nil, err
	}
	header, _ := stream.Header() // nil if the call was refused; the reply then says why
	for more := header != nil; more; {
		piece, err := io.ReadAll(io.LimitReader(r.Body, pieceBytes))
		if err != nil {
			return nil, status.Errorf(codes.InvalidArgument, "reading the body: %v", err)
		}
		err = stream.Send(&tenderv1.PutUploadRequest{Kind: tenderv1.UploadKind_UPLOAD_KIND_ARCHIVE, Chunks: [][]byte{piece}})
		more = len(piece) == pieceBytes && !errors.Is(err, io.EOF)
	}
	resp, err := stream.CloseAndRecv()
	return resp.GetUpload(), err
}
