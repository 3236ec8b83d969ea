package submit

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/pools"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// insert writes the rows of new jobs, which nobody else can see yet, so it needs no write lock.
func insert(ctx context.Context, w *store.Writer, fresh []*submission) (c lifecycle.Changes, err error) {
	ids, err := w.JobNewIDs(ctx, int32(len(fresh)))
	if err != nil {
		return c, err
	}
	jobs := make([]lifecycle.Job, len(fresh))
	specs := make([]db.JobSpecInsertParams, len(fresh))
	for i, s := range fresh {
		s.id, s.inserted = ids[i], true
		jobs[i] = lifecycle.Job{ID: lifecycle.JobID(s.id), Policy: jobspec.Policy(s.Spec), Held: s.Spec.GetHold()}
		if at := s.Spec.GetStartAt(); at != nil && at.AsTime().After(w.Now) {
			jobs[i].StartAt = at.AsTime()
		}
		for _, d := range s.Spec.GetAfter() {
			jobs[i].Parents.Add(lifecycle.Dependency{When: d.GetWhen(), PerTask: d.GetPerTask()})
		}
		if specs[i], err = specRow(s); err != nil {
			return c, err
		}
	}
	batch := lifecycle.NewBatch(w.Now, jobs, nil)
	for i, s := range fresh {
		batch.Apply(jobs[i].ID, lifecycle.Submitted{Pool: pools.Of(s.Spec)})
		w.Jobs[s.id] = firstRow(w.Now, s, batch.Job(jobs[i].ID), specs[i].Shape)
		s.job = jobview.Describe(w.Jobs[s.id], store.OwnedSpec{Owner: s.key.owner, Spec: withoutSecrets(s.Spec)})
	}
	if _, err := w.JobSpecInsert(ctx, specs); err != nil {
		return c, err
	}
	for _, insert := range []func(context.Context, *store.Writer, []*submission) error{insertSecrets, insertLeases, insertJobUploads, insertJobs, insertDemand, insertDependencies} {
		if err := insert(ctx, w, fresh); err != nil {
			return c, err
		}
	}
	return batch.Changes(), nil
}

func specRow(s *submission) (row db.JobSpecInsertParams, err error) {
	spec := s.Spec
	row = db.JobSpecInsertParams{JobID: s.id, Owner: s.key.owner, IdempotencyKey: s.key.name, Name: spec.GetName(), Labels: []byte("{}")}
	if len(spec.GetLabels()) > 0 {
		if row.Labels, err = json.Marshal(spec.GetLabels()); err != nil {
			return row, err
		}
	}
	// These bytes name the job's line, so equal shapes must give equal ones.
	if row.Shape, err = (proto.MarshalOptions{Deterministic: true}).Marshal(ownShape(spec, s.key.owner, s.id)); err != nil {
		return row, err
	}
	row.Spec, err = proto.Marshal(withoutSecrets(spec))
	return row, err
}

func firstRow(now time.Time, s *submission, job lifecycle.Job, shape []byte) db.Job {
	policy := job.Policy
	return db.Job{
		ID: s.id, Queue: s.Spec.GetQueue(), Priority: s.Spec.GetPriority(), Line: store.BaseLine(s.Spec, s.key.owner, shape), SpecBytes: int32(proto.Size(s.Spec)),
		Count: policy.Count, MaxParallel: policy.MaxParallel, MaxFailures: policy.MaxFailures,
		RetryLimit: policy.RetryLimit, Backoff: policy.Backoff, MaxBackoff: policy.MaxBackoff,
		Timeout: policy.Timeout, AtMostOnce: policy.AtMostOnce, UnreachableGrace: policy.UnreachableGrace,
		State: int16(job.State()), Pending: job.Counts.Pending, SubmittedAt: zeronull.Timestamptz(now),
		PoolKind: int16(job.Pool.Kind), PoolSize: job.Pool.Size,
		FatalCodes: []byte(policy.Fatal), StartAt: zeronull.Timestamptz(job.StartAt), Workflow: s.workflowID(),
		Unmet: store.UnmetColumn(job.Parents), PerTask: job.Parents.PerTask, Unscanned: job.Parents.Unscanned,
		Children: s.children, ChildrenPerTask: s.perTask, Gang: policy.Gang, Held: job.Held, Notifies: s.scheduled || len(s.Spec.GetNotify()) > 0,
	}
}

func insertJobs(ctx context.Context, w *store.Writer, fresh []*submission) error {
	_, err := w.JobInsert(ctx, store.Each(fresh, func(s *submission) db.JobInsertParams {
		row := &s.job.Row
		return db.JobInsertParams{
			ID: row.ID, Queue: row.Queue, Priority: row.Priority, Line: row.Line, SpecBytes: row.SpecBytes,
			Count: row.Count, MaxParallel: row.MaxParallel, MaxFailures: row.MaxFailures,
			RetryLimit: row.RetryLimit, Backoff: row.Backoff, MaxBackoff: row.MaxBackoff,
			Timeout: row.Timeout, AtMostOnce: row.AtMostOnce, UnreachableGrace: row.UnreachableGrace,
			State: row.State, Pending: row.Pending, SubmittedAt: row.SubmittedAt, PoolKind: row.PoolKind, PoolSize: row.PoolSize,
			FatalCodes: row.FatalCodes, StartAt: row.StartAt, Workflow: row.Workflow,
			Unmet: row.Unmet, PerTask: row.PerTask, Unscanned: row.Unscanned, Children: row.Children, ChildrenPerTask: row.ChildrenPerTask,
			Notifies: row.Notifies, Gang: row.Gang, Held: row.Held,
		}
	}))
	return err
}

func insertDemand(ctx context.Context, w *store.Writer, fresh []*submission) error {
	rows := make([]db.DemandInsertParams, 0, len(fresh))
	for _, s := range fresh {
		row := &s.job.Row
		if first := store.LineEntries(store.JobOf(*row), row.Line)[0]; first.Tasks > 0 {
			w.NoteLines(first)
			rows = append(rows, db.DemandInsertParams{
				JobID: row.ID, Line: first.Line, Queue: row.Queue, Priority: row.Priority, Tasks: first.Tasks, Since: row.SubmittedAt,
			})
		}
	}
	_, err := w.DemandInsert(ctx, rows)
	return err
}

// ownShape is a job's shape with its owner mixed into the executor's key, so that users never share
// an executor. A job with secrets mixes in its id too, and shares with no other job.
func ownShape(spec *tenderv1.JobSpec, owner string, id int64) *controlv1.Shape {
	shape := jobspec.Shape(spec)
	if executor := shape.GetExecutor(); executor != nil {
		if len(spec.GetSecrets()) == 0 {
			id = 0
		}
		sum := sha256.Sum256(fmt.Appendf(nil, "%s %d %s", executor.GetKey(), id, owner))
		executor.Key = fmt.Sprintf("%x", sum[:8])
	}
	return shape
}

func insertLeases(ctx context.Context, w *store.Writer, fresh []*submission) error {
	var rows []db.PoolLeaseInsertParams
	for _, s := range fresh {
		if term := s.Spec.GetPool().GetLease().AsDuration(); term > 0 {
			rows = append(rows, db.PoolLeaseInsertParams{JobID: s.id, Term: term, EndsAt: zeronull.Timestamptz(w.Now.Add(term))})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	_, err := w.PoolLeaseInsert(ctx, rows)
	return err
}
