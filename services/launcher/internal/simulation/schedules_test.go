package simulation

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/schedule"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

const schedulePeriod = 5 * time.Second

// scheduled is a schedule that job-queues come to at odd times, until the faults stop.
type scheduled struct {
	*world
	schedule.State
	records map[time.Time]int // by time
	runs    []*job
}

func (w *world) planSchedule() {
	s := &scheduled{world: w, records: map[time.Time]int{}, State: schedule.State{
		Times:   testkit.Must(schedule.TimesOf(&tenderv1.Schedule{Every: durationpb.New(schedulePeriod)})),
		Overlap: tenderv1.Overlap(1 + w.rand.IntN(4)), CatchUp: pick(w, 2*time.Second, time.Hour), Next: origin.Add(schedulePeriod),
	}}
	for range 2 {
		var visit func()
		visit = func() {
			if s.step(); !w.faultsOver() {
				w.after(w.between(100*time.Millisecond, 40*time.Second), visit)
			}
		}
		w.after(0, visit)
	}
}

func (s *scheduled) step() {
	for again := !s.faultsOver(); again; again = !s.Next.After(s.time()) {
		s.Busy = len(s.runs) > 0 && !s.runs[len(s.runs)-1].Ended()
		plan := schedule.Step(s.State, s.time())
		if s.Held = s.Held && !plan.DropHeld && !plan.StartWaiting; plan.StartWaiting {
			s.fire()
		}
		for _, r := range plan.Records {
			s.note(r.Outcome.String())
			for at := r.First; !at.After(r.Last); at = at.Add(schedulePeriod) {
				s.records[at.UTC()]++
			}
			if s.Held = s.Held || r.Outcome == tenderv1.RunOutcome_RUN_OUTCOME_WAITING; r.Outcome == tenderv1.RunOutcome_RUN_OUTCOME_FIRED {
				s.fire()
			}
		}
		if s.Next = plan.Next; s.Held && s.Busy && s.Overlap == tenderv1.Overlap_OVERLAP_REPLACE {
			s.store.kill(s.runs[len(s.runs)-1])
		}
	}
	for at := origin.Add(schedulePeriod); !s.faultsOver() && !at.After(s.time().Add(schedulePeriod)); at = at.Add(schedulePeriod) {
		if come := !at.After(s.time()); come && s.records[at] != 1 || !come && s.records[at] != 0 {
			s.violate("a time has one record", "that of %v has %d", at.Sub(origin), s.records[at])
		}
	}
}

func (s *scheduled) fire() {
	for _, j := range s.runs {
		if s.Overlap != tenderv1.Overlap_OVERLAP_ALLOW && slices.ContainsFunc(s.audit.byTask[lifecycle.TaskID{Job: j.ID}], func(a *attempt) bool { return a.running() && !a.faulted }) {
			s.violate("runs do not overlap", "a time fires while job %v runs", j.ID)
		}
	}
	s.runs = append(s.runs, s.store.submit(lifecycle.Policy{Count: 1, UnreachableGrace: 10 * time.Second}, lifecycle.Pool{}, 0))
}
