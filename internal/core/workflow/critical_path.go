package workflow

import (
	"cmp"
	"slices"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// CriticalPath lists the ids of the chain that has taken longest so far, in the order that it ran. Parents come before their children in jobs.
func CriticalPath(jobs []*tenderv1.JobSummary) (ids []string) {
	for candidates := jobs; ; {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(job *tenderv1.JobSummary) bool { return job.GetStartedAt() == nil })
		if len(candidates) == 0 {
			slices.Reverse(ids)
			return ids
		}
		last := slices.MaxFunc(candidates, byEnd)
		ids, candidates = append(ids, last.GetId()), nil
		for _, parent := range last.GetParents() {
			candidates = append(candidates, jobs[parent])
		}
	}
}

// byEnd puts the jobs that have not ended last, and among those the one that began first.
func byEnd(a, b *tenderv1.JobSummary) int {
	switch endA, endB := a.GetEndedAt(), b.GetEndedAt(); {
	case endA == nil && endB == nil:
		return b.GetStartedAt().AsTime().Compare(a.GetStartedAt().AsTime())
	case endA == nil:
		return 1
	case endB == nil:
		return -1
	default:
		// A parent's end and its child's can be one commit's. The child is the later.
		return cmp.Or(endA.AsTime().Compare(endB.AsTime()), a.GetStartedAt().AsTime().Compare(b.GetStartedAt().AsTime()))
	}
}
