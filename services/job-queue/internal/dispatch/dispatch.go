// Package dispatch serves the launcher: its lease, the demand, assignments and reports of statuses.
package dispatch

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/scheduler/explain"
	"github.com/tender-scheduler/tender/internal/platform/backoff"
	"github.com/tender-scheduler/tender/services/job-queue/internal/agentview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/artifacts"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

// Service is the SchedulingService.
type Service struct {
	controlv1.UnimplementedSchedulingServiceServer
	store  *store.Store
	source artifacts.Source
	specs  specCache
	log    *slog.Logger

	damagedQuota backoff.Complaint
}

// New takes where agents fetch uploads and Tender's own executor from.
func New(s *store.Store, source artifacts.Source, log *slog.Logger) *Service {
	return &Service{store: s, source: source, log: log}
}

// PutView replaces the view. Scheduling does not read it, so it takes no lock.
func (s *Service) PutView(ctx context.Context, req *controlv1.PutViewRequest) (*controlv1.PutViewResponse, error) {
	q, view := s.store.SchedulerQueries(), cmp.Or(req.GetView(), &controlv1.View{})
	encoded, err := q.ViewGet(ctx)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return nil, err
	}
	var previous controlv1.View
	if proto.Unmarshal(encoded, &previous) == nil { // A damaged one is simply replaced.
		view.Lost = agentview.Lost(&previous, view, time.Now())
	}
	if encoded, err = proto.Marshal(view); err != nil {
		return nil, err
	}
	if err := epochOverUnless(q.ViewPut(ctx, append([]byte{}, encoded...), req.GetEpoch())); err != nil {
		return nil, err
	}
	if encoded, err = proto.Marshal(req.GetView().GetRecentUse()); err != nil {
		return nil, err
	}
	return &controlv1.PutViewResponse{}, q.RecentUsePut(ctx, append([]byte{}, encoded...), recentUseGap)
}

// recentUseGap spaces the commits of recent use. A launcher takes the time since the last to have been like the present.
const recentUseGap = 5 * time.Second

// GetRecentUse is empty if that is damaged, which only shares suffer from.
func (s *Service) GetRecentUse(ctx context.Context, _ *controlv1.GetRecentUseRequest) (*controlv1.GetRecentUseResponse, error) {
	encoded, err := s.store.SchedulerQueries().RecentUseGet(ctx)
	var use controlv1.RecentUse
	if proto.Unmarshal(encoded, &use) != nil {
		use.Reset()
	}
	return &controlv1.GetRecentUseResponse{RecentUse: &use}, err
}

// leaseTerm bounds how long a dead launcher keeps its standby waiting.
const leaseTerm = 3 * time.Second

// AcquireLease begins a new epoch, unless another holder's still runs.
func (s *Service) AcquireLease(ctx context.Context, req *controlv1.AcquireLeaseRequest) (*controlv1.AcquireLeaseResponse, error) {
	lease, err := s.store.BeginEpoch(ctx, req.GetHolder(), leaseTerm)
	if errors.Is(err, pgx.ErrNoRows) {
		if current, err := s.store.SchedulerQueries().LeaseGet(ctx); err == nil && current.Removed {
			return nil, status.Error(codes.NotFound, explain.FrameworkRemoved)
		}
		return nil, status.Error(codes.FailedPrecondition, "another launcher holds the lease")
	}
	return &controlv1.AcquireLeaseResponse{Epoch: lease.Epoch, FrameworkId: lease.FrameworkID, Term: durationpb.New(leaseTerm)}, err
}

// RenewLease extends an epoch's lease, even one that ran out while nobody took it.
func (s *Service) RenewLease(ctx context.Context, req *controlv1.RenewLeaseRequest) (*controlv1.RenewLeaseResponse, error) {
	return &controlv1.RenewLeaseResponse{}, epochOverUnless(s.store.SchedulerQueries().LeaseRenew(ctx, req.GetSubscribed(), leaseTerm, req.GetEpoch()))
}

// ReleaseLease lets the next launcher acquire at once.
func (s *Service) ReleaseLease(ctx context.Context, req *controlv1.ReleaseLeaseRequest) (*controlv1.ReleaseLeaseResponse, error) {
	return &controlv1.ReleaseLeaseResponse{}, epochOverUnless(s.store.SchedulerQueries().LeaseRelease(ctx, req.GetEpoch()))
}

// MarkFrameworkRemoved stops all launching. It is stored because a master forgets
// the removal when it restarts, and would then call the killed tasks unknown.
func (s *Service) MarkFrameworkRemoved(ctx context.Context, req *controlv1.MarkFrameworkRemovedRequest) (*controlv1.MarkFrameworkRemovedResponse, error) {
	return &controlv1.MarkFrameworkRemovedResponse{}, epochOverUnless(s.store.Queries().FrameworkMarkRemoved(ctx, req.GetEpoch()))
}

func epochOverUnless(updated int64, err error) error {
	if err == nil && updated == 0 {
		return store.ErrEpochOver
	}
	return err
}
