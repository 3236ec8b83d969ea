package schedule

import (
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// The reasons for which a time does not fire.
const (
	TooLate    = "no job-queue could fire it within its catch_up"
	Overlapped = "the last run had not ended"
	Superseded = "a later time had come"
	Paused     = "the schedule was paused"
	Changed    = "the schedule's times were changed before it fired"
)

// State is what a step knows of a schedule.
type State struct {
	Times   Times
	Overlap tenderv1.Overlap
	CatchUp time.Duration
	Paused  bool
	// Next is the first time that has no record.
	Next time.Time
	// Busy is set while the last run has not ended, and ByHand if that is a run by hand.
	Busy, ByHand bool
	// Held is set if one of its times waits for that, and Asked if any run by hand does.
	Held, Asked bool
}

// Record is what became of some times. One that is FIRED or WAITING has a single time.
type Record struct {
	Span
	Outcome tenderv1.RunOutcome
	Reason  string
}

// Plan is to be stored in one commit, with the jobs of the one run that it starts at most.
type Plan struct {
	// DropHeld skips the held time, as Superseded.
	DropHeld bool
	Records  []Record
	// StartWaiting fires the held time, or else the first run by hand.
	StartWaiting bool
	Next         time.Time
}

// Step gives a record to the times that have come. It may leave some to another step, at once.
func Step(s State, now time.Time) Plan {
	if s.Busy && s.ByHand && s.Overlap != tenderv1.Overlap_OVERLAP_ALLOW { // Filling in past times costs neither those nor the next.
		s.Overlap = tenderv1.Overlap_OVERLAP_WAIT
	}
	p := planner{s, Plan{Next: s.Next}}
	if !s.Paused {
		p.record(Through(s.Times, s.Next, now.Add(-s.CatchUp-time.Nanosecond)), tenderv1.RunOutcome_RUN_OUTCOME_MISSED, TooLate)
		if !p.plan.Next.After(now) {
			p.due(now)
		}
	}
	fires := len(p.plan.Records) > 0 && p.plan.Records[len(p.plan.Records)-1].Outcome == tenderv1.RunOutcome_RUN_OUTCOME_FIRED
	p.plan.StartWaiting = !fires && p.free() && (s.Asked || s.Held && !p.plan.DropHeld)
	return p.plan
}

type planner struct {
	State
	plan Plan
}

func (p *planner) free() bool { return !p.Busy || p.Overlap == tenderv1.Overlap_OVERLAP_ALLOW }

func (p *planner) due(now time.Time) {
	const fired, waiting, skipped = tenderv1.RunOutcome_RUN_OUTCOME_FIRED, tenderv1.RunOutcome_RUN_OUTCOME_WAITING, tenderv1.RunOutcome_RUN_OUTCOME_SKIPPED
	rest := func() Span { return Through(p.Times, p.plan.Next, now) }
	// Of several times, `skip` and `replace` take the latest, and the others take each in turn.
	switch inTurn := p.Overlap == tenderv1.Overlap_OVERLAP_WAIT || p.Overlap == tenderv1.Overlap_OVERLAP_ALLOW; {
	case inTurn && p.free():
		if !p.Held {
			p.record(Only(p.plan.Next), fired, "")
		}
	case inTurn:
		if !p.Held {
			p.record(Only(p.plan.Next), waiting, Overlapped)
		}
		p.record(rest(), skipped, Overlapped)
	case p.Busy && p.Overlap != tenderv1.Overlap_OVERLAP_REPLACE:
		p.record(rest(), skipped, Overlapped)
	default:
		last := rest().Last
		p.plan.DropHeld = p.Held
		p.record(Through(p.Times, p.plan.Next, last.Add(-time.Second)), skipped, Superseded)
		if p.Busy {
			p.record(Only(last), waiting, Overlapped)
		} else {
			p.record(Only(last), fired, "")
		}
	}
}

func (p *planner) record(span Span, outcome tenderv1.RunOutcome, reason string) {
	if span.Count > 0 {
		p.plan.Records, p.plan.Next = append(p.plan.Records, Record{span, outcome, reason}), p.Times.Next(span.Last)
	}
}
