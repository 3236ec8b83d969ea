// Package jobfile writes stored jobs as a job file that submits new ones like them.
package jobfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/schedule"
	"github.com/tender-scheduler/tender/internal/yamlproto"
	"github.com/tender-scheduler/tender/services/job-queue/internal/load"
	"github.com/tender-scheduler/tender/services/job-queue/internal/spark"
)

// Write needs the jobs' parents. A parent that is not among the jobs is named by its id.
func Write(jobs []*tenderv1.Job) (string, error) {
	within := map[string]bool{}
	for _, job := range jobs {
		within[job.GetId()] = true
	}
	documents := make([]string, len(jobs))
	for i, job := range jobs {
		spec := proto.CloneOf(job.GetSpec())
		var notes []string
		if !job.GetRedacted() {
			spec = load.Unapplied(spec)
			nameParents(spec, job.GetParents(), within)
			notes = append(leaveOutIdentity(spec), secretNotes(spec, len(jobs) == 1)...)
			leaveOutImplied(spec)
		}
		text, err := yamlproto.Marshal(spec)
		if err != nil {
			return "", err
		}
		documents[i] = strings.Join(append(notes, string(text)), "\n")
	}
	return strings.Join(documents, "---\n"), nil
}

func nameParents(spec *tenderv1.JobSpec, parents []string, within map[string]bool) {
	for i, d := range spec.GetAfter() {
		if id := parents[i]; !within[id] && d.GetJob() != id {
			if d.GetOutputs() {
				d.Directory = jobspec.InputDirectory(d)
			}
			d.Job = id
		}
	}
}

// leaveOutIdentity keeps the new job from being taken for the old one, or for a schedule's. It returns comments on what the file lacks.
func leaveOutIdentity(spec *tenderv1.JobSpec) (notes []string) {
	note := func(format string, texts ...any) { notes = append(notes, "# "+fmt.Sprintf(format, texts...)) }
	if key := spec.GetIdempotencyKey(); key != "" {
		note("Left out: idempotency_key %q, with which no new job would be made.", key)
		spec.IdempotencyKey = ""
	}
	for _, key := range slices.Sorted(maps.Keys(spec.GetLabels())) {
		if key == schedule.Label || key == spark.RepeatLabel {
			note("Left out: the label %q, which Tender added.", key+"="+spec.GetLabels()[key])
			delete(spec.Labels, key)
		}
	}
	return notes
}

// secretNotes advises a flag only for a job that is alone in its file, since a flag gives a secret to every job.
func secretNotes(spec *tenderv1.JobSpec, alone bool) (notes []string) {
	for _, secret := range spec.GetSecrets() {
		switch {
		case secret.GetReference() != "":
		case alone && secret.GetFile() == "":
			notes = append(notes, fmt.Sprintf("# Give a secret's value again, with --secret %q", secret.GetEnv()))
		case alone && secret.GetEnv() == "":
			notes = append(notes, fmt.Sprintf("# Give a secret's value again, with --secret-file %q", secret.GetFile()+"=@FILE"))
		default:
			notes = append(notes, fmt.Sprintf("# Give the secret %q its `value` again, below.", cmp.Or(secret.GetEnv(), secret.GetFile())))
		}
	}
	return notes
}

// leaveOutImplied drops the defaults that would stand in the way of an edit, or only fill the page.
func leaveOutImplied(spec *tenderv1.JobSpec) {
	whole := jobspec.WithDefaults(spec)
	message := spec.ProtoReflect()
	for _, name := range []protoreflect.Name{"queue", "count", "retry", "unreachable_grace", "placement"} {
		field := message.Descriptor().Fields().ByName(name)
		if !message.Has(field) {
			continue
		}
		value := message.Get(field)
		if message.Clear(field); !proto.Equal(jobspec.WithDefaults(spec), whole) {
			message.Set(field, value)
		}
	}
	if proto.Size(spec.GetResources()) == 0 {
		spec.Resources = nil
	}
}
