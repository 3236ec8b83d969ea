package jobview

import (
	"cmp"
	"context"
	"slices"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/explain"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// explainLimit is how long the reply to a committed change waits for its explanation.
const explainLimit = 5 * time.Second

// maxAwaitedDepth is how far ExplainJob follows a chain of parents.
const maxAwaitedDepth = 20_000

// ExplainJob reads one job, with how each agent stands towards it, or towards the ancestor that it waits for.
func ExplainJob(ctx context.Context, s *store.Store, id lifecycle.JobID) (*tenderv1.ExplainJobResponse, error) {
	var resp tenderv1.ExplainJobResponse
	return &resp, s.Read(ctx, func(q *db.Queries) error {
		job, err := readExplained(ctx, s, q, id)
		if err != nil {
			return err
		}
		if err := addShares(ctx, s, q, job, &resp); err != nil {
			return err
		}
		if resp.Job, resp.Agents = job.Message, job.facts.Fit.Agents; job.Message.GetWaitCause() != tenderv1.WaitCause_WAIT_CAUSE_DEPENDENCY {
			return nil
		}
		resp.Agents = nil
		found, err := q.DependencyListAwaited(ctx, int64(id), maxAwaitedDepth)
		if err != nil || len(found) == 0 {
			return err
		}
		if job, err = readExplained(ctx, s, q, lifecycle.JobID(found[0])); err == nil {
			resp.Awaited, resp.Agents = job.Message, job.facts.Fit.Agents
		}
		return err
	})
}

func addShares(ctx context.Context, s *store.Store, q *db.Queries, job *Job, resp *tenderv1.ExplainJobResponse) error {
	if job.Row.Pending == 0 {
		return nil
	}
	shares, err := s.ReadShares(ctx, q)
	if resp.QueueShare = shares[cluster.Account{Queue: job.Row.Queue}]; job.fairUsers && shares != nil {
		resp.OwnerShare = cmp.Or(shares[cluster.Account{Queue: job.Row.Queue, Owner: job.Message.GetOwner()}], &tenderv1.Share{})
	}
	return err
}

func readExplained(ctx context.Context, s *store.Store, q *db.Queries, id lifecycle.JobID) (*Job, error) {
	job, err := ReadJob(ctx, q, id)
	if err != nil {
		return nil, err
	}
	return job, explainWaits(ctx, s, q, []*Job{job}, true)
}

// ExplainCommitted is explainWaits for the reply to a change. It cannot fail, since the change is committed.
func ExplainCommitted(ctx context.Context, s *store.Store, jobs []*Job, withAhead bool) {
	ctx, cancel := context.WithTimeout(ctx, explainLimit)
	defer cancel()
	_ = s.Read(ctx, func(q *db.Queries) error { return explainWaits(ctx, s, q, jobs, withAhead) })
}

// explainWaits sets the wait cause, reason and warnings of each job that has pending tasks, and the
// parents and skip reason of each that has dependencies.
// To count the tasks ahead is costly, and so is the caller's choice.
func explainWaits(ctx context.Context, s *store.Store, q *db.Queries, jobs []*Job, withAhead bool) error {
	if err := readParents(ctx, q, jobs); err != nil {
		return err
	}
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(job *Job) bool { return job.Row.Pending == 0 })
	if len(jobs) == 0 {
		return nil
	}
	err := readFacts(ctx, s, q, jobs)
	if err == nil {
		err = readMissingKeys(ctx, s, q, jobs)
	}
	if err == nil && withAhead {
		err = countAhead(ctx, q, jobs)
	}
	if err != nil {
		return err
	}
	for _, job := range jobs {
		job.Message.WaitCause, job.Message.WaitReason = job.facts.Cause()
		job.Message.Warnings = append(job.Message.Warnings, job.facts.Warnings()...)
	}
	return nil
}

func readFacts(ctx context.Context, s *store.Store, q *db.Queries, jobs []*Job) error {
	queues, err := store.ReadQueues(ctx, q, store.Each(jobs, func(job *Job) string { return job.Row.Queue }))
	if err != nil {
		return err
	}
	framework, err := store.ReadFramework(ctx, q)
	if err != nil {
		return err
	}
	waits, now, err := readWaits(ctx, q, jobs)
	if err != nil {
		return err
	}
	cache, err := readFits(ctx, s, q, now)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		queue, wait := queues[job.Row.Queue], waits[job.Row.ID]
		job.facts = explain.Facts{
			Job: store.JobOf(job.Row), Parent: job.awaited, Queue: queue.Name, Paused: queue.Paused, Framework: framework.GetState(),
			RetryIn: time.Time(cmp.Or(job.Row.ResumeAt, job.Row.StartAt, wait.RetryAt)).Sub(now),
		}
		if most := store.GraceCap(queue, job.Message.GetSpec()); most != nil {
			job.facts.GraceCap = new(most.AsDuration())
		}
		job.fairUsers = queue.FairUsers
		if job.facts.Fit, err = cache.ask(ctx, q, job, queue, time.Time(wait.Since)); err != nil {
			return err
		}
	}
	return nil
}

// readWaits reads since when jobs have waited, and when their backoffs end. Neither matters to a job that
// can start a task, or has begun none, and has no preferences, so it skips those, except the first: its row has the clock.
func readWaits(ctx context.Context, q *db.Queries, jobs []*Job) (waits map[int64]db.WaitListByJobRow, now time.Time, err error) {
	var ids []int64
	for i, job := range jobs {
		if retries, fresh := store.JobOf(job.Row).Startable(); i == 0 || (retries+fresh <= 0 && job.Row.Begun > 0) || len(job.Message.GetSpec().GetPreferences()) > 0 {
			ids = append(ids, job.Row.ID)
		}
	}
	rows, err := q.WaitListByJob(ctx, ids)
	waits = make(map[int64]db.WaitListByJobRow, len(rows))
	for i, row := range rows {
		waits[ids[i]], now = row, time.Time(row.Now)
	}
	return waits, now, err
}

// fitCache asks the explainer once for all the jobs that must get the same answer.
type fitCache struct {
	view     store.View
	now      time.Time
	cordoned map[string]bool
	answers  map[fitKey]explain.Fit
}

// fitKey is all that a Fit depends on. A field that does not matter to a job is zero.
type fitKey struct {
	line, job int64
	since     time.Time
	alone     bool
}

func readFits(ctx context.Context, s *store.Store, q *db.Queries, now time.Time) (f fitCache, err error) {
	if f.view, err = s.View(ctx, q); err != nil || f.view.Explainer == nil {
		return f, err
	}
	f.now, f.answers = now, map[fitKey]explain.Fit{}
	f.cordoned, err = store.ReadCordoned(ctx, q)
	return f, err
}

func (f fitCache) ask(ctx context.Context, q *db.Queries, job *Job, queue db.Queue, since time.Time) (explain.Fit, error) {
	row, spec := job.Row, job.Message.GetSpec()
	key := fitKey{line: row.Line, alone: row.Suspects > 0}
	reserves := slices.ContainsFunc(f.view.GetReservations(), func(g *controlv1.Reservation) bool { return g.GetJobId() == row.ID })
	if (row.Line&store.CappedBit != 0 && row.Running > 0) || reserves || f.view.GetQuotaReservations()[row.Queue].GetJobId() == row.ID {
		key.job = row.ID
	}
	if len(spec.GetPreferences()) > 0 {
		key.since = since
	}
	if answer, asked := f.answers[key]; asked || f.view.Explainer == nil || job.damaged {
		return answer, nil
	}
	shape := cluster.ShapeFromProto(jobspec.Shape(spec))
	if spec.GetExecutor() != nil { // the executor's key depends on the owner too, so it is read from the stored shape
		stored, err := readShape(ctx, q, lifecycle.JobID(row.ID))
		if err != nil {
			return explain.Fit{}, err
		}
		shape.Executor.Key, shape.Executor.Alone = cluster.ExecutorKey(stored.GetExecutor().GetKey()), key.alone
	}
	rules, err := store.QueueRules(queue)
	if err != nil {
		return explain.Fit{}, err
	}
	f.answers[key] = f.view.Explainer.Fit(explain.Question{
		Job: lifecycle.JobID(row.ID), Queue: match.QueueFromProto(rules), Shape: shape,
		Since: since, Now: f.now, Cordoned: f.cordoned,
	})
	return f.answers[key], ctx.Err()
}

// readMissingKeys notes which jobs' secrets this replica cannot decrypt.
func readMissingKeys(ctx context.Context, s *store.Store, q *db.Queries, jobs []*Job) error {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(job *Job) bool { return len(job.Message.GetSpec().GetSecrets()) == 0 })
	if len(jobs) == 0 {
		return nil
	}
	rows, err := q.SecretListKeyByJob(ctx, store.Each(jobs, func(job *Job) int64 { return job.Row.ID }))
	keys, missing := s.Keys(), map[int64]bool{}
	for _, row := range rows {
		missing[row.JobID] = store.KeyUseOf(keys, row.KeyID) == store.MissingKey
	}
	for _, job := range jobs {
		job.facts.SecretKeyMissing = missing[job.Row.ID]
	}
	return err
}
