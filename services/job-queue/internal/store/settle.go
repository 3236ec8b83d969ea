package store

import (
	"context"
	"errors"
	"slices"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// To settle a job is to have its children see how it has ended, and to scan its tasks if it needs that.
// The transaction that changes a job settles it, and then its children, as far as a budget goes. It
// stores the rest, which any replica carries on.
const (
	// settleBudget counts dependencies and tasks. A query costs as much as some.
	settleBudget, queryCost = 2000, 4
	tasksPerScan            = 1000
	// allChildren is more than the dependencies that fit in one submission would cost.
	allChildren = 1_000_000
)

// Settle does one transaction's worth of what others have left unsettled. It reports whether there may be more.
func (s *Store) Settle(ctx context.Context) (more bool, err error) {
	if more, err = s.Queries().UnsettledAny(ctx); err != nil || !more {
		return false, err
	}
	return true, s.Write(ctx, func(w *Writer) error {
		ids, err := w.UnsettledTake(ctx, settleBudget/queryCost)
		if err != nil {
			return err
		}
		return errors.Join(w.Settle(ctx, ids), w.NotifyLauncher(ctx))
	})
}

// Settle settles jobs, by ids that may repeat or not exist.
func (w *Writer) Settle(ctx context.Context, ids []int64) error {
	return w.settle(ctx, ids, nil)
}

func (w *Writer) settleAfter(ctx context.Context, c lifecycle.Changes) error {
	var ids []int64
	for _, change := range c.Jobs {
		if id := int64(change.After.ID); needsScan(change) || change.After.Conclusion() != change.Before.Conclusion() && w.Jobs[id].Children > 0 {
			ids = append(ids, id)
		}
	}
	var ended []lifecycle.TaskID
	for _, task := range c.Ended {
		if !task.Phase.Live() && w.Jobs[int64(task.ID.Job)].ChildrenPerTask > 0 {
			ended = append(ended, task.ID)
		}
	}
	return w.settle(ctx, ids, ended)
}

// needsScan is false for a scan that was under way, since that is stored as unsettled.
func needsScan(change *lifecycle.JobChange) bool {
	return change.After.Parents.Unscanned > 0 && change.After.Parents.Unscanned != change.Before.Parents.Unscanned
}

// settlement is one batch of a transaction's settling.
type settlement struct {
	*Writer
	batch  *lifecycle.Batch
	budget int
	// parents have conclusions that their children may not have seen. left are the jobs for another batch.
	parents, left []int64
}

// settle goes in batches, since a scan reads what the batch before it has saved.
func (w *Writer) settle(ctx context.Context, ids []int64, ended []lifecycle.TaskID) (err error) {
	for budget := settleBudget; len(ids)+len(ended) > 0; ended = nil {
		if budget <= 0 {
			return errors.Join(w.UnsettledInsert(ctx, ids), w.WriterNotify(ctx, sweepsChannel))
		}
		s := &settlement{Writer: w, budget: budget - queryCost}
		if err := s.run(ctx, Distinct(ids), ended); err != nil {
			return err
		}
		changes := s.batch.Changes()
		w.ChangedChildren = w.ChangedChildren || len(changes.Jobs) > 0
		if err := w.saveRows(ctx, changes); err != nil {
			return err
		}
		ids, budget = s.left, s.budget
	}
	return nil
}

// run makes tasks ready before any child sees its parent's end, or the child would skip them.
func (s *settlement) run(ctx context.Context, ids []int64, ended []lifecycle.TaskID) error {
	waiting, err := s.childTasks(ctx, ended)
	if err != nil {
		return err
	}
	if s.batch, err = s.Load(ctx, append(Each(waiting, func(t lifecycle.TaskID) int64 { return int64(t.Job) }), ids...), nil); err != nil {
		return err
	}
	if err := s.makeReady(ctx, slices.DeleteFunc(waiting, func(t lifecycle.TaskID) bool { return !s.batch.Job(t.Job).TakesTasks() })); err != nil {
		return err
	}
	for _, id := range ids {
		if job := s.batch.Job(lifecycle.JobID(id)); job.ID == 0 { // It has expired.
			continue
		} else if err := s.scan(ctx, job); err != nil {
			return err
		}
		s.parents = append(s.parents, id)
	}
	for ; len(s.parents) > 0; s.parents = s.parents[1:] {
		if err := s.tellChildren(ctx, s.parents[0]); err != nil {
			return err
		}
	}
	return nil
}

// childTasks lists the tasks that wait for some that have ended.
func (s *settlement) childTasks(ctx context.Context, ended []lifecycle.TaskID) (waiting []lifecycle.TaskID, _ error) {
	if len(ended) == 0 {
		return nil, nil
	}
	rows, err := s.DependencyListTaskChildren(ctx, Distinct(Each(ended, func(t lifecycle.TaskID) int64 { return int64(t.Job) })))
	children := map[lifecycle.JobID][]int64{}
	for _, row := range rows {
		children[lifecycle.JobID(row.ParentID)] = append(children[lifecycle.JobID(row.ParentID)], row.ChildID)
	}
	for _, task := range ended {
		for _, child := range children[task.Job] {
			waiting = append(waiting, lifecycle.TaskID{Job: lifecycle.JobID(child), Index: task.Index})
		}
	}
	return waiting, err
}

// makeReady applies ParentTasksEnded to those of the tasks that it holds for.
func (s *settlement) makeReady(ctx context.Context, tasks []lifecycle.TaskID) error {
	if len(tasks) == 0 {
		return nil
	}
	rows, err := s.DependencyListParentTasks(ctx,
		Each(tasks, func(t lifecycle.TaskID) int64 { return int64(t.Job) }), Each(tasks, func(t lifecycle.TaskID) int32 { return t.Index }))
	heldBack := map[lifecycle.TaskID]bool{}
	for _, row := range rows {
		conclusion := lifecycle.TaskConclusion(lifecycle.Phase(row.Phase), tenderv1.StopCause(row.StopCause))
		if !row.Kept {
			conclusion = expiredTaskConclusion(row.Seen)
		}
		id := lifecycle.TaskID{Job: lifecycle.JobID(row.JobID), Index: row.Index}
		heldBack[id] = heldBack[id] || !lifecycle.Dependency{When: tenderv1.When(row.Condition)}.Holds(conclusion)
	}
	for id, held := range heldBack {
		if !held {
			s.batch.MakeReady(id)
		}
	}
	return err
}

// expiredTaskConclusion is what is known of each task of a parent that has expired. Unless all succeeded, that is only that they ended.
func expiredTaskConclusion(seen int16) lifecycle.Conclusion {
	if lifecycle.Conclusion(seen) == lifecycle.EndedWell {
		return lifecycle.EndedWell
	}
	return lifecycle.NotNeeded
}

// scan compares the next of a job's unscanned tasks with its parents'.
func (s *settlement) scan(ctx context.Context, job lifecycle.Job) error {
	if job.Parents.Unscanned == 0 {
		return nil
	} else if s.budget <= 0 {
		s.left = append(s.left, int64(job.ID))
		return nil
	}
	parents, err := s.DependencyListTaskParents(ctx, int64(job.ID))
	if err != nil {
		return err
	}
	end := job.Policy.Count
	for _, parent := range parents {
		unbegun := lifecycle.TaskConclusion("", tenderv1.StopCause(parent.StopCause))
		if parent.Kept && !(lifecycle.Dependency{When: tenderv1.When(parent.Condition)}).Holds(unbegun) {
			end = min(end, parent.Past)
		}
	}
	var tasks []lifecycle.TaskID
	next := job.Policy.Count - job.Parents.Unscanned
	for ; next < end && len(tasks) < tasksPerScan; next++ {
		tasks = append(tasks, lifecycle.TaskID{Job: job.ID, Index: next})
	}
	s.budget -= queryCost + len(tasks)*len(parents)
	if err := s.makeReady(ctx, tasks); err != nil {
		return err
	}
	var scanned lifecycle.Scanned
	if next < end {
		scanned.Left, s.left = job.Policy.Count-next, append(s.left, int64(job.ID))
	}
	s.batch.Apply(job.ID, scanned)
	return nil
}

// tellChildren has a job's children see its conclusion.
func (s *settlement) tellChildren(ctx context.Context, id int64) error {
	most := s.budget
	if s.TellsAllChildren {
		most += allChildren
	}
	if s.Jobs[id].Children == 0 {
		return nil
	} else if most <= 0 {
		s.left = append(s.left, id)
		return nil
	}
	conclusion := s.batch.Job(lifecycle.JobID(id)).Conclusion()
	p := db.DependencySeeParams{ParentID: id, Conclusion: int16(conclusion), Most: int32(most)}
	for other := range lifecycle.NotNeeded + 1 {
		if other != conclusion {
			p.Others = append(p.Others, int16(other))
		}
	}
	rows, err := s.DependencySee(ctx, p)
	if len(rows) == most {
		s.left = append(s.left, id)
	}
	s.budget -= queryCost + len(rows)
	for _, row := range rows {
		s.Jobs[row.Job.ID] = row.Job
		s.batch.Add(JobOf(row.Job))
		change := lifecycle.JobChange{Before: s.batch.Job(lifecycle.JobID(row.Job.ID))}
		s.batch.Apply(change.Before.ID, lifecycle.ParentChanged{
			Dependency: lifecycle.Dependency{When: tenderv1.When(row.Condition), PerTask: row.PerTask}, From: lifecycle.Conclusion(row.Seen), To: conclusion,
		})
		if change.After = s.batch.Job(change.Before.ID); change.After.Conclusion() != change.Before.Conclusion() {
			s.parents = append(s.parents, row.Job.ID)
		}
		if needsScan(&change) {
			s.left = append(s.left, row.Job.ID)
		}
	}
	return err
}
