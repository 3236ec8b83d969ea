package mesos

import (
	"testing"

	"github.com/mesos/mesos-go/api/v1/lib/maintenance"
	"github.com/mesos/mesos-go/api/v1/lib/master"
)

func TestDisconnectedAndDeactivatedAgentsAreInactive(t *testing.T) {
	registered := []master.Response_GetAgents_Agent{{Active: true}, {Active: false}, {Active: true, Deactivated: new(true)}}
	agents := describeAgents(registered, maintenance.Schedule{})
	if agents[0].GetInactive() || !agents[1].GetInactive() || !agents[2].GetInactive() {
		t.Error(agents)
	}
}
