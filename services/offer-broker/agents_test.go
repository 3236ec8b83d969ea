package offerbroker_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/localcluster"
	"github.com/tender-scheduler/tender/internal/testkit"
	offerbroker "github.com/tender-scheduler/tender/services/offer-broker"
)

func TestAgentsShowTheirPortionsAndWhatTasksHold(t *testing.T) {
	master := startCluster(t, localcluster.Config{}, "cpus:1;mem:64;disk:10;licences:1;ports:[100-109];licences(batch):2;ports(batch):[200-201];cpus(web):4")
	broker := startBroker(t, offerbroker.Config{Mesos: master})
	sub := subscribe(t, broker, 1)
	offer := sub.revive(t)
	same(t, offer.GetAmounts(), &controlv1.Amounts{Cpus: 1000, Memory: 64000, Disk: 10000, Custom: map[string]int64{"licences": 3000}})
	same(t, offer.GetPorts(), []*controlv1.Range{{Begin: 200, End: 201}, {Begin: 100, End: 109}})

	calls := launch(offer, 0.5, "sleep 600")
	task := calls.GetAccepts()[0].GetLaunches()[0]
	task.Amounts.Custom, task.Ports = map[string]int64{"licences": 2500}, []int32{200, 105}
	sub.send(t, calls)
	sub.await(t, func(e *controlv1.MesosEvent) bool { return e.GetStatus() != nil })

	same(t, testkit.Must(broker.ListAgents(t.Context(), &controlv1.ListAgentsRequest{})).GetAgents(), []*controlv1.Agent{{
		Id: offer.GetAgent().GetId(), Hostname: "agent1",
		Portions: []*controlv1.Portion{
			{Role: "*", Amounts: &controlv1.Amounts{Cpus: 1000, Memory: 64000, Disk: 10000, Custom: map[string]int64{"licences": 1000}}, Ports: []*controlv1.Range{{Begin: 100, End: 109}}},
			{Role: "batch", Amounts: &controlv1.Amounts{Custom: map[string]int64{"licences": 2000}}, Ports: []*controlv1.Range{{Begin: 200, End: 201}}},
			{Role: "web", Amounts: &controlv1.Amounts{Cpus: 4000}},
		},
		Allocated: &controlv1.Load{Amounts: task.GetAmounts(), Ports: 2},
	}})
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
