package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgtype/zeronull"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// A line is the waiting tasks of one queue, owner and shape. Its id is a hash of those, with flags in the lowest bits.
const (
	retryBit  = 1 << iota // its tasks have had an attempt
	CappedBit             // its shape has a max_per
	lineBits  = iota
)

// suspectsBit is flipped in the hash to give retries that run alone another line.
const suspectsBit = 1 << 62

// BaseLine is the id of the line that a new job's tasks wait in.
func BaseLine(spec *tenderv1.JobSpec, owner string, shape []byte) int64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s\x00%s", spec.GetQueue(), owner, shape))
	line := int64(binary.BigEndian.Uint64(sum[:]) << lineBits)
	if Capped(spec.GetConstraints()) {
		line |= CappedBit
	}
	return line
}

// Capped reports whether there is a max_per among the constraints.
func Capped(constraints []*tenderv1.Constraint) bool {
	return slices.ContainsFunc(constraints, func(c *tenderv1.Constraint) bool { return c.GetMaxPer() > 0 })
}

// LineEntry is how many tasks a job has in one line.
type LineEntry struct {
	Line  int64
	Tasks int32
}

// LineEntries gives the lines of a job's new tasks and of its retries. Where a job with max_per fits
// depends on its running tasks, so while it has any, it shares no line with other jobs.
// While any of its ready tasks is suspected of ending its executor, all of them run alone.
func LineEntries(job lifecycle.Job, line int64) [2]LineEntry {
	if line&CappedBit != 0 && job.Counts.Running > 0 {
		line ^= int64(job.ID) << lineBits
	}
	retryLine := line | retryBit
	if job.Suspects > 0 {
		retryLine ^= suspectsBit
	}
	retries, fresh := job.Startable()
	return [2]LineEntry{{line, fresh}, {retryLine, retries}}
}

// DemandRing is for how many of the demand's versions the changed lines are kept.
const DemandRing = 1024

// NoteLines has the launcher read the lines of these entries again. Whoever writes to the demand must call it.
func (w *Writer) NoteLines(entries ...LineEntry) {
	for _, entry := range entries {
		if entry.Tasks > 0 {
			w.changedLines[entry.Line] = true
		}
	}
}

// ChangedLines reports whether the transaction has changed any.
func (w *Writer) ChangedLines() bool { return len(w.changedLines) > 0 }

// saveChangedLines is a transaction's last statement, since the next one that changes a line waits for its row.
func (w *Writer) saveChangedLines(ctx context.Context) error {
	if !w.ChangedLines() {
		return nil
	}
	return w.DemandNoteChanges(ctx, DemandRing, slices.Collect(maps.Keys(w.changedLines)))
}

// saveDemand keeps the demand table equal to the jobs' startable tasks.
func (w *Writer) saveDemand(ctx context.Context, c lifecycle.Changes) error {
	put := db.DemandPutParams{Now: zeronull.Timestamptz(w.Now)}
	var goneJobs []int64
	var goneRetry []bool
	for _, change := range c.Jobs {
		job := w.Jobs[int64(change.After.ID)]
		before := LineEntries(change.Before, job.Line)
		for i, now := range LineEntries(change.After, job.Line) {
			retry := now.Line&retryBit != 0
			if now != before[i] || retry && change.After.Ready != change.Before.Ready { // A line of retries has its tasks' hosts too.
				w.NoteLines(before[i], now)
			}
			if now.Tasks == 0 && before[i].Tasks > 0 {
				goneJobs, goneRetry = append(goneJobs, job.ID), append(goneRetry, retry)
			} else if now.Tasks > 0 && now != before[i] {
				put.JobID = append(put.JobID, job.ID)
				put.Retry = append(put.Retry, retry)
				put.Line = append(put.Line, now.Line)
				put.Queue = append(put.Queue, job.Queue)
				put.Priority = append(put.Priority, job.Priority)
				put.Tasks = append(put.Tasks, now.Tasks)
			}
		}
	}
	if len(put.JobID) > 0 {
		if err := w.DemandPut(ctx, put); err != nil {
			return err
		}
	}
	if len(goneJobs) == 0 {
		return nil
	}
	return w.DemandDelete(ctx, goneJobs, goneRetry)
}
