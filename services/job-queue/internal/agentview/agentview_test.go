package agentview_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/services/job-queue/internal/agentview"
)

func parse[M proto.Message](msg M, text string) M {
	if err := prototext.Unmarshal([]byte(text), msg); err != nil {
		panic(err)
	}
	return msg
}

// first lists a view at second 100.
func first(view string, cordons map[string]*tenderv1.Cordon) *tenderv1.Agent {
	return slices.Collect(agentview.List(parse(&controlv1.View{}, view), false, cordons, agentview.Key{}, time.Unix(100, 0)))[0]
}

func TestAgentShowsSizeUseAndAttributes(t *testing.T) {
	got := first(`reservations {job_id: 7 agent_id: "S1"}
		agents {
			agent {
				id: "S1" hostname: "a"
				attributes {name: "rack" text: "x"} attributes {name: "rack" text: "y"} attributes {name: "slots" text: "[1-4]"}
				portions {role: "*" amounts {cpus: 6000 memory: 1024000 custom {key: "fpga" value: 1000}} ports {begin: 1 end: 10}}
				portions {role: "film" amounts {cpus: 2500 gpus: 1000} ports {begin: 20 end: 21}}
			}
			used {amounts {cpus: 500} ports: 1} tasks: 1 others {amounts {disk: 64000}}
		}`, nil)
	want := parse(&tenderv1.Agent{}, `id: "S1" hostname: "a" state: AGENT_STATE_READY tasks: 1 gathering_for: "7"
		size {cpus: 8.5 memory_mib: 1024 gpus: 1 ports: 12 custom {key: "fpga" value: 1}}
		used {cpus: 0.5 ports: 1} used_by_others {disk_mib: 64}
		reserved {key: "film" value {cpus: 2.5 gpus: 1 ports: 2}}
		attributes {key: "rack" value: "x,y"} attributes {key: "slots" value: "[1-4]"}`)
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Error(diff)
	}
}

func TestStates(t *testing.T) {
	drain := parse(&tenderv1.Cordon{}, "drain_at {seconds: 200}")
	for _, tt := range []struct {
		agent, view string
		cordon      *tenderv1.Cordon
		want        tenderv1.AgentState
	}{
		{"", "tasks: 1", &tenderv1.Cordon{}, tenderv1.AgentState_AGENT_STATE_CORDONED},
		{"", "tasks: 1", drain, tenderv1.AgentState_AGENT_STATE_DRAINING},
		{"inactive: true", "", drain, tenderv1.AgentState_AGENT_STATE_CORDONED},
		{"inactive: true", "", nil, tenderv1.AgentState_AGENT_STATE_INACTIVE},
		{"maintenance {start {seconds: 101}}", "", nil, tenderv1.AgentState_AGENT_STATE_READY},
		{"maintenance {start {seconds: 100}}", "", nil, tenderv1.AgentState_AGENT_STATE_MAINTENANCE},
		{"maintenance {start {seconds: 1} end {seconds: 101}}", "", nil, tenderv1.AgentState_AGENT_STATE_MAINTENANCE},
		{"maintenance {start {seconds: 1} end {seconds: 100}}", "", nil, tenderv1.AgentState_AGENT_STATE_READY},
		{"", "quarantined_until {seconds: 101}", nil, tenderv1.AgentState_AGENT_STATE_RESTING},
		{"", "quarantined_until {seconds: 100}", nil, tenderv1.AgentState_AGENT_STATE_READY},
	} {
		view := `agents {agent {hostname: "a" ` + tt.agent + "} " + tt.view + "}"
		if got := first(view, map[string]*tenderv1.Cordon{"a": tt.cordon}).GetState(); got != tt.want {
			t.Errorf("%s with cordon %v is %v, want %v", view, tt.cordon, got, tt.want)
		}
	}
}
