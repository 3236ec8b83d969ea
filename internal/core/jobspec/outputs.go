package jobspec

import (
	"cmp"
	"slices"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// InputsDir is where in a sandbox the outputs of parents arrive.
const InputsDir = "inputs"

// The limits of one task's outputs, beside that of their size.
const (
	MaxOutputs         = 100_000
	MaxOutputPathBytes = 1024
)

// TransfersFiles reports whether a job has outputs, or takes its parents'.
func TransfersFiles(spec *tenderv1.JobSpec) bool {
	return len(spec.GetOutputs()) > 0 || slices.ContainsFunc(spec.GetAfter(), (*tenderv1.Dependency).GetOutputs)
}

// Wrapped reports whether Tender's wrapper starts a job's tasks, or its executor.
func Wrapped(spec *tenderv1.JobSpec) bool {
	fetched, _ := SplitSecrets(spec)
	return len(fetched) > 0 || TransfersFiles(spec) || spec.GetKillGrace() != nil
}

// InputDirectory is where a parent's outputs arrive, below inputs/.
func InputDirectory(d *tenderv1.Dependency) string { return cmp.Or(d.GetDirectory(), d.GetJob()) }
