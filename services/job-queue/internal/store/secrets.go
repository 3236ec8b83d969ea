package store

import (
	"context"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// withoutSecrets is a spec as it is stored and shown.
func withoutSecrets(spec *tenderv1.JobSpec) *tenderv1.JobSpec {
	if !hasSecrets(spec) {
		return spec
	}
	spec = proto.CloneOf(spec)
	for _, secret := range spec.GetSecrets() {
		secret.Value = ""
	}
	return spec
}

func hasSecrets(spec *tenderv1.JobSpec) bool { return len(spec.GetSecrets()) > 0 }

func (w *writer) insertSecrets(ctx context.Context, fresh []*submission) error {
	var rows []db.SecretInsertParams
	for _, s := range fresh {
		if hasSecrets(s.Spec) {
			values := each(s.Spec.GetSecrets(), func(secret *tenderv1.Secret) []byte { return []byte(secret.GetValue()) })
			rows = append(rows, db.SecretInsertParams{JobID: s.id, SecretValues: values})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	_, err := w.SecretInsert(ctx, rows)
	return err
}

// joinSecrets puts the values back into stored specs, given by job. These must then
// reach no user.
func (w *writer) joinSecrets(ctx context.Context, specs map[int64]*tenderv1.JobSpec) error {
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(specs)), func(id int64) bool { return !hasSecrets(specs[id]) })
	if len(ids) == 0 {
		return nil
	}
	rows, err := w.SecretListByJob(ctx, ids)
	for _, row := range rows {
		for i, value := range row.SecretValues {
			specs[row.JobID].Secrets[i].Value = string(value)
		}
	}
	return err
}
