package api

import (
	"cmp"
	"context"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

type usageService struct {
	tenderv1.UnimplementedUsageServiceServer
	store *store.Store
}

func (s *usageService) GetUsage(ctx context.Context, _ *tenderv1.GetUsageRequest) (*tenderv1.GetUsageResponse, error) {
	return s.store.GetUsage(ctx)
}

func (s *usageService) GetUsageHistory(ctx context.Context, req *tenderv1.GetUsageHistoryRequest) (*tenderv1.GetUsageHistoryResponse, error) {
	return s.store.GetUsageHistory(ctx, cmp.Or(req.GetSpan().AsDuration(), time.Hour))
}
