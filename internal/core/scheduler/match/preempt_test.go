package match_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

const all = -1

// fullScene runs jobs of the preemptible queue low, each a second after the last. The queue urgent is above it.
func fullScene(t tb, agents []*controlv1.Agent, jobs ...string) *scene {
	s := newScene(t, agents...)
	s.queue("low").Preemptible, s.queue("urgent").Priority = true, 1
	for _, fields := range jobs {
		s.submit("queue: low, " + fields)
		s.round()
		s.wait(time.Second)
	}
	return s
}

func hosts(size string, names ...string) (agents []*controlv1.Agent) {
	for _, name := range names {
		agents = append(agents, host(name, size))
	}
	return agents
}

func TestVictimsAreTheFewestTheLeastImportantAndTheYoungest(t *testing.T) {
	for name, tt := range map[string]struct {
		running []string
		urgent  string
		victims []string
	}{
		"the youngest":           {[]string{"count: 2", "", ""}, "", []string{"3@a"}},
		"the least important":    {[]string{"priority: -1", "count: 3"}, "", []string{"1@a"}},
		"the fewest":             {[]string{"resources: {cpus: 2}", "count: 2"}, "resources: {cpus: 2}", []string{"1@a"}},
		"none that is needless":  {[]string{"resources: {cpus: 2}"}, "resources: {cpus: 3}", []string{"1@a"}},
		"never at_most_once":     {[]string{"", "count: 3, at_most_once: true"}, "count: 2", []string{"1@a"}},
		"none in vain":           {[]string{"", "count: 3, at_most_once: true"}, "resources: {cpus: 2}", nil},
		"none on an executor":    {[]string{"count: 3, executor: {}"}, "", nil},
		"none for a constraint":  {[]string{"count: 4"}, "constraints: [{attribute: rack, in: [x]}]", nil},
		"none past a max_per":    {[]string{"count: 4"}, "count: 3, constraints: [{attribute: hostname, max_per: 2}]", []string{"1@a", "1@a"}},
		"none for half a gang":   {[]string{"count: 4"}, "count: 5, gang: true", nil},
		"a gang as a whole":      {[]string{"count: 4, gang: true"}, "", []string{"1@a", "1@a", "1@a", "1@a"}},
		"one task before a gang": {[]string{"", "count: 3, gang: true"}, "", []string{"1@a"}},
		"the holder of a port": {
			[]string{"container: {image: i, port_mappings: [{container_port: 1, host_port: 31001}]}", ""},
			"container: {image: i, port_mappings: [{container_port: 1, host_port: 31001}]}",
			[]string{"1@a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := fullScene(t, hosts("cpus: 4, ports: 4", "a"), tt.running...)
			s.submit("queue: urgent, " + tt.urgent)
			s.evicts(tt.victims...)
			s.evicts()
		})
	}
}

func TestOnlyAPreemptibleQueueIsEvictedAndTheLowestFirst(t *testing.T) {
	s := fullScene(t, hosts("cpus: 2", "a", "b", "c"), "resources: {cpus: 2}")
	s.queue("lowest").Priority, s.queue("lowest").Preemptible, s.queue("safe").Priority = -1, true, -2
	s.submit("queue: lowest, count: 2")
	s.submit("queue: safe, resources: {cpus: 2}")
	s.round()
	s.submit("queue: urgent, resources: {cpus: 2}")
	s.evicts("2@b", "2@b")
	s.submit("queue: urgent, count: 2, resources: {cpus: 2}")
	s.evicts("1@a")
}

func TestAnElasticWorkerNeedsItsMemoryOnce(t *testing.T) {
	s := fullScene(t, hosts("cpus: 32, memory: 64GiB", "a"), "count: 8, resources: {cpus: 1, memory: 8GiB}")
	pool := s.submit("queue: urgent, resources: {cpus: 1, memory: 8GiB}")
	pool.shape.Elastic, pool.Tasks = true, 8
	s.evicts("1@a")
	s.evicts()
	s.victimsExit(all)
	s.places("2@a")
	same(t, "units left", pool.Tasks, 0)
}

func TestNothingIsEvictedForAPreference(t *testing.T) {
	s := fullScene(t, hosts("cpus: 1", "a", "b"), "")
	s.submit("queue: urgent, preferences: [{attribute: hostname, in: [a], wait: 10s}]")
	s.evicts()
	s.wait(10 * time.Second)
	s.places("2@b")
}

func TestATaskThatIsSlowToExitFromAnotherQueueIsNotWaitedFor(t *testing.T) {
	s := fullScene(t, hosts("cpus: 1", "a", "b"), "")
	s.submit("")
	s.places("2@b")
	s.Cluster.NoteKill(s.running[1].id)
	s.submit("queue: urgent")
	s.evicts()
	s.wait(30 * time.Second)
	s.evicts("1@a")
	s.wait(time.Hour)
	s.evicts()
}

func TestNothingIsEvictedPastAQuota(t *testing.T) {
	s := fullScene(t, hosts("cpus: 4", "a"), "count: 4")
	s.queue("urgent").Quota.CPUs = 2000
	s.submit("queue: urgent, count: 4")
	s.RoleLimits = []*controlv1.RoleLimit{{Role: "*", Resource: "cpus", Limit: 4000, Consumed: 4000}}
	s.evicts()
	s.RoleLimits = nil
	s.evicts("1@a", "1@a")
	s.evicts()
}

func TestInvariant19WhatVictimsFreeIsKeptEvenByANewLauncher(t *testing.T) {
	s := fullScene(t, hosts("cpus: 4", "a"), "count: 9")
	urgent := s.submit("queue: urgent, resources: {cpus: 3}")
	s.evicts("1@a", "1@a", "1@a")
	same(t, "why", s.why(urgent).Cause, tenderv1.WaitCause_WAIT_CAUSE_PREEMPTING)
	s.victimsExit(1)
	s.Reservations = match.Reservations{}
	s.evicts()
	same(t, "held offers", s.plan.Held, []match.OfferID{"a"})
	s.victimsExit(1)
	s.submit("queue: urgent, priority: 9, resources: {cpus: 2}")
	s.evicts() // One more victim would not do for it.
	s.victimsExit(1)
	s.places("2@a")
}

func TestALinePausesOnceAnotherFrameworkHasTakenWhatItsVictimsFreed(t *testing.T) {
	s := fullScene(t, hosts("cpus: 2", "a"), "count: 2")
	s.submit("queue: urgent")
	s.evicts("1@a")
	s.victimsExit(all)
	s.agents[0].Allocated = &controlv1.Load{Amounts: &controlv1.Amounts{Cpus: 2000}}
	s.silent["a"] = true
	s.Cluster.BeginSync()
	s.Cluster.EndSync(s.agents)
	s.evicts()
	s.wait(5 * time.Minute)
	s.evicts("1@a")
}

func TestEqualQueuesEvictUpToTheirSharesAndNeverInTurn(t *testing.T) {
	s := fullScene(t, hosts("cpus: 8", "a"), "count: 99")
	s.queue("other").Preemptible, s.queue("other").Weight = true, 3
	s.submit("queue: other, count: 99")
	s.evicts(slices.Repeat([]string{"1@a"}, 6)...)
	s.victimsExit(all)
	s.places(slices.Repeat([]string{"2@a"}, 6)...)
	for range 100 {
		s.wait(time.Hour)
		s.evicts()
	}
}

func TestAQueueThatHadTheClusterAllNightEvictsNoEqual(t *testing.T) {
	s := fullScene(t, hosts("cpus: 8", "a"))
	s.submit("queue: night, count: 8").runFor = 12 * time.Hour
	s.round()
	s.wait(12 * time.Hour)
	s.submit("queue: low, count: 8")
	s.round()
	s.submit("queue: night, count: 8")
	s.evicts()
	s.wait(12 * time.Hour)
	s.evicts(slices.Repeat([]string{"2@a"}, 4)...)
}

// Each round's victims exit before the next, and nothing else ends.
func TestInvariant19EachEvictionBuysAStartAndEvictionsComeToAnEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScene(t)
		s.Policy.GatherAfter = time.Hour
		s.round()
		for _, name := range []string{"a", "b", "c", "d"} {
			s.queue(name).Preemptible = one(t, true, true, false)
		}
		s.queue("d").Priority = one(t, 0.0, 1.0, 2.0)
		for range rapid.IntRange(1, 3).Draw(t, "late jobs") {
			s.submit(fmt.Sprintf("queue: d, count: %d, gang: %v, resources: {%s}", one(t, 1, 3), one(t, false, true), drawResources(t, 4)))
		}
		var named []match.Eviction
		for rounds := 0; ; rounds++ {
			started := s.round()
			for _, e := range named {
				j := s.jobs[e.For-1]
				if !slices.ContainsFunc(ranked(s.plan), func(p placed) bool {
					return p.Line.Queue.Priority > s.queue(j.queue).Priority || s.jobs[p.Job-1].line == j.line
				}) && !slices.ContainsFunc(s.plan.Evictions, func(next match.Eviction) bool {
					return s.queue(s.jobs[next.For-1].queue).Priority > s.queue(j.queue).Priority
				}) {
					t.Fatalf("%s made way for job %v, which did not start", e.TaskID, e.For)
				}
			}
			for _, e := range s.plan.Evictions {
				victim, by := s.queue(s.Cluster.Holdings()[e.TaskID].Queue), s.queue(s.jobs[e.For-1].queue)
				same(t, "the victim's queue allows it", victim.Preemptible && victim != by && victim.Priority <= by.Priority, true)
			}
			if named = s.plan.Evictions; len(named)+len(started) == 0 {
				return
			} else if rounds == 30 {
				t.Fatalf("evictions go on")
			}
			s.victimsExit(all)
		}
	})
}
