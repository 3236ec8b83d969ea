//go:build upgrade

package e2e

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tender-scheduler/tender/client"
	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localdb"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/platform/dial"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// The last release fills a --data directory, as upgrade_fill_test.go says. This release must
// then show the same through the API, and finish the work.
func TestUpgradeOpensAllThatTheLastReleaseStored(t *testing.T) {
	t.Parallel()
	d := &dataDir{t: t, root: t.TempDir(), ids: map[string]string{}, ends: map[string]tenderv1.JobState{}}
	_, first := d.startDev(released(t, "tender"))
	terminate(first)
	d.storeHistory()
	d.storeWork()

	postgres := d.startPostgres()
	running := d.startOldQueue()
	d.storeWhatIsUnderWay(running)
	d.checkNothingIsLeftOut()
	before, usage := running.everything(), running.usageHistory()

	upgraded := connect(t, startQueue(t, "job-queue", d.database))
	restarted := d.startOldQueue()
	for _, old := range []*oldQueue{running, restarted} {
		old.checkFenced(d.ids["leased pool"])
	}
	restarted.queue.await("cannot sample the usage.*an older job-queue may not write")
	same(t, "what the API shows", upgraded.everything(), before)
	same(t, "the history of usage", upgraded.usageHistory()[:len(usage)], usage)
	terminate(running.queue, restarted.queue, upgraded.queue)
	d.sql("DROP FUNCTION hold_back CASCADE")
	same(t, "stopping Postgres", postgres.Stop(), nil)

	d.finishWork()
	d.startDev("tender", "--retention", "1s")
	d.awaitRows("expired_jobs WHERE id = 1", false)
	d.awaitRows("attempts WHERE job_id = 1", false)
}

// dataDir is the --data of `tender dev`, and what the test knows of its content.
type dataDir struct {
	t        *testing.T
	root     string // holds the directory, and the files that its tasks use
	database string
	// By the jobs' names: their ids, and the state that each must come to.
	ids  map[string]string
	ends map[string]tenderv1.JobState
	// spareUpload holds inputs that no job names.
	spareUpload string
}

func (d *dataDir) path(name string) string { return filepath.Join(d.root, name) }

func (d *dataDir) write(name, text string) (path string) {
	same(d.t, "writing "+name, os.WriteFile(d.path(name), []byte(text), 0o600), nil)
	return d.path(name)
}

func (d *dataDir) startDev(program string, flags ...string) (*site, *process) {
	line := []string{program, "dev", "--listen", anyPort, "--data", d.path("data"), "--rest-for", "0s"}
	for _, agent := range []string{"cpus:8;mem:8192@rack:a", "cpus:1;mem:256@rack:b", "cpus:1;mem:256@rack:c", "cpus:1;mem:256@rack:d"} {
		line = append(line, "--agent", agent)
	}
	dev := spawn(d.t, append(line, flags...)...)
	s := &site{t: d.t, ctx: testkit.Context(d.t), Client: testkit.Must(client.New(dev.await(`ready at (\S+)\.`)))}
	d.t.Cleanup(func() { s.Close() })
	return s, dev
}

// startPostgres opens the database while no `tender dev` runs. Its URL is the same when one does.
func (d *dataDir) startPostgres() *localdb.Server {
	postgres := testkit.Must(localdb.Start(d.t.Context(), localdb.Config{Dir: d.path("data/postgres")}))
	d.t.Cleanup(func() { _ = postgres.Stop() }) // the test reports its first Stop
	d.database = postgres.URL()
	return postgres
}

// sql returns how many rows a statement found or changed.
func (d *dataDir) sql(statement string) int64 {
	conn := testkit.Must(pgx.Connect(d.t.Context(), dbtest.ByHand(d.database)))
	defer conn.Close(d.t.Context())
	return testkit.Must(conn.Exec(d.t.Context(), statement)).RowsAffected()
}

func (d *dataDir) awaitRows(from string, want bool) {
	d.t.Helper()
	testkit.Eventually(d.t, func() error {
		if rows := d.sql("SELECT FROM " + from); (rows > 0) != want {
			return fmt.Errorf("%d rows in %s", rows, from)
		}
		return nil
	})
}

func collect[M proto.Message](items iter.Seq2[M, error]) (all []M) {
	for item, err := range items {
		all = append(all, testkit.Must(item, err))
	}
	return all
}

// texts compare far quicker than thousands of messages do.
func texts[M proto.Message](messages ...M) (all []string) {
	for _, message := range messages {
		all = append(all, prototext.MarshalOptions{}.Format(message))
	}
	return all
}

// everything is all that the API shows, but for explanations, which are not stored.
func (s *site) everything() map[string][]string {
	unexplained := func(job *tenderv1.Job) *tenderv1.Job {
		job.WaitCause, job.WaitReason, job.Warnings = 0, "", nil
		return job
	}
	queues := testkit.Must(s.Queues.ListQueues(s.ctx, &tenderv1.ListQueuesRequest{})).GetQueues()
	for _, queue := range queues {
		queue.Share = nil // It is computed, and the last release had none.
	}
	all := map[string][]string{
		"framework": texts(s.framework()),
		"queues":    texts(queues...),
		"agents":    texts(withoutJobs(testkit.Must(s.ListAgents(s.ctx)).GetAgents())...),
		"events":    texts(untitled(s.events(&tenderv1.WatchEventsRequest{}))...),
	}
	for _, job := range collect(s.ListJobs(s.ctx, &tenderv1.ListJobsRequest{})) {
		id, name := job.GetId(), fmt.Sprintf("job %s, %s", job.GetId(), job.GetSpec().GetName())
		all[name], all[name+": tasks"] = texts(unexplained(job)), texts(s.tasks(id)...)
		if job.GetSpec().GetExecutor() != nil {
			all[name+": results"] = s.storedResults(id)
		}
		if job.GetSpec().GetPool() != nil {
			pool := testkit.Must(s.GetPool(s.ctx, id))
			unexplained(pool.GetJob())
			all[name+": pool"], all[name+": workers"] = texts(pool), texts(collect(s.ListWorkers(s.ctx, id))...)
		}
	}
	return all
}

// storedResults does without the client library, which asks for what the last release does not know.
func (s *site) storedResults(id string) (all []string) {
	for stream := testkit.Must(s.Executors.ReadResults(s.ctx, &tenderv1.ReadResultsRequest{Id: id})); ; {
		page, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return all
		}
		all = append(all, texts(testkit.Must(page, err).GetResults()...)...)
	}
}

func (s *site) dial(flag string) *grpc.ClientConn {
	conn := testkit.Must(dial.Any(s.queue.address(flag)))
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

func (s *site) usageHistory() []string {
	req := &tenderv1.GetUsageHistoryRequest{Span: durationpb.New(time.Hour)}
	return texts(testkit.Must(tenderv1.NewUsageServiceClient(s.dial("listen")).GetUsageHistory(s.ctx, req)).GetSamples()...)
}

// checkFenced tries a write of each kind: with the write lock, with the submit lock, and with neither.
func (q *oldQueue) checkFenced(leasedPool string) {
	failure := func(_ any, err error) error { return err }
	epoch := q.framework().GetEpoch()
	for method, err := range map[string]error{
		"SubmitJob":    failure(q.Submit(q.ctx, spec("command: x"))),
		"KillJob":      failure(q.Jobs.KillJob(q.ctx, &tenderv1.KillJobRequest{Id: leasedPool})),
		"RenewPool":    failure(q.Pools.RenewPool(q.ctx, &tenderv1.RenewPoolRequest{Id: leasedPool})),
		"PutUpload":    failure(q.UploadInputs(q.ctx, inputs("refused"))),
		"AcquireLease": failure(q.control.AcquireLease(q.ctx, &controlv1.AcquireLeaseRequest{Holder: "old"})),
		"RenewLease":   failure(q.control.RenewLease(q.ctx, &controlv1.RenewLeaseRequest{Epoch: epoch})),
		"PutView":      failure(q.control.PutView(q.ctx, &controlv1.PutViewRequest{Epoch: epoch, View: &controlv1.View{}})),
	} {
		if err == nil {
			q.t.Fatalf("the old job-queue took %s", method)
		}
		q.queue.await("/" + method + " .*an older job-queue may not write")
	}
}

func (d *dataDir) finishWork() {
	t := d.t
	d.write("upgraded", "")
	s, dev := d.startDev("tender")
	defer terminate(dev)
	server := "TENDER_SERVER=" + dev.await(`ready at (\S+)\.`)

	same(t, "the job of an idempotency key", s.submit("name: keyed, "+keyed), d.ids["keyed"])
	s.awaitReason(d.ids["paused"], "paused")
	s.putQueue(&tenderv1.Queue{Name: "paused"})
	for _, host := range []string{"agent2", "agent3"} {
		testkit.Must(s.Agents.UncordonAgent(s.ctx, &tenderv1.UncordonAgentRequest{Hostname: host}))
	}
	s.wait(d.ids["map"])
	resumed := spawn(t, server, "tender", "map", "--resume", d.ids["map"])
	same(t, "map's exit code", resumed.wait(), 0)
	same(t, "map's answers", answersOf(resumed), "101\n102\n103\n104\n105\n106\n")
	same(t, "the lines that map's command answered", slices.Sorted(strings.FieldsSeq(string(testkit.Must(os.ReadFile(d.path("answered")))))),
		[]string{"1", "2", "3", "4", "5", "6"})

	for name, want := range d.ends {
		testkit.Eventually(t, func() error {
			if job := s.job(d.ids[name]); job.GetState() != want {
				return fmt.Errorf("%q is not %v: %v", name, want, job)
			}
			return nil
		})
	}
	for name, want := range map[string]string{
		"succeeded": "kept\n", "unacknowledged": "ended\n", "secrets": "hunter2 hunter3\n", "upload": "packed\n",
	} {
		same(t, "the output of "+name, s.stdout(d.ids[name], 0), want)
	}
	for name, want := range map[string][]string{
		"unacknowledged": {"SUCCEEDED"}, "running": {"LOST", "SUCCEEDED"}, "at most once": {"LOST"},
		"ready": {"EXITED", "SUCCEEDED"}, "short backoff": {"EXITED", "SUCCEEDED"}, "long backoff": {"EXITED"},
	} {
		same(t, "the attempts of "+name, outcomes(s.tasks(d.ids[name])[0]), want)
	}
	same(t, "results", s.results(d.ids["waiting inputs"]), []string{"x\n", "y\n"})
	same(t, "results of the spare upload", s.results(s.succeed("executor: {}, command: cat, input_upload: "+d.spareUpload)), []string{"spare\n"})
	for name, workers := range map[string]int32{"leased pool": 1, "shrunk pool": 1, "elastic pool": 1} {
		s.awaitCounts(d.ids[name], func(c *tenderv1.TaskCounts) bool { return c.GetFailed() > 0 && c.GetRunning() == workers })
	}
	s.awaitReason(d.ids["crashed pool"], "next worker in")
	s.awaitReason(d.ids["cordoned"], "cordoned")
	for _, left := range []string{"sweeps", "live_tasks WHERE job_id = " + d.ids["stop sweep"], "job_secrets WHERE key_id = ''"} {
		d.awaitRows(left, false)
	}
}

// untitled leaves out what the last release did not tell of an event's job.
func untitled(events []*tenderv1.Event) []*tenderv1.Event {
	for _, event := range events {
		event.Name, event.Owner, event.Labels = "", "", nil
	}
	return events
}

// withoutJobs does the same for agents.
func withoutJobs(agents []*tenderv1.Agent) []*tenderv1.Agent {
	for _, agent := range agents {
		agent.Jobs = nil
	}
	return agents
}
