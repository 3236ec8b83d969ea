package submit

import (
	"context"
	"fmt"
	"slices"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// UploadsOf lists each upload that a spec names, once.
func UploadsOf(spec *tenderv1.JobSpec) []string {
	ids := slices.Clone(spec.GetUploads())
	if spec.GetInputUpload() != "" {
		ids = append(ids, spec.GetInputUpload())
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// useUploads reads the uploads that submissions name, and keeps those from expiring.
func useUploads(ctx context.Context, q *db.Queries, all []*submission) (knownUploads, error) {
	var ids []string
	for _, job := range all {
		ids = append(ids, UploadsOf(job.Spec)...)
	}
	known := knownUploads{}
	if len(ids) > 0 {
		rows, err := q.UploadUse(ctx, ids)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			known[row.ID.String] = row
		}
	}
	return known, nil
}

// resolveAll checks the uploads that submissions name, and counts their inputs.
func (k knownUploads) resolveAll(all []*submission) error {
	var problems validation.Error
	for _, job := range all {
		k.resolve(job.Spec, func(field, message string) { problems.Add(validation.Join(job.Path, field), message) })
	}
	return problems.OrNil()
}

// knownUploads holds the uploads that exist, by id.
type knownUploads map[string]db.Upload

func (k knownUploads) resolve(spec *tenderv1.JobSpec, refuse func(field, message string)) {
	if len(spec.GetFiles()) > 0 {
		refuse("files", "the server cannot read your files: submit with the `tender` command, or upload an archive and give uploads")
	}
	for i, id := range spec.GetUploads() {
		field, problem := validation.Index("uploads", i), k.problem(id, tenderv1.UploadKind_UPLOAD_KIND_ARCHIVE)
		switch outsideASCII := k[id].OutsideAscii.Bool; {
		case problem != "":
			refuse(field, problem)
		case k[id].HasLinks && i < len(spec.GetUploads())-1:
			refuse(field, "only the last upload may hold symbolic links: they could lead a later one outside the sandbox")
		case outsideASCII && jobspec.FollowsEntryPoint(spec):
			refuse(field, "has names outside ASCII, which Mesos cannot unpack, so a shell in the image must: give command, not args")
		case outsideASCII && slices.ContainsFunc(spec.GetSecrets(), shellDrops):
			refuse(field, "has names outside ASCII, so a shell unpacks it, which would drop or change a secret's variable: rename that")
		}
	}
	id := spec.GetInputUpload()
	switch problem := k.problem(id, tenderv1.UploadKind_UPLOAD_KIND_INPUTS); {
	case id == "":
	case problem != "":
		refuse("input_upload", problem)
	case spec.Count == nil || spec.GetCount() == k[id].Chunks:
		spec.Count = new(k[id].Chunks)
	case !jobspec.UsesLineExecutor(spec):
		refuse("count", fmt.Sprintf("must be the number of inputs, %d: leave it out", k[id].Chunks))
	case !sharesOut(k[id].Chunks, spec.GetCount()):
		refuse("count", fmt.Sprintf("%d inputs in equal shares would leave some of %d tasks with none", k[id].Chunks, spec.GetCount()))
	}
}

func shellDrops(secret *tenderv1.Secret) bool {
	return secret.GetEnv() != "" && secret.GetReference() != "" && !jobspec.ShellKeeps(secret.GetEnv())
}

// sharesOut reports whether the last task gets an input when each takes its share, rounded up.
func sharesOut(inputs, tasks int32) bool { return (inputs+tasks-1)/tasks*(tasks-1) < inputs }

func (k knownUploads) problem(id string, want tenderv1.UploadKind) string {
	switch upload, ok := k[id]; {
	case !ok:
		return fmt.Sprintf("there is no upload %.64q: one that no job names expires after an hour", id)
	case tenderv1.UploadKind(upload.Kind) == want:
		return ""
	case want == tenderv1.UploadKind_UPLOAD_KIND_ARCHIVE:
		return "this upload holds inputs, not an archive: give it as input_upload"
	default:
		return "this upload holds an archive, not inputs: give it in uploads"
	}
}

func insertJobUploads(ctx context.Context, w *store.Writer, fresh []*submission) error {
	var rows []db.JobUploadInsertParams
	for _, s := range fresh {
		for _, id := range UploadsOf(s.Spec) {
			rows = append(rows, db.JobUploadInsertParams{JobID: s.id, UploadID: id})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	_, err := w.JobUploadInsert(ctx, rows)
	return err
}
