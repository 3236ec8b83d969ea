package match_test

import (
	"slices"
	"testing"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

// reserved has job 1 on three of an agent's four cpus, and the agent reserved for
// job 2, which needs three. Job 3 passed it, and has ended.
func reserved(t *testing.T, running string) (s *scene, small *job) {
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
	same(t, "held", s.plan.Held, []match.OfferID{"a"})
	return s, small
}

func TestInvariant10AnAgentIsReservedForTheFirstInLine(t *testing.T) {
	s, small := reserved(t, "")
	s.submit("count: 9")
	s.submit("count: 9, timeout: 1s") // nothing says when enough will be free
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
		same(t, "reserved on", s.reservedAgents(), "")
	}
}

func TestAReservedAgentIsBackfilledWithTasksThatEndInTime(t *testing.T) {
	s, _ := reserved(t, "timeout: 100s")
	s.submit("resources: {cpus: 0.5}, timeout: 71s")
	s.submit("resources: {cpus: 0.5}, timeout: 70s")
	s.submit("resources: {cpus: 0.5}")
	// Job 2 will leave one cpu over, so job 4 need not end in time.
	s.places("4@a", "5@a")
	same(t, "the rest is wanted back", s.plan.Accepts[0].Reserved, true)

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

func TestHigherPriorityMayUseAReservedAgent(t *testing.T) {
	for _, urgent := range []string{"priority: 1", "queue: urgent"} {
		s, _ := reserved(t, "")
		s.queue("urgent").Priority = 1
		s.submit(urgent)
		s.places("4@a")
		same(t, "still reserved on", s.reservedAgents(), "a")
	}
}

func TestHigherPriorityTakesOverTheReservationOnceItHasWaited(t *testing.T) {
	s, _ := reserved(t, "")
	urgent := s.submit("priority: 1, resources: {cpus: 4}")
	s.round()
	same(t, "reserved for", match.View(s.Cluster, s.Reservations, s.Policy).GetReservations()[0].GetJobId(), 2)
	s.wait(30 * time.Second)
	s.round()
	s.round()
	same(t, "reserved for", match.View(s.Cluster, s.Reservations, s.Policy).GetReservations()[0].GetJobId(), int64(urgent.Job))
}

func TestOffersAreHeldOnlyForAWhileAndTheReservationOutlastsThem(t *testing.T) {
	s, _ := reserved(t, "")
	s.submit("")
	same(t, "wake", s.plan.WakeAt, s.Now.Add(30*time.Second))
	s.wait(30 * time.Second)
	s.places()
	same(t, "held and released", [][]match.OfferID{s.plan.Held, s.plan.Released}, [][]match.OfferID{nil, {"a"}})
	s.wait(5 * time.Second)
	s.places()
	same(t, "held again", s.plan.Held, []match.OfferID{"a"})
}

func TestManySmallOffersAreReleasedToComeBackAsOne(t *testing.T) {
	s, _ := reserved(t, "")
	for i := range 32 {
		s.Offers = append(s.Offers, match.Offer{ID: match.OfferID(rune('A' + i)), AgentID: "a", Role: "*"})
	}
	same(t, "released", len(match.Match(s.Input).Released), 33)
}

func TestReservationEndsWithItsJobOrItsAgent(t *testing.T) {
	for name, change := range map[string]func(*scene){
		"killed":   func(s *scene) { s.jobs[1].Tasks = 0 },
		"cordoned": func(s *scene) { s.Cordoned = map[string]bool{"a": true} },
		"quota":    func(s *scene) { s.queue("default").Quota.CPUs = resources.Round(2) },
	} {
		s, _ := reserved(t, "")
		change(s)
		s.places()
		same(t, "declined once "+name, s.plan.Declines, []match.OfferID{"a"})
	}
}

func TestTheAgentThatWillBeFreeFirstIsReserved(t *testing.T) {
	s := newScene(t, withRival(host("a", "cpus: 2"), 0.1), host("b", "cpus: 2"), host("c", "cpus: 2"), host("d", "cpus: 1"))
	s.submit("constraints: [{attribute: hostname, in: [b]}]")
	s.submit("constraints: [{attribute: hostname, in: [c]}], count: 2, timeout: 40s")
	s.submit("resources: {cpus: 2}")
	s.round()
	s.wait(30 * time.Second)
	s.round()
	same(t, "reserved on", s.reservedAgents(), "c")
}

func TestReservationMovesAwayFromATaskThatNeverEnds(t *testing.T) {
	s := newScene(t, host("a", "cpus: 2"), host("b", "cpus: 2"))
	const onB = "constraints: [{attribute: hostname, in: [b]}]"
	s.submit("")
	s.submit(onB).runFor = 40 * time.Second
	s.submit(onB).runFor = 60 * time.Second
	big := s.submit("resources: {cpus: 2}")
	s.submit(onB + ", count: 1000000").runFor = 50 * time.Second
	var agents []string
	for ; big.Tasks > 0 && s.Now.Sub(big.Since) < 12*time.Minute; s.wait(10 * time.Second) {
		s.round()
		agents = slices.Compact(append(agents, s.reservedAgents()))
	}
	same(t, "reserved on", agents, []string{"", "a", "b", ""})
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
	s.says(later, "QUOTA: queue default is at its quota of 4 cpus (it uses 2, and keeps 4 for job 2)")
	s.end(later, "a", 2)
	s.places("2@a")
}

// withRival has another framework's task on it.
func withRival(a *controlv1.Agent, cpus float64) *controlv1.Agent {
	a.Allocated = &controlv1.Load{Amounts: resources.Only(resources.CPUs, resources.Round(cpus)).Proto()}
	return a
}

// crowd fills the cluster with an endless job, whose tasks end one by one.
func (s *scene) crowd(fields string, runFor time.Duration) {
	j := s.submit("count: 1000000, " + fields)
	j.runFor = runFor
	s.round()
	for i := range s.running {
		if s.running[i].Job == j.Job {
			s.running[i].Since = s.Now.Add(-runFor * time.Duration(i%8) / 8)
		}
	}
}

func (s *scene) play(span time.Duration, each func()) {
	for end := s.Now.Add(span); s.Now.Before(end); each() {
		s.wait(10 * time.Second)
		s.round()
	}
}

func TestLargeTasksReachTheirQueuesShare(t *testing.T) {
	for name, jobs := range map[string][]string{"one job": {"count: 9999"}, "many jobs": slices.Repeat([]string{""}, 200)} {
		s := newScene(t, host("a", "cpus: 8"), host("b", "cpus: 8"), host("c", "cpus: 8"), host("d", "cpus: 8"))
		s.Policy.HalfLife = 0 // or large would go on to make up for its late start
		s.crowd("queue: small", 10*time.Minute)
		s.queue("large").Weight = 3
		for _, fields := range jobs {
			s.submit("queue: large, resources: {cpus: 8}, " + fields).runFor = 5 * time.Minute
		}
		s.play(time.Hour, func() {})
		same(t, "cpus with "+name, []int{8 * s.count("large"), s.count("small")}, []int{24, 8})
	}
}

func TestALineThatWaitsForOtherAgentsDoesNotUseUpTheReservation(t *testing.T) {
	s := newScene(t, host("a", "cpus: 8"), host("gpu", "cpus: 1, gpus: 1"))
	s.submit("count: 9999, resources: {gpus: 1}, priority: 2").runFor = 10 * time.Minute
	s.crowd("", 80*time.Second)
	large := s.submit("resources: {cpus: 8}, priority: 1")
	s.play(3*time.Minute, func() {})
	same(t, "tasks left", large.Tasks, 0)
}

func TestReservationOutlastsAnOlderJobThatComesAndGoes(t *testing.T) {
	s := newScene(t, host("a", "cpus: 8"), host("b", "cpus: 8"))
	serial := s.submit("resources: {cpus: 8}, priority: 1")
	serial.runFor = time.Minute
	s.crowd("", 80*time.Second)
	large := s.submit("resources: {cpus: 8}, priority: 1")
	s.play(5*time.Minute, func() {
		if s.wait(time.Second); !slices.ContainsFunc(s.running, func(r run) bool { return r.Job == serial.Job }) {
			serial.Tasks = 1
		}
	})
	same(t, "tasks left", large.Tasks, 0)
}

func TestAnotherFrameworksServiceIsNotWaitedForAllTheTime(t *testing.T) {
	s := newScene(t, withRival(host("a", "cpus: 8"), 0.5))
	s.crowd("", 80*time.Second)
	blocked, possible := s.submit("resources: {cpus: 8}, priority: 1"), s.submit("resources: {cpus: 6}, priority: 1")
	possible.runFor = time.Minute
	s.play(5*time.Minute, func() {})
	s.says(blocked, "GATHERING: first in line; room is being gathered on a, which has 7.5 of 8 cpus free; other frameworks' tasks are in the way")
	s.play(15*time.Minute, func() {})
	s.says(blocked, "NO_ROOM: the only agent lacks cpus beside other frameworks' tasks")
	same(t, "the other large job's tasks left, and small tasks running", []int{int(possible.Tasks), len(s.running)}, []int{0, 7})
}

func TestReservationsOfOtherRolesAreNotWaitedFor(t *testing.T) {
	a := withRival(host("a", "cpus: 4"), 6)
	a.Portions = append(a.Portions, portion("ml", "cpus: 16"))
	a.Portions[1].Allocated = a.Allocated
	s := newScene(t, a)
	s.Cluster.Hold("t", cluster.Holding{Job: 9, AgentID: "a", Amounts: resources.Only(resources.CPUs, resources.Round(1))})
	s.queue("ml").Role, s.Policy.GatherAfter, s.silent["a"] = "ml", 0, true
	large := s.submit("resources: {cpus: 4}")
	s.play(time.Minute, func() {})
	s.says(large, "GATHERING: first in line; room is being gathered on a, which has 3 of 4 cpus free")
	s.silent["a"] = false
	s.submit("queue: ml")
	s.places("2@a")
}

func TestAFixedPortIsWaitedForAndKeptFree(t *testing.T) {
	s := newScene(t, host("a", "cpus: 4, ports: 9"))
	const fixed = "container: {image: x, port_mappings: [{container_port: 80, host_port: 31000}]}"
	first, second := s.submit(fixed), s.submit(fixed+", resources: {cpus: 3}")
	s.places("1@a")
	s.says(second, "NO_ROOM: the only agent has port 31000 in use")
	s.submit("count: 2, resources: {cpus: 1.5}, timeout: 1h")
	s.places("3@a", "3@a")
	s.wait(30 * time.Second)
	s.end(first, "a", 1)
	s.submit("resources: {ports: 1}, timeout: 1m")
	s.places("4@a")
	same(t, "ports", s.running[2].Ports, []int32{31001})
}

func TestReservationSurvivesAClockThatStepsBack(t *testing.T) {
	s, _ := reserved(t, "")
	s.wait(-time.Second)
	s.places()
	same(t, "reserved on", s.reservedAgents(), "a")
}

func TestAQuotaThatIsReservedDoesNotKeepTheFirstInLineFromItsAgent(t *testing.T) {
	s := newScene(t, host("a", "cpus: 3"))
	s.queue("capped").Quota.CPUs = resources.Round(3)
	blocker := s.submit("resources: {cpus: 2}")
	s.places("1@a")
	s.submit("queue: capped, resources: {cpus: 2}")
	passer := s.submit("")
	s.places("3@a")
	// A retry ranks first in its queue, but the agent is reserved for job 2.
	s.submit("queue: capped, resources: {cpus: 2}").Retries = [][]string{{"b"}}
	s.wait(time.Minute)
	s.places()
	s.end(blocker, "a", 1)
	s.end(passer, "a", 1)
	s.places("2@a")
}
