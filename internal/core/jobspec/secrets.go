package jobspec

import (
	"path"
	"slices"
	"strings"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Fetched secrets lie encrypted in a file of the sandbox, and a variable has their key.
const (
	SecretsFile        = ".tender-secrets"
	SecretsKeyVariable = "TENDER_SECRETS_KEY"
)

// SplitSecrets separates the secrets that the agent fetches from those that go through Mesos. Mesos shows
// what it is given: volumes and an executor's variables on the master, and other variables on command
// lines. So it gets only what nothing else can do: references, and files outside the sandbox.
func SplitSecrets(spec *tenderv1.JobSpec) (fetched, rest []*tenderv1.Secret) {
	for _, s := range spec.GetSecrets() {
		switch {
		case s.GetReference() != "":
			rest = append(rest, s)
		case s.GetFile() == "" || inSandbox(spec, s.GetFile()):
			fetched = append(fetched, s)
		default:
			rest = append(rest, &tenderv1.Secret{File: s.GetFile(), Value: s.GetValue()})
			if s.GetEnv() != "" {
				fetched = append(fetched, &tenderv1.Secret{Env: s.GetEnv(), Value: s.GetValue()})
			}
		}
	}
	return fetched, rest
}

// inSandbox reports whether a file lies in the sandbox itself, and not in a volume that is mounted there.
func inSandbox(spec *tenderv1.JobSpec, file string) bool {
	return file != "" && !path.IsAbs(file) && !slices.ContainsFunc(spec.GetContainer().GetVolumes(), func(v *tenderv1.Volume) bool {
		return strings.HasPrefix(path.Clean(file), path.Clean(v.GetContainerPath())+"/")
	})
}
