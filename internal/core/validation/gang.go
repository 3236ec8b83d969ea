package validation

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

// maxGangBytes is half of what one round may launch, since each task repeats its spec.
const maxGangBytes = 8 << 20

func (e *Error) checkGang(path string, spec *tenderv1.JobSpec) {
	if !spec.GetGang() {
		return
	}
	const apart = "does not go with a gang, whose tasks start and end together"
	e.refuse(path, "max_parallel", spec.GetMaxParallel() > 0, apart)
	e.refuse(path, "max_failures", spec.GetMaxFailures() > 0, apart)
	e.refuse(path, "pool", spec.GetPool() != nil, apart)
	e.refuse(path, "executor", spec.GetExecutor() != nil, apart)
	e.refuse(path, "input_upload", spec.GetInputUpload() != "", "does not go with a gang: give inputs")
	count := max(int(spec.GetCount()), jobspec.Combinations(spec), len(spec.GetInputs()))
	e.refuse(path, "count", count > lifecycle.MaxGang, fmt.Sprintf("a gang may have %d tasks at most", lifecycle.MaxGang))
	e.refuse(path, "count", count <= lifecycle.MaxGang && count*proto.Size(spec) > maxGangBytes, "a gang's count times the size of its spec may be 8 MiB at most")
}
