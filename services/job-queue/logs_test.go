package jobqueue_test

import (
	"context"
	"fmt"
	"testing"

	"google.golang.org/grpc"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/serve"
	"github.com/tender-scheduler/tender/internal/testkit"
	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

// fetcherLog is a broker whose files say which executor fetched a URL.
type fetcherLog struct {
	controlv1.UnimplementedBrokerServiceServer
	url string
}

func (f fetcherLog) ReadFile(_ context.Context, req *controlv1.ReadFileRequest) (*controlv1.ReadFileResponse, error) {
	text := fmt.Appendf(nil, "%s fetched %s", req.GetExecutorId(), f.url)
	return &controlv1.ReadFileResponse{Data: text, Size: int64(len(text))}, nil
}

func TestALogIsItsExecutorsAndShowsNoUploadsURL(t *testing.T) {
	r := start(t)
	upload := testkit.Must(r.UploadFiles(r.ctx, noise(t, 1))).GetId()
	id := r.onExecutor("uploads: ['" + upload + "']")
	server, listener := grpc.NewServer(), testkit.Listen(t)
	controlv1.RegisterBrokerServiceServer(server, fetcherLog{url: r.send(id, 1).GetSpecs()[1].GetUris()[0].GetUrl()})
	testkit.Background(t, func(ctx context.Context) error {
		return serve.Server{GRPC: server, Ready: func(context.Context) error { return nil }}.Run(ctx, listener)
	})

	other := r.beside(jobqueue.Config{OfferBroker: listener.Addr().String()})
	same(t, "log", string(all(other.ReadLog(r.ctx, &tenderv1.ReadLogRequest{Id: id}))[0].GetData()),
		"E1 fetched http://"+r.address+"/fetch/uploads/xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx/"+upload+".tar.gz")
}
