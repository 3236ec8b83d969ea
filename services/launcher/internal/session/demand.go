package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

// demandLife bounds how long rounds use an outdated demand if a hint is lost.
const demandLife = 250 * time.Millisecond

// demand caches the job-queue's demand. While nothing but the launcher's own
// assignments changes it, and those use up no job, rounds need not read it again.
type demand struct {
	match.Demand
	expires time.Time
}

func (d *demand) forget() { d.expires = time.Time{} }

// take notes that a placement got its task.
func (d *demand) take(p match.Placement) {
	if d.expires.IsZero() {
		return
	}
	line := p.Line // which is one of d.Lines
	i := slices.IndexFunc(line.Jobs, func(w match.Waiting) bool { return w.Job == p.Job })
	if line.Jobs[i].Tasks--; line.Jobs[i].Tasks <= 0 || line.Retry || line.Shape.Elastic {
		d.forget()
	}
}

func (s *Session) readDemand(ctx context.Context, request *controlv1.GetDemandRequest, now time.Time) error {
	read, err := s.Queue.GetDemand(ctx, request)
	if err != nil {
		return fmt.Errorf("reading the job-queue's demand: %w", err)
	}
	if err := s.dropRefused(read, now); err != nil {
		return err
	}
	s.demand = demand{match.DemandFromProto(read, s.demand.Demand), now.Add(demandLife)}
	// A job with caps changes lines with its first and its last running task.
	if slices.ContainsFunc(s.demand.Lines, func(line match.Line) bool { return len(line.Shape.Caps) > 0 }) {
		s.demand.forget()
	}
	return nil
}
