package sim_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tender-scheduler/tender/bench/sim"
	"github.com/tender-scheduler/tender/bench/trace"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

const s = time.Second

func cpus(n int) trace.Size { return trace.Size{trace.CPUs: resources.Round(float64(n))} }

func job(size int, arrival, run time.Duration) trace.Job {
	return trace.Job{Size: cpus(size), Arrival: arrival, Run: run}
}

func replay(t *testing.T, w trace.Workload, scheduler sim.Scheduler) sim.Schedule {
	t.Helper()
	schedule, err := sim.Run(w, scheduler)
	if err != nil {
		t.Fatal(err)
	}
	return schedule
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// bigAmongSmall has a job that needs the whole agent, and small ones that could pass it.
func bigAmongSmall() trace.Workload {
	return trace.Workload{
		Agents: []trace.Size{cpus(2)},
		Jobs:   []trace.Job{job(1, 0, 100*s), job(2, 10*s, 10*s), job(1, 20*s, 30*s), job(1, 60*s, 100*s), job(1, 200*s, 500*s)},
	}
}

func TestWhoPassesABigJob(t *testing.T) {
	w := bigAmongSmall()
	same(t, "first come", replay(t, w, sim.FirstCome(w)).Starts, []time.Duration{0, 100 * s, 110 * s, 110 * s, 200 * s})
	same(t, "greedy", replay(t, w, sim.Greedy(w)).Starts, []time.Duration{0, 160 * s, 20 * s, 60 * s, 200 * s})
	same(t, "Tender", replay(t, w, tender(w, match.DefaultPolicy, 1)).Starts, []time.Duration{0, 100 * s, 20 * s, 110 * s, 200 * s})
}

func TestTenderSeesTimeouts(t *testing.T) {
	w := bigAmongSmall()
	w.Jobs[0].Timeout, w.Jobs[3].Timeout = 300*s, 200*s
	same(t, "the start in gathered room", replay(t, w, tender(w, match.DefaultPolicy, 1)).Starts[3], 60*s)
}

func TestBaselinesTakeTheFirstAgentWithRoomAndTenderTheFullest(t *testing.T) {
	w := trace.Workload{Agents: []trace.Size{cpus(2), cpus(1)}, Jobs: []trace.Job{job(1, 0, 5*s), job(2, 0, 5*s)}}
	same(t, "first come", replay(t, w, sim.FirstCome(w)).Starts, []time.Duration{0, 5 * s})
	same(t, "greedy", replay(t, w, sim.Greedy(w)).Starts, []time.Duration{0, 5 * s})
	same(t, "Tender", replay(t, w, tender(w, match.DefaultPolicy, 1)).Starts, []time.Duration{0, 0})
}

func TestOnOneAgentTenderWithoutGatheringIsGreedy(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	w := trace.Workload{Agents: []trace.Size{cpus(16)}}
	for i := range 500 {
		w.Jobs = append(w.Jobs, job(1<<random.IntN(5), time.Duration(i)*15*s, time.Duration(1+random.IntN(100))*s))
	}
	policy := match.DefaultPolicy
	policy.GatherAfter = 1000 * time.Hour
	same(t, "starts", replay(t, w, tender(w, policy, 1)).Starts, replay(t, w, sim.Greedy(w)).Starts)
}

func TestAJobThatNeverStartsIsAnError(t *testing.T) {
	w := trace.Workload{Agents: []trace.Size{cpus(1)}, Jobs: []trace.Job{job(2, 0, s)}}
	if _, err := sim.Run(w, sim.Greedy(w)); err == nil {
		t.Error("no error")
	}
}

func TestUtilisationEndsAtTheLastArrival(t *testing.T) {
	w := bigAmongSmall()
	same(t, "figures", replay(t, w, sim.FirstCome(w)).Measure(), sim.Figures{
		Utilisation: (100 + 2*10 + 30 + 90) / 400.0,
		Withheld:    80 / 400.0,
		All:         sim.Waits{Mean: 46 * s, P99: 90 * s, Worst: 90 * s},
		Largest:     sim.Waits{Mean: 90 * s, P99: 90 * s, Worst: 90 * s},
	})
}

func TestWaitsCountJobsThatStartAfterTheLastArrival(t *testing.T) {
	// Job i waits i seconds. All are of one size, and the first twenty run longest.
	schedule := sim.Schedule{Workload: trace.Workload{Agents: []trace.Size{cpus(200)}}}
	for at := time.Duration(0); at < 200*s; at += s {
		schedule.Jobs, schedule.Starts = append(schedule.Jobs, job(1, at, 200*s-at)), append(schedule.Starts, 2*at)
	}
	figures := schedule.Measure()
	same(t, "all", figures.All, sim.Waits{Mean: 199 * s / 2, P99: 197 * s, Worst: 199 * s})
	same(t, "largest", figures.Largest, sim.Waits{Mean: 19 * s / 2, P99: 19 * s, Worst: 19 * s})
	same(t, "drain", figures.Drain, 199*s)
}

func TestSharesAreMeasuredWhileBothQueuesHaveABacklog(t *testing.T) {
	w := trace.Workload{Agents: []trace.Size{cpus(8)}, Jobs: slices.Repeat([]trace.Job{job(1, 0, 10*s)}, 120)}.Backlog(2)
	same(t, "Tender's", replay(t, w, tender(w, match.DefaultPolicy, 3, 1)).Shares(2, 100), []float64{0.75, 0.25})
	same(t, "greedy's", replay(t, w, sim.Greedy(w)).Shares(2, 50), []float64{0.5, 0.5})
}

func tender(w trace.Workload, policy match.Policy, weights ...float64) sim.Scheduler {
	settings := sim.Settings{Policy: policy}
	for _, weight := range weights {
		settings.Queues = append(settings.Queues, match.Queue{Weight: weight})
	}
	return sim.Tender(w, settings)
}
