package match

import (
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

// quotaReservation is the part of a queue's quota that is kept for one job.
type quotaReservation struct {
	job     lifecycle.JobID
	amounts resources.Amounts
}

func (r *round) withinQuota(q *queueState, h *head, need resources.Amounts) bool {
	return q.Quota.Admits(need, r.quotaTaken(q, h))
}

// quotaTaken is what counts against a queue's quota for one of its lines. A line with a reserved
// agent may use the reserved quota too, or each could wait for ever on what the other holds.
func (r *round) quotaTaken(q *queueState, h *head) resources.Amounts {
	if line := r.reserving[h.line.ID]; line != nil && len(line.backfills) > 0 {
		return q.used
	}
	return q.used.Plus(r.plan.Reservations.quotas[q.Name].amounts)
}

// reserveQuota keeps a queue's smaller tasks from filling its quota for ever, ahead of a task that has waited.
func (r *round) reserveQuota(q *queueState, h *head, t task) {
	if _, taken := r.plan.Reservations.quotas[q.Name]; taken || t.Waited < r.Policy.GatherAfter ||
		q.Quota.Admits(t.Whole(), r.Cluster.Total()) || !q.Quota.Admits(t.Whole(), resources.Amounts{}) {
		return
	}
	if !r.reservable(t).Empty() {
		r.plan.Reservations.quotas[q.Name] = quotaReservation{h.job().Job, t.Whole()}
	}
}
