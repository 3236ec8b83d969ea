package jobview

import (
	"context"
	"maps"
	"slices"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/explain"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// readParents gives jobs their parents' ids, and names the parent that each waits for or was skipped for.
func readParents(ctx context.Context, q *db.Queries, jobs []*Job) error {
	children := map[int64][]*Job{}
	for _, job := range jobs {
		if len(job.Message.GetSpec().GetAfter()) > 0 {
			children[job.Row.ID] = append(children[job.Row.ID], job)
		}
	}
	if len(children) == 0 {
		return nil
	}
	rows, err := q.DependencyListByChild(ctx, slices.Collect(maps.Keys(children)))
	for _, row := range rows {
		for _, child := range children[row.ChildID] {
			child.addParent(row)
		}
	}
	return err
}

func (j *Job) addParent(row db.Dependency) {
	id := lifecycle.JobID(row.ParentID).String()
	j.Message.Parents = append(j.Message.Parents, id)
	job := store.JobOf(j.Row)
	if j.awaited != "" || j.Message.GetSkipReason() != "" || row.PerTask == job.Blocked() {
		return
	}
	name := "job " + id
	if written := j.Message.GetSpec().GetAfter()[row.Entry].GetJob(); written != id {
		name += " (" + written + ")"
	}
	d, conclusion := lifecycle.Dependency{When: tenderv1.When(row.Condition), PerTask: row.PerTask}, lifecycle.Conclusion(row.Seen)
	switch unmet := d.Unmet(conclusion); {
	case !job.Skipped() && unmet.Waiting > 0:
		j.awaited = name
	case job.Stop == tenderv1.StopCause_STOP_CAUSE_ANCESTOR_FAILED && unmet.Failed > 0,
		job.Stop == tenderv1.StopCause_STOP_CAUSE_NOT_NEEDED && unmet.NotNeeded > 0:
		j.Message.SkipReason = explain.Skipped(name, d, conclusion)
	}
}
