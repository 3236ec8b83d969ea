package client

import (
	"context"
	"io"
	"iter"

	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// ListOutputs yields the outputs of every page. An error is the last thing that it yields.
func (c *Client) ListOutputs(ctx context.Context, req *tenderv1.ListOutputsRequest) iter.Seq2[*tenderv1.Output, error] {
	return pages(req.GetPageToken(), func(token string) ([]*tenderv1.Output, string, error) {
		page := proto.CloneOf(req)
		page.PageToken = token
		resp, err := c.Jobs.ListOutputs(ctx, page)
		return resp.GetOutputs(), resp.GetNextPageToken(), err
	})
}

// CopyOutput writes one output of a job's task to w, across restarts of the server.
func (c *Client) CopyOutput(ctx context.Context, w io.Writer, id string, index int32, path string) (err error) {
	rest := &tenderv1.ReadOutputRequest{Id: id, Index: index, Path: path}
	before := rest.GetOffset()
	resume(ctx, c, c.Jobs.ReadOutput, rest, streamHandler[tenderv1.ReadOutputResponse]{
		// The server may answer while its storage does not, so only progress shows that an outage is over.
		begun: func(metadata.MD) (progressed bool) {
			progressed, before = rest.GetOffset() > before, rest.GetOffset()
			return progressed
		},
		yield: func(piece *tenderv1.ReadOutputResponse, failure error) bool {
			if err = failure; err == nil {
				_, err = w.Write(piece.GetData())
				rest.Offset += int64(len(piece.GetData()))
			}
			return err == nil
		},
	})
	return err
}
