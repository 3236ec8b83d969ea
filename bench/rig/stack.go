package rig

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"google.golang.org/grpc"

	"github.com/tender-scheduler/tender/client"
	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/platform/dial"
)

// The names of the processes, by which Usage gives their CPU time.
const (
	Postgres    = "Postgres"
	JobQueue    = "job-queue"
	Launcher    = "launcher"
	OfferBroker = "offer-broker"
	Cluster     = "cluster" // with real Mesos, the agent
	Master      = "master"
	Harness     = "harness"
)

// Services are the names of Tender's own processes.
var Services = []string{JobQueue, Launcher, OfferBroker}

const anyPort = "127.0.0.1:0"

// The tokens of an Authenticated stack.
const (
	ViewerToken = "the-token-of-the-viewer"
	adminToken  = "the-token-of-the-admin"
)

// A Stack is one database, and the processes that have been started around it.
type Stack struct {
	// Dir is for files that go with the stack.
	Dir string
	// Database is a URL.
	Database string
	// Master is the URL of the cluster, once that has started.
	Master string
	// Address, Client and Control are the job-queue's, once that has started.
	Address string
	Client  *client.Client
	Control controlv1.SchedulingServiceClient
	// Authenticated has the job-queue authenticate: Client as an admin, and ViewerToken as a viewer.
	Authenticated bool
	// KeepsNoLogs has StartTender give the job-queue no offer-broker.
	KeepsNoLogs bool
	// Released runs the last release's services and CLI. A local cluster is this one's all the same.
	Released bool

	rig       *Rig
	name      string
	broker    string
	control   *grpc.ClientConn
	processes []*Process
	profiled  []*Process // those that write CPU profiles
	cancel    context.CancelCauseFunc
}

// Agents describes a local cluster of identical agents, with 1 GiB for each cpu.
type Agents struct {
	Count, CPUs int
	// Simulated agents start no process: each task succeeds at once.
	Simulated bool
	// Tick is the time between offers. Zero offers at once.
	Tick time.Duration
	// Real has one agent of real Mesos, with its default settings, in place of the local cluster.
	Real bool
}

func (s *Stack) serve(ctx context.Context, name, program string, args ...string) (p *Process, address string, err error) {
	// A cancelled context would kill the process and leave its tasks behind, so only close stops it.
	cmd := s.Command(context.WithoutCancel(ctx), program, append(args, "--listen", anyPort)...)
	cmd.Env = append(cmd.Env, "BENCH_PROFILE="+s.profile(name))
	if name == Cluster {
		cmd.Path = filepath.Join(s.rig.Bin, program)
	}
	if p, err = s.Spawn(name, cmd); err != nil {
		return nil, "", err
	}
	if s.rig.Profiles != "" && filepath.Dir(cmd.Path) == s.rig.Bin {
		s.profiled = append(s.profiled, p)
	}
	address, err = p.address(ctx, "listen")
	return p, address, err
}

// StartCluster starts the local cluster, or real Mesos.
func (s *Stack) StartCluster(ctx context.Context, agents Agents) error {
	if agents.Real {
		return s.startMesos(ctx, agents.CPUs)
	}
	args := []string{
		"cluster", "--data", filepath.Join(s.Dir, "sandboxes"), "--allocation-interval", agents.Tick.String(),
		"--agent", fmt.Sprintf("cpus:%d;mem:%d", agents.CPUs, agents.CPUs*1024), "--agent-copies", strconv.Itoa(agents.Count),
	}
	if agents.Simulated {
		args = append(args, "--simulate", "0s")
	}
	_, address, err := s.serve(ctx, Cluster, "tender", args...)
	s.Master = "http://" + address
	return err
}

// StartJobQueue starts the job-queue, and waits until it is ready.
func (s *Stack) StartJobQueue(ctx context.Context) error {
	args := []string{"--database", s.Database, "--control-listen", anyPort, "--offer-broker="}
	if !s.KeepsNoLogs {
		args = append(args, "--offer-broker="+s.broker)
	}
	var options []client.Option
	if s.Authenticated {
		file := filepath.Join(s.Dir, "access.yaml")
		const users = "users: [{name: admin, role: admin, tokens: [" + adminToken + "]}, {name: viewer, role: viewer, tokens: [" + ViewerToken + "]}]"
		if err := os.WriteFile(file, []byte(users), 0o600); err != nil {
			return err
		}
		args, options = append(args, "--access-file", file), append(options, client.WithToken(adminToken))
	}
	p, address, err := s.serve(ctx, JobQueue, JobQueue, args...)
	if err != nil {
		return err
	}
	control, err := p.address(ctx, "control-listen")
	if err != nil {
		return err
	}
	if s.control, err = dial.Peer(control); err != nil {
		return err
	}
	s.Address, s.Control = address, controlv1.NewSchedulingServiceClient(s.control)
	if s.Client, err = client.New(address, options...); err != nil {
		return err
	}
	return Await(ctx, func() (bool, error) { return isReady(ctx, "http://"+address+"/readyz") })
}

func isReady(ctx context.Context, url string) (bool, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return false, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false, err
	}
	return resp.StatusCode == http.StatusOK, resp.Body.Close()
}

// StartLauncher starts the cluster, the offer-broker and the launcher, and waits for the
// subscription. The job-queue must have started.
func (s *Stack) StartLauncher(ctx context.Context, agents Agents) error {
	if err := s.startBroker(ctx, agents); err != nil {
		return err
	}
	if _, _, err := s.serve(ctx, Launcher, Launcher, "--job-queue", s.control.Target(), "--offer-broker", s.broker); err != nil {
		return err
	}
	return Await(ctx, func() (bool, error) {
		resp, err := s.Client.Framework.GetFramework(ctx, &tenderv1.GetFrameworkRequest{})
		return resp.GetFramework().GetState() == tenderv1.FrameworkState_FRAMEWORK_STATE_SUBSCRIBED, err
	})
}

func (s *Stack) startBroker(ctx context.Context, agents Agents) (err error) {
	if s.broker != "" {
		return nil
	} else if err := s.StartCluster(ctx, agents); err != nil {
		return err
	}
	_, s.broker, err = s.serve(ctx, OfferBroker, OfferBroker, "--mesos", s.Master)
	return err
}

// StartTender starts the cluster and the three services.
func (s *Stack) StartTender(ctx context.Context, agents Agents) error {
	if err := s.startBroker(ctx, agents); err != nil {
		return err
	}
	if err := s.StartJobQueue(ctx); err != nil {
		return err
	}
	return s.StartLauncher(ctx, agents)
}

// Vacuum does now what autovacuum would do while another stack is measured.
func (s *Stack) Vacuum(ctx context.Context) error { return execute(ctx, s.Database, "VACUUM ANALYZE") }

// close stops the processes, and deletes the database and the files.
func (s *Stack) close() error {
	var errs []error
	if s.Client != nil {
		errs = append(errs, s.Client.Close(), s.control.Close())
	}
	for _, p := range s.processes {
		for _, line := range p.warnings() {
			fmt.Fprintf(s.rig.Warnings, "%s: %s: %s\n", s.name, p.name, line)
		}
	}
	for _, p := range slices.Backward(s.processes) {
		errs = append(errs, p.stop())
	}
	return errors.Join(append(errs, s.rig.postgres.drop(context.Background(), s.name), os.RemoveAll(s.Dir))...)
}
