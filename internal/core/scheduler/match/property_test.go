package match_test

import (
	gocmp "cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"
	"pgregory.net/rapid"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

func drawResources(t *rapid.T, most int) string {
	some := func(least int) int { return rapid.IntRange(least, most).Draw(t, "amount") }
	return fmt.Sprintf("cpus: %d, memory: %dGiB, gpus: %d, ports: %d, custom: {seats: %d}", some(1), some(1), some(0)/2, some(0), some(0)/2)
}

func one[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "one") }

// drawScene has a few unlike agents and queues, and jobs with all kinds of needs.
func drawScene(t *rapid.T) *scene { return drawSceneOf(t, true) }

func drawSceneOf(t *rapid.T, gangs bool) *scene {
	var agents []*controlv1.Agent
	for i := range rapid.IntRange(1, 4).Draw(t, "agents") {
		agents = append(agents, host(fmt.Sprint("host", i), drawResources(t, 12), fmt.Sprint("rack:", i%2)))
	}
	s := newScene(t, agents...)
	s.queue("b").Weight = one(t, 1.0, 3.0)
	s.queue("c").Priority, s.queue("c").Quota.CPUs = one(t, 0.0, 1.0), resources.Round(one(t, 2.0, 5.0))
	for range rapid.IntRange(1, 10).Draw(t, "jobs") {
		j := s.submit(fmt.Sprintf("gang: %v, queue: %s, priority: %d, count: %d, placement: %s, resources: {%s}, %s",
			gangs && one(t, false, false, true), one(t, "a", "b", "c"), one(t, 0, 0, 1), one(t, 1, 2, 5), one(t, "pack", "spread"), drawResources(t, one(t, 2, 6)),
			one(t, "", "timeout: 40s", "constraints: [{attribute: rack, in: [1]}]", "constraints: [{attribute: rack, max_per: 2}]")))
		j.runFor = one(t, 10*time.Second, 40*time.Second)
		if one(t, false, false, true) {
			j.Retries = slices.Repeat([][]string{{"host0"}}, int(j.Tasks))
		}
	}
	return s
}

// drawLaterScene has been played for a while.
func drawLaterScene(t *rapid.T) *scene {
	s := drawScene(t)
	s.Policy.GatherAfter, s.Policy.HoldOffers, s.Limit = one(t, 0, 15*time.Second), 15*time.Second, one(t, 1000, 1000, 2)
	s.queue("a").Preemptible = one(t, false, true)
	for range rapid.IntRange(0, 6).Draw(t, "rounds") {
		s.round()
		s.victimsExit(all)
		s.wait(10 * time.Second)
	}
	s.Backlog, s.Offers = match.NewBacklog(s.lines()), s.offers()
	return s
}

// fits does its own arithmetic on what runs.
func (s *scene) fits(j *job, a *controlv1.Agent, beside []run) bool {
	rack := a.GetAttributes()[0].GetText()
	need, ports, inQueue, inRack := j.shape.Amounts, j.shape.Ports, j.shape.Amounts.CPUs, 0
	for _, r := range beside {
		if r.AgentID == a.GetId() {
			need, ports = need.Plus(r.Amounts), ports+len(r.Ports)
		}
		if r.Queue == j.queue {
			inQueue += r.Amounts.CPUs
		}
		if r.Job == j.Job && fmt.Sprint(r.AgentID[len("host")]%2) == rack {
			inRack++
		}
	}
	size := a.GetPortions()[0]
	return resources.FromProto(size.GetAmounts()).Holds(need) && resources.PortsFromProto(size.GetPorts()).Count() >= ports &&
		inQueue <= s.queue(j.queue).Quota.CPUs && (len(j.shape.Constraints) == 0 || rack == "1") && (len(j.shape.Caps) == 0 || inRack < 2)
}

func (s *scene) fitsAnywhere(j *job, beside []run) bool {
	for range j.shape.Together() {
		i := slices.IndexFunc(s.agents, func(a *controlv1.Agent) bool { return s.fits(j, a, beside) })
		if i < 0 {
			return false
		}
		beside = append(slices.Clip(beside), run{Holding: cluster.Holding{
			Job: j.Job, Queue: j.queue, AgentID: s.agents[i].GetId(), Amounts: j.shape.Amounts, Ports: make([]int32, j.shape.Ports),
		}})
	}
	return true
}

func TestNeverPassesASizeAQuotaOrAConstraint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawLaterScene(t)
		s.round()
		taken := map[string]bool{}
		for i, r := range s.running {
			j := s.jobs[r.Job-1]
			if !s.fits(j, s.agents[r.AgentID[len("host")]-'0'], s.running[:i]) || len(r.Ports) != j.shape.Ports {
				t.Fatalf("%+v does not fit", r)
			}
			for _, port := range r.Ports {
				same(t, "port taken", taken[fmt.Sprint(r.AgentID, port)], false)
				taken[fmt.Sprint(r.AgentID, port)] = true
			}
		}
	})
}

func TestEachPlacementIsOfTheFirstTaskThatFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSceneOf(t, false)
		var total resources.Amounts
		for _, o := range s.offers() {
			total = total.Plus(o.Amounts)
		}
		left, retry := map[*job]int32{}, map[*job]int{}
		for _, j := range s.jobs {
			left[j], retry[j] = j.Tasks, min(len(j.Retries), 1)
		}
		s.round()
		for i := range len(s.running) + 1 {
			used := map[string]resources.Amounts{}
			for _, r := range s.running[:i] {
				used[r.Queue] = used[r.Queue].Plus(r.Amounts)
			}
			share := func(j *job) float64 { return used[j.queue].Share(total) / s.queue(j.queue).Weight }
			before := func(a, b *job) bool {
				if a.queue != b.queue {
					return gocmp.Or(gocmp.Compare(s.queue(b.queue).Priority, s.queue(a.queue).Priority), gocmp.Compare(share(a), share(b))) < 0
				}
				return gocmp.Or(int(b.Priority-a.Priority), retry[b]-retry[a], int(a.Job-b.Job)) < 0
			}
			for _, j := range s.jobs {
				if left[j] > 0 && s.fitsAnywhere(j, s.running[:i]) && (i == len(s.running) || before(j, s.jobs[s.running[i].Job-1])) {
					t.Fatalf("job %v fits after %d placements, and was passed over", j.Job, i)
				}
			}
			if i < len(s.running) {
				left[s.jobs[s.running[i].Job-1]]--
			}
		}
	})
}

func TestInvariant5EveryOfferIsAnsweredOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawLaterScene(t)
		s.Offers = append(s.Offers, match.Offer{ID: "stranger", AgentID: "stranger"})
		plan := match.Match(s.Input)
		answered := slices.Concat(plan.Declines, plan.Kept, plan.Held, plan.Released)
		for _, accept := range plan.Accepts {
			answered = append(answered, accept.Offers...)
		}
		var offered []match.OfferID
		for _, o := range s.Offers {
			offered = append(offered, o.ID)
		}
		slices.Sort(answered)
		same(t, "answered", answered, offered)
		if len(plan.Kept) > 0 && len(ranked(plan))+5 <= s.Limit { // The next may be a gang.
			t.Fatalf("kept %v before the limit", plan.Kept)
		}
		for _, held := range plan.Held {
			same(t, "the held offer's agent is reserved", slices.Contains(plan.Reservations.Agents(), string(held)), true)
		}
	})
}

// Behind the drawn jobs, each queue has small tasks without end, out of step with each other.
func TestInvariant10EveryJobThatAnAgentCouldHoldStarts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScene(t)
		s.queue("c").Priority = 0
		drawn := slices.DeleteFunc(slices.Clone(s.jobs), func(j *job) bool { return !s.fitsAnywhere(j, nil) })
		for queue, runFor := range []time.Duration{30 * time.Second, 50 * time.Second, 70 * time.Second} {
			s.submit(fmt.Sprintf("queue: %c, count: 1000000, %s", 'a'+queue, one(t, "", "timeout: 70s"))).runFor = runFor
		}
		for rounds := 0; ; rounds++ {
			i := slices.IndexFunc(drawn, func(j *job) bool { return j.Tasks > 0 })
			if i < 0 {
				return
			} else if rounds == 3000 {
				t.Fatalf("job %v still waits: %s", drawn[i].Job, s.why(drawn[i]).Reason)
			}
			s.round()
			s.wait(10 * time.Second)
		}
	})
}

func TestExplanationAgreesWithTheRound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawLaterScene(t)
		s.Limit = 1000
		s.queue("a").Preemptible = false
		s.round()
		s.round() // in case a reservation ended in the one before
		for _, j := range s.jobs {
			cause := s.why(j).Cause
			same(t, "never fits", cause == tenderv1.WaitCause_WAIT_CAUSE_NEVER_FITS, !s.fitsAnywhere(j, nil))
			if j.Tasks > 0 && cause == tenderv1.WaitCause_WAIT_CAUSE_TURN {
				t.Fatalf("job %v was left waiting, and is told %q", j.Job, s.why(j).Reason)
			}
		}
	})
}

func TestSameInputSameOutputInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawLaterScene(t)
		before, view := fmt.Sprint(s.Input), match.View(s.Cluster, s.Reservations, s.Policy)
		first := match.Match(s.Input)
		if fmt.Sprint(s.Input) != before || !cmp.Equal(view, match.View(s.Cluster, s.Reservations, s.Policy), protocmp.Transform()) {
			t.Fatal("Match changed its input")
		}
		s.Offers, s.Backlog = rapid.Permutation(s.Offers).Draw(t, "offers"), match.NewBacklog(rapid.Permutation(s.lines()).Draw(t, "lines"))
		if diff := cmp.Diff(first, match.Match(s.Input), cmp.Comparer(func(a, b match.Reservations) bool { return fmt.Sprint(a) == fmt.Sprint(b) })); diff != "" {
			t.Fatal(diff)
		}
	})
}
