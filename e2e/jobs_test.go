package e2e

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func TestTasksGetTheirArgumentsVariablesAndPorts(t *testing.T) {
	s := open(t)
	id := s.succeed(`count: 2, env: {TEXT: "a 'b' \"c\" $HOME\né"}, resources: {cpus: 0.1, memory: 32, disk: 1, ports: 2},
		command: 'echo "$TENDER_JOB_ID $TENDER_TASK_INDEX $TENDER_ATTEMPT $PORT0 $PORT1 $TEXT"'`)
	for index, task := range s.tasks(id) {
		ports := task.GetAttempts()[0].GetPorts()
		same(t, "stdout", s.stdout(id, int32(index)), fmt.Sprintf("%s %d 1 %d %d a 'b' \"c\" $HOME\né\n", id, index, ports[0], ports[1]))
	}
	id = s.succeed(`args: [printf, "[%s]", "a b", "", "$(id); *"]`)
	same(t, "stdout", s.stdout(id, 0), "[a b][][$(id); *]")
}

func TestTasksHaveTheVariablesOfALogin(t *testing.T) {
	s := open(t)
	const script = `test -d "$HOME" && test "$USER" = "$(id -un)" && test "$LOGNAME" = "$USER" && test -x "$SHELL" && printf é | wc -m`
	for _, run := range []string{"command: " + strconv.Quote(script), "args: [sh, -c, " + strconv.Quote(script) + "]"} {
		same(t, "characters in é", strings.TrimSpace(s.stdout(s.succeed(run), 0)), "1")
	}
	id := s.succeed(`args: [printenv, HOME, LANG, a.b-c, "it's $x", IFS, OPTIND], env: {HOME: /nowhere, LANG: "", a.b-c: "$(x) y", "it's $x": z, IFS: ":", OPTIND: zz}`)
	same(t, "the job's own variables", s.stdout(id, 0), "/nowhere\n\n$(x) y\nz\n:\nzz\n")
	id = s.succeed(`args: [printenv, db.password], secrets: [{env: db.password, value: "s3 cret"}]`)
	same(t, "a secret that a shell would drop", s.stdout(id, 0), "s3 cret\n")
}

func TestLongestCommandAndVariableThatAreAcceptedRun(t *testing.T) {
	s := open(t)
	for _, char := range []string{"x", `"`, "/", "\n", "\x01", "é"} {
		for _, place := range []func(text string) *tenderv1.JobSpec{
			func(text string) *tenderv1.JobSpec { return &tenderv1.JobSpec{Command: ": '" + text + "'"} },
			func(text string) *tenderv1.JobSpec {
				return &tenderv1.JobSpec{Command: ":", Env: map[string]string{"A": text}}
			},
		} {
			for n := 128 << 10; ; n -= n / 100 {
				if job, err := s.Submit(s.ctx, place(strings.Repeat(char, n))); err == nil {
					s.awaitSuccess(job.GetId())
					break
				} else if !strings.Contains(err.Error(), "too long to exec") {
					t.Fatal(err)
				}
			}
		}
	}
}

func TestURIsAreFetched(t *testing.T) {
	s := open(t)
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/tool" {
			fmt.Fprintln(w, "#!/bin/sh\ncat scene.txt")
			return
		}
		packed := gzip.NewWriter(w)
		defer packed.Close()
		archive := tar.NewWriter(packed)
		defer archive.Close()
		if err := archive.AddFS(fstest.MapFS{"scene.txt": {Data: []byte("a teapot"), Mode: 0o644}}); err != nil {
			t.Error(err)
		}
	}))
	defer files.Close()
	id := s.succeed(fmt.Sprintf(`command: bin/show,
		uris: [{url: "%[1]s/scene.tar.gz", cache: true}, {url: "%[1]s/tool", executable: true, output_file: bin/show}]`, files.URL))
	same(t, "stdout", s.stdout(id, 0), "a teapot")
	id = s.succeed(fmt.Sprintf(`command: cat scene.txt, uris: [{url: "%s/scene.tar.gz?signature=a/b", cache: true}]`, files.URL))
	same(t, "stdout, with a query in the URL", s.stdout(id, 0), "a teapot")
}

func TestFailedAttemptSaysWhy(t *testing.T) {
	s := open(t)
	missing := httptest.NewServer(http.NotFoundHandler())
	defer missing.Close()
	cases := []struct {
		fields       string
		outcome      tenderv1.Outcome
		reason, tail string
	}{
		{`command: "echo oops >&2; exit 3"`, tenderv1.Outcome_OUTCOME_EXITED, "exit code 3", "oops"},
		{`command: no-such-program`, tenderv1.Outcome_OUTCOME_EXITED, "exit code 127", "not found"},
		{`args: [/no/such/program]`, tenderv1.Outcome_OUTCOME_EXITED, "exit code 1", "/no/such/program"},
		{`command: kill -9 $$`, tenderv1.Outcome_OUTCOME_SIGNALED, "ended by a signal: Killed", ""},
		{`command: sleep 600, timeout: 1s`, tenderv1.Outcome_OUTCOME_TIMED_OUT, "timed out after 1s", ""},
		{`command: "true", uris: [{url: "` + missing.URL + `/x"}]`, tenderv1.Outcome_OUTCOME_FETCH_FAILED, "fetch failed", "404"},
	}
	var ids []string
	for _, c := range cases {
		ids = append(ids, s.submit(c.fields))
	}
	for i, c := range cases {
		same(t, "state", s.wait(ids[i]).GetState(), tenderv1.JobState_JOB_STATE_FAILED)
		attempts := s.tasks(ids[i])[0].GetAttempts()
		if a := attempts[0]; len(attempts) != 1 || a.GetOutcome() != c.outcome || a.GetHostname() == "" ||
			!strings.HasPrefix(a.GetReason(), c.reason) || !strings.Contains(a.GetStderrTail(), c.tail) {
			t.Errorf("%s: %v", c.fields, attempts)
		}
	}
}

func TestRetriesBackOffAndThenSucceed(t *testing.T) {
	s := open(t)
	id := s.succeed(`command: test $TENDER_ATTEMPT = 3, retry: {limit: 2, backoff: 200ms}`)
	attempts := s.tasks(id)[0].GetAttempts()
	same(t, "attempts", len(attempts), 3)
	for i, backoff := range []time.Duration{200 * time.Millisecond, 400 * time.Millisecond} {
		if waited := attempts[i+1].GetAssignedAt().AsTime().Sub(attempts[i].GetEndedAt().AsTime()); waited < backoff {
			t.Errorf("retry %d came after %v, within its backoff of %v", i+1, waited, backoff)
		}
	}
}

func TestKillEndsATaskAndItsChildren(t *testing.T) {
	s := open(t)
	file := filepath.Join(t.TempDir(), "pid")
	id := s.submit(`count: 3, max_parallel: 1, retry: {limit: -1}, command: "trap '' TERM; sleep 600 & echo $! > ` + file + `; wait"`)
	child := awaitPID(t, file)
	testkit.Must(s.Jobs.KillJob(s.ctx, &tenderv1.KillJobRequest{Id: id}))
	same(t, "counts", s.wait(id).GetCounts(), &tenderv1.TaskCounts{Killed: 3})
	awaitGone(t, child)
}

// mostAtOnce is the highest number of a job's tasks that were running together.
func (s *site) mostAtOnce(id string) (most int32) {
	for _, event := range s.events(&tenderv1.WatchEventsRequest{JobId: id}) {
		most = max(most, event.GetCounts().GetRunning())
	}
	return most
}

func TestCapsHoldTasksBackUntilOthersEnd(t *testing.T) {
	s := open(t)
	s.putQueue(&tenderv1.Queue{Name: "capped", Role: "batch", Quota: &tenderv1.Resources{Cpus: new(0.3)}})
	same(t, "under max_parallel", s.mostAtOnce(s.succeed(`command: "true", count: 6, max_parallel: 2`)), 2)
	same(t, "under a quota", s.mostAtOnce(s.succeed(`command: "true", count: 6, queue: capped`)), 3)
	same(t, "under max_per", s.mostAtOnce(s.succeed(`command: "true", count: 3,
		constraints: [{attribute: rack, in: [b]}, {attribute: rack, max_per: 1}]`)), 1)
}

func TestMaxFailuresStopsAJob(t *testing.T) {
	s := open(t)
	job := s.wait(s.submit(`command: "false", count: 1000000, max_parallel: 1, max_failures: 2`))
	same(t, "state", job.GetState(), tenderv1.JobState_JOB_STATE_FAILED)
	same(t, "counts", job.GetCounts(), &tenderv1.TaskCounts{Failed: 2, Killed: 999_998})
}

func TestWaitingJobsStartInOrder(t *testing.T) {
	s := open(t)
	s.stopLauncher()
	s.putQueue(&tenderv1.Queue{Name: "urgent", Priority: 0.5})
	s.putQueue(&tenderv1.Queue{Name: "paused", Priority: 9, Paused: true})
	s.submit(`command: "true", priority: 9, resources: {cpus: 1000}`)
	paused := s.submit(`command: "true", queue: paused`)
	var plain []string
	for range 6 { // more than the launcher reads of a line at first
		plain = append(plain, s.submit(`command: "true"`))
	}
	high := s.submit(`command: "true", priority: 1, resources: {cpus: 0.2}`)
	urgent := s.submit(`command: "true", priority: -1, queue: urgent`)
	s.startLauncher()
	s.awaitSuccess(plain[len(plain)-1])
	s.putQueue(&tenderv1.Queue{Name: "paused"})
	s.awaitSuccess(paused)

	var order []string
	for _, event := range s.events(&tenderv1.WatchEventsRequest{Type: []tenderv1.EventType{tenderv1.EventType_EVENT_TYPE_JOB_STARTED}}) {
		order = append(order, event.GetJobId())
	}
	same(t, "order", order, slices.Concat([]string{urgent, high}, plain, []string{paused}))
}

func TestManyTasksRunOnceEachWithMesossTick(t *testing.T) {
	s := open(t, "--allocation-interval", "1s")
	ledger := filepath.Join(t.TempDir(), "ledger")
	s.succeed(`count: 60, command: "echo $TENDER_TASK_INDEX >> ` + ledger + `"`)
	ran := strings.Fields(string(testkit.Must(os.ReadFile(ledger))))
	same(t, "runs, and tasks that ran", []int{len(ran), len(slices.Compact(slices.Sorted(slices.Values(ran))))}, []int{60, 60})
}

func TestAnAttemptShowsWhatItUsed(t *testing.T) {
	s := open(t)
	id := s.submit(`command: 'x=$(head -c 50000000 /dev/zero | tr "\0" x); while sleep 0.1; do :; done', resources: {memory: 512}`)
	var seen *tenderv1.Attempt
	testkit.Eventually(t, func() error {
		for _, seen = range s.tasks(id)[0].GetAttempts() {
			if seen.GetPeakMemoryBytes() > 50e6 && seen.GetCpuTime().AsDuration() > 0 {
				return nil
			}
		}
		return fmt.Errorf("the attempt is %v", seen)
	})
	s.kill(id)
	same(t, "it is kept at the end", s.tasks(id)[0].GetAttempts()[0].GetPeakMemoryBytes() >= seen.GetPeakMemoryBytes(), true)
}
