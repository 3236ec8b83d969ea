package jobview

import (
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/workflow"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// WorkflowRows reads a job's row or, if whole, those of its workflow, parents first.
func WorkflowRows(ctx context.Context, q *db.Queries, id lifecycle.JobID, whole bool) ([]db.Job, error) {
	row, err := ReadRow(ctx, q, id)
	if err != nil {
		return nil, err
	} else if !whole || row.Workflow == 0 {
		return []db.Job{row}, nil
	}
	return q.JobListByWorkflow(ctx, row.Workflow)
}

// GetWorkflow reads the graph of a job's workflow.
func GetWorkflow(ctx context.Context, s *store.Store, id lifecycle.JobID) (*tenderv1.GetWorkflowResponse, error) {
	var resp tenderv1.GetWorkflowResponse
	return &resp, s.Read(ctx, func(q *db.Queries) error {
		rows, err := WorkflowRows(ctx, q, id, true)
		if err != nil {
			return err
		}
		titles, err := ReadTitles(ctx, q, rows)
		if err != nil {
			return err
		}
		places := map[int64]int32{}
		for i, row := range rows {
			places[row.ID], resp.Jobs = int32(i), append(resp.Jobs, Summary(store.JobOf(row), row, titles[row.ID].Name))
		}
		children, err := q.DependencyListInWorkflow(ctx, rows[0].Workflow)
		for _, child := range children {
			job := resp.Jobs[places[child.ID]]
			for _, parent := range child.Parents {
				if place, within := places[parent]; within {
					job.Parents = append(job.Parents, place)
				}
			}
		}
		resp.CriticalPath = workflow.CriticalPath(resp.Jobs)
		return err
	})
}

// ReadTitles reads jobs' owners and names, by id.
func ReadTitles(ctx context.Context, q *db.Queries, rows []db.Job) (map[int64]db.JobTitleListByIDRow, error) {
	found, err := q.JobTitleListByID(ctx, store.Each(rows, func(row db.Job) int64 { return row.ID }))
	titles := make(map[int64]db.JobTitleListByIDRow, len(found))
	for _, title := range found {
		titles[title.JobID] = title
	}
	return titles, err
}

// summaryNameBytes keeps 10,000 summaries within a reply.
const summaryNameBytes = 160

// Summary shows a job, whose row may be from before a change.
func Summary(job lifecycle.Job, row db.Job, name string) *tenderv1.JobSummary {
	return &tenderv1.JobSummary{
		Id: job.ID.String(), Name: strings.ToValidUTF8(name[:min(len(name), summaryNameBytes)], ""), State: job.State(), Counts: store.CountsMessage(job.Counts), StopCause: job.Stop, Held: job.Held,
		SubmittedAt: store.Timestamp(time.Time(row.SubmittedAt)), StartedAt: store.Timestamp(job.StartedAt), EndedAt: store.Timestamp(job.EndedAt), IdleTime: idleTime(job),
	}
}

// ReadWithParents reads a job or, if whole, its workflow, for a job file. It refuses specs of more than maxBytes in all.
func ReadWithParents(ctx context.Context, s *store.Store, id lifecycle.JobID, whole bool, maxBytes int) (messages []*tenderv1.Job, err error) {
	err = s.Read(ctx, func(q *db.Queries) error {
		rows, err := WorkflowRows(ctx, q, id, whole)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if maxBytes -= int(row.SpecBytes); maxBytes < 0 {
				return ErrFileTooLarge
			}
		}
		jobs, err := describe(ctx, q, rows)
		if err != nil {
			return err
		} else if i := slices.IndexFunc(jobs, func(job *Job) bool { return job.damaged }); i >= 0 {
			return status.Errorf(codes.FailedPrecondition, "job %d: %s", rows[i].ID, store.DamagedSpec)
		}
		messages = jobMessages(jobs)
		return readParents(ctx, q, jobs)
	})
	return messages, err
}

// ErrFileTooLarge refuses a job file that a reply could not hold.
var ErrFileTooLarge = status.Error(codes.FailedPrecondition, "the job file would be over the limit of 3 MiB: ask for one job at a time")
