package e2e

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tender-scheduler/tender/client"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func TestTheReadmesFirstCommandPrintsWhatTheReadmeSays(t *testing.T) {
	t.Parallel()
	withoutTimes := func(text string) string { return regexp.MustCompile(`\d+\.\ds`).ReplaceAllString(text, "Ns") }
	readme := string(testkit.Must(os.ReadFile("../README.md")))
	shown := regexp.MustCompile(`(?s)\$ go run ./cmd/tender run --local (\S+)\n…\n(.*?)\$ `).FindStringSubmatch(readme)
	scratch := t.TempDir()
	run := spawn(t, "TMPDIR="+scratch, "tender", "run", "--local", "../"+shown[1])
	same(t, "exit code", run.wait(), 0)
	printed := slices.Collect(strings.Lines(withoutTimes(run.output.String())))
	for line := range strings.Lines(withoutTimes(shown[2])) { // The two streams interleave differently from run to run.
		same(t, line+" is in "+run.output.String(), slices.Contains(printed, line), true)
	}
	same(t, "files left behind", len(testkit.Must(os.ReadDir(scratch))), 0)
}

func TestLocalRunCreatesTheJobsQueue(t *testing.T) {
	t.Parallel()
	same(t, "exit code", spawn(t, "tender", "run", "--local", "--queue", "film", "--", "true").wait(), 0)
}

func TestLocalRunFailsAJobThatItsClusterCannotHoldAndRunsTheRest(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "jobs.yaml")
	same(t, "writing the jobs", os.WriteFile(file, []byte(`[{command: "true", resources: {cpus: 16}}, {command: "true"}]`), 0o600), nil)
	run := spawn(t, "tender", "run", "--local", "--agent", "cpus:8;mem:1024", file)
	same(t, "exit code", run.wait(), 1)
	run.await(`job 1: cannot run .*: needs 16 cpus; the largest agent has 8`)
	run.await(`job 2: succeeded`)
}

func TestRunSaysWhyAJobCannotFitAndWaits(t *testing.T) {
	s := open(t)
	run := spawn(t, "tender", "run", "--server", s.queue.address("listen"), "--cpus", "1000", "--", "true")
	run.await(`(?m)^job 1: needs 1000 cpus`)
	same(t, "state", testkit.Must(s.Get(s.ctx, "1")).GetState(), tenderv1.JobState_JOB_STATE_QUEUED)
}

func TestInterruptKillsTheJob(t *testing.T) {
	s := open(t)
	file := filepath.Join(t.TempDir(), "pid")
	run := spawn(t, "tender", "run", "--server", s.queue.address("listen"), "--", "sh", "-c", "echo $$ > "+file+"; echo begun; exec sleep 600")
	run.await("begun")
	run.signal(syscall.SIGINT)
	same(t, "exit code", run.wait(), 130)
	same(t, "state", testkit.Must(s.Get(s.ctx, "1")).GetState(), tenderv1.JobState_JOB_STATE_KILLED)
	awaitGone(t, awaitPID(t, file))
}

// dev starts `tender dev`, and returns it as a site.
func dev(t *testing.T, flags ...string) (*site, *process) {
	t.Helper()
	p := spawn(t, append([]string{"tender", "dev", "--listen", anyPort}, flags...)...)
	s := &site{t: t, ctx: testkit.Context(t), Client: testkit.Must(client.New(p.await(`ready at (\S+)\.`)))}
	t.Cleanup(func() { s.Close() })
	return s, p
}

func TestDevKeepsItsJobsAcrossAKillAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	data, file := filepath.Join(dir, "my data"), filepath.Join(dir, "pid")
	postmaster := filepath.Join(data, "postgres", "cluster", "data", "postmaster.pid")

	s, p := dev(t, "--data", data)
	finished := s.succeed(`command: echo kept`)
	cut := s.submit(`command: "test $TENDER_ATTEMPT = 2 || { echo $$ > ` + file + `; sleep 600; }"`)
	task, postgres := awaitPID(t, file), awaitPID(t, postmaster)
	p.kill()
	awaitGone(t, task, postgres)

	s, p = dev(t, "--data", data)
	s.awaitSuccess(cut)
	same(t, "the first attempt", s.tasks(cut)[0].GetAttempts()[0].GetOutcome(), tenderv1.Outcome_OUTCOME_LOST)
	same(t, "old output", s.stdout(finished, 0), "kept\n")

	postgres = awaitPID(t, postmaster)
	p.signal(syscall.SIGTERM)
	same(t, "exit code", p.wait(), 0)
	same(t, "Postgres is alive", alive(postgres), false)
}

func TestDevTakesAnOutsideDatabaseAndMaster(t *testing.T) {
	t.Parallel()
	data, tap := t.TempDir(), tapMesos(t)
	s, _ := dev(t, "--data", data, "--database", dbtest.New(t), "--mesos", tap.URL)
	s.succeed(`command: "true"`)
	same(t, "it had offers from that master", len(tap.Offers()) > 0, true)
	same(t, "files of its own", testkit.Must(filepath.Glob(data+"/*")), []string{data + "/secret.key"})
}

func TestDevAuthenticatesToAClusterThatAsks(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "secret")
	same(t, "writing the secret", os.WriteFile(file, []byte("hunter2\n"), 0o600), nil)
	credentials := []string{"--mesos-principal", "tender", "--mesos-secret-file", file}
	master := "http://" + spawn(t, append([]string{"tender", "cluster", "--listen", anyPort}, credentials...)...).address("listen")

	anonymous, err := http.Post(master+"/api/v1", "application/json", strings.NewReader(`{"type": "GET_AGENTS"}`))
	same(t, "calling the master", err, nil)
	defer anonymous.Body.Close()
	same(t, "the status without credentials", anonymous.StatusCode, http.StatusUnauthorized)
	s, _ := dev(t, append(credentials, "--database", dbtest.New(t), "--mesos", master)...)
	s.succeed(`command: "true"`)
}

func TestDevRefusesABadSchedulingFlag(t *testing.T) {
	t.Parallel()
	p := spawn(t, "tender", "dev", "--listen", anyPort, "--database", dbtest.New(t), "--rest-share", "2")
	same(t, "exit code", p.wait(), 2)
	p.await("rest-share")
}

func TestDatabasePasswordStaysOutOfLogsAndProbes(t *testing.T) {
	t.Parallel()
	closed := testkit.Listen(t)
	closed.Close()
	flags := []string{"job-queue", "--listen", anyPort, "--control-listen", anyPort, "--offer-broker", "", "--database"}
	away := spawn(t, append(flags, "postgres://tender:hunter2@"+closed.Addr().String()+"/tender")...)
	awaitProbe(t, away, "cannot reach Postgres")
	away.await("cannot use Postgres")
	broken := spawn(t, append(flags, "postgres://tender:hunter2@%zz")...)
	same(t, "exit code", broken.wait(), 1)
	same(t, "a log has the password", strings.Contains(away.output.String()+broken.output.String(), "hunter2"), false)
}

func TestAServerWithNoFileDescriptorLeftSaysSoAndRecovers(t *testing.T) {
	t.Parallel()
	queue := spawn(t, "/bin/sh", "-c", `ulimit -n 40; exec "$@"`, "sh", filepath.Join(binDir, "job-queue"),
		"--database", dbtest.New(t), "--listen", anyPort, "--control-listen", anyPort, "--offer-broker", "", "--insecure")
	awaitProbe(t, queue, "ok")
	var conns []net.Conn
	for range 50 {
		conns = append(conns, testkit.Must(net.Dial("tcp", queue.address("listen"))))
	}
	queue.await("cannot accept connections.*too many open files")
	for _, conn := range conns {
		conn.Close()
	}
	awaitProbe(t, queue, "ok")
}
