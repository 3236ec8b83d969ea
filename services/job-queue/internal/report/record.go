// Package report sums the resources that attempts have held, by the hour. It follows the log of events in the
// background, so scheduling pays nothing for it, and its rows outlast the jobs.
package report

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

const (
	// life lets a year be set beside the month before it.
	life = 400 * 24 * time.Hour
	// A page has eventsPerPage, of which a third or fewer end an attempt.
	eventsPerPage, jobsPerRead, rowsPerExpiry = 3000, 256, 2000
)

// held is a time for which a job's attempts held their resources. unitHours counts each for its units of cpus.
type held struct {
	job              int64
	hour             time.Time
	hours, unitHours float64
}

// sums are resources times hours.
type sums struct{ cpus, memory, gpus float64 }

func (s sums) plus(t sums) sums { return sums{s.cpus + t.cpus, s.memory + t.memory, s.gpus + t.gpus} }

// heldBy splits an attempt's time at each full hour. One in a bundle holds resources only during its turn.
func heldBy(job int64, a *tenderv1.Attempt) (all []held) {
	since := a.GetAssignedAt()
	if lifecycle.BundleSize(a.GetMesosTaskId()) > 0 {
		since = cmp.Or(a.GetStartedAt(), a.GetEndedAt())
	}
	for from, end := since.AsTime(), a.GetEndedAt().AsTime(); from.Before(end) && a.GetOutcome() != tenderv1.Outcome_OUTCOME_DROPPED; {
		hour := from.Truncate(time.Hour)
		hours := min(end.Sub(from), hour.Add(time.Hour).Sub(from)).Hours()
		all, from = append(all, held{job, hour, hours, hours * float64(max(a.GetUnits(), 1))}), hour.Add(time.Hour)
	}
	return all
}

// readEnded reads the attempts that have ended in a page of events, and returns that page's last cursor.
func readEnded(ctx context.Context, q *db.Queries, after, newest int64) (all []held, through int64, _ error) {
	through = min(after+eventsPerPage, newest)
	rows, err := q.ReportListEnds(ctx, after, through, int16(tenderv1.EventType_EVENT_TYPE_ATTEMPT_ENDED))
	for _, row := range rows {
		var event tenderv1.Event
		if proto.Unmarshal(row.Event, &event) == nil && len(event.GetTask().GetAttempts()) > 0 { // A damaged one must not stop the rest.
			all = append(all, heldBy(row.JobID, event.GetTask().GetAttempts()[0])...)
		}
	}
	return all, through, err
}

// price calls add with each time's job and sums.
func price(ctx context.Context, q *db.Queries, all []held, add func(job db.ReportListJobsRow, hour time.Time, s sums)) error {
	byJob := map[int64][]held{}
	for _, h := range all {
		byJob[h.job] = append(byJob[h.job], h)
	}
	for ids := range slices.Chunk(store.Distinct(store.Each(all, func(h held) int64 { return h.job })), jobsPerRead) {
		jobs, err := q.ReportListJobs(ctx, ids)
		if err != nil {
			return err
		}
		for _, job := range jobs {
			var shape controlv1.Shape
			_ = proto.Unmarshal(job.Shape, &shape) // A damaged one holds nothing that is known.
			each := resources.FromProto(shape.GetAmounts())
			for _, h := range byJob[job.JobID] {
				add(job, h.hour, sums{each.CPUs.Float() * h.unitHours, each.Memory.Float() / 1024 * h.hours, each.GPUs.Float() * h.hours})
			}
		}
	}
	return nil
}

// Record takes in a page of events, and reports whether there are more. Their jobs must not have expired.
func Record(ctx context.Context, s *store.Store) (more bool, _ error) {
	q := s.Queries()
	log, err := q.ReportCursorGet(ctx)
	if err != nil || log.Cursor >= log.Newest {
		return false, err
	}
	ended, through, err := readEnded(ctx, q, log.Cursor, log.Newest)
	if err != nil {
		return false, err
	}
	type key struct {
		group string
		hour  time.Time
	}
	var groups db.ReportGroupPutParams
	byKey, ids, known := map[key]sums{}, map[int64]string{}, map[string]bool{}
	if err := price(ctx, q, ended, func(job db.ReportListJobsRow, hour time.Time, s sums) {
		if ids[job.JobID] == "" {
			sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", job.Queue, job.Owner, job.Labels))
			ids[job.JobID] = string(sum[:16])
		}
		k := key{ids[job.JobID], hour}
		if byKey[k] = byKey[k].plus(s); !known[k.group] {
			known[k.group], groups.ID, groups.Queue = true, append(groups.ID, []byte(k.group)), append(groups.Queue, job.Queue)
			groups.Owner, groups.Labels = append(groups.Owner, job.Owner), append(groups.Labels, job.Labels)
		}
	}); err != nil {
		return false, err
	}
	var hours db.ReportHourAddParams
	for k, s := range byKey {
		hours.Hour, hours.GroupID = append(hours.Hour, zeronull.Timestamptz(k.hour)), append(hours.GroupID, []byte(k.group))
		hours.CpuHours, hours.MemoryHours, hours.GpuHours = append(hours.CpuHours, s.cpus), append(hours.MemoryHours, s.memory), append(hours.GpuHours, s.gpus)
	}
	return through < log.Newest, s.WriteUnlocked(ctx, func(q *db.Queries) error {
		if moved, err := q.ReportCursorMove(ctx, through, log.Stored); err != nil || moved == 0 { // Another replica was first.
			return err
		} else if err := q.ReportGroupPut(ctx, groups); err != nil {
			return err
		}
		return q.ReportHourAdd(ctx, hours)
	})
}

// Expire deletes some of the oldest rows, and reports whether there may be more.
func Expire(ctx context.Context, s *store.Store) (more bool, _ error) {
	rows, err := s.Queries().ReportExpire(ctx, life+2*time.Hour, rowsPerExpiry)
	return rows == rowsPerExpiry, err
}
