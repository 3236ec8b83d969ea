package api

import (
	"context"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

type frameworkService struct {
	tenderv1.UnimplementedFrameworkServiceServer
	store *store.Store
}

func (s *frameworkService) GetFramework(ctx context.Context, _ *tenderv1.GetFrameworkRequest) (*tenderv1.GetFrameworkResponse, error) {
	framework, err := s.store.GetFramework(ctx)
	return &tenderv1.GetFrameworkResponse{Framework: framework}, err
}

func (s *frameworkService) ResetFramework(ctx context.Context, req *tenderv1.ResetFrameworkRequest) (*tenderv1.ResetFrameworkResponse, error) {
	return s.store.ResetFramework(ctx, req.GetId())
}
