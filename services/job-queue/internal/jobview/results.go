package jobview

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/paging"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

const resultsPerPage = 2000

// ResultPage is the results of a range of a job's tasks.
type ResultPage struct {
	Results []*tenderv1.Result
	// Next is the index after the range, and Done is set if no task has it.
	Next int32
	Done bool
}

// ListResults reads a page of results from index first on. If gapless, it stops at a task
// that has not ended; otherwise it leaves that out.
func ListResults(ctx context.Context, s *store.Store, id lifecycle.JobID, first int32, gapless bool) (page ResultPage, err error) {
	err = s.Read(ctx, func(q *db.Queries) error {
		job, err := readSwept(ctx, q, id)
		if err != nil {
			return err
		}
		past := job.frontier()
		if job.Stopped() {
			past = job.Policy.Count
		}
		if page.Next = first; first < past {
			page.Next = first + min(past-first, resultsPerPage)
		}
		if gapless && job.Parents.PerTask && !job.Stopped() {
			unbegun, err := q.TaskListUnbegun(ctx, db.TaskListUnbegunParams{JobID: int64(job.ID), First: first, Past: page.Next, PageSize: 1})
			if err != nil {
				return err
			}
			page.Next = slices.Min(append(unbegun, page.Next))
		}
		if gapless {
			page.Next, err = q.ResultFirstAwaited(ctx, db.ResultFirstAwaitedParams{
				JobID: int64(job.ID), First: first, Past: page.Next, Stopped: job.Stopped(), RetrySerial: job.retrySerial,
			})
			if err != nil {
				return err
			}
			past = job.Policy.Count
		}
		page.Results, page.Next, err = readResults(ctx, q, job, first, page.Next)
		page.Done = page.Next >= past
		return err
	})
	return page, err
}

// GetResult reads the result of a task that has ended.
func GetResult(ctx context.Context, s *store.Store, id lifecycle.TaskID) (result *tenderv1.Result, err error) {
	err = s.Read(ctx, func(q *db.Queries) error {
		job, err := readSwept(ctx, q, id.Job)
		if err != nil {
			return err
		}
		if id.Index >= job.Policy.Count {
			return status.Errorf(codes.NotFound, "job %v has no task %d: its last is %d", id.Job, id.Index, job.Policy.Count-1)
		}
		results, _, err := readResults(ctx, q, job, id.Index, id.Index+1)
		if err != nil {
			return err
		} else if len(results) == 0 {
			return status.Errorf(codes.NotFound, "task %d of job %v has not ended, so it has no result yet", id.Index, id.Job)
		}
		result = results[0]
		return nil
	})
	return result, err
}

// readResults reads the ended tasks from first up to past, or up to next if they fill a page.
func readResults(ctx context.Context, q *db.Queries, job sweptJob, first, past int32) (results []*tenderv1.Result, next int32, err error) {
	if first < min(past, job.frontier()) {
		rows, err := q.ResultList(ctx, db.ResultListParams{
			JobID: int64(job.ID), First: first, Past: past, MaxBytes: paging.MaxBytes, Stopped: job.Stopped(), RetrySerial: job.retrySerial,
		})
		if err != nil {
			return nil, 0, err
		}
		results = store.Each(rows, func(row db.ResultListRow) *tenderv1.Result {
			result := &tenderv1.Result{Index: row.Index, State: lifecycle.Phase(row.TaskEnd).State(), Data: row.Data, Reason: row.Reason}
			if row.Pieces > 0 {
				result.Pieces, result.Attempt = row.Pieces, row.Attempt
			}
			return result
		})
		if n := len(rows); n > 0 && rows[n-1].Index+1 < min(past, job.frontier()) { // the rest may have been cut
			past = rows[n-1].Index + 1
		}
	}
	if !job.Stopped() {
		return results, past, nil
	}
	unbegun := appendRange(nil, max(first, job.frontier()), past, past)
	if job.Parents.PerTask {
		unbegun, err = q.TaskListUnbegun(ctx, db.TaskListUnbegunParams{JobID: int64(job.ID), First: first, Past: past, PageSize: past})
	}
	reason := "killed before it began"
	if job.Skipped() {
		reason = "skipped"
	}
	for _, index := range unbegun {
		results = append(results, &tenderv1.Result{Index: index, State: job.UnbegunState(), Reason: reason})
	}
	slices.SortFunc(results, func(a, b *tenderv1.Result) int { return cmp.Compare(a.GetIndex(), b.GetIndex()) })
	return results, past, err
}
