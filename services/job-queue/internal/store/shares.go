package store

import (
	"context"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// ReadShares reads the share of each queue, and of each user who has one. It is nil until there is a view. q must be on one snapshot.
func (s *Store) ReadShares(ctx context.Context, q *db.Queries) (map[cluster.Account]*tenderv1.Share, error) {
	view, err := s.View(ctx, q)
	if err != nil || view.Explainer == nil {
		return nil, err
	}
	queues, err := q.QueueList(ctx)
	if err != nil {
		return nil, err
	}
	waiting, err := q.QueueListWaiting(ctx)
	waits := SetOf(waiting)
	dues := match.Dues(Each(queues, func(row db.Queue) match.Claim {
		rules, _ := QueueRules(row) // A damaged quota counts as none.
		return match.Claim{Queue: match.QueueFromProto(rules), Held: resources.FromProto(view.GetQueues()[row.Name]), Waits: waits[row.Name]}
	}), view.Explainer.Total())
	shares := map[cluster.Account]*tenderv1.Share{}
	for name, due := range dues {
		shares[cluster.Account{Queue: name}] = &tenderv1.Share{Due: due}
	}
	for _, use := range view.GetRecentUse().GetAccounts() {
		account := cluster.Account{Queue: use.GetQueue(), Owner: use.GetOwner()}
		shares[account] = &tenderv1.Share{Held: use.GetHeld(), Recent: use.GetRecent(), Due: shares[account].GetDue()}
	}
	return shares, err
}
