package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// executorLogDelay is how often at most the logs of a shared executor are copied, since each copy is whole.
const executorLogDelay = 3 * time.Second

// A Place names an attempt's stored pieces, or those of a shared executor.
type Place struct {
	Job            int64
	Index, Attempt int32
	Executor       string
}

// PlaceOf is where an attempt's outputs and logs are stored, or the logs of its executor if it has one.
func PlaceOf(task lifecycle.TaskID, attempt int32, executorID string) Place {
	if executorID != "" {
		return Place{Job: int64(task.Job), Index: -1, Executor: executorID}
	}
	return Place{Job: int64(task.Job), Index: task.Index, Attempt: attempt}
}

// saveLogCopies stores the work of copying the logs of attempts that have ended, and may have run.
func (w *Writer) saveLogCopies(ctx context.Context, c lifecycle.Changes) error {
	var p db.LogCopyInsertParams
	listed := map[Place]bool{}
	for _, task := range c.Ended {
		a := &task.Attempt
		place, due := PlaceOf(task.ID, a.Number, a.ExecutorID), w.Now
		if outcome := a.End.Outcome; !w.copiesLogs || listed[place] || outcome == tenderv1.Outcome_OUTCOME_DROPPED || outcome == tenderv1.Outcome_OUTCOME_INVALID {
			continue
		} else if a.ExecutorID != "" {
			listed[place], due = true, due.Add(executorLogDelay)
		} else {
			w.savedLogCopies = true // which is due at once
		}
		p.JobID, p.Index, p.Attempt, p.Executor = append(p.JobID, place.Job), append(p.Index, place.Index), append(p.Attempt, place.Attempt), append(p.Executor, place.Executor)
		p.TaskID, p.AgentID = append(p.TaskID, task.AttemptID().String()), append(p.AgentID, a.AgentID)
		p.AssignedAt, p.Due = append(p.AssignedAt, zeronull.Timestamptz(a.AssignedAt)), append(p.Due, zeronull.Timestamptz(due))
	}
	if len(p.JobID) == 0 {
		return nil
	}
	return w.LogCopyInsert(ctx, p)
}
