package jobview

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/tender-scheduler/tender/services/job-queue/internal/store"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// searchSpan is how many tasks one page looks through for a state that has no index.
const searchSpan = 20_000

// findIndexes finds up to size tasks. If it stopped searching short of that, it also returns where.
func findIndexes(
	ctx context.Context, q *db.Queries, job sweptJob, state tenderv1.TaskState, first, size int32,
) (indexes []int32, unsearched int32, failure error) {
	job.Begun = job.frontier()
	searched := job.Begun
	add := func(found []int32, err error) { indexes, failure = append(indexes, found...), cmp.Or(failure, err) }
	live := func(open bool) {
		found, past, err := findLive(ctx, q, job.Job, open, first, size)
		searched = past
		add(found, err)
	}
	ended := func(end lifecycle.Phase, fromSerial, pastSerial int64) {
		add(q.AttemptListIndexes(ctx, db.AttemptListIndexesParams{
			JobID: int64(job.ID), First: first, TaskEnd: string(end), FromSerial: fromSerial, PastSerial: pastSerial, PageSize: size,
		}))
	}
	switch state {
	case tenderv1.TaskState_TASK_STATE_UNSPECIFIED:
		if !job.IsPool() {
			return appendRange(nil, first, job.Policy.Count, size), 0, nil
		}
		add(q.WorkerListIndexes(ctx, size, int64(job.ID), first))
	case tenderv1.TaskState_TASK_STATE_PENDING, tenderv1.TaskState_TASK_STATE_SKIPPED:
	case tenderv1.TaskState_TASK_STATE_RUNNING:
		if job.Counts.Running > 0 {
			live(true)
		}
	case tenderv1.TaskState_TASK_STATE_SUCCEEDED:
		if job.Counts.Succeeded > 0 {
			searched = spanEnd(job.Job, first)
			add(q.TaskListSucceeded(ctx, db.TaskListSucceededParams{JobID: int64(job.ID), First: first, Past: searched, PageSize: size}))
		}
	case tenderv1.TaskState_TASK_STATE_FAILED:
		ended(lifecycle.Failed, job.retrySerial, math.MaxInt64)
	case tenderv1.TaskState_TASK_STATE_KILLED:
		ended(lifecycle.Killed, job.retrySerial, math.MaxInt64)
	}
	if state == job.UnbegunState() { // tasks that wait for a retry are in the same state as those that have not begun
		live(false)
		if job.Parents.PerTask {
			searched = spanEnd(job.Job, first)
			add(q.TaskListUnbegun(ctx, db.TaskListUnbegunParams{JobID: int64(job.ID), First: first, Past: searched, PageSize: size}))
		}
		if job.retrySerial > 0 {
			ended(lifecycle.Failed, 0, job.retrySerial)
			ended(lifecycle.Killed, 0, job.retrySerial)
		}
		indexes = store.Distinct(indexes)
		within, _ := slices.BinarySearch(indexes, searched)
		indexes = indexes[:min(int(size), within)]
	}
	if searched < job.Begun {
		return indexes, searched, failure
	}
	if state == job.UnbegunState() || state == tenderv1.TaskState_TASK_STATE_UNSPECIFIED {
		indexes = appendRange(indexes, max(first, job.Begun), job.Policy.Count, size)
	}
	return indexes, 0, failure
}

// findLive searches one span from the first live task on. It also returns where to go on from: the
// first live task past that span, or else job.Begun.
func findLive(ctx context.Context, q *db.Queries, job lifecycle.Job, open bool, first, size int32) (indexes []int32, searched int32, err error) {
	if first, err = q.TaskFirstLive(ctx, int64(job.ID), first, job.Begun); err != nil {
		return nil, 0, err
	}
	past := spanEnd(job, first)
	indexes, err = q.TaskListLive(ctx, db.TaskListLiveParams{JobID: int64(job.ID), First: first, Past: past, Open: open, PageSize: size})
	if err != nil || past == job.Begun {
		return indexes, past, err
	}
	searched, err = q.TaskFirstLive(ctx, int64(job.ID), past, job.Begun)
	return indexes, searched, err
}

func spanEnd(job lifecycle.Job, first int32) int32 { return first + min(job.Begun-first, searchSpan) }

// appendRange counts from first up to end, until there are size indexes.
func appendRange(indexes []int32, first, end, size int32) []int32 {
	for index := first; index < end && len(indexes) < int(size); index++ {
		indexes = append(indexes, index)
	}
	return indexes
}
