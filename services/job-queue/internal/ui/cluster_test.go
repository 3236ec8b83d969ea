//go:build browser

package ui_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/chromedp/chromedp/kb"
	"google.golang.org/protobuf/types/known/timestamppb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localcluster"
	"github.com/tender-scheduler/tender/internal/local/localstack"
	"github.com/tender-scheduler/tender/internal/testing/testkit"

	jobqueue "github.com/tender-scheduler/tender/services/job-queue"
)

func TestALostAgentLeavesTrueFigures(t *testing.T) {
	t.Parallel()
	faults := localcluster.NewFaults()
	u := startStack(t, localstack.Config{Cluster: localcluster.Config{Agents: agents(3), Faults: faults, AgentTimeout: time.Second}})
	u.submit("count: 12, command: sleep 600")
	u.open("/ui/agents")
	u.await("[...document.querySelectorAll('tbody tr')].filter(row => row.textContent.includes('4 of 4') && row.textContent.includes('job 1 ×4')).length === 3")
	u.call(http.MethodPost, "/v1/agents/agent3:drain", "{reason: new <disk>, grace: 1h}")
	testkit.Must(0, faults.Partition("agent2"))
	u.sees("tbody tr:nth-child(1)", "LostMissing from Mesos since")
	u.sees("tbody tr:nth-child(1)", "Had 4 tasks")
	u.sees("tbody tr:nth-child(2)", ": new <disk>What still runs is killed at")
	u.open("/ui/")
	u.sees(".tile", "CPUs8 of 8")
	u.sees(".tile", "4 of them on lost agents")
	u.sees("tr[data-key=default]", "100% · due 100%")
}

func TestAnOutageIsAGapInTheChart(t *testing.T) {
	u := start(t)
	// Ten minutes ago: in use, then stale, then with no agent, then in use again.
	busy := &tenderv1.Usage{Agents: 1, Size: &tenderv1.Quantities{Cpus: 4}, Used: &tenderv1.Quantities{Cpus: 2}, Shares: map[string]*tenderv1.Share{"film": {Held: 0.5}}}
	stale := &tenderv1.Usage{Agents: 1, Size: &tenderv1.Quantities{Cpus: 4}, Used: &tenderv1.Quantities{Cpus: 4}, Stale: true}
	none := &tenderv1.Usage{Size: &tenderv1.Quantities{}, Used: &tenderv1.Quantities{}}
	for i, sample := range []*tenderv1.Usage{busy, busy, stale, busy, none, busy} {
		tick := time.Now().Unix()/15 - 40 + int64(i)
		sample.Time = timestamppb.New(time.Unix(15*tick, 0))
		u.sql(fmt.Sprintf(`INSERT INTO usage_samples VALUES (%d, %d, '\x%x') ON CONFLICT DO NOTHING`, tick%5760, tick, testkit.Must(proto.Marshal(sample))))
	}
	u.open("/ui/usage?span=15m")
	for _, chart := range []string{"Use of the cluster", "Share of film"} {
		u.await(fmt.Sprintf("(c => c?.querySelectorAll('polyline.line0').length === 4 && c.ariaLabel.includes('at most 50%%'))(document.querySelector(\"[aria-label='%s'] .chart\"))", chart))
	}
}

func TestUseIsSummedByLabel(t *testing.T) {
	u := start(t)
	u.submit("command: sleep 600, labels: {team: <film>}")
	u.open("/ui/jobs/1")
	u.sees("#state", "Running")
	u.open("/ui/usage")
	u.sees("[aria-label='Share of default'] figcaption", "Held25%")
	u.tabTo("input[name=key]")
	u.press("team" + kb.Enter)
	u.sees("[aria-label='Hours held'] tbody", "<film>")
}

func TestAPausedQueueShowsItsBacklog(t *testing.T) {
	u := start(t)
	u.call(http.MethodPut, "/v1/queues/paused", "paused: true")
	u.submit("queue: paused, count: 7, command: x")
	u.open("/ui/")
	u.sees("tr[data-key=paused]", "7‖Paused0% · due 0%")
	u.submit("count: 7, command: sleep 600")
	u.sees("tr[data-key=default]", "100% · due 100%")
}

func TestASchedulesPageSaysWhyATimeWasSkipped(t *testing.T) {
	u := start(t)
	u.call(http.MethodPut, "/v1/schedules/often", "{every: 1s, jobs: [{command: sleep 600}]}")
	u.open("/ui/schedules")
	u.sees("tr[data-key=often]", "SkippedThe last run had not ended")
	u.click("tbody a", "often")
	u.sees("[aria-label=Runs] tr[data-key='1']", "RunningJob 1")
	u.await("document.querySelectorAll('[data-key=\"Next times\"] time').length === 5")
	u.call(http.MethodPost, "/v1/schedules/often:pause", "")
	u.sees(".heading", "Paused")
}

func TestTheReferencesExamplesWork(t *testing.T) {
	u := start(t)
	u.open("/ui/api")
	u.sees("#JobService_SubmitJob", "Body: one JobSpec, as it is")
	u.await("![...document.querySelectorAll('#JobService_SubmitJob td code')].some(name => name.textContent === 'spec')")
	for example := range strings.SplitSeq(u.value("[...document.querySelectorAll('.example')].map(e => e.textContent).join('\\0')"), "\x00") {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", `curl() { command curl --noproxy '*' --fail-with-body "$@"; }; `+example)
		cmd.Dir = t.TempDir()
		if !strings.Contains(example, u.origin) {
			t.Fatalf("this is not for the page's own server: %s", example)
		} else if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s\n%v: %s", example, err, out)
		}
	}
	u.open("/ui/jobs?name=uploaded")
	u.click("tbody a", "uploaded")
	u.sees(".log", "hello from an upload")
}

func TestTheSparkListenerLeadsToItsDrivers(t *testing.T) {
	spark := testkit.Listen(t)
	u := startWith(t, jobqueue.Config{Spark: jobqueue.SparkConfig{Listener: spark}})
	u.origin = "http://" + spark.Addr().String()
	u.submit("command: 'true'")
	u.call(http.MethodPost, u.origin+"/v1/submissions/create", `{"action": "CreateSubmissionRequest", "clientSparkVersion": "3.5.5",
		"appResource": "local:///pi.jar", "mainClass": "Pi", "appArgs": [], "environmentVariables": {},
		"sparkProperties": {"spark.app.name": "pi", "spark.mesos.executor.home": "/nowhere"}}`)
	u.open("/")
	u.sees("tbody code", "driver-")
	u.await("document.querySelectorAll('tbody tr').length === 1")
	id := u.value("document.querySelector('tbody code').textContent")
	u.tabTo("input[name=id]")
	u.press(id + kb.Enter)
	u.sees("[aria-label=Summary]", "Submission id"+id)
}
