package session

import (
	"testing"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
)

func TestRefillsAreSpacedByTheClustersSize(t *testing.T) {
	for agents, want := range map[int]int{1: 200, 100: 20, 2000: 1} {
		r, revives := refill{unoffered: map[string]bool{}}, 0
		for now := start; now.Before(start.Add(2 * time.Second)); now = now.Add(time.Millisecond) {
			r.heard(&controlv1.Status{AgentId: "a", State: controlv1.MesosState_MESOS_STATE_FINISHED})
			revives += len(r.next([]string{"role"}, agents, now))
		}
		if revives != want {
			t.Errorf("%d revives in 2 s on %d agents, want %d", revives, agents, want)
		}
	}
}

func TestARefillNeedsAnEndThatWasNotOfferedAndWorkThatWaits(t *testing.T) {
	for name, tt := range map[string]struct {
		then    func(*refill)
		revives int
	}{
		"nothing else happens":     {func(*refill) {}, 1},
		"another agent is offered": {func(r *refill) { r.offered("b") }, 1},
		"its agent is offered":     {func(r *refill) { r.offered("a") }, 0},
		"no work waited":           {func(r *refill) { r.next(nil, 1, start) }, 0},
		"offers were released":     {func(r *refill) { r.pauseUntil(start.Add(releaseFor)) }, 0},
	} {
		r := refill{unoffered: map[string]bool{}}
		r.heard(&controlv1.Status{AgentId: "a", State: controlv1.MesosState_MESOS_STATE_FAILED})
		r.heard(&controlv1.Status{AgentId: "c", State: controlv1.MesosState_MESOS_STATE_RUNNING})
		tt.then(&r)
		if got := r.next([]string{"role"}, 1, start.Add(time.Second)); len(got) != tt.revives {
			t.Errorf("if %s, it revives %v", name, got)
		}
	}
}
