package match_test

import (
	"testing"
	"time"

	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

func TestAQueueThatHadTheClusterAllNightYieldsInTheMorning(t *testing.T) {
	s := newScene(t, host("a", "cpus: 8"))
	s.submit("queue: night, count: 9999").runFor = time.Hour
	play := func(hours int) {
		for range hours {
			s.wait(time.Hour)
			s.round()
		}
	}
	play(12)
	s.submit("queue: day, count: 9999").runFor = time.Hour
	play(1)
	same(t, "the day queue's tasks", s.count("day"), 8)

	next := cluster.New()
	next.Recall(s.Cluster.RecentUse())
	same(t, "what a new launcher knows", next.UseOf(cluster.Account{Queue: "night"}).Recent, s.Cluster.UseOf(cluster.Account{Queue: "night"}).Recent)
	play(48)
	same(t, "its tasks two days later", s.count("day"), 4)
}

func TestFairUsersShareAQueueAndRankOnlyTheirOwnJobs(t *testing.T) {
	s := newScene(t, host("a", "cpus: 4"))
	s.queue("default").FairUsers = true
	s.submit("count: 9, priority: 9").owner = "ada"
	s.submit("count: 9").owner = "bob"
	s.submit("priority: 1").owner = "bob"
	s.places("1@a", "3@a", "1@a", "2@a")
}

func TestWhatAQueueCannotUseIsDueToTheOthers(t *testing.T) {
	claim := func(name string, priority, weight float64, quota resources.Milli, waits bool) match.Claim {
		q := match.Queue{Name: name, Priority: priority, Weight: weight, Quota: resources.NoQuota}
		q.Quota.CPUs = quota
		return match.Claim{Queue: q, Held: resources.Amounts{CPUs: 2}, Waits: waits}
	}
	const none = resources.Unlimited
	same(t, "dues", match.Dues([]match.Claim{
		claim("urgent", 1, 1, 6, true), claim("content", 0, 9, none, false), claim("heavy", 0, 3, none, true), claim("light", 0, 1, none, true), claim("last", -1, 1, none, true),
	}, resources.Amounts{CPUs: 16}), map[string]float64{"urgent": 0.375, "content": 0.125, "heavy": 0.375, "light": 0.125, "last": 0})
}

func TestKeepingEqualJobsInOrderMayCostOnlySomeIdleness(t *testing.T) {
	reserves := func(queue string) bool {
		s := newScene(t, host("a", "cpus: 2"))
		s.submit("")
		s.round()
		s.wait(10 * time.Hour)
		s.submit("resources: {cpus: 2}")
		s.submit("resources: {memory: 1TiB}, queue: " + queue)
		s.round()
		s.wait(time.Minute)
		s.round()
		return s.reservedAgents() != ""
	}
	same(t, "beside its equals", reserves("default"), false)
	same(t, "beside another queue", reserves("other"), true)
}
