package submit

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
)

// Order is a request that the job-queue makes itself, in a user's name. Its jobs are one workflow, and have no idempotency keys.
type Order struct {
	Caller      Caller
	Submissions []Submission

	// Refusal is set if its jobs are not stored. Otherwise they have the ids from First to Last.
	Refusal     error
	First, Last int64
}

// SubmitOrders stores the orders that plan returns, and has record see how each fared. All of that is one commit, under the submit lock.
func (s *Submitter) SubmitOrders(ctx context.Context, plan func(*store.Writer) ([]*Order, error), record func(*store.Writer) error) error {
	var group []*request
	return s.store.WriteNewJobs(ctx, func(w *store.Writer) (c lifecycle.Changes, _ error) {
		orders, err := plan(w)
		if err != nil {
			return c, err
		}
		requests, err := prepare(ctx, w, orders)
		if group = slices.DeleteFunc(slices.Clone(requests), func(r *request) bool { return r.err != nil }); err == nil && len(group) > 0 {
			_, c, err = s.storeGroup(ctx, w, group)
		}
		if err != nil {
			return c, err
		}
		for i, r := range requests {
			if orders[i].Refusal = r.err; r.err == nil {
				ids := store.Each(r.all, func(s *submission) int64 { return s.id })
				orders[i].First, orders[i].Last = slices.Min(ids), slices.Max(ids)
			}
		}
		return c, record(w)
	}, func(w *store.Writer) error { return settle(ctx, w, group) })
}

// Check returns why an order would be refused now, other than for a full queue. It stores no job.
func (s *Submitter) Check(ctx context.Context, w *store.Writer, order *Order) error {
	requests, err := prepare(ctx, w, []*Order{order})
	if err = cmp.Or(err, requests[0].err, s.checkWebhooks(order.Submissions)); err != nil {
		return err
	}
	admission, err := loadAdmission(ctx, w, requests[0].all)
	if err != nil {
		return err
	} else if err := admission.admit(requests[0], s.load); status.Code(err) != codes.ResourceExhausted {
		return err
	}
	return nil
}

// prepare makes a request of each order, with the error of one that is already refused.
func prepare(ctx context.Context, w *store.Writer, orders []*Order) (requests []*request, _ error) {
	var all []*submission
	for _, order := range orders {
		r := newRequest(order.Caller, "", order.Submissions)
		requests, all = append(requests, r), append(all, r.all...)
	}
	known, err := useUploads(ctx, w.Queries, all)
	for _, r := range requests {
		if r.err = r.link(); r.err != nil {
			continue
		}
		r.err = known.resolveAll(r.all)
		for _, s := range r.all {
			if s.scheduled = true; len(r.all) > 1 {
				s.workflow = r.all[r.graph.Order[0]]
			}
		}
	}
	return requests, err
}
