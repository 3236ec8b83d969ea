package client

import (
	"context"
	"iter"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Result reads the result of one task that has ended.
func (c *Client) Result(ctx context.Context, id string, index int32) (*tenderv1.Result, error) {
	resp, err := c.Executors.GetResult(ctx, &tenderv1.GetResultRequest{Id: id, Index: index})
	return resp.GetResult(), err
}

// ReadResults yields each result once and by index, across restarts of the server.
// An error is the last thing that it yields.
func (c *Client) ReadResults(ctx context.Context, req *tenderv1.ReadResultsRequest) iter.Seq2[*tenderv1.Result, error] {
	return func(yield func(*tenderv1.Result, error) bool) {
		rest := &tenderv1.ReadResultsRequest{}
		proto.Merge(rest, req)
		resume(ctx, c, resumable[tenderv1.ReadResultsResponse]{
			open: func(ctx context.Context) (grpc.ServerStreamingClient[tenderv1.ReadResultsResponse], error) {
				return c.Executors.ReadResults(ctx, rest)
			},
			begun: hasHeader,
			yield: func(resp *tenderv1.ReadResultsResponse, err error) bool {
				for _, result := range resp.GetResults() {
					if rest.First = result.GetIndex() + 1; !yield(result, nil) {
						return false
					}
				}
				return err == nil || yield(nil, err)
			},
		})
	}
}

// SendMessage sends data to a job's executor on one host or, with no hostname, to all
// of them. The message may be lost, or come twice if the server restarts.
func (c *Client) SendMessage(ctx context.Context, id, hostname string, data []byte) error {
	_, err := c.Executors.SendMessage(ctx, &tenderv1.SendMessageRequest{Id: id, Hostname: hostname, Data: data})
	return err
}

// WatchMessages yields the messages of a job's executors. Those sent while the server
// is away are lost. Unless listening is nil, it is called each time that the server
// begins to listen, which is when to send what asks for a reply. An error is the last
// thing that it yields.
func (c *Client) WatchMessages(ctx context.Context, id string, listening func()) iter.Seq2[*tenderv1.WatchMessagesResponse, error] {
	return func(yield func(*tenderv1.WatchMessagesResponse, error) bool) {
		resume(ctx, c, resumable[tenderv1.WatchMessagesResponse]{
			open: func(ctx context.Context) (grpc.ServerStreamingClient[tenderv1.WatchMessagesResponse], error) {
				return c.Executors.WatchMessages(ctx, &tenderv1.WatchMessagesRequest{Id: id})
			},
			begun: func(header metadata.MD) bool {
				if hasHeader(header) && listening != nil {
					listening()
				}
				return hasHeader(header)
			},
			yield: yield,
		})
	}
}
