package match_test

import (
	"testing"
	"time"

	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

func TestWithinAQueueOrderIsPriorityThenRetryThenArrival(t *testing.T) {
	s := newScene(t, host("a", "cpus: 10"))
	s.submit("")
	s.submit("resources: {cpus: 2}")
	s.submit("")
	s.submit("").Retries = [][]string{{"b"}}
	s.submit("priority: 1")
	s.places("5@a", "4@a", "1@a", "2@a", "3@a")
}

func TestQueueOfHigherPriorityGoesFirstWhateverItHolds(t *testing.T) {
	s := newScene(t, host("a", "cpus: 3"))
	s.queue("high").Priority = 0.5
	s.submit("priority: 9")
	s.submit("queue: high, priority: -9, count: 3")
	s.places("2@a", "2@a", "2@a")
}

func TestAJobsPriorityCountsOnlyWithinItsQueue(t *testing.T) {
	s := newScene(t, host("a", "cpus: 4"))
	s.submit("queue: modest, count: 9")
	s.submit("queue: pushy, count: 9, priority: 1000")
	s.places("1@a", "2@a", "1@a", "2@a")
}

// The example of Ghodsi et al., "Dominant Resource Fairness" (NSDI 2011).
func TestQueuesGetEqualSharesOfWhatEachNeedsMost(t *testing.T) {
	s := newScene(t, host("a", "cpus: 9, memory: 18GiB"))
	s.submit("queue: memory, count: 9, resources: {cpus: 1, memory: 4GiB}")
	s.submit("queue: cpus, count: 9, resources: {cpus: 3, memory: 1GiB}")
	s.round()
	same(t, "tasks", []int{s.count("memory"), s.count("cpus")}, []int{3, 2})
}

func TestWeightsHoldAsTasksComeAndGo(t *testing.T) {
	s := newScene(t, host("a", "cpus: 4"))
	s.queue("heavy").Weight = 3
	s.submit("queue: light, count: 1000").runFor = 70 * time.Second
	s.submit("queue: heavy, count: 1000").runFor = 110 * time.Second
	for range 200 {
		s.round()
		same(t, "tasks", []int{s.count("heavy"), s.count("light")}, []int{3, 1})
		s.wait(10 * time.Second)
	}
}

func TestAQueueGetsWhatOthersDoNotUseAndYieldsItAsTasksEnd(t *testing.T) {
	s := newScene(t, host("a", "cpus: 4"))
	early := s.submit("queue: early, count: 9")
	s.places("1@a", "1@a", "1@a", "1@a")
	s.submit("queue: late, count: 9")
	s.end(early, "a", 3)
	s.places("2@a", "1@a", "2@a") // of equal shares, the older job goes first
}

func TestQuotaCapsWhatRunsAtOnce(t *testing.T) {
	s := newScene(t, host("a", "cpus: 9, custom: {seats: 9, dongles: 9}"))
	s.queue("default").Quota.CPUs = resources.Round(4)
	s.queue("default").Quota.Custom = map[resources.Name]resources.Milli{"seats": resources.Round(1)}
	seated := s.submit("count: 9, resources: {custom: {seats: 1}}")
	s.submit("count: 9, resources: {custom: {dongles: 1}}")
	s.places("1@a", "2@a", "2@a", "2@a")
	same(t, "reason", s.plan.Waits[0].Reason, match.OverQuota)
	s.end(seated, "a", 1)
	s.places("1@a")
}

func TestLineThatRunsOutWhileItFitsIsShallow(t *testing.T) {
	for size, want := range map[string]int{"cpus: 2": 1, "cpus: 1": 0} {
		s := newScene(t, host("a", size))
		s.submit("")
		s.Backlog, s.Offers = match.NewBacklog(s.lines()), s.offers()
		s.Backlog.Line(1).More = true
		plan := match.Match(s.Input)
		same(t, "shallow and waiting lines with "+size, []int{len(plan.Shallow), len(plan.Waits)}, []int{want, 1})
	}
}

func TestRetriesPastTheirKnownHostsAreShallow(t *testing.T) {
	s := newScene(t, host("a", "cpus: 9"))
	s.submit("count: 3").Retries = [][]string{{"b"}, {"b"}}
	s.places("1@a", "1@a")
	same(t, "shallow lines", len(s.plan.Shallow), 1)
}

func TestInvariant9AJobThatFitsIsFoundBehindAnyThatDoNot(t *testing.T) {
	s := newScene(t, host("a", "cpus: 8"))
	s.submit("count: 100000000, priority: 1, resources: {cpus: 64}")
	s.submit("")
	s.Backlog, s.Offers = match.NewBacklog(s.lines()), s.offers()
	s.Backlog.Line(1).More = true
	plan := match.Match(s.Input)
	same(t, "placed, and lines to read on in", []int{int(ranked(plan)[0].Job), len(plan.Shallow)}, []int{2, 0})
}
