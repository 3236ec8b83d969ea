package jobview

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// A page of tasks has this many characters of each value.
const shownRunes = 200

// readParameters gives tasks their values of the job's matrix, or their input variable.
func readParameters(ctx context.Context, q *db.Queries, id lifecycle.JobID, tasks []*tenderv1.Task) error {
	specs, err := store.ReadSpecs(ctx, q, []int64{int64(id)})
	if err != nil {
		return err
	}
	spec, uploaded := specs[int64(id)].Spec, map[int32][]byte{}
	if spec.GetInputUpload() != "" && jobspec.TakesInputVariable(spec) {
		rows, err := q.TaskListInputs(ctx, shownRunes*utf8.UTFMax, spec.GetInputUpload(), store.Each(tasks, (*tenderv1.Task).GetIndex))
		if err != nil {
			return err
		}
		for _, row := range rows {
			uploaded[row.Index] = row.Input
		}
	}
	for _, task := range tasks {
		task.Parameters = jobspec.Parameters(spec, task.GetIndex())
		if input, ok := uploaded[task.GetIndex()]; ok {
			task.Parameters = map[string]string{jobspec.InputVariable: strings.ToValidUTF8(string(input), "\uFFFD")}
		}
		for name, value := range task.GetParameters() {
			task.Parameters[name] = fmt.Sprintf("%.*s", shownRunes, value)
		}
	}
	return nil
}
