package submit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/internal/core/workflow"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// link finds how a request's jobs depend on each other.
func (r *request) link() error {
	graph, refused := workflow.Link(store.Each(r.all, func(s *submission) *tenderv1.JobSpec { return s.Spec }))
	var problems validation.Error
	for _, p := range refused {
		problems.Add(r.all[p.Job].afterField(p.Entry, "job"), p.Message)
	}
	r.graph = graph
	return problems.OrNil()
}

func (s *submission) afterField(entry int, field string) string {
	return validation.Join(validation.Index(validation.Join(s.Path, "after"), entry), field)
}

// storedParents reads the jobs that dependencies may be naming by id. The submit lock keeps them from expiring.
func storedParents(ctx context.Context, w *store.Writer, all []*submission) (map[int64]*submission, error) {
	var ids []int64
	for _, s := range all {
		for _, d := range s.Spec.GetAfter() {
			if id, ok := workflow.ParseID(d.GetJob()); ok {
				ids = append(ids, id)
			}
		}
	}
	if ids = store.Distinct(ids); len(ids) == 0 {
		return nil, nil
	}
	rows, err := w.JobListByID(ctx, ids)
	if err != nil {
		return nil, err
	}
	stored := map[int64]*submission{}
	for batch := range slices.Chunk(rows, store.SpecsPerRead) {
		specs, err := store.ReadSpecs(ctx, w.Queries, store.Each(batch, func(row db.Job) int64 { return row.ID }))
		if err != nil {
			return nil, err
		}
		for _, row := range batch {
			spec, outputs := specs[row.ID].Spec, specs[row.ID].Spec.GetOutputs()
			needed := &tenderv1.JobSpec{Count: spec.Count, Pool: spec.GetPool(), Gang: spec.GetGang(), Outputs: outputs[:min(1, len(outputs))]}
			stored[row.ID] = &submission{Submission: Submission{Spec: needed}, key: jobKey{owner: specs[row.ID].Owner}, id: row.ID, job: &jobview.Job{Row: row}, namedByID: true}
		}
	}
	return stored, nil
}

// resolveParents gives a request's new submissions their parents. It returns them in the order in which
// they are to get their ids: since equals wait in that order, the job with the longest chain behind it goes first.
func (a *admission) resolveParents(r *request, fresh []*submission) (ordered []*submission, _ error) {
	isNew := map[*submission]bool{}
	for _, s := range fresh {
		isNew[s] = true
	}
	var problems validation.Error
	perTask := map[*submission]int32{}
	for _, i := range r.graph.Order {
		s := r.all[i]
		if !isNew[s] {
			continue
		}
		ordered, isNew[s] = append(ordered, s), false
		for entry, d := range s.Spec.GetAfter() {
			id, _ := workflow.ParseID(d.GetJob())
			parent := a.stored[id]
			if place := r.graph.Parents[i][entry]; place != workflow.Stored {
				parent, s.workflow = r.all[place], cmp.Or(s.workflow, r.all[r.graph.First[i]])
			}
			if d.GetPerTask() {
				perTask[parent]++
			}
			if field, message := refusal(r.caller, d, s, parent, perTask[parent]); message != "" {
				problems.Add(s.afterField(entry, field), message)
			}
			s.parents = append(s.parents, parent)
		}
	}
	return ordered, problems.OrNil()
}

// refusal says why a child may not depend on a parent, which is nil if there is none. perTask counts the request's children of it so far.
func refusal(caller Caller, d *tenderv1.Dependency, child, parent *submission, perTask int32) (field, message string) {
	if parent == nil {
		return "job", fmt.Sprintf("there is no job %s, and no job of this submission has that name", d.GetJob())
	}
	if perTask += parent.perTask; parent.job != nil {
		perTask += parent.job.Row.ChildrenPerTask
	}
	switch {
	case d.GetOutputs() && parent.key.owner != caller.Name && !caller.ReadsAll:
		return "outputs", fmt.Sprintf("job %s belongs to %s: only its owner or an admin may read its outputs", d.GetJob(), parent.key.owner)
	case d.GetPerTask() && perTask > workflow.MaxPerTask:
		return "per_task", fmt.Sprintf("%q is at the limit of %d children with per_task", d.GetJob(), workflow.MaxPerTask)
	default:
		return workflow.Mismatch(d, child.Spec, parent.Spec)
	}
}

func (s *submission) countAsChild() {
	for entry, parent := range s.parents {
		if !parent.namedByID {
			parent.workflow = cmp.Or(parent.workflow, s.workflow)
		}
		if parent.children++; s.Spec.GetAfter()[entry].GetPerTask() {
			parent.perTask++
		}
	}
}

// workflowID is that of a stored job's own workflow, if a repeat of one is the first.
func (s *submission) workflowID() int64 {
	switch first := s.workflow; {
	case first == nil:
		return 0
	case first.inserted:
		return first.id
	default:
		return cmp.Or(first.job.Row.Workflow, first.id)
	}
}

func insertDependencies(ctx context.Context, w *store.Writer, fresh []*submission) error {
	var rows []db.DependencyInsertParams
	for _, s := range fresh {
		for entry, d := range s.Spec.GetAfter() {
			rows = append(rows, db.DependencyInsertParams{
				ChildID: s.id, Entry: int32(entry), ParentID: s.parents[entry].id, Condition: int16(d.GetWhen()), PerTask: d.GetPerTask(), Outputs: d.GetOutputs(),
			})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	_, err := w.DependencyInsert(ctx, rows)
	return err
}

// settle has new jobs see how their stored parents stand. It runs under the write lock, so each
// parent has either ended before it, or will find its new children.
func settle(ctx context.Context, w *store.Writer, group []*request) error {
	var parents, children []*submission
	var ids []int64
	met := map[*submission]bool{}
	for _, r := range group {
		if r.err != nil {
			continue
		}
		for _, s := range r.all {
			if !s.inserted || len(s.parents) == 0 {
				continue
			}
			if children = append(children, s); s.job.Row.Unscanned > 0 {
				ids = append(ids, s.id)
			}
			for _, parent := range s.parents {
				if !parent.inserted && !met[parent] {
					parents, ids, met[parent] = append(parents, parent), append(ids, parent.id), true
				}
			}
		}
	}
	if len(ids) == 0 {
		return nil
	}
	err := w.DependencyCountChildren(ctx, newChildren(parents))
	if err = cmp.Or(err, w.Settle(ctx, ids)); err != nil || !w.ChangedChildren {
		return err
	}
	return describeAgain(ctx, w, children)
}

// newChildren has a row for each job. A repeat and an id may name the same one, and a statement changes a row once.
func newChildren(parents []*submission) (p db.DependencyCountChildrenParams) {
	places := map[int64]int{}
	for _, parent := range parents {
		i, met := places[parent.id]
		if !met {
			i, places[parent.id] = len(p.ID), len(p.ID)
			p.ID, p.Children, p.PerTask, p.Workflow = append(p.ID, parent.id), append(p.Children, 0), append(p.PerTask, 0), append(p.Workflow, 0)
		}
		p.Children[i], p.PerTask[i], p.Workflow[i] = p.Children[i]+parent.children, p.PerTask[i]+parent.perTask, cmp.Or(p.Workflow[i], parent.workflowID())
	}
	return p
}

func describeAgain(ctx context.Context, w *store.Writer, children []*submission) error {
	rows, err := w.JobListByID(ctx, store.Each(children, func(s *submission) int64 { return s.id }))
	byID := map[int64]db.Job{}
	for _, row := range rows {
		byID[row.ID] = row
	}
	for _, s := range children {
		*s.job = *jobview.Describe(byID[s.id], store.OwnedSpec{Owner: s.key.owner, Spec: s.job.Message.GetSpec()})
	}
	return err
}
