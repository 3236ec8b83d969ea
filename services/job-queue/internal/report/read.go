package report

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

const maxRows = 10_000

// Read sums, in one snapshot, the stored hours, the attempts that have ended since, and those that are open.
func Read(ctx context.Context, s *store.Store, span time.Duration, by string) (*tenderv1.GetReportResponse, error) {
	var resp tenderv1.GetReportResponse
	p := db.ReportSumParams{ByOwner: by == "owner", Most: maxRows + 1}
	if key, ok := strings.CutPrefix(by, "label:"); ok {
		p.Label = key
	}
	byName := map[string]sums{}
	err := s.Read(ctx, func(q *db.Queries) error {
		log, err := q.ReportCursorGet(ctx)
		if err != nil {
			return err
		}
		from := time.Time(log.Now).Add(-span).Truncate(time.Hour)
		p.Since, resp.From, resp.To = zeronull.Timestamptz(from), store.Timestamp(from), store.Timestamp(time.Time(log.Now))
		stored, err := q.ReportSum(ctx, p)
		if err != nil {
			return err
		}
		for _, row := range stored {
			byName[row.Name] = sums{row.CpuHours, row.MemoryHours, row.GpuHours}
		}
		add := func(job db.ReportListJobsRow, hour time.Time, s sums) {
			if name := nameOf(job, p); !hour.Before(from) {
				byName[name] = byName[name].plus(s)
			}
		}
		open, err := q.ReportListOpen(ctx, p.Since)
		err = cmp.Or(err, price(ctx, q, store.Each(open, func(row db.ReportListOpenRow) held { return held{row.JobID, from, row.Hours, row.UnitHours} }), add))
		for after := log.Cursor; err == nil && after < log.Newest; {
			var ended []held
			if ended, after, err = readEnded(ctx, q, after, log.Newest); err == nil {
				err = price(ctx, q, ended, add)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	} else if len(byName) > maxRows {
		return nil, status.Errorf(codes.FailedPrecondition, "the report would have over %d rows: give a shorter span, or group it otherwise", maxRows)
	}
	for name, s := range byName {
		resp.Rows = append(resp.Rows, &tenderv1.ReportRow{Name: name, CpuHours: s.cpus, MemoryGibHours: s.memory, GpuHours: s.gpus})
	}
	slices.SortFunc(resp.Rows, func(a, b *tenderv1.ReportRow) int {
		return cmp.Or(cmp.Compare(b.GetCpuHours(), a.GetCpuHours()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return &resp, nil
}

// nameOf is the row that ReportSum would put a job in.
func nameOf(job db.ReportListJobsRow, p db.ReportSumParams) string {
	switch {
	case p.Label != "":
		var labels map[string]string
		_ = json.Unmarshal(job.Labels, &labels) // Postgres has checked it.
		return labels[p.Label]
	case p.ByOwner:
		return job.Owner
	default:
		return job.Queue
	}
}
