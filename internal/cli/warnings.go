package cli

import (
	"fmt"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

const (
	maxWarnings = 10
	warnedJobs  = 3
)

// warningLines tells each warning once, with the first of the jobs that have it.
func warningLines(jobs []*tenderv1.Job) (lines []string) {
	var warnings []string
	ids := map[string][]string{}
	for _, job := range jobs {
		for _, warning := range job.GetWarnings() {
			if ids[warning] == nil {
				warnings = append(warnings, warning)
			}
			ids[warning] = append(ids[warning], job.GetId())
		}
	}
	for i, warning := range warnings {
		if i == maxWarnings {
			return append(lines, fmt.Sprintf("and %d more; 'tender status' shows a job's own", len(warnings)-i))
		}
		noun, warned := "job", ids[warning]
		if len(warned) > 1 {
			noun = "jobs"
		}
		lines = append(lines, fmt.Sprintf("%s %s: %s", noun, someOf(warned[:min(len(warned), warnedJobs)], len(warned)), visible(warning)))
	}
	return lines
}

func (a *app) warn(jobs []*tenderv1.Job) {
	for _, line := range warningLines(jobs) {
		a.stderr.printf("warning: %s\n", line)
	}
}
