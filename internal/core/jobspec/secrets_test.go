package jobspec_test

import (
	"testing"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

func TestMesosGetsOnlyTheSecretsThatNothingElseCanDeliver(t *testing.T) {
	type secrets = []*tenderv1.Secret
	variable, volume := &tenderv1.Secret{Env: "A"}, []*tenderv1.Volume{{ContainerPath: "data", HostPath: "/srv"}}
	for want, spec := range map[string]*tenderv1.JobSpec{
		" A| R":    {Secrets: secrets{variable, {Env: "R", Reference: "r"}}},
		" A f|":    {Secrets: secrets{variable, {File: "f"}}},
		" B| /f":   {Secrets: secrets{{Env: "B", File: "/f"}}},
		"| f":      {Secrets: secrets{{File: "f", Reference: "r"}}},
		"| data/f": {Secrets: secrets{{File: "data/f"}}, Container: &tenderv1.Container{Volumes: volume}},
	} {
		names := func(list secrets) (text string) {
			for _, s := range list {
				text += " " + s.GetEnv() + s.GetFile()
			}
			return text
		}
		if fetched, rest := jobspec.SplitSecrets(spec); names(fetched)+"|"+names(rest) != want {
			t.Errorf("%v: fetched %v, and the rest is %v; want %q", spec, fetched, rest, want)
		}
	}
}
