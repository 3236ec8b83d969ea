package admin

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/agentview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/report"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

const (
	// UsageInterval is the time between samples.
	UsageInterval = 15 * time.Second
	usageSlots    = int64(24 * time.Hour / UsageInterval)
	maxUsageSteps = 240
)

func usageTick(at time.Time) int64 { return at.UnixNano() / int64(UsageInterval) }

// GetUsage reads the present usage.
func (s *Service) GetUsage(ctx context.Context, _ *tenderv1.GetUsageRequest) (resp *tenderv1.GetUsageResponse, err error) {
	err = s.store.Read(ctx, func(q *db.Queries) error {
		view, err := s.store.View(ctx, q)
		if err != nil {
			return err
		}
		queues, err := s.listQueues(ctx, q)
		if err != nil {
			return err
		}
		framework, err := store.ReadFramework(ctx, q)
		if err != nil {
			return err
		}
		now, err := q.ClockRead(ctx)
		resp = agentview.Usage(view.View, queues)
		resp.Usage.Time = timestamppb.New(time.Time(now))
		resp.Usage.Stale = framework.GetState() != tenderv1.FrameworkState_FRAMEWORK_STATE_SUBSCRIBED
		return err
	})
	return resp, err
}

// SampleUsage stores the present usage, unless this interval has its sample.
func (s *Service) SampleUsage(ctx context.Context) error {
	present, err := s.GetUsage(ctx, nil)
	if err != nil {
		return err
	}
	sample, err := proto.Marshal(present.GetUsage())
	if err != nil {
		return err
	}
	tick := usageTick(present.GetUsage().GetTime().AsTime())
	return s.store.Queries().UsagePut(ctx, int32(tick%usageSlots), tick, sample)
}

// GetUsageHistory reads the samples of the last span, thinned if they are many.
func (s *Service) GetUsageHistory(ctx context.Context, req *tenderv1.GetUsageHistoryRequest) (*tenderv1.GetUsageHistoryResponse, error) {
	q, span := s.store.Queries(), cmp.Or(req.GetSpan().AsDuration(), time.Hour)
	now, err := q.ClockRead(ctx)
	if err != nil {
		return nil, err
	}
	stride := int64((span-1)/(maxUsageSteps*UsageInterval)) + 1
	rows, err := q.UsageList(ctx, usageTick(time.Time(now).Add(-span)), stride)
	if err != nil {
		return nil, err
	}
	resp := &tenderv1.GetUsageHistoryResponse{Step: durationpb.New(time.Duration(stride) * UsageInterval)}
	for _, row := range rows {
		var sample tenderv1.Usage
		if err := proto.Unmarshal(row, &sample); err != nil {
			return nil, err
		}
		resp.Samples = append(resp.Samples, &sample)
	}
	return resp, nil
}

// GetReport sums what attempts have held.
func (s *Service) GetReport(ctx context.Context, req *tenderv1.GetReportRequest) (*tenderv1.GetReportResponse, error) {
	return report.Read(ctx, s.store, cmp.Or(req.GetSince().AsDuration(), 7*24*time.Hour), req.GetBy())
}
