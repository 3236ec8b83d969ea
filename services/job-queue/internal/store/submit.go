package store

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/jobspec"
	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/internal/validation"
	"github.com/tender-scheduler/tender/services/job-queue/internal/load"
	"github.com/tender-scheduler/tender/services/job-queue/internal/pools"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// Submission is a valid spec, and its path in the request for errors to name.
type Submission struct {
	Spec *tenderv1.JobSpec
	Path string
	// Limit may be nil.
	Limit *tenderv1.LabelLimit
}

// submission is a job to be, or the one that its idempotency key already names.
type submission struct {
	Submission
	key string // under which a repeat finds it; may be empty
	id  int64
}

// Submit stores all of the jobs or none, and returns them in order.
func (s *Store) Submit(ctx context.Context, owner, requestID string, submissions []Submission) ([]*tenderv1.Job, error) {
	all := each(submissions, func(s Submission) *submission {
		return &submission{Submission: Submission{jobspec.WithDefaults(s.Spec), s.Path, s.Limit}, key: keyOf(s, requestID)}
	})
	if err := s.resolveUploads(ctx, all); err != nil {
		return nil, err
	}
	var jobs []*described
	err := s.write(ctx, func(w *writer) error {
		fresh, err := w.resolveKeys(ctx, owner, all)
		if err != nil {
			return err
		}
		if len(fresh) > 0 {
			if err := applyLoad(s.settings.Load, fresh); err != nil {
				return err
			}
			if err := w.admit(ctx, fresh); err != nil {
				return err
			}
			if err := w.insert(ctx, owner, fresh); err != nil {
				return err
			}
		}
		jobs, err = readJobs(ctx, w.Queries, each(all, func(s *submission) int64 { return s.id }))
		return err
	})
	if err != nil {
		return nil, err
	}
	s.explainCommitted(ctx, jobs)
	return jobMessages(jobs), nil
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

// resolveKeys makes each repeat in all point to the first submission with its key,
// and returns the submissions that are new.
func (w *writer) resolveKeys(ctx context.Context, owner string, all []*submission) ([]*submission, error) {
	first, err := w.storedByKey(ctx, owner, all)
	if err != nil {
		return nil, err
	}
	var fresh []*submission
	for i, s := range all {
		switch earlier := first[s.key]; {
		case s.key == "" || earlier == nil:
			first[s.key] = s
			fresh = append(fresh, s)
		case proto.Equal(earlier.Spec, s.Spec):
			all[i] = earlier
		default:
			return nil, keyTaken(s, earlier)
		}
	}
	return fresh, nil
}

func keyTaken(s, earlier *submission) error {
	field, taker := "request_id", earlier.Path
	if key := s.Spec.GetIdempotencyKey(); key != "" {
		field = fmt.Sprintf("%s %q", validation.Join(s.Path, "idempotency_key"), key)
	}
	if earlier.id != 0 {
		taker = fmt.Sprintf("job %d", earlier.id)
	}
	return status.Errorf(codes.AlreadyExists, "%s already names %s, which has another spec", field, taker)
}

func (w *writer) storedByKey(ctx context.Context, owner string, all []*submission) (map[string]*submission, error) {
	stored := map[string]*submission{}
	keys := each(all, func(s *submission) string { return s.key })
	if keys = slices.DeleteFunc(keys, func(key string) bool { return key == "" }); len(keys) == 0 {
		return stored, nil
	}
	rows, err := w.JobSpecListByKey(ctx, owner, keys)
	if err != nil {
		return nil, err
	}
	specs := make(map[int64]*tenderv1.JobSpec, len(rows))
	for _, row := range rows {
		var spec tenderv1.JobSpec
		if err := proto.Unmarshal(row.Spec, &spec); err != nil {
			return nil, err
		}
		// A later release may have defaults for fields that the first job lacks.
		specs[row.JobID] = load.Unapplied(jobspec.WithDefaults(&spec))
		stored[row.IdempotencyKey] = &submission{Submission: Submission{Spec: specs[row.JobID]}, id: row.JobID}
	}
	return stored, w.joinSecrets(ctx, specs)
}

func applyLoad(unit load.Unit, fresh []*submission) error {
	var problems validation.Error
	for _, s := range fresh {
		if err := unit.Apply(s.Spec); err != nil {
			problems.Add(validation.Join(s.Path, "load"), err.Error())
		}
	}
	return problems.OrNil()
}

// admit checks that the jobs' queues exist and have room.
func (w *writer) admit(ctx context.Context, fresh []*submission) error {
	arriving := map[string]int64{}
	for _, s := range fresh {
		arriving[s.Spec.GetQueue()] += int64(s.Spec.GetCount() + pools.Of(s.Spec).Size)
	}
	queues, err := readQueues(ctx, w.Queries, slices.Collect(maps.Keys(arriving)))
	if err != nil {
		return err
	}
	var unknown validation.Error
	for _, s := range fresh {
		if _, ok := queues[s.Spec.GetQueue()]; !ok {
			unknown.Add(validation.Join(s.Path, "queue"), fmt.Sprintf("there is no queue %q", s.Spec.GetQueue()))
		}
	}
	if len(unknown) > 0 {
		return unknown
	}
	for name, queue := range queues {
		if err := withinMaxPending(queue, arriving[name]); err != nil {
			return err
		}
	}
	for _, s := range fresh {
		if err := w.withinLimit(ctx, s.Limit); err != nil {
			return err
		}
	}
	return nil
}

func withinMaxPending(queue db.Queue, arriving int64) error {
	if queue.MaxPending > 0 && queue.Pending+arriving > queue.MaxPending {
		return status.Errorf(codes.ResourceExhausted,
			"queue %s is full: %d tasks are pending, %d more were submitted, and its max_pending is %d",
			queue.Name, queue.Pending, arriving, queue.MaxPending)
	}
	return nil
}

func (w *writer) withinLimit(ctx context.Context, limit *tenderv1.LabelLimit) error {
	if limit == nil {
		return nil
	}
	live, err := w.JobCountLiveWithLabel(ctx, limit.GetLabel())
	if err == nil && live >= int64(limit.GetMaxJobs()) {
		err = status.Errorf(codes.ResourceExhausted, "%d jobs with the label %q have not ended, and the limit is %d", live, limit.GetLabel(), limit.GetMaxJobs())
	}
	return err
}

func (w *writer) insert(ctx context.Context, owner string, fresh []*submission) error {
	ids, err := w.JobNewIDs(ctx, int32(len(fresh)))
	if err != nil {
		return err
	}
	jobs := make([]lifecycle.Job, len(fresh))
	specs := make([]db.JobSpecInsertParams, len(fresh))
	for i, s := range fresh {
		s.id = ids[i]
		jobs[i] = lifecycle.Job{ID: lifecycle.JobID(s.id), Policy: jobspec.Policy(s.Spec)}
		if specs[i], err = specRow(owner, s); err != nil {
			return err
		}
		w.jobs[s.id] = db.Job{
			ID: s.id, Queue: s.Spec.GetQueue(), Priority: s.Spec.GetPriority(),
			Line: baseLine(s.Spec, specs[i].Shape), SpecBytes: int32(proto.Size(s.Spec)),
		}
	}
	if _, err := w.JobSpecInsert(ctx, specs); err != nil {
		return err
	}
	if err := w.insertSecrets(ctx, fresh); err != nil {
		return err
	}
	if err := w.insertLeases(ctx, fresh); err != nil {
		return err
	}
	if err := w.insertJobUploads(ctx, fresh); err != nil {
		return err
	}
	batch := lifecycle.NewBatch(w.now, jobs, nil)
	for _, s := range fresh {
		batch.Apply(lifecycle.JobID(s.id), lifecycle.Submitted{Pool: pools.Of(s.Spec)})
	}
	if err := w.inOrder(ctx, batch.Changes(), w.insertJobs, w.saveDemand, w.saveQueueCounts, w.saveEvents); err != nil {
		return err
	}
	return w.WriterNotify(ctx, demandChannel)
}

func specRow(owner string, s *submission) (row db.JobSpecInsertParams, err error) {
	spec := s.Spec
	row = db.JobSpecInsertParams{JobID: s.id, Owner: owner, IdempotencyKey: s.key, Labels: []byte("{}")}
	if len(spec.GetLabels()) > 0 {
		if row.Labels, err = json.Marshal(spec.GetLabels()); err != nil {
			return row, err
		}
	}
	// These bytes name the job's line, so equal shapes must give equal ones.
	if row.Shape, err = (proto.MarshalOptions{Deterministic: true}).Marshal(ownShape(spec, owner, s.id)); err != nil {
		return row, err
	}
	row.Spec, err = proto.Marshal(withoutSecrets(spec))
	return row, err
}

func (w *writer) insertJobs(ctx context.Context, c lifecycle.Changes) error {
	_, err := w.JobInsert(ctx, each(c.Jobs, func(change lifecycle.JobChange) db.JobInsertParams {
		job, policy := change.After, change.After.Policy
		row := w.jobs[int64(job.ID)]
		return db.JobInsertParams{
			ID: row.ID, Queue: row.Queue, Priority: row.Priority, Line: row.Line, SpecBytes: row.SpecBytes,
			Count: policy.Count, MaxParallel: policy.MaxParallel, MaxFailures: policy.MaxFailures,
			RetryLimit: policy.RetryLimit, Backoff: policy.Backoff, MaxBackoff: policy.MaxBackoff,
			Timeout: policy.Timeout, AtMostOnce: policy.AtMostOnce, UnreachableGrace: policy.UnreachableGrace,
			State: int16(job.State()), Pending: job.Counts.Pending, SubmittedAt: zeronull.Timestamptz(w.now),
			PoolKind: int16(job.Pool.Kind), PoolSize: job.Pool.Size,
		}
	}))
	return err
}
