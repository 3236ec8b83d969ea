package jobspec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// InputVariable holds the input of a task that has no executor, which may have MaxInputBytes.
const (
	InputVariable = "TENDER_INPUT"
	MaxInputBytes = 16 << 10
)

// MaxCount is the most tasks that a job may have.
const MaxCount = 100_000_000

// TakesInputVariable reports whether a job's tasks get their inputs as InputVariable.
func TakesInputVariable(spec *tenderv1.JobSpec) bool {
	return spec.GetExecutor() == nil && (len(spec.GetInputs()) > 0 || spec.GetInputUpload() != "")
}

// TasksHaveParameters reports whether a job has a matrix, or inputs that its tasks get as a variable.
func TasksHaveParameters(spec *tenderv1.JobSpec) bool {
	return len(spec.GetMatrix()) > 0 || TakesInputVariable(spec)
}

// CheckInputVariable says why an input cannot be a variable, if it cannot.
func CheckInputVariable(input string) error {
	switch {
	case len(input) > MaxInputBytes:
		return fmt.Errorf("has %d bytes, and %s may have %d: for larger inputs, use an executor", len(input), InputVariable, MaxInputBytes)
	case !utf8.ValidString(input) || strings.ContainsRune(input, 0):
		return fmt.Errorf("is not UTF-8 text, which %s must be", InputVariable)
	default:
		return nil
	}
}

// Combinations counts the tasks of a matrix, or is over MaxCount. An empty matrix has one.
func Combinations(spec *tenderv1.JobSpec) int {
	count := 1
	for _, list := range spec.GetMatrix() {
		count = min(count*len(list.GetValues()), MaxCount+1)
	}
	return count
}

// Parameters is the variables that tell a task of a valid spec from the others: its values of the
// matrix, or its input if the spec lists that.
func Parameters(spec *tenderv1.JobSpec, index int32) map[string]string {
	if inputs := spec.GetInputs(); int(index) < len(inputs) && TakesInputVariable(spec) {
		return map[string]string{InputVariable: inputs[index]}
	} else if len(spec.GetMatrix()) == 0 {
		return nil
	}
	parameters, rest := map[string]string{}, int(index)
	for _, key := range slices.Backward(MatrixKeys(spec)) {
		values := spec.GetMatrix()[key].GetValues()
		parameters[key], rest = values[rest%len(values)].GetStringValue(), rest/len(values)
	}
	return parameters
}

// MatrixKeys sorts them as a dictionary would, so b comes between A and C.
func MatrixKeys(spec *tenderv1.JobSpec) []string {
	return slices.SortedFunc(maps.Keys(spec.GetMatrix()), func(a, b string) int {
		return cmp.Or(strings.Compare(strings.ToUpper(a), strings.ToUpper(b)), strings.Compare(a, b))
	})
}
