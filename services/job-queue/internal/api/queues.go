package api

import (
	"context"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

type queueService struct {
	tenderv1.UnimplementedQueueServiceServer
	store *store.Store
}

func (s *queueService) PutQueue(ctx context.Context, req *tenderv1.PutQueueRequest) (*tenderv1.PutQueueResponse, error) {
	queue, err := s.store.PutQueue(ctx, req.GetQueue())
	return &tenderv1.PutQueueResponse{Queue: queue}, err
}

func (s *queueService) GetQueue(ctx context.Context, req *tenderv1.GetQueueRequest) (*tenderv1.GetQueueResponse, error) {
	queue, err := s.store.GetQueue(ctx, req.GetName())
	return &tenderv1.GetQueueResponse{Queue: queue}, err
}

func (s *queueService) ListQueues(ctx context.Context, _ *tenderv1.ListQueuesRequest) (*tenderv1.ListQueuesResponse, error) {
	queues, err := s.store.ListQueues(ctx)
	return &tenderv1.ListQueuesResponse{Queues: queues}, err
}

func (s *queueService) DeleteQueue(ctx context.Context, req *tenderv1.DeleteQueueRequest) (*tenderv1.DeleteQueueResponse, error) {
	return &tenderv1.DeleteQueueResponse{}, s.store.DeleteQueue(ctx, req.GetName())
}
