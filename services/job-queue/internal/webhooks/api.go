package webhooks

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/access"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

// ListWebhooks implements the API.
func (s *Service) ListWebhooks(ctx context.Context, _ *tenderv1.ListWebhooksRequest) (*tenderv1.ListWebhooksResponse, error) {
	byName := map[string]*tenderv1.Webhook{}
	for name, hook := range s.file.byName.Get() {
		byName[name] = &tenderv1.Webhook{Name: name, Format: hook.format}
	}
	rows, err := s.store.Queries().DeliveryListWaiting(ctx)
	for _, row := range rows {
		hook := cmp.Or(byName[row.Webhook], &tenderv1.Webhook{Name: row.Webhook})
		byName[row.Webhook], hook.Waiting, hook.WaitingSince = hook, row.Waiting, store.Timestamp(time.Time(row.StoredAt))
		if access.CallerOf(ctx).IsAdmin() { // It may name the webhook's host.
			hook.Error = row.Error
		}
	}
	return &tenderv1.ListWebhooksResponse{Webhooks: store.Each(slices.Sorted(maps.Keys(byName)), func(name string) *tenderv1.Webhook { return byName[name] })}, err
}

// TestWebhook implements the API.
func (s *Service) TestWebhook(ctx context.Context, req *tenderv1.TestWebhookRequest) (*tenderv1.TestWebhookResponse, error) {
	hook, defined := s.file.byName.Get()[req.GetName()]
	if !defined {
		return nil, status.Errorf(codes.NotFound, "there is no webhook %.63q in the job-queue's --webhook-file", req.GetName())
	} else if err := hook.post(ctx, s.client, rand.Text(), &tenderv1.Notice{Time: timestamppb.Now(), Owner: access.CallerOf(ctx).Name}); err != nil {
		return nil, status.Errorf(codes.FailedPrecondition, "webhook %s did not take the notice: %v", req.GetName(), err)
	}
	return &tenderv1.TestWebhookResponse{}, nil
}
