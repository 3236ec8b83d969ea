package jobview

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype/zeronull"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// LiveStates are those of the jobs that have not ended.
var LiveStates = []tenderv1.JobState{tenderv1.JobState_JOB_STATE_QUEUED, tenderv1.JobState_JOB_STATE_RUNNING}

// JobFilter picks jobs. A zero field matches all.
type JobFilter struct {
	IDs          []int64
	Queue, Owner string
	// Name is any part of a job's, in any letter case.
	Name         string
	States       []tenderv1.JobState
	Labels       []string // key=value, or key
	Workflow     int64
	Since, Until time.Time
	Held, Pools  bool
	// Troubled picks the jobs that have a failed task, or were stopped or skipped.
	Troubled bool
	// Unfinished picks those that have not ended, or have skipped tasks.
	Unfinished bool
}

// Rows reads some of the jobs before an id, newest first.
func (f JobFilter) Rows(ctx context.Context, q *db.Queries, before int64, most int32) ([]db.Job, error) {
	p := db.JobListParams{
		Before: before, PageSize: most, Ids: f.IDs, Queue: f.Queue, Owner: f.Owner, Workflow: f.Workflow, Held: f.Held, Pools: f.Pools, Unfinished: f.Unfinished,
		Since: zeronull.Timestamptz(f.Since), Until: zeronull.Timestamptz(f.Until), Labels: [][]byte{},
		Live: f.within(LiveStates...), Troubled: f.Troubled || f.within(tenderv1.JobState_JOB_STATE_FAILED, tenderv1.JobState_JOB_STATE_KILLED, tenderv1.JobState_JOB_STATE_SKIPPED),
	}
	for _, state := range f.States {
		p.States = append(p.States, int16(state))
	}
	if f.Name != "" {
		p.NameLike, p.NamePattern = namePatterns(f.Name)
	}
	for _, label := range f.Labels {
		key, value, hasValue := strings.Cut(label, "=")
		p.LabelKeys = append(p.LabelKeys, key)
		if hasValue {
			pair, err := json.Marshal(map[string]string{key: value})
			if err != nil {
				return nil, err
			}
			p.Labels = append(p.Labels, pair)
		}
	}
	return q.JobList(ctx, p)
}

// within reports whether the filter passes no other states than these.
func (f JobFilter) within(states ...tenderv1.JobState) bool {
	return len(f.States) > 0 && !slices.ContainsFunc(f.States, func(state tenderv1.JobState) bool { return !slices.Contains(states, state) })
}

// namePatterns spell out each letter's cases, since Postgres may know only those of ASCII. exact is a regular
// expression. like is for a name whose ASCII is in lower case, and takes any character for another letter.
func namePatterns(part string) (like, exact string) {
	var rough, classes strings.Builder
	for _, char := range part {
		fmt.Fprintf(&classes, `[\U%08x`, char)
		// Unicode has a Kelvin sign for a capital k, and a long s. Those are left out.
		for other := unicode.SimpleFold(char); other != char; other = unicode.SimpleFold(other) {
			if (other < utf8.RuneSelf) == (char < utf8.RuneSelf) {
				fmt.Fprintf(&classes, `\U%08x`, other)
			}
		}
		classes.WriteByte(']')
		switch {
		case char < utf8.RuneSelf:
			fmt.Fprintf(&rough, `\%c`, unicode.ToLower(char))
		case unicode.SimpleFold(char) == char:
			rough.WriteRune(char)
		default:
			rough.WriteByte('_')
		}
	}
	return "%" + rough.String() + "%", classes.String()
}
