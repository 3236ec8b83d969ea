package session

import (
	"fmt"
	"testing"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

func TestStatusesWaitOnlyWhileTheyAreFewAmongTheOpenAttempts(t *testing.T) {
	for _, tt := range []struct {
		open, statuses int
		hinted, waits  bool
	}{
		{open: 7, statuses: 1},
		{open: 100, statuses: 24, waits: true},
		{open: 100, statuses: 25},
		{open: 100, statuses: 1, hinted: true},
		{open: 10 * batchSize, statuses: batchSize - 1, waits: true},
		{open: 10 * batchSize, statuses: batchSize},
	} {
		s := &Session{cluster: cluster.New(), statuses: make([]*controlv1.Status, tt.statuses), batchUntil: start}
		for task := range tt.open {
			s.cluster.Hold(fmt.Sprint(task), cluster.Holding{AgentID: "a"})
		}
		if tt.hinted {
			s.Hint()
		}
		if waits := s.Due().Equal(start); waits != tt.waits {
			t.Errorf("%+v: it is due at %v", tt, s.Due())
		}
	}
}

func TestDemandIsKeptUntilAPlacementChangesMoreThanACount(t *testing.T) {
	for name, tt := range map[string]struct {
		line match.Line
		kept int // after so many of three tasks are placed
	}{
		"new tasks": {match.Line{}, 2},
		"retries":   {match.Line{Retry: true}, 0},
		"units":     {match.Line{Shape: cluster.Shape{Elastic: true}}, 0},
	} {
		tt.line.Jobs = []match.Waiting{{Job: 1, Tasks: 9}, {Job: 2, Tasks: 3}}
		d := demand{Demand: match.Demand{Backlog: match.NewBacklog(nil)}, expires: start.Add(time.Second)}
		d.Backlog.Put(&tt.line)
		for placed := 1; placed <= 3; placed++ {
			d.take(match.Placement{Line: &tt.line, Job: 2}, 1)
			if kept := start.Before(d.expires); kept != (placed <= tt.kept) {
				t.Errorf("%s: after %d, kept is %v", name, placed, kept)
			} else if left := tt.line.Jobs[1].Tasks; kept && int(left) != 3-placed {
				t.Errorf("%s: after %d, %d are left", name, placed, left)
			}
		}
		if d.Backlog.Len() > 0 {
			t.Errorf("%s: a line that has run out would not be new when it has a job again", name)
		}
	}
}
