package e2e

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/platform/trust"
	"github.com/tender-scheduler/tender/internal/platform/trust/trusttest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func (p *process) scrape() string { return p.scrapeBy(http.DefaultClient, "http") }

func (p *process) scrapeBy(client *http.Client, scheme string) string {
	resp, err := client.Get(scheme + "://" + p.address("listen") + "/metrics")
	same(p.t, "scraping", err, nil)
	defer resp.Body.Close()
	return string(testkit.Must(io.ReadAll(resp.Body)))
}

// samples has each of Tender's series as it is written, such as `name{label="value"}`.
func (p *process) samples() map[string]float64 {
	samples := map[string]float64{}
	for line := range strings.Lines(p.scrape()) {
		if series, value, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(series, "tender_") {
			samples[series] = testkit.Must(strconv.ParseFloat(value, 64))
		}
	}
	return samples
}

func (p *process) awaitSamples(want map[string]float64) {
	p.t.Helper()
	testkit.Eventually(p.t, func() error {
		samples := p.samples()
		for series, value := range want {
			if got, ok := samples[series]; !ok || got != value {
				return fmt.Errorf("%s is %v (there: %v), not %v", series, got, ok, value)
			}
		}
		return nil
	})
}

func TestMetricsFollowJobs(t *testing.T) {
	s := open(t)
	s.putQueue(&tenderv1.Queue{Name: "held", Paused: true, MaxPending: 2_000_000})
	held := s.submit(`command: "true", queue: held, count: 1000000`)
	s.succeed(`command: "true", count: 3`)
	s.wait(s.submit(`command: "exit 3", retry: {limit: 1, backoff: 1ms}`))
	s.submit(`command: "exit 3", count: 2, retry: {limit: 1, backoff: 1h, max_backoff: 1h}`)
	s.startSleeper("")
	_, err := s.Get(s.ctx, "999")
	same(t, "a missing job is an error", err != nil, true)

	s.queue.awaitSamples(map[string]float64{
		`tender_postgres_up`:                                               1,
		`tender_framework_state{state="subscribed"}`:                       1,
		`tender_framework_state{state="disconnected"}`:                     0,
		`tender_queue_waiting_tasks{queue="held"}`:                         1_000_000,
		`tender_queue_retrying_tasks{queue="held"}`:                        0,
		`tender_queue_max_waiting_tasks{queue="held"}`:                     2_000_000,
		`tender_queue_paused{queue="held"}`:                                1,
		`tender_queue_waiting_tasks{queue="default"}`:                      2,
		`tender_queue_retrying_tasks{queue="default"}`:                     2,
		`tender_queue_running_tasks{queue="default"}`:                      1,
		`tender_queue_oldest_wait_seconds{queue="default"}`:                0,
		`tender_jobs_submitted_total{queue="default"}`:                     4,
		`tender_jobs_ended_total{queue="default",state="succeeded"}`:       1,
		`tender_jobs_ended_total{queue="default",state="failed"}`:          1,
		`tender_attempts_assigned_total{queue="default"}`:                  8,
		`tender_attempts_ended_total{outcome="succeeded",queue="default"}`: 3,
		`tender_attempts_ended_total{outcome="exited",queue="default"}`:    4,
		`tender_attempts_ended_total{outcome="lost",queue="default"}`:      0,
		`tender_task_wait_seconds_count{queue="default"}`:                  7,
		`tender_attempt_launch_seconds_count{queue="default"}`:             8,

		`tender_calls_total{code="OK",method="tender.v1.JobService/SubmitJob"}`:    5,
		`tender_calls_total{code="NotFound",method="tender.v1.JobService/GetJob"}`: 1,
	})
	s.launcher.awaitSamples(map[string]float64{
		`tender_launcher_leading`: 1, `tender_launcher_peer_up{peer="job-queue"}`: 1, `tender_launcher_peer_up{peer="offer-broker"}`: 1,
	})
	s.broker.awaitSamples(map[string]float64{`tender_mesos_up`: 1, `tender_mesos_subscriptions`: 1})
	for service, series := range map[*process][]string{
		s.queue:    {`tender_lease_epoch`, `tender_queue_oldest_wait_seconds{queue="held"}`, `tender_task_wait_seconds_sum{queue="default"}`},
		s.launcher: {`tender_round_duration_seconds_sum`},
		s.broker:   {`tender_offers_ended_total{outcome="used"}`, `tender_offers_ended_total{outcome="declined"}`, `tender_mesos_calls_total{call="ACCEPT",result="ok"}`},
	} {
		for _, name := range series {
			same(t, name+" is above 0", service.samples()[name] > 0, true)
		}
	}
	testkit.Eventually(t, func() error {
		got := s.broker.samples()
		if got[`tender_offers_received_total`] != got[`tender_offers_ended_total{outcome="used"}`]+got[`tender_offers_ended_total{outcome="declined"}`] {
			return fmt.Errorf("the offers do not add up: %v", got)
		}
		return nil
	})

	testkit.Must(s.Jobs.KillJob(s.ctx, &tenderv1.KillJobRequest{Id: held}))
	s.queue.awaitSamples(map[string]float64{`tender_jobs_ended_total{queue="held",state="killed"}`: 1})
	same(t, "a queue's series", strings.Count(s.queue.scrape(), `queue="held"`), 54)
	testkit.Must(s.Queues.DeleteQueue(s.ctx, &tenderv1.DeleteQueueRequest{Name: "held"}))
	same(t, "a deleted queue's series", strings.Count(s.queue.scrape(), `queue="held"`), 0)

	s.broker.kill()
	s.launcher.awaitSamples(map[string]float64{`tender_launcher_peer_up{peer="job-queue"}`: 1, `tender_launcher_peer_up{peer="offer-broker"}`: 0})
	s.queue.awaitSamples(map[string]float64{`tender_framework_state{state="disconnected"}`: 1})
}

func TestMetricsOfReplicasAgreeOrAddUp(t *testing.T) {
	t.Parallel()
	line := []string{"TENDER_DATABASE=" + dbtest.New(t), "job-queue", "--listen", anyPort, "--control-listen", anyPort, "--offer-broker", ""}
	first, second := spawn(t, line...), spawn(t, line...)
	connect(t, first).submit(`command: "true", count: 5`)
	for replica, submitted := range map[*process]float64{first: 1, second: 0} {
		replica.awaitSamples(map[string]float64{`tender_queue_waiting_tasks{queue="default"}`: 5, `tender_jobs_submitted_total{queue="default"}`: submitted})
	}
}

func TestMetricsSayWhatIsAway(t *testing.T) {
	t.Parallel()
	away := testkit.Listen(t)
	go func() {
		for conn, err := away.Accept(); err == nil; conn, err = away.Accept() {
			conn.Close()
		}
	}()
	address := away.Addr().String()
	queue := spawn(t, "job-queue", "--database", "postgres://"+address, "--listen", anyPort, "--control-listen", anyPort, "--offer-broker", "")
	queue.awaitSamples(map[string]float64{`tender_postgres_up`: 0})
	spawn(t, "offer-broker", "--mesos", address, "--listen", anyPort).awaitSamples(map[string]float64{`tender_mesos_up`: 0, `tender_mesos_subscriptions`: 0})
	spawn(t, "launcher", "--job-queue", address, "--offer-broker", address, "--listen", anyPort).
		awaitSamples(map[string]float64{`tender_launcher_leading`: 0, `tender_launcher_peer_up{peer="job-queue"}`: 0})
}

var (
	seriesPattern = regexp.MustCompile(`\b(tender_[a-z_]+)(\{[^}]*\})?`)
	labelPattern  = regexp.MustCompile(`(\w+)[=!]`)
	partPattern   = regexp.MustCompile(`_(bucket|sum|count)$`)
)

// labelsIn lists the labels that a text gives each metric, but for Prometheus's own.
func labelsIn(text string) map[string][]string {
	found := map[string][]string{}
	for _, series := range seriesPattern.FindAllStringSubmatch(text, -1) {
		name := partPattern.ReplaceAllString(series[1], "")
		labels := found[name]
		for _, label := range labelPattern.FindAllStringSubmatch(series[2], -1) {
			if !slices.Contains(labels, label[1]) && label[1] != "le" && label[1] != "instance" {
				labels = append(labels, label[1])
			}
		}
		found[name] = slices.Sorted(slices.Values(labels))
	}
	return found
}

func TestMetricsAreThoseThatRulesDashboardAndDocsName(t *testing.T) {
	s := open(t)
	s.succeed(`command: "true"`)
	// Only a schedule in trouble has series: this one's first run fails, and its next is refused.
	testkit.Must(s.Queues.PutQueue(s.ctx, &tenderv1.PutQueueRequest{Queue: &tenderv1.Queue{Name: "gone"}}))
	testkit.Must(s.Schedules.PutSchedule(s.ctx, &tenderv1.PutScheduleRequest{Schedule: &tenderv1.Schedule{
		Name: "s", Cron: "0 0 29 2 *", Jobs: []*tenderv1.JobSpec{spec(`command: "false", queue: gone`)},
	}}))
	run := &tenderv1.RunScheduleRequest{Name: "s"}
	s.wait(testkit.Must(s.Schedules.RunSchedule(s.ctx, run)).GetRuns()[0].GetFirstJobId())
	testkit.Must(s.Queues.DeleteQueue(s.ctx, &tenderv1.DeleteQueueRequest{Name: "gone"}))
	testkit.Must(s.Schedules.RunSchedule(s.ctx, run))
	// Only a server with TLS has a certificate's metrics.
	files := trusttest.New(t)
	secure := spawn(t, "TENDER_DATABASE="+dbtest.New(t), "job-queue", "--listen", anyPort, "--control-listen", anyPort, "--offer-broker", "",
		"--tls-cert", files.Cert, "--tls-key", files.Key)
	trusting := trust.Client{Authority: testkit.Must(trust.LoadAuthority(testkit.Logger(t), files.CA))}
	served := labelsIn(s.queue.scrape() + s.launcher.scrape() + s.broker.scrape() +
		secure.scrapeBy(&http.Client{Transport: &http.Transport{TLSClientConfig: trusting.Config()}}, "https"))
	read := func(path string) string { return string(testkit.Must(os.ReadFile("../" + path))) }
	doc, remedies, rules := read("docs/reference/metrics.md"), read("docs/reference/alerts.md"), read("deploy/monitoring/alerts.yaml")

	documented := map[string][]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(tender_\\w+)` \\|([^|]*)").FindAllStringSubmatch(doc, -1) {
		documented[row[1]] = slices.Sorted(slices.Values(regexp.MustCompile(`\w+`).FindAllString(row[2], -1)))
	}
	same(t, "the documented metrics", documented, served)

	for name, labels := range labelsIn(doc + remedies + rules + read("deploy/monitoring/alerts_test.yaml") + read("deploy/monitoring/dashboard.json")) {
		if has, ok := served[name]; !ok || slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(has, label) }) {
			t.Errorf("no service has %s with the labels %v", name, labels)
		}
	}

	names := func(pattern, text string) []string {
		set := map[string]bool{}
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			set[strings.ToLower(match[1])] = true
		}
		return slices.Sorted(maps.Keys(set))
	}
	alerts := names(`alert: (\w+)`, rules)
	same(t, "the alerts' links", names(`docs/reference/alerts.md#(\w+)`, rules), alerts)
	same(t, "the alerts in the docs", names(`## (Tender\w+)`, remedies), alerts)
	same(t, "the tested alerts", names(`alertname: (\w+)`, read("deploy/monitoring/alerts_test.yaml")), alerts)
}
