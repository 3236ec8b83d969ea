// Package submit accepts or refuses new jobs, and stores those that it accepts.
package submit

import (
	"cmp"
	"context"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/workflow"
	"github.com/tender-scheduler/tender/internal/platform/tracing"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/load"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/webhooks"
)

// A group, the requests that share a commit, takes no more once it has this many specs.
const specsPerGroup = 1000

// Submitter stores one replica's submissions.
type Submitter struct {
	store    *store.Store
	load     load.Unit
	webhooks *webhooks.File
	// storing is a lock. The call that holds it takes the waiting ones from requests, and commits them together.
	storing  chan struct{}
	requests chan *request
}

// New takes what a spec's load of 1 stands for.
func New(s *store.Store, unit load.Unit, webhooks *webhooks.File) *Submitter {
	return &Submitter{s, unit, webhooks, make(chan struct{}, 1), make(chan *request)}
}

// Submission is a valid spec, and its path in the request for errors to name.
type Submission struct {
	Spec *tenderv1.JobSpec
	Path string
	// Limit may be nil.
	Limit *tenderv1.LabelLimit
}

// submission is a new job, or the stored one that its idempotency key already names.
type submission struct {
	Submission
	key jobKey
	id  int64
	job *jobview.Job
	// secretKeyMissing says that a stored job's Spec lacks its secrets' values.
	secretKeyMissing bool

	// parents has the job that each entry of a new job's after names.
	parents []*submission
	// workflow is the first of the jobs that it is linked to, and nil if there are none.
	workflow *submission
	// namedByID is set for a stored parent that is not part of the submission, and so not of its workflow.
	namedByID bool
	// children counts the dependencies on it that are being stored, and perTask those of them that are per task.
	children, perTask int32
	// inserted is set if this transaction has stored it.
	inserted bool
	// scheduled is set if it is of a schedule's run, whose end the store must look for.
	scheduled bool
}

// jobKey is an idempotency key or a request id, with its owner. The name is empty if there is neither.
type jobKey struct{ owner, name string }

// request is one call's submissions, which are stored or refused as one.
type request struct {
	all       []*submission
	graph     workflow.Graph
	caller    Caller
	abandoned <-chan struct{}
	decided   chan struct{}
	err       error
}

// Caller is who submits.
type Caller struct {
	Name string
	// ReadsAll is set if it may read other users' outputs.
	ReadsAll bool
}

// Submit stores all of the jobs or none, and returns them in order. Calls that arrive
// while another is being stored are stored together, by the first of them.
func (s *Submitter) Submit(ctx context.Context, caller Caller, requestID string, submissions []Submission) ([]*tenderv1.Job, error) {
	r := newRequest(caller, requestID, submissions)
	r.abandoned, r.decided = ctx.Done(), make(chan struct{})
	if err := checkLimits(r.all); err != nil {
		return nil, err
	}
	if err := cmp.Or(r.link(), s.checkWebhooks(submissions)); err != nil {
		return nil, err
	}
	if known, err := useUploads(ctx, s.store.Queries(), r.all); err != nil {
		return nil, err
	} else if err := known.resolveAll(r.all); err != nil {
		return nil, err
	}
	select {
	case s.storing <- struct{}{}:
		s.submitGroup(ctx, s.takeGroup(r))
	case s.requests <- r:
	case <-ctx.Done():
	}
	select {
	case <-r.decided:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if r.err != nil {
		return nil, r.err
	}
	jobs := store.Each(r.all, func(s *submission) *tenderv1.Job { return s.job.Message })
	tracing.NameJobs(ctx, jobs, (*tenderv1.Job).GetId)
	return jobs, nil
}

// checkWebhooks is not for a schedule's runs, which a webhook's removal must not stop.
func (s *Submitter) checkWebhooks(submissions []Submission) (err error) {
	for _, each := range submissions {
		err = cmp.Or(err, s.webhooks.Check(each.Path, each.Spec.GetNotify()))
	}
	return err
}

func newRequest(caller Caller, requestID string, submissions []Submission) *request {
	return &request{caller: caller, all: store.Each(submissions, func(s Submission) *submission {
		return &submission{Submission: Submission{jobspec.WithDefaults(s.Spec), s.Path, s.Limit}, key: jobKey{caller.Name, keyOf(s, requestID)}}
	})}
}

func keyOf(s Submission, requestID string) string {
	switch {
	case s.Spec.GetIdempotencyKey() != "":
		return "key:" + s.Spec.GetIdempotencyKey()
	case requestID != "":
		return "request:" + requestID + ":" + s.Path
	default:
		return ""
	}
}

// takeGroup returns first and the requests that are already waiting.
func (s *Submitter) takeGroup(first *request) []*request {
	group := []*request{first}
	for specs := len(first.all); specs < specsPerGroup; {
		select {
		case r := <-s.requests:
			group, specs = append(group, r), specs+len(r.all)
		default:
			return group
		}
	}
	return group
}

// submitGroup stores and answers a group's requests. It releases s.storing, which its caller holds.
func (s *Submitter) submitGroup(ctx context.Context, group []*request) {
	ctx, cancel := untilAllAbandon(ctx, group)
	defer cancel()
	var jobs []*jobview.Job
	err := s.store.WriteNewJobs(ctx, func(w *store.Writer) (changes lifecycle.Changes, err error) {
		jobs, changes, err = s.storeGroup(ctx, w, group)
		return changes, err
	}, func(w *store.Writer) error { return settle(ctx, w, group) })
	<-s.storing
	if err == nil {
		jobview.ExplainCommitted(ctx, s.store, jobs, false)
	}
	for _, r := range group {
		if err != nil {
			r.err = err
		}
		close(r.decided)
	}
}

// untilAllAbandon keeps one caller that gives up from failing the others.
func untilAllAbandon(ctx context.Context, group []*request) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer cancel()
		for _, r := range group {
			select {
			case <-r.abandoned:
			case <-ctx.Done():
			}
		}
	}()
	return ctx, cancel
}

// storeGroup returns the new jobs, and the stored ones that idempotency keys name.
func (s *Submitter) storeGroup(ctx context.Context, w *store.Writer, group []*request) (jobs []*jobview.Job, c lifecycle.Changes, err error) {
	var all []*submission
	for _, r := range group {
		all = append(all, r.all...)
	}
	admission, err := loadAdmission(ctx, w, all)
	if err != nil {
		return nil, c, err
	}
	jobs = admission.storedJobs()
	for _, r := range group {
		r.err = admission.admit(r, s.load)
	}
	if len(admission.admitted) > 0 {
		c, err = insert(ctx, w, admission.admitted)
	}
	return append(jobs, store.Each(admission.admitted, func(s *submission) *jobview.Job { return s.job })...), c, err
}
