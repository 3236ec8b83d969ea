package match_test

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

func TestConstraints(t *testing.T) {
	for constraint, want := range map[string][]string{
		"attribute: rack, in: [r10, x]":            {"1@c"},
		"attribute: rack, not_in: [r1]":            {"1@c", "1@d"},
		"attribute: rack, like: r.":                {"1@a", "1@b"},
		"attribute: rack, like: r|r10":             {"1@c"},
		"attribute: rack, max_per: 1":              {"1@a", "1@c"},
		"attribute: hostname, in: [d]":             {"1@d"},
		"attribute: os, in: [22.10]":               {"1@d"},
		"attribute: os, not_in: [22.10]":           {"1@a", "1@b", "1@c"},
		"attribute: slots, in: [x, 04]":            {"1@d"},
		"attribute: slots, in: [5]":                nil,
		"attribute: os, in: [20], or_more: true":   {"1@d"},
		"attribute: os, in: [24], or_more: true":   nil,
		"attribute: slots, in: [2], or_more: true": {"1@d"},
		"attribute: slots, in: [0], or_more: true": nil,
	} {
		t.Run(constraint, func(t *testing.T) {
			numeric := host("d", "cpus: 1")
			numeric.Attributes = []*controlv1.Attribute{
				{Name: "os", Text: "22.1", Numbers: []*controlv1.Range{{Begin: 22_100, End: 22_100}}},
				{Name: "slots", Text: "[1-4]", Numbers: []*controlv1.Range{{Begin: 1000, End: 4000}}},
			}
			s := newScene(t, host("a", "cpus: 1", "rack:r1"), host("b", "cpus: 1", "rack:r1"), host("c", "cpus: 1", "rack:r10"), numeric)
			s.submit("count: 4, constraints: [{" + constraint + "}]")
			s.places(want...)
		})
	}
}

func TestJobsThatShareALineAreCappedEachForItself(t *testing.T) {
	s := newScene(t, host("a", "cpus: 9"), host("b", "cpus: 9"))
	const onePerHost = "constraints: [{attribute: hostname, max_per: 1}]"
	s.submit(onePerHost + ", count: 9")
	s.submit(onePerHost)
	s.places("1@a", "1@b", "2@a")
}

func TestTasksOnAnAgentThatLeftCountUntilTheyEnd(t *testing.T) {
	s := newScene(t, host("a", "cpus: 9", "rack:1"), host("b", "cpus: 9", "rack:1"))
	j := s.submit("count: 2, constraints: [{attribute: rack, max_per: 1}]")
	s.places("1@a")
	s.Cluster.RemoveAgent("a")
	s.Cluster.EndSync(s.agents[1:])
	s.places()
	s.end(j, "a", 1)
	s.places("1@b")
}

func TestOffersOfOneAgentMergeAndTheRestAreDeclined(t *testing.T) {
	s := newScene(t, host("a", "cpus: 2.5"), host("b", "cpus: 2"))
	s.submit("count: 2, resources: {cpus: 3}")
	s.Backlog, s.Offers = match.NewBacklog(s.lines()), append(s.offers(), s.offers()[1])
	s.Offers[2].ID = "b again"
	plan := match.Match(s.Input)
	same(t, "accepted and declined", [][]match.OfferID{plan.Accepts[0].Offers, plan.Declines}, [][]match.OfferID{{"b", "b again"}, {"a"}})
}

func TestPackFillsTheFullestAgentAndSpreadTheEmptiest(t *testing.T) {
	for placement, want := range map[string][]string{
		"pack":   {"1@b", "1@b", "1@c", "1@c", "1@c"},
		"spread": {"1@a", "1@c", "1@b", "1@a", "1@c"},
	} {
		s := newScene(t, host("a", "cpus: 9"), host("b", "cpus: 2"), host("c", "cpus: 4"))
		s.submit("count: 5, placement: " + placement)
		s.places(want...)
	}
}

func TestSpreadCountsTheJobsOwnRunningTasks(t *testing.T) {
	s := newScene(t, host("a", "cpus: 9"), host("b", "cpus: 2"))
	j := s.submit("placement: spread")
	s.places("1@a")
	j.Tasks++
	s.submit("placement: spread")
	s.places("1@b", "2@a")
}

func TestJobsWithoutGPUsKeepOffGPUAgentsWhileOthersFit(t *testing.T) {
	s := newScene(t, host("gpu", "cpus: 2, gpus: 1"), host("plain", "cpus: 3"))
	s.submit("count: 4")
	s.submit("resources: {gpus: 1}")
	s.places("1@plain", "1@plain", "1@plain", "1@gpu", "2@gpu")
}

func TestRetriesAvoidTheHostWhereEachFailedUnlessNoOtherFits(t *testing.T) {
	s := newScene(t, host("a", "cpus: 9"), host("b", "cpus: 2"))
	s.submit("count: 4").Retries = [][]string{{"b"}, {"a"}, {"a"}, {"a"}}
	s.places("1@a", "1@b", "1@b", "1@a")
}

func TestRetryTriesEveryHostBeforeItReturnsToTheEarliest(t *testing.T) {
	s := newScene(t, host("a", "cpus: 2"), host("b", "cpus: 3"), host("c", "cpus: 9"))
	s.submit("count: 2").Retries = [][]string{{"b", "a"}, {"a", "c", "b"}}
	s.places("1@c", "1@b")
}

func TestATaskWaitsAMomentForABetterAgentThatHasYetToOffer(t *testing.T) {
	for name, submit := range map[string]func(*scene){
		"retry":      func(s *scene) { s.submit("").Retries = [][]string{{"poor"}} },
		"no gpus":    func(s *scene) { s.submit("") },
		"preference": func(s *scene) { s.submit("preferences: [{attribute: hostname, in: [good], wait: 0s}]") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, host("good", "cpus: 1"), host("poor", "cpus: 9, gpus: 1"))
			s.silent["good"] = true
			submit(s)
			s.places()
			s.wait(s.plan.WakeAt.Sub(s.Now))
			s.places("1@poor")

			// Once the better agent is full by the cluster state, there is nothing to wait for.
			s.silent["good"] = false
			submit(s)
			s.places("2@good")
			s.silent["good"] = true
			submit(s)
			s.places("3@poor")
		})
	}
}

func TestPreferencesGiveWayOneByOne(t *testing.T) {
	s := newScene(t, host("a", "cpus: 1", "rack:2"), host("b", "cpus: 1", "rack:1"), host("c", "cpus: 1", "rack:1"))
	j := s.submit("count: 3, preferences: [{attribute: hostname, in: [c], wait: 5s}, {attribute: rack, in: [1], wait: 20s}]")
	s.places("1@c")
	same(t, "wake", s.plan.WakeAt, j.Since.Add(5*time.Second))
	s.wait(5 * time.Second)
	s.places("1@b")
	same(t, "wake", s.plan.WakeAt, j.Since.Add(20*time.Second))
	s.wait(15 * time.Second)
	s.places("1@a")
}

func TestPreferencesThatGaveWayStillRank(t *testing.T) {
	s := newScene(t, host("a", "cpus: 1"), host("b", "cpus: 1", "rack:1"), host("c", "cpus: 1"))
	s.submit("count: 3, preferences: [{attribute: hostname, in: [c]}, {attribute: rack, in: [1]}]")
	s.wait(time.Minute)
	s.places("1@c", "1@b", "1@a")
}

func TestReservationsAreUsedFirst(t *testing.T) {
	small, large := host("a", "cpus: 1"), host("b", "cpus: 8")
	large.Portions = append(large.Portions, portion("film", "cpus: 2, memory: 256MiB"))
	s := newScene(t, small, large)
	s.queue("default").Role = "film"
	s.submit("count: 3")
	s.Backlog, s.Offers = match.NewBacklog(s.lines()), s.offers()
	s.Offers[0].Role = "film"
	var hosts []string
	for _, p := range ranked(match.Match(s.Input)) {
		hosts = append(hosts, p.host)
	}
	same(t, "hosts", hosts, []string{"b", "b", "a"})
}

func TestPortsAreChosenAroundTheFixedOnes(t *testing.T) {
	s := newScene(t, host("a", "cpus: 9, ports: 9"))
	s.submit("count: 2, resources: {ports: 2}, container: {image: x, port_mappings: [{host_port: 31001, container_port: 80}]}")
	s.places("1@a")
	same(t, "ports", s.running[0].Ports, []int32{31000, 31002, 31001})
}

func TestAgentsNearMaintenanceGetOnlyTasksThatEndBeforeIt(t *testing.T) {
	a := host("a", "cpus: 99")
	s := newScene(t, a)
	a.Maintenance = &tenderv1.Maintenance{Start: timestamppb.New(s.Now.Add(61 * time.Minute)), End: timestamppb.New(s.Now.Add(2 * time.Hour))}
	s.Cluster.NoteOffer(&controlv1.Offer{Agent: a})
	s.submit("")
	s.places("1@a")

	s.wait(time.Minute)
	s.submit("")
	s.submit("timeout: 1h")
	s.submit("timeout: 58m")
	s.places("4@a")
	s.wait(90 * time.Minute)
	s.submit("timeout: 1s")
	s.places()
	s.wait(29 * time.Minute)
	s.places("2@a", "3@a", "5@a")
}

func TestCordonedHostsGetNothing(t *testing.T) {
	s := newScene(t, host("a", "cpus: 1"), host("b", "cpus: 1"))
	s.Cordoned = map[string]bool{"a": true}
	s.submit("count: 2")
	s.places("1@b")
}
