package mesosstatus_test

import (
	"strings"
	"testing"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/mesosstatus"
)

func TestABundleThatFinishesWithoutReadableWordLosesItsTasks(t *testing.T) {
	for data, reason := range map[string]string{
		``:   "no word of it",
		`[]`: "no word of it",
		`[{"id": "1.0.1.00000000", "state": "TASK_SUCCEEDED"}]`:                                "no word of it",
		`[{"id": "1.0.1.00000000", "state": "TASK_FINISHED", "ended": "2026-03-01T10:00:00"}]`: `cannot be read: "parsing time`,
	} {
		s := status("FINISHED", "", "")
		s.TaskId, s.Result = "1.0.1.00000000.2", []byte(data)
		o := mesosstatus.Interpret(s)
		if o.End.Outcome != tenderv1.Outcome_OUTCOME_LOST || !strings.Contains(o.End.Reason, reason) || o.End.Result != "" || len(o.Bundled) > 0 {
			t.Errorf("%s: got %+v", data, o)
		}
	}
}
