// Package notify decides which webhooks hear of an end.
package notify

import (
	"slices"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

// Webhooks lists, once each, those that want to hear of an end.
func Webhooks(all []*tenderv1.Notify, end tenderv1.End) (names []string) {
	byDefault := !slices.Contains([]tenderv1.End{tenderv1.End_END_UNSPECIFIED, tenderv1.End_END_SUCCEEDED, tenderv1.End_END_KILLED}, end)
	for _, n := range all {
		if wants := slices.Contains(n.GetWhen(), end) || len(n.GetWhen()) == 0 && byDefault; wants && !slices.Contains(names, n.GetWebhook()) {
			names = append(names, n.GetWebhook())
		}
	}
	return names
}

// EndOf is the end of a job, or of a run of several, which have all ended. Jobs that were not needed have none.
func EndOf(jobs ...lifecycle.Job) tenderv1.End {
	has := func(state tenderv1.JobState) bool {
		return slices.ContainsFunc(jobs, func(job lifecycle.Job) bool { return job.State() == state })
	}
	switch {
	case has(tenderv1.JobState_JOB_STATE_FAILED):
		return tenderv1.End_END_FAILED
	case has(tenderv1.JobState_JOB_STATE_KILLED):
		return tenderv1.End_END_KILLED
	case slices.ContainsFunc(jobs, func(job lifecycle.Job) bool { return job.Conclusion() == lifecycle.EndedBadly }):
		return tenderv1.End_END_FAILED
	case has(tenderv1.JobState_JOB_STATE_SUCCEEDED):
		return tenderv1.End_END_SUCCEEDED
	default:
		return tenderv1.End_END_UNSPECIFIED
	}
}
