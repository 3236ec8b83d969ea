package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/tender-scheduler/tender/client"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/platform/trust/trusttest"
	"github.com/tender-scheduler/tender/internal/testing/mesostap"
	"github.com/tender-scheduler/tender/internal/testing/realmesos"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	"github.com/tender-scheduler/tender/internal/yamlproto"
)

const anyPort = "127.0.0.1:0"

// site is an installation of Tender, with a tap between it and Mesos.
type site struct {
	*client.Client
	t   *testing.T
	ctx context.Context
	tap *mesostap.Tap
	// database is its URL.
	database string

	queue, broker, launcher *process
	launcherFlags           []string
}

// open starts a site. The flags go to the local cluster, if it has one.
func open(t *testing.T, clusterFlags ...string) *site {
	t.Helper()
	return openWith(t, nil, clusterFlags...)
}

func openWith(t *testing.T, launcherFlags []string, clusterFlags ...string) *site {
	t.Helper()
	t.Parallel()
	t.TempDir() // all are removed when the first would be, which must be after the tasks that write there have ended
	return openOn(t, tapMesos(t, clusterFlags...), launcherFlags)
}

// openOn starts the services. The job-queue also gets the variables.
func openOn(t *testing.T, tap *mesostap.Tap, launcherFlags []string, variables ...string) *site {
	t.Helper()
	s := &site{t: t, ctx: testkit.Context(t), tap: tap, database: dbtest.New(t), launcherFlags: launcherFlags}
	s.broker = spawn(t, "offer-broker", "--mesos", s.tap.URL, "--listen", anyPort)
	s.queue = spawn(t, append(variables, "TENDER_DATABASE="+s.database, "job-queue", "--secret-key-file", trusttest.SecretKeyFile(t, "key"),
		"--listen", anyPort, "--control-listen", anyPort, "--offer-broker", s.broker.address("listen"))...)
	s.startLauncher()
	s.Client = testkit.Must(client.New(s.queue.address("listen")))
	t.Cleanup(func() { s.Close() })
	return s
}

// noTick leaves a revive as the only way to get offers.
const noTick = "--allocation-interval=1h"

func tapMesos(t *testing.T, clusterFlags ...string) *mesostap.Tap {
	t.Helper()
	if realMesos == "" {
		line := []string{"tender", "cluster", "--listen", anyPort, "--agent", "cpus:2;mem:1024@rack:a", "--agent", "cpus:2;mem:1024@rack:b"}
		return mesostap.Start(t, spawn(t, append(line, clusterFlags...)...).address("listen"))
	}
	var masterFlags []string
	var tick string
	if i := slices.Index(clusterFlags, "--roles"); i >= 0 {
		masterFlags = []string{"--roles=" + clusterFlags[i+1]}
	}
	if slices.Contains(clusterFlags, noTick) { // no test depends on the others there
		tick = "1hrs"
	}
	return mesostap.Start(t, startRealMesos(t, realmesos.Config{MasterFlags: masterFlags, Tick: tick, Agents: [][]string{
		{"--resources=cpus:2;mem:1024", "--attributes=rack:a"}, {"--resources=cpus:2;mem:1024", "--attributes=rack:b"},
	}}).Address)
}

func startRealMesos(t *testing.T, cfg realmesos.Config) *realmesos.Cluster {
	t.Helper()
	cfg.Bin = realMesos
	return realmesos.Start(t, cfg)
}

func (s *site) startLauncher() {
	line := []string{"launcher", "--job-queue", s.queue.address("control-listen"), "--offer-broker", s.broker.address("listen"), "--listen", anyPort}
	s.launcher = spawn(s.t, append(line, s.launcherFlags...)...)
	awaitProbe(s.t, s.launcher, "ok")
}

func (s *site) stopLauncher() {
	s.launcher.signal(syscall.SIGTERM)
	same(s.t, "the launcher's exit code", s.launcher.wait(), 0)
}

// awaitProbe waits until a service's /readyz says something.
func awaitProbe(t *testing.T, service *process, want string) {
	t.Helper()
	address := service.address("listen")
	testkit.Eventually(t, func() error {
		resp, err := http.Get("http://" + address + "/readyz")
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		text, err := io.ReadAll(resp.Body)
		if (resp.StatusCode == http.StatusOK) != (want == "ok") || !strings.Contains(string(text), want) {
			return fmt.Errorf("/readyz says %s %q (%w), not %q", resp.Status, text, err, want)
		}
		return nil
	})
}

// spec reads YAML fields. Tasks are small unless the fields give resources.
func spec(fields string) *tenderv1.JobSpec {
	var spec tenderv1.JobSpec
	if err := testkit.Must(yamlproto.Parse([]byte("{" + fields + "}")))[0].Unmarshal(&spec); err != nil {
		panic(err)
	}
	if spec.Resources == nil {
		spec.Resources = &tenderv1.Resources{Cpus: new(0.1), Memory: "32MiB"}
	}
	return &spec
}

func (s *site) submit(fields string) string {
	return testkit.Must(s.Submit(s.ctx, spec(fields))).GetId()
}

func (s *site) wait(id string) *tenderv1.Job { return testkit.Must(s.Wait(s.ctx, id)) }

// succeed runs a job, and returns its id.
func (s *site) succeed(fields string) string {
	s.t.Helper()
	id := s.submit(fields)
	s.awaitSuccess(id)
	return id
}

func (s *site) awaitSuccess(id string) {
	s.t.Helper()
	if job := s.wait(id); job.GetState() != tenderv1.JobState_JOB_STATE_SUCCEEDED {
		s.t.Fatalf("job %s is %v: %v", id, job.GetState(), s.tasks(id))
	}
}

func (s *site) putQueue(queue *tenderv1.Queue) {
	testkit.Must(s.Queues.PutQueue(s.ctx, &tenderv1.PutQueueRequest{Queue: queue}))
}

func (s *site) tasks(id string) (tasks []*tenderv1.Task) {
	for task, err := range s.ListTasks(s.ctx, &tenderv1.ListTasksRequest{Id: id}) {
		tasks = append(tasks, testkit.Must(task, err))
	}
	return tasks
}

func (s *site) events(req *tenderv1.WatchEventsRequest) (events []*tenderv1.Event) {
	req.StoredOnly = true
	for event, err := range s.Watch(s.ctx, req) {
		events = append(events, testkit.Must(event, err))
	}
	return events
}

func (s *site) stdout(id string, index int32) string {
	var text strings.Builder
	for piece, err := range s.ReadLog(s.ctx, &tenderv1.ReadLogRequest{Id: id, Index: index}) {
		text.Write(testkit.Must(piece, err).GetData())
	}
	return text.String()
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
