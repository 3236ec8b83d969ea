package submit

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/load"
	"github.com/tender-scheduler/tender/services/job-queue/internal/pools"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// admission accepts or refuses the requests of a group, each as if those that it accepted earlier were stored.
type admission struct {
	earlier  map[jobKey][]*submission // the jobs that each idempotency key names
	stored   map[int64]*submission    // the jobs that dependencies name by id
	queues   map[string]db.Queue
	labelled map[labelScope]int64 // jobs that have not ended, for each limit
	encrypts bool                 // whether there is a key for secrets
	admitted []*submission
}

// loadAdmission reads the keys, queues and label counts that decide on some submissions.
func loadAdmission(ctx context.Context, w *store.Writer, all []*submission) (a *admission, err error) {
	a = &admission{labelled: map[labelScope]int64{}, encrypts: len(w.Keys) > 0}
	if a.earlier, err = storedByKey(ctx, w, all); err != nil {
		return nil, err
	}
	if a.stored, err = storedParents(ctx, w, all); err != nil {
		return nil, err
	}
	if a.queues, err = store.ReadQueues(ctx, w.Queries, store.Each(all, func(s *submission) string { return s.Spec.GetQueue() })); err != nil {
		return nil, err
	}
	for _, s := range all {
		if _, counted := a.labelled[s.limited()]; s.Limit != nil && !counted {
			if a.labelled[s.limited()], err = countLabelled(ctx, w, s.limited()); err != nil {
				return nil, err
			}
		}
	}
	return a, nil
}

// storedJobs returns the stored jobs that the idempotency keys name. Call it before admit.
func (a *admission) storedJobs() []*jobview.Job {
	return store.Each(slices.Concat(slices.Collect(maps.Values(a.earlier))...), func(s *submission) *jobview.Job { return s.job })
}

// admit accepts all of a request's new submissions or none. In r.all, it replaces each repeat
// with the first submission that has its idempotency key.
func (a *admission) admit(r *request, unit load.Unit) error {
	fresh, err := a.resolveKeys(r.all)
	if err != nil {
		return err
	}
	if fresh, err = a.resolveParents(r, fresh); err != nil {
		return err
	}
	var problems validation.Error
	arriving := map[string]int64{}
	for _, s := range fresh {
		if err := unit.Apply(s.Spec); err != nil {
			problems.Add(validation.Join(s.Path, "load"), err.Error())
			continue
		}
		if _, ok := a.queues[s.Spec.GetQueue()]; !ok {
			problems.Add(validation.Join(s.Path, "queue"), fmt.Sprintf("there is no queue %q", s.Spec.GetQueue()))
		}
		if i := firstValue(s.Spec); i >= 0 && !a.encrypts {
			problems.Add(validation.Join(s.Path, validation.Index("secrets", i)+".value"),
				"the job-queue has no key to encrypt a secret with: its operator must give it --secret-key-file")
		}
		arriving[s.Spec.GetQueue()] += int64(s.Spec.GetCount() + pools.Of(s.Spec).Size)
	}
	if len(problems) > 0 {
		return problems
	}
	if err := a.withinLimits(fresh, arriving); err != nil {
		return err
	}
	a.note(fresh, arriving)
	return nil
}

// resolveKeys returns the submissions that are new.
func (a *admission) resolveKeys(all []*submission) (fresh []*submission, err error) {
	own := map[jobKey]*submission{}
	for i, s := range all {
		switch twin := own[s.key]; {
		case twin != nil && !s.repeats(twin):
			return nil, s.keyTaken(twin.Path)
		case twin != nil:
			all[i] = twin
		case len(a.earlier[s.key]) > 0:
			if all[i], err = repeated(s, a.earlier[s.key]); err != nil {
				return nil, err
			}
		default:
			if fresh = append(fresh, s); s.key.name != "" {
				own[s.key] = s
			}
		}
	}
	return fresh, nil
}

func (a *admission) withinLimits(fresh []*submission, arriving map[string]int64) error {
	for name, tasks := range arriving {
		if err := store.WithinMaxPending(a.queues[name], tasks); err != nil {
			return err
		}
	}
	for _, s := range fresh {
		if live, most := a.labelled[s.limited()], s.Limit.GetMaxJobs(); s.Limit != nil && live >= int64(most) {
			return status.Errorf(codes.ResourceExhausted, "%d jobs with the label %q have not ended, and the limit is %d", live, s.Limit.GetLabel(), most)
		}
	}
	return nil
}

// note counts accepted submissions towards the limits that later ones meet.
func (a *admission) note(fresh []*submission, arriving map[string]int64) {
	a.admitted = append(a.admitted, fresh...)
	for name, tasks := range arriving {
		queue := a.queues[name]
		queue.Pending += tasks
		a.queues[name] = queue
	}
	for _, s := range fresh {
		s.countAsChild()
		if s.key.name != "" {
			a.earlier[s.key] = []*submission{s}
		}
		for scope := range a.labelled {
			if scope.holds(s) {
				a.labelled[scope]++
			}
		}
	}
}
