package session

import (
	"testing"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
)

// activePace has sent the revive that ended its role's suppression.
func activePace(agents int) *revivePace {
	r := newRevivePace()
	r.activate(map[string]bool{"role": true})
	r.next(agents, start.Add(-time.Hour))
	return &r
}

func TestRevivesAreSpacedByTheClustersSize(t *testing.T) {
	for agents, want := range map[int][2]int{1: {200, 200}, 100: {20, 20}, 2000: {1, 2}} {
		var got [2]int
		forEnds, forLines := activePace(agents), activePace(agents)
		for now := start; now.Before(start.Add(2 * time.Second)); now = now.Add(time.Millisecond) {
			forEnds.heard(&controlv1.Status{AgentId: "a", State: controlv1.MesosState_MESOS_STATE_FINISHED})
			forLines.needed["role"] = true
			got[0], got[1] = got[0]+len(forEnds.next(agents, now)), got[1]+len(forLines.next(agents, now))
		}
		if got != want {
			t.Errorf("%v revives for ends and for new lines in 2 s on %d agents, want %v", got, agents, want)
		}
	}
}

func TestASuppressedRoleIsRevivedAtOnce(t *testing.T) {
	r := activePace(2000)
	for range 3 {
		r.activate(nil)
		if r.activate(map[string]bool{"role": true}); len(r.next(2000, start)) != 1 {
			t.Error("it was not revived")
		}
	}
}

func TestARefillNeedsAnEndThatWasNotOfferedAndWorkThatWaits(t *testing.T) {
	for name, tt := range map[string]struct {
		then    func(*revivePace)
		revives int
	}{
		"nothing else happens":     {func(*revivePace) {}, 1},
		"another agent is offered": {func(r *revivePace) { r.offered("b") }, 1},
		"its agent is offered":     {func(r *revivePace) { r.offered("a") }, 0},
		"no work waits":            {func(r *revivePace) { r.activate(nil) }, 0},
		"offers were released":     {func(r *revivePace) { r.pauseRefills(start.Add(releaseFor)) }, 0},
	} {
		r := activePace(1)
		r.heard(&controlv1.Status{AgentId: "a", State: controlv1.MesosState_MESOS_STATE_FAILED})
		r.heard(&controlv1.Status{AgentId: "c", State: controlv1.MesosState_MESOS_STATE_RUNNING})
		tt.then(r)
		if got := r.next(1, start.Add(time.Second)); len(got) != tt.revives {
			t.Errorf("if %s, it revives %v", name, got)
		}
	}
}
