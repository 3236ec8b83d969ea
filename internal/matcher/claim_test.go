package matcher_test

import (
	"slices"
	"testing"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/matcher"
	"github.com/tender-scheduler/tender/internal/resources"
)

// gathering has job 1 on three of an agent's four cpus, and room being gathered for
// job 2, which needs three. Job 3 passed it, and has ended.
func gathering(t *testing.T, running string) (s *scene, small *job) {
	t.Helper()
	s = newScene(t, host("a", "cpus: 4"))
	small = s.submit("count: 3, " + running)
	s.places("1@a", "1@a", "1@a")
	s.submit("resources: {cpus: 3}")
	s.submit("").runFor = time.Second
	s.places("3@a")
	same(t, "wake", s.plan.WakeAt, s.Now.Add(30*time.Second))
	s.wait(30 * time.Second)
	s.places()
	same(t, "held", s.plan.Held, []matcher.OfferID{"a"})
	return s, small
}

func TestInvariant10RoomIsGatheredForTheFirstInLine(t *testing.T) {
	s, small := gathering(t, "")
	s.submit("count: 9")
	s.submit("count: 9, timeout: 1s") // nothing says when the room will be there
	s.submit("count: 9, queue: other")
	s.end(small, "a", 1)
	s.places()
	s.end(small, "a", 1)
	s.places("2@a")
	same(t, "held", s.plan.Held, nil)
}

func TestInvariant10AJobThatNoAgentCouldHoldReservesNothing(t *testing.T) {
	for _, impossible := range []string{"resources: {cpus: 5}", "constraints: [{attribute: rack, in: [x]}]", "resources: {custom: {seats: 1}}"} {
		s := newScene(t, host("a", "cpus: 4"))
		s.submit(impossible)
		s.round()
		s.wait(time.Hour)
		s.submit("")
		s.places("2@a")
		same(t, "gathering on", s.Claim.AgentID, "")
	}
}

func TestGatheredRoomIsFilledWithTasksThatEndInTime(t *testing.T) {
	s, _ := gathering(t, "timeout: 100s")
	s.submit("resources: {cpus: 0.5}, timeout: 71s")
	s.submit("resources: {cpus: 0.5}, timeout: 70s")
	s.submit("resources: {cpus: 0.5}")
	// Job 2 will leave one cpu over, so job 4 need not end in time.
	s.places("4@a", "5@a")
	same(t, "the rest is wanted back", s.plan.Accepts[0].Gathering, true)

	s = newScene(t, host("a", "cpus: 4"))
	s.submit("count: 3, timeout: 100s")
	s.submit("resources: {cpus: 4}")
	s.round()
	s.wait(30 * time.Second)
	s.submit("resources: {cpus: 0.5}, timeout: 71s")
	s.submit("resources: {cpus: 0.5}")
	s.submit("resources: {cpus: 0.5}, timeout: 70s")
	s.places("5@a")
}

func TestWhatTheFirstInLineDoesNotNeedStaysInUse(t *testing.T) {
	s := newScene(t, host("a", "cpus: 6, gpus: 2"))
	s.submit("resources: {gpus: 1}")
	s.submit("resources: {cpus: 2, gpus: 2}")
	s.places("1@a")
	s.wait(30 * time.Second)
	s.submit("resources: {gpus: 1}")
	s.submit("count: 9")
	s.places("4@a", "4@a", "4@a")
}

func TestHigherPriorityMayTakeGatheredRoom(t *testing.T) {
	for _, urgent := range []string{"priority: 1", "queue: urgent"} {
		s, _ := gathering(t, "")
		s.queue("urgent").Priority = 1
		s.submit(urgent)
		s.places("4@a")
		same(t, "still gathering on", s.Claim.AgentID, "a")
	}
}

func TestHigherPriorityTakesOverTheClaimOnceItHasWaited(t *testing.T) {
	s, _ := gathering(t, "")
	urgent := s.submit("priority: 1, resources: {cpus: 4}")
	s.round()
	same(t, "gathering for", s.Cluster.View(s.Claim, s.Policy).GetGathering().GetJobId(), 2)
	s.wait(30 * time.Second)
	s.round()
	s.round()
	same(t, "gathering for", s.Cluster.View(s.Claim, s.Policy).GetGathering().GetJobId(), int64(urgent.Job))
}

func TestOffersAreHeldOnlyForAWhileAndTheClaimOutlastsThem(t *testing.T) {
	s, _ := gathering(t, "")
	s.submit("")
	same(t, "wake", s.plan.WakeAt, s.Now.Add(time.Minute))
	s.wait(time.Minute)
	s.places()
	same(t, "held and released", [][]matcher.OfferID{s.plan.Held, s.plan.Released}, [][]matcher.OfferID{nil, {"a"}})
	s.wait(5 * time.Second)
	s.places()
	same(t, "held again", s.plan.Held, []matcher.OfferID{"a"})
}

func TestManySmallOffersAreReleasedToComeBackAsOne(t *testing.T) {
	s, _ := gathering(t, "")
	for i := range 32 {
		s.Offers = append(s.Offers, matcher.Offer{ID: matcher.OfferID(rune('A' + i)), AgentID: "a", Role: "*"})
	}
	same(t, "released", len(matcher.Match(s.Input).Released), 33)
}

func TestClaimEndsWithItsJobOrItsAgent(t *testing.T) {
	for name, change := range map[string]func(*scene){
		"killed":   func(s *scene) { s.jobs[1].Tasks = 0 },
		"cordoned": func(s *scene) { s.Cordoned = map[string]bool{"a": true} },
		"quota":    func(s *scene) { s.queue("default").Quota.CPUs = resources.Round(2) },
	} {
		s, _ := gathering(t, "")
		change(s)
		s.places()
		same(t, "declined once "+name, s.plan.Declines, []matcher.OfferID{"a"})
	}
}

func TestRoomIsGatheredWhereItWillComeFirst(t *testing.T) {
	shared := host("a", "cpus: 2")
	shared.Allocated = &controlv1.Load{Amounts: resources.Only(resources.CPUs, resources.Round(0.1)).Proto()}
	s := newScene(t, shared, host("b", "cpus: 2"), host("c", "cpus: 2"), host("d", "cpus: 1"))
	s.submit("constraints: [{attribute: hostname, in: [b]}]")
	s.submit("constraints: [{attribute: hostname, in: [c]}], count: 2, timeout: 40s")
	s.submit("resources: {cpus: 2}")
	s.round()
	s.wait(30 * time.Second)
	s.round()
	same(t, "gathering on", s.Claim.AgentID, "c")
}

func TestGatheringMovesAwayFromATaskThatNeverEnds(t *testing.T) {
	s := newScene(t, host("a", "cpus: 2"), host("b", "cpus: 2"))
	const onB = "constraints: [{attribute: hostname, in: [b]}]"
	s.submit("")
	s.submit(onB).runFor = 40 * time.Second
	s.submit(onB).runFor = 60 * time.Second
	big := s.submit("resources: {cpus: 2}")
	s.submit(onB + ", count: 1000000").runFor = 50 * time.Second
	var sites []string
	for ; big.Tasks > 0 && s.Now.Sub(big.Since) < 12*time.Minute; s.wait(10 * time.Second) {
		s.round()
		sites = slices.Compact(append(sites, s.Claim.AgentID))
	}
	same(t, "gathered on", sites, []string{"", "a", "b", ""})
	same(t, "tasks left", big.Tasks, 0)
}

func TestSmallTasksDoNotFillAQuotaForEver(t *testing.T) {
	s := newScene(t, host("a", "cpus: 64"))
	s.queue("default").Quota.CPUs = resources.Round(4)
	first := s.submit("count: 2")
	s.submit("resources: {cpus: 4}")
	later := s.submit("count: 99")
	s.places("1@a", "1@a", "3@a", "3@a")
	s.wait(30 * time.Second)
	s.end(first, "a", 2)
	s.places()
	s.end(later, "a", 2)
	s.places("2@a")
}
