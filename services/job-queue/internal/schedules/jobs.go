package schedules

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/schedule"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/services/job-queue/internal/access"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
	"github.com/tender-scheduler/tender/services/job-queue/internal/submit"
)

func secretsOf(jobs []*tenderv1.JobSpec) []*tenderv1.Secret {
	return slices.Concat(store.Each(jobs, (*tenderv1.JobSpec).GetSecrets)...)
}

// putJobs stores a schedule's jobs, with their secrets encrypted and their uploads kept. They must have passed Submitter.Check.
func putJobs(ctx context.Context, w *store.Writer, id int64, jobs []*tenderv1.JobSpec) error {
	bare := proto.CloneOf(&tenderv1.Schedule{Jobs: jobs})
	var values [][]byte
	for _, secret := range secretsOf(bare.GetJobs()) {
		values, secret.Value = append(values, []byte(secret.GetValue())), ""
	}
	encoded, err := proto.Marshal(bare)
	if err != nil {
		return err
	} else if err := w.ScheduleJobsForget(ctx, id); err != nil {
		return err
	} else if err := w.ScheduleUploadInsert(ctx, id, slices.Concat(store.Each(jobs, submit.UploadsOf)...)); err != nil {
		return err
	}
	if slices.ContainsFunc(values, func(value []byte) bool { return len(value) > 0 }) {
		if err := w.ScheduleSecretPut(ctx, id, w.Keys[0].ID, store.Encrypt(w.Keys[0], store.ScheduleAsJob(id), values)); err != nil {
			return err
		}
	}
	return w.ScheduleJobsPut(ctx, id, encoded)
}

// bareJobs lack their secrets' values.
func bareJobs(row db.ScheduleJobsListRow) ([]*tenderv1.JobSpec, error) {
	var stored tenderv1.Schedule
	if proto.Unmarshal(row.Jobs, &stored) != nil || len(stored.GetJobs()) == 0 {
		return nil, errDamaged
	}
	return stored.GetJobs(), nil
}

// wholeJobs have their secrets' values, and so must reach no user.
func wholeJobs(w *store.Writer, row db.ScheduleJobsListRow) ([]*tenderv1.JobSpec, error) {
	jobs, err := bareJobs(row)
	if err != nil || !row.KeyID.Valid {
		return jobs, err
	}
	values, err := store.DecryptSchedule(w.Keys, db.ScheduleSecret{ScheduleID: row.ScheduleID, KeyID: row.KeyID.String, StoredValues: row.StoredValues})
	secrets := secretsOf(jobs)
	if err != nil {
		return nil, err
	} else if len(values) != len(secrets) {
		return nil, errDamaged
	}
	for i, secret := range secrets {
		secret.Value = string(values[i])
	}
	return jobs, nil
}

// orderOf is the submission of one run. Its errors name the jobs below path.
func orderOf(owner access.Caller, name string, jobs []*tenderv1.JobSpec, path string, at time.Time) *submit.Order {
	order := &submit.Order{Caller: submit.Caller{Name: owner.Name, ReadsAll: owner.IsAdmin()}}
	for i, job := range jobs {
		order.Submissions = append(order.Submissions, submit.Submission{Spec: schedule.Stamped(job, name, at), Path: validation.Index(path, i)})
	}
	return order
}
