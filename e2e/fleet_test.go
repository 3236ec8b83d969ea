package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tender-scheduler/tender/client"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localcluster"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testing/mesostap"
	"github.com/tender-scheduler/tender/internal/testing/realmesos"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// fleet is a site with two replicas of each service and a Postgres of its own, all of
// which a test may break.
type fleet struct {
	*site
	queues, brokers, launchers []*replica
	cluster                    breakable
	// faults is cluster, or nil on real Mesos.
	faults   *localcluster.Faults
	postgres *dbtest.Cluster
}

// breakable is the faults that both the local cluster and real Mesos have.
type breakable interface {
	RestartMaster() error
	Reboot(hostname string) error
	Partition(hostname string) error
	Heal(hostname string) error
}

var localAgents = []string{"agent1", "agent2", "agent3"}

// replica is a service at fixed addresses.
type replica struct {
	*process
	line   []string
	relays map[string]*relay // by flag
}

func newReplica(t *testing.T, line []string, listeners ...string) *replica {
	t.Helper()
	r := &replica{line: line, relays: map[string]*relay{}}
	for _, flag := range listeners {
		r.line, r.relays[flag] = append(r.line, "--"+flag, anyPort), newRelay(t)
	}
	if line[0] == "job-queue" { // A task stores its outputs at the address that it was launched with.
		r.line = append(r.line, "--advertise", "http://"+r.relays["listen"].address)
	}
	r.start(t)
	return r
}

func (r *replica) start(t *testing.T) {
	t.Helper()
	r.process = spawn(t, r.line...)
	for flag, relay := range r.relays {
		relay.point(r.address(flag))
	}
}

func (r *replica) stop(signal syscall.Signal) {
	for _, relay := range r.relays {
		relay.point("")
	}
	r.signal(signal)
	r.wait()
}

func addresses(replicas []*replica, flag string) string {
	var all []string
	for _, r := range replicas {
		all = append(all, r.relays[flag].address)
	}
	return strings.Join(all, ",")
}

func openFleet(t *testing.T) *fleet {
	t.Helper()
	return openFleetOn(t, dbtest.NewCluster)
}

func openFleetOn(t *testing.T, postgres func(testing.TB) *dbtest.Cluster) *fleet {
	t.Helper()
	t.Parallel()
	f := &fleet{site: &site{t: t, ctx: testkit.Context(t)}, postgres: postgres(t)}
	f.startMesos()
	for range 2 {
		f.brokers = append(f.brokers, newReplica(t, []string{"offer-broker", "--mesos", f.tap.URL}, "listen"))
	}
	brokers := addresses(f.brokers, "listen")
	for range 2 {
		line := []string{"job-queue", "--database", f.postgres.URL(), "--offer-broker", brokers}
		f.queues = append(f.queues, newReplica(t, line, "listen", "control-listen"))
	}
	for range 2 {
		line := []string{"launcher", "--job-queue", addresses(f.queues, "control-listen"), "--offer-broker", brokers}
		f.launchers = append(f.launchers, newReplica(t, line, "listen"))
	}
	for _, r := range f.services() {
		awaitProbe(t, r.process, "ok")
	}
	f.Client = testkit.Must(client.New(addresses(f.queues, "listen")))
	t.Cleanup(func() { f.Close() })
	f.awaitEpochAfter(0)
	return f
}

func (f *fleet) services() []*replica { return slices.Concat(f.queues, f.brokers, f.launchers) }

func (f *fleet) startMesos() {
	if realMesos != "" {
		cluster := startRealMesos(f.t, realmesos.Config{Agents: slices.Repeat([][]string{{"--resources=cpus:1.1;mem:1024"}}, len(localAgents))})
		f.cluster, f.tap = cluster, mesostap.Start(f.t, cluster.Address)
		return
	}
	f.faults = localcluster.NewFaults()
	f.cluster = f.faults
	cfg := localcluster.Config{Dir: f.t.TempDir(), Faults: f.faults, AgentTimeout: 500 * time.Millisecond, HeartbeatInterval: time.Second}
	for range localAgents {
		cfg.Agents = append(cfg.Agents, testkit.Must(localcluster.ParseAgent("cpus:1.1;mem:1024")))
	}
	listener := testkit.Listen(f.t)
	testkit.Background(f.t, func(ctx context.Context) error { return localcluster.Run(ctx, listener, cfg) })
	f.tap = mesostap.Start(f.t, listener.Addr().String())
}

func (s *site) framework() *tenderv1.Framework {
	return testkit.Must(s.Framework.GetFramework(s.ctx, &tenderv1.GetFrameworkRequest{})).GetFramework()
}

// awaitEpochAfter waits for a subscription under a later epoch, and returns that.
func (s *site) awaitEpochAfter(epoch int64) (later int64) {
	testkit.Eventually(s.t, func() error {
		framework := s.framework()
		if later = framework.GetEpoch(); later <= epoch || framework.GetState() != tenderv1.FrameworkState_FRAMEWORK_STATE_SUBSCRIBED {
			return fmt.Errorf("the framework is %v", framework)
		}
		return nil
	})
	return later
}

// leader is the launcher that is subscribed, and its epoch.
func (f *fleet) leader() (leader *replica, epoch int64) {
	testkit.Eventually(f.t, func() error {
		epoch = f.awaitEpochAfter(0)
		for _, leader = range f.launchers {
			if strings.Contains(leader.output.String(), fmt.Sprintf("msg=leading epoch=%d ", epoch)) {
				return nil
			}
		}
		return fmt.Errorf("no launcher has logged epoch %d", epoch)
	})
	return leader, epoch
}
