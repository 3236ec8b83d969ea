package spark

import (
	"fmt"
	"regexp"
	"strconv"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// driverLabel marks the jobs that are drivers. Their ids are derived, so nothing else is stored.
const driverLabel = "tender.spark"

// RepeatLabel finds the driver that a submission with an idempotency key repeats.
const RepeatLabel = driverLabel + ".submission"

var idPattern = regexp.MustCompile(`^driver-\d{14}-(\d{4,18})$`)

// SubmissionID is a driver's id in Spark's form. It is empty for any other job.
func SubmissionID(job *tenderv1.Job) string {
	if _, ok := job.GetSpec().GetLabels()[driverLabel]; !ok {
		return ""
	}
	return fmt.Sprintf("driver-%s-%04s", job.GetSubmittedAt().AsTime().Format("20060102150405"), job.GetId())
}

// JobNumber is the only job that could have a submission id, or 0.
func JobNumber(submissionID string) (number int64) {
	if parts := idPattern.FindStringSubmatch(submissionID); parts != nil {
		number, _ = strconv.ParseInt(parts[1], 10, 64) // the pattern admits only what parses
	}
	return number
}
