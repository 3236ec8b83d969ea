package dispatch

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/services/job-queue/internal/artifacts"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// launchSpec is a stored spec, with its inputs apart, since each task needs only one.
type launchSpec struct {
	spec   *tenderv1.JobSpec
	inputs []string
	// apartBytes is the size of the inputs, and of the dependencies, of which a launch needs only to know whether any has outputs.
	apartBytes int
	damaged    bool
}

// specCache has the specs of the last round's jobs that have more tasks to start.
type specCache struct {
	mu   sync.Mutex
	kept map[jobIdentity]launchSpec
}

// jobIdentity includes the time of submission, since a restored database gives ids out again.
type jobIdentity struct {
	id          int64
	submittedAt time.Time
}

// read returns specs that the caller may change. Their inputs are shared, and it must not change those.
func (c *specCache) read(ctx context.Context, w *store.Writer, ids []int64) (map[int64]launchSpec, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	identity := func(id int64) jobIdentity { return jobIdentity{id, time.Time(w.Jobs[id].SubmittedAt)} }
	specs := map[int64]launchSpec{}
	var missing []int64
	for _, id := range store.Distinct(ids) {
		if spec, ok := c.kept[identity(id)]; ok {
			specs[id] = spec
		} else {
			missing = append(missing, id)
		}
	}
	stored, err := store.ReadSpecs(ctx, w.Queries, missing)
	for id, job := range stored {
		inputs := job.Spec.GetInputs()
		apart := proto.Size(&tenderv1.JobSpec{Inputs: inputs, After: job.Spec.GetAfter()})
		after := slices.DeleteFunc(job.Spec.GetAfter(), func(d *tenderv1.Dependency) bool { return !d.GetOutputs() })
		job.Spec.Inputs, job.Spec.After = nil, after[:min(len(after), 1)]
		specs[id] = launchSpec{job.Spec, inputs, apart, job.Damaged}
	}
	c.kept = map[jobIdentity]launchSpec{}
	for id, launch := range specs {
		if w.Jobs[id].Pending > 1 && !launch.damaged {
			c.kept[identity(id)] = launch
			launch.spec = proto.CloneOf(launch.spec)
			specs[id] = launch
		}
	}
	return specs, err
}

// capGraces cuts the specs' kill_grace to what their queues allow by now.
func capGraces(ctx context.Context, w *store.Writer, specs map[int64]*tenderv1.JobSpec) error {
	var names []string
	for _, spec := range specs {
		if spec.GetKillGrace() != nil {
			names = append(names, spec.GetQueue())
		}
	}
	if len(names) == 0 {
		return nil
	}
	queues, err := store.ReadQueues(ctx, w.Queries, names)
	for _, spec := range specs {
		spec.KillGrace = cmp.Or(store.GraceCap(queues[spec.GetQueue()], spec), spec.GetKillGrace())
	}
	return err
}

// prepareSpecs adds the URLs that agents fetch from. Those are secret, so the specs must then reach no user.
func (s *Service) prepareSpecs(ctx context.Context, w *store.Writer, specs map[int64]*tenderv1.JobSpec) error {
	var ids []string
	for _, spec := range specs {
		ids = append(ids, spec.GetUploads()...)
	}
	uploads := map[string]artifacts.Upload{}
	if len(ids) > 0 {
		rows, err := w.UploadListByID(ctx, ids)
		if err != nil {
			return err
		}
		for _, row := range rows {
			uploads[row.ID.String] = artifacts.Upload{Token: row.Token.String(), OutsideASCII: row.OutsideAscii.Bool}
		}
	}
	salt, err := s.store.ExecutorSalt(ctx, w.Queries)
	if err != nil {
		return err
	}
	for _, spec := range specs {
		if err := s.source.Prepare(spec, uploads, salt); err != nil {
			return err
		}
	}
	return nil
}

// attachPayloads gives a round's assignments their inputs and partial results. It returns
// how many of the assignments fit in maxLaunchBytes.
func (s *Service) attachPayloads(ctx context.Context, w *store.Writer, r *round, specs map[int64]launchSpec) (fitting int, err error) {
	payloads, stored := make([]db.PayloadListRow, len(r.assignments)), false
	for i, a := range r.assignments {
		spec := specs[r.jobs[i]].spec
		stored = stored || spec.GetInputUpload() != "" || (spec.GetExecutor() != nil && a.GetAttempt() > 1)
	}
	if stored {
		payloads, err = w.PayloadList(ctx, db.PayloadListParams{
			JobID:          r.jobs,
			Index:          store.Each(r.assignments, (*controlv1.Assignment).GetTaskIndex),
			UploadID:       store.Each(r.jobs, func(id int64) string { return specs[id].spec.GetInputUpload() }),
			Count:          store.Each(r.jobs, func(id int64) int32 { return w.Jobs[id].Count }),
			MaxBytes:       maxLaunchBytes,
			UnsureOutcomes: store.UnsureOutcomes,
		})
		if err != nil {
			return 0, err
		}
	}
	salt, err := s.store.ExecutorSalt(ctx, w.Queries)
	if err != nil {
		return 0, err
	}
	total := 0
	for i, payload := range payloads {
		a, launch := r.assignments[i], specs[r.jobs[i]]
		a.Input, a.Partial = payload.Input, payload.Partial
		if int(a.GetTaskIndex()) < len(launch.inputs) {
			a.Input = []byte(launch.inputs[a.GetTaskIndex()])
		}
		a.WithInput = len(launch.inputs) > 0 || launch.spec.GetInputUpload() != ""
		if jobspec.Wrapped(launch.spec) {
			a.SecretsFetch = s.source.SecretsFetch(a.GetTaskId(), salt)
		}
		if jobspec.UsesLineExecutor(launch.spec) {
			task := &controlv1.LineTask{
				Input: a.Input, MoreInputs: payload.MoreInputs, PartialPieces: payload.PartialPieces,
				AtMostOnce: launch.spec.GetAtMostOnce(), AfterLoss: payload.AfterLoss,
			}
			if a.Input, err = s.source.LineTask(task, a.GetTaskId(), salt); err != nil {
				return 0, err
			}
		}
		// The stored size has the secrets' values, which these specs still lack.
		if total += int(w.Jobs[r.jobs[i]].SpecBytes) - launch.apartBytes + len(a.Input) + len(a.Partial); total > maxLaunchBytes {
			return i, nil
		}
	}
	return len(payloads), nil
}
