package match_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

func TestTwoGangsThatEachFitDoNotSplitTheCluster(t *testing.T) {
	s := newScene(t, hosts("cpus: 3, ports: 2", "a", "b")...)
	first, second := s.submit("queue: x, count: 4, gang: true, resources: {ports: 1}"), s.submit("queue: y, count: 4, gang: true")
	s.places("1@a", "1@a", "1@b", "1@b")
	same(t, "why", s.why(second).Reason, "2 of its 4 tasks would fit now; it waits for room for the rest")
	s.end(first, "a", 2)
	s.places("2@b", "2@a", "2@a", "2@a")
	same(t, "why one never starts", s.why(s.submit("count: 3, gang: true, constraints: [{attribute: hostname, max_per: 1}]")).Reason,
		"its 3 tasks must start together, and the idle cluster would hold 2")
}

func TestAGangAsksForOffersThatHaveNotComeTogether(t *testing.T) {
	s := newScene(t, hosts("cpus: 1", "a", "b")...)
	s.submit("count: 2, gang: true")
	s.silent["b"] = true
	s.places()
	same(t, "the reason", s.plan.Waits[0].Reason, match.AwaitsOffers)
}

func TestAGangKeepsWhatIsFreedOnAnyAgent(t *testing.T) {
	s := newScene(t, hosts("cpus: 2", "a", "b", "c")...)
	small := s.submit("queue: small, count: 99")
	s.round()
	gang := s.submit("count: 3, gang: true")
	s.round()
	s.wait(time.Minute)
	for _, host := range []string{"c", "a"} {
		s.end(small, host, 1)
		s.places()
	}
	same(t, "why", strings.HasPrefix(s.why(gang).Reason, "2 of its 3 tasks would fit now; first in line"), true)
	s.end(small, "b", 1)
	s.places("2@a", "2@b", "2@c")
}

func TestInvariant18AGangIsPlacedWholeOrNotAtAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawLaterScene(t)
		before := map[*job]int32{}
		for _, j := range s.jobs {
			before[j] = j.Tasks
		}
		order := slices.Compact(slices.Collect(func(yield func(string) bool) {
			for _, p := range s.round() {
				job, _, _ := strings.Cut(p, "@")
				yield(job)
			}
		}))
		for j, tasks := range before {
			if j.shape.Gang > 0 && j.Tasks != tasks {
				same(t, "its tasks left", j.Tasks, 0)
				same(t, "its placements are in a row", slices.Contains(order[slices.Index(order, j.Job.String())+1:], j.Job.String()), false)
			}
		}
	})
}

func TestAGangsOffersAreHeldAndReleasedTogether(t *testing.T) {
	s := newScene(t, hosts("cpus: 1", "a", "b", "c")...)
	s.silent["b"], s.silent["c"] = true, true
	s.submit("count: 3, gang: true")
	s.places()
	s.wait(30 * time.Second)
	s.places()
	s.wait(15 * time.Second)
	s.silent["b"] = false
	s.places()
	same(t, "held", s.plan.Held, []match.OfferID{"a", "b"})
	s.wait(15 * time.Second)
	s.places()
	same(t, "released", s.plan.Released, []match.OfferID{"a", "b"})
}
