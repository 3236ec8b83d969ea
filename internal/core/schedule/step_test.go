package schedule

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func TestOverlapDecidesWhatBecomesOfTimes(t *testing.T) {
	// The times 10, 20 and 30 have come.
	for given, want := range map[string]string{
		"skip": "SKIPPED 10-20, FIRED 30", "skip busy": "SKIPPED 10-30", "skip asked": "SKIPPED 10-20, FIRED 30",
		"wait": "FIRED 10", "wait busy": "WAITING 10, SKIPPED 20-30", "wait busy held": "SKIPPED 10-30", "wait held": "start",
		"replace busy": "SKIPPED 10-20, WAITING 30", "replace held": "drop, SKIPPED 10-20, FIRED 30",
		"skip busy by hand": "WAITING 10, SKIPPED 20-30",
		"allow busy":        "FIRED 10", "allow late": "MISSED 10-20, FIRED 30",
		"skip paused": "", "skip paused asked": "start", "skip paused asked busy": "", "allow paused asked busy": "start",
	} {
		has := func(word string) bool { return strings.Contains(given, word) }
		s := State{
			Times: period{0, 10}, Overlap: tenderv1.Overlap(tenderv1.Overlap_value["OVERLAP_"+strings.ToUpper(strings.Fields(given)[0])]), CatchUp: time.Hour,
			Next: time.Unix(10, 0), Paused: has("paused"), Busy: has("busy"), ByHand: has("by hand"), Held: has("held"), Asked: has("asked"),
		}
		if has("late") {
			s.CatchUp = 5 * time.Second
		}
		plan := Step(s, time.Unix(35, 0))
		var got []string
		if plan.DropHeld {
			got = append(got, "drop")
		}
		for _, r := range plan.Records {
			text := fmt.Sprintf("%s %d-%d", strings.TrimPrefix(r.Outcome.String(), "RUN_OUTCOME_"), r.First.Unix(), r.Last.Unix())
			got = append(got, strings.TrimSuffix(text, fmt.Sprint("-", r.First.Unix())))
		}
		if plan.StartWaiting {
			got = append(got, "start")
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %v, want %s", given, got, want)
		}
	}
}

func TestInvariant17EachTimeGetsOneRecord(t *testing.T) {
	for seed := range uint64(200) {
		random, now, recorded := rand.New(rand.NewPCG(seed, 0)), time.Unix(0, 0), int64(0)
		s := State{Times: period{0, 7}, CatchUp: time.Minute, Next: time.Unix(7, 0)}
		for range 100 {
			now = now.Add(time.Duration(random.ExpFloat64() * float64(30*time.Second)))
			s.Overlap, s.Busy, s.Asked = tenderv1.Overlap(1+random.IntN(4)), random.IntN(2) == 0, random.IntN(4) == 0
			for !s.Next.After(now) {
				plan, starts := Step(s, now), 0
				if plan.StartWaiting {
					starts++
				}
				s.Held = s.Held && !plan.DropHeld && !plan.StartWaiting
				for _, r := range plan.Records {
					switch {
					case r.First.Unix() != 7*(recorded+1) || r.Last.Unix() != 7*(recorded+r.Count) || r.Last.After(now):
						t.Fatalf("seed %d: after %d times comes %+v", seed, recorded, r)
					case r.Outcome == tenderv1.RunOutcome_RUN_OUTCOME_WAITING && s.Held:
						t.Fatalf("seed %d: a second time waits", seed)
					case r.Outcome == tenderv1.RunOutcome_RUN_OUTCOME_FIRED:
						starts++
					}
					recorded, s.Held = recorded+r.Count, s.Held || r.Outcome == tenderv1.RunOutcome_RUN_OUTCOME_WAITING
				}
				if starts > 1 || starts == 1 && s.Busy && s.Overlap != tenderv1.Overlap_OVERLAP_ALLOW {
					t.Fatalf("seed %d: %+v starts %d runs", seed, s, starts)
				}
				s.Next, s.Busy = plan.Next, s.Busy || starts > 0
			}
		}
		if recorded != now.Unix()/7 {
			t.Errorf("seed %d: %d times have a record by %v", seed, recorded, now)
		}
	}
}
