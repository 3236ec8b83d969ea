package submit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/load"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// storedByKey reads the jobs that submissions may be repeating. A key names its owner's job.
// So that turning authentication on or off makes no second job, a user's key also names
// anonymous's job, and anonymous's key names every user's.
func storedByKey(ctx context.Context, w *store.Writer, all []*submission) (map[jobKey][]*submission, error) {
	stored := map[jobKey][]*submission{}
	keys := slices.DeleteFunc(store.Each(all, func(s *submission) jobKey { return s.key }), func(key jobKey) bool { return key.name == "" })
	if len(keys) == 0 {
		return stored, nil
	}
	rows, err := w.JobSpecListByKey(ctx, store.Each(keys, func(key jobKey) string { return key.owner }), store.Each(keys, func(key jobKey) string { return key.name }))
	if err != nil || len(rows) == 0 {
		return stored, err
	}
	jobs, err := w.JobListByID(ctx, store.Each(rows, func(row db.JobSpecListByKeyRow) int64 { return row.JobID }))
	if err != nil {
		return nil, err
	}
	for _, job := range jobs {
		w.Jobs[job.ID] = job
	}
	found, specs := map[int64]*submission{}, map[int64]*tenderv1.JobSpec{}
	for _, row := range rows {
		if found[row.JobID] == nil {
			var spec tenderv1.JobSpec
			if err := proto.Unmarshal(row.Spec, &spec); err != nil {
				return nil, err
			}
			// A later release may have defaults for fields that the first job lacks.
			specs[row.JobID] = jobspec.WithDefaults(&spec)
			found[row.JobID] = &submission{
				Submission: Submission{Spec: specs[row.JobID]}, key: jobKey{row.Owner, row.IdempotencyKey},
				id: row.JobID, job: jobview.Describe(w.Jobs[row.JobID], store.OwnedSpec{Owner: row.Owner, Spec: &spec}),
			}
		}
		key := jobKey{row.Asker, row.IdempotencyKey}
		stored[key] = append(stored[key], found[row.JobID])
	}
	unreadable, err := store.JoinSecrets(ctx, w.Queries, w.Keys, specs)
	for id := range unreadable {
		found[id].secretKeyMissing = true
	}
	return stored, err
}

// repeated picks, of the earlier submissions that s's key names, the one that s repeats.
func repeated(s *submission, earlier []*submission) (*submission, error) {
	if i := slices.IndexFunc(earlier, func(e *submission) bool { return e.key == s.key }); i >= 0 {
		earlier = earlier[i : i+1]
	}
	if i := slices.IndexFunc(earlier, s.repeats); i >= 0 {
		return earlier[i], nil
	}
	if i := slices.IndexFunc(earlier, func(e *submission) bool { return e.secretKeyMissing }); i >= 0 {
		return nil, status.Errorf(codes.FailedPrecondition,
			"%s already names job %d, whose secrets cannot be compared: their key is not in the job-queue's --secret-key-file", s.keyField(), earlier[i].id)
	}
	if earlier[0].id == 0 {
		return nil, s.keyTaken("a job that has only just been submitted")
	}
	return nil, s.keyTaken(fmt.Sprintf("job %d", earlier[0].id))
}

func (s *submission) repeats(earlier *submission) bool {
	first, again := load.Unapplied(earlier.Spec), s.Spec
	if earlier.key.owner != s.key.owner {
		first, again = withBareUploads(first), withBareUploads(again)
	}
	return proto.Equal(first, again)
}

// withBareUploads names uploads by their hashes alone. Their ids end in a mark of their owner.
func withBareUploads(spec *tenderv1.JobSpec) *tenderv1.JobSpec {
	hash := func(id string) string { return id[:min(len(id), 2*sha256.Size)] }
	spec = proto.CloneOf(spec)
	spec.Uploads, spec.InputUpload = store.Each(spec.GetUploads(), hash), hash(spec.GetInputUpload())
	return spec
}

func (s *submission) keyTaken(taker string) error {
	return status.Errorf(codes.AlreadyExists, "%s already names %s, which has another spec", s.keyField(), taker)
}

func (s *submission) keyField() string {
	if key := s.Spec.GetIdempotencyKey(); key != "" {
		return fmt.Sprintf("%s %q", validation.Join(s.Path, "idempotency_key"), key)
	}
	return "request_id"
}
