package session

import (
	"context"
	"fmt"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

const (
	// demandLife bounds how long rounds use an outdated demand if a hint is lost.
	demandLife = 250 * time.Millisecond
	// All lines are listed again from time to time, for what no change tells of, such as a secret that has been given another key.
	relistInterval, relistIntervalPerLine = 30 * time.Second, 10 * time.Millisecond
)

// demand is a copy of the job-queue's, which is kept up by reading the lines that have changed. While nothing
// but the launcher's own assignments changes it, and those use up no job, rounds need not read at all.
type demand struct {
	match.Demand
	cursor            *controlv1.DemandCursor
	expires, listedAt time.Time
}

func (d *demand) forget() { d.expires = time.Time{} }

// take notes that a placement got some tasks. A job with caps changes lines with its first running task.
func (d *demand) take(p match.Placement, tasks int32) {
	line, job := p.Line, waitingOf(p) // which are in d.Backlog
	job.Tasks -= tasks
	if job.Tasks <= 0 || line.Retry || line.Shape.Elastic || len(line.Shape.Caps) > 0 {
		d.forget()
	}
	if job.Tasks <= 0 && job == &line.Jobs[len(line.Jobs)-1] && !line.More {
		d.Backlog.Remove(line.ID) // so that it is new, and gets a revive, if another job joins it before the next read
	}
}

// readDemand reads the lines that have changed, and those that have a depth.
func (s *Session) readDemand(ctx context.Context, depths map[int64]int32, now time.Time) error {
	d := &s.demand
	if d.cursor != nil && now.Sub(d.listedAt) >= max(relistInterval, time.Duration(d.Backlog.Len())*relistIntervalPerLine) {
		d.cursor = nil
	}
	for {
		page, err := s.Queue.GetDemand(ctx, &controlv1.GetDemandRequest{Depth: baseDepth, Depths: depths, Cursor: d.cursor})
		if err != nil {
			return fmt.Errorf("reading the job-queue's demand: %w", err)
		}
		if err := s.dropRefused(page, now); err != nil {
			return err
		}
		if d.cursor = page.GetCursor(); page.GetReplacesAll() {
			d.listedAt = now
		}
		for _, line := range d.Apply(page) {
			s.reviver.added(line.Queue.Role)
		}
		if !page.GetMore() {
			d.expires = now.Add(demandLife)
			return nil
		}
	}
}
