package validation

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/structpb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/workflow"
)

func (e *Error) checkMatrix(path string, spec *tenderv1.JobSpec) {
	if len(spec.GetMatrix()) == 0 {
		return
	}
	for _, key := range jobspec.MatrixKeys(spec) {
		values := spec.GetMatrix()[key].GetValues()
		e.refuse(path, Key("matrix", key), len(values) == 0, "is empty, so the job would have no task")
		e.refuse(path, Key("matrix", key), slices.ContainsFunc(values, func(v *structpb.Value) bool {
			_, isText := v.GetKind().(*structpb.Value_StringValue)
			return !isText
		}), "each value must be text")
	}
	switch count := jobspec.Combinations(spec); {
	case spec.GetExecutor() != nil:
		e.Add(Join(path, "matrix"), "does not go with an executor, whose tasks share their variables: give inputs")
	case jobspec.TakesInputVariable(spec):
		e.Add(Join(path, "matrix"), "give either a matrix or inputs, not both")
	case count > jobspec.MaxCount:
		e.Add(Join(path, "matrix"), fmt.Sprintf("has over %d combinations, the most tasks that a job may have", jobspec.MaxCount))
	case spec.Count != nil && int(spec.GetCount()) != count && count > 0:
		e.Add(Join(path, "count"), fmt.Sprintf("must be the number of the matrix's combinations, %d: leave it out", count))
	}
}

func (e *Error) checkAfter(path string, spec *tenderv1.JobSpec) {
	perTask, taken := 0, map[string]bool{}
	for i, d := range spec.GetAfter() {
		if d.GetPerTask() {
			perTask++
		}
		var why string
		name := jobspec.InputDirectory(d)
		switch {
		case !d.GetOutputs():
			e.refuse(Index(Join(path, "after"), i), "directory", d.GetDirectory() != "", "goes only with outputs")
			continue
		case spec.GetExecutor() != nil:
			why = "does not go with an executor, whose tasks share a sandbox"
		case name == "." || name == ".." || strings.Contains(name, "/") || len(name) > maxFileNameBytes:
			why = fmt.Sprintf("%q cannot be the name of a directory under inputs: give another as directory", name)
		case taken[name]:
			why = fmt.Sprintf("an earlier entry takes the outputs of %q too", name)
		}
		if taken[name] = true; why != "" {
			e.Add(Join(Index(Join(path, "after"), i), "outputs"), why)
		}
	}
	if perTask > workflow.MaxPerTask {
		e.Add(Join(path, "after"), fmt.Sprintf("has %d entries with per_task, and the limit is %d", perTask, workflow.MaxPerTask))
	}
}

const maxFileNameBytes = 255

func (e *Error) checkOutputs(path string, spec *tenderv1.JobSpec) {
	e.refuse(path, "outputs", len(spec.GetOutputs()) > 0 && spec.GetExecutor() != nil, "does not go with an executor, whose tasks share a sandbox: they have results")
	for i, output := range spec.GetOutputs() {
		field := Index("outputs", i)
		_, err := filepath.Match(output, "")
		e.refuse(path, field, output != "" && !filepath.IsLocal(output), "must be a path inside the sandbox, such as results/*.csv")
		e.refuse(path, field, err != nil, `is not a sound pattern: write \[ for a bracket in a name`)
		e.refuse(path, field, strings.Contains(output, "**"), "** is no pattern: name the directory, and all below it is stored")
	}
}
