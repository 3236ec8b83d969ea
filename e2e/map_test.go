package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// numberedLines writes a file of the numbers from 1 to n.
func numberedLines(t *testing.T, n int) (file, text string) {
	t.Helper()
	var lines strings.Builder
	for i := range n {
		fmt.Fprintln(&lines, i+1)
	}
	file = filepath.Join(t.TempDir(), "lines")
	same(t, "writing the lines", os.WriteFile(file, []byte(lines.String()), 0o600), nil)
	return file, lines.String()
}

// answersOf leaves out what the command says about its job.
func answersOf(p *process) string {
	return regexp.MustCompile(`(?m)^job \d+: .*\n`).ReplaceAllString(p.output.String(), "")
}

func TestLocalMapPutsManyLinesIntoFewTasks(t *testing.T) {
	t.Parallel()
	file, lines := numberedLines(t, 4000)
	run := spawn(t, "tender", "map", "--local", "--agent", "cpus:2;mem:1024", "--agent", "cpus:2;mem:1024", "--inputs", file, "--", "cat")
	same(t, "exit code", run.wait(), 0)
	run.await("submitted, 4000 lines in 8 tasks")
	same(t, "the answers are the lines", answersOf(run) == lines, true)
}

func TestInterruptedMapIsKilledAndCanBeResumed(t *testing.T) {
	s := open(t)
	file, lines := numberedLines(t, 6)
	dir := t.TempDir()
	const script = `while read -r n; do
		echo $n >> "$0/seen"
		if [ $n = 4 ] && [ ! -e "$0/pid" ]; then echo $$ > "$0/pid"; sleep 600; fi
		echo $n
	done`
	server := "TENDER_SERVER=" + s.queue.address("listen")
	run := spawn(t, server, "tender", "map", "--inputs", file, "--batch", "2", "--max-parallel", "1", "--", "sh", "-c", script, dir)
	child := awaitPID(t, filepath.Join(dir, "pid"))
	run.await(`(?m)^2$`) // answers come while later tasks run
	run.signal(syscall.SIGINT)
	same(t, "exit code", run.wait(), 130)
	run.await("'tender map --resume 1'")
	same(t, "state", testkit.Must(s.Get(s.ctx, "1")).GetState(), tenderv1.JobState_JOB_STATE_KILLED)
	awaitGone(t, child)

	resumed := spawn(t, server, "tender", "map", "--resume", "1")
	same(t, "exit code", resumed.wait(), 0)
	same(t, "answers", answersOf(resumed), lines)
	same(t, "the lines that ran", slices.Sorted(strings.Lines(string(testkit.Must(os.ReadFile(filepath.Join(dir, "seen")))))), slices.Sorted(strings.Lines(lines+"3\n4\n")))
}

func TestMessageCommandsTalkWithAnExecutor(t *testing.T) {
	s := open(t)
	id := s.submit(probe("") + ", inputs: [await " + t.TempDir() + "]")
	s.awaitAttempt(id, 1, tenderv1.AttemptState_ATTEMPT_STATE_RUNNING)
	server, host := "TENDER_SERVER="+s.queue.address("listen"), s.tasks(id)[0].GetAttempts()[0].GetHostname()
	watch := spawn(t, server, "tender", "message", "watch", id)
	watch.await("listening")
	same(t, "exit code", spawn(t, server, "tender", "message", "send", id, "--host", host, "ping\x1b").wait(), 0)
	watch.await(regexp.QuoteMeta(host + `: heard ping\x1b`))
}

func TestAnExecutorsLogsAreFollowedWhileItsJobRuns(t *testing.T) {
	s := open(t)
	dir := t.TempDir()
	id := s.submit(fmt.Sprintf(`executor: {}, max_parallel: 1, inputs: [a, b, c], args: [sh, -c, %q, %q]`,
		`while read -r w; do printf "began $w\nnearly" >&2; until [ -e "$0/$w" ]; do sleep 0.01; done; echo " ended $w" >&2; echo; done; :`, dir))
	logs := spawn(t, "TENDER_SERVER="+s.queue.address("listen"), "tender", "logs", "-f", "--stderr", id)
	for _, word := range []string{"a", "b", "c"} {
		logs.await("began " + word)
		same(t, "releasing "+word, os.WriteFile(filepath.Join(dir, word), nil, 0o600), nil)
	}
	same(t, "exit code", logs.wait(), 0)
	for _, line := range []string{"began a", "nearly ended a", "began b", "nearly ended b", "began c", "nearly ended c"} {
		same(t, "copies of "+line, strings.Count(logs.output.String(), line+"\n"), 1)
	}
}

func TestAnExecutorGivenAsTheCommandSaysWhereItBelongs(t *testing.T) {
	s := open(t)
	file := filepath.Join(t.TempDir(), "job.yaml")
	spec := fmt.Sprintf(`{executor: {}, args: [%q, %q], inputs: [a]}`, testkit.Must(os.Executable()), probeArg)
	same(t, "writing the job", os.WriteFile(file, []byte(spec), 0o600), nil)
	run := spawn(t, "TENDER_SERVER="+s.queue.address("listen"), "tender", "run", file)
	same(t, "exit code", run.wait(), 1)
	run.await("give it as the job's executor.command, not as its command")
}

// mapOn starts a map on a site, and sends its answers to a file.
func mapOn(s *site, answers string, args ...string) *process {
	line := []string{"TENDER_SERVER=" + s.queue.address("listen"), "PATH=" + binDir + ":" + os.Getenv("PATH"), "/bin/sh", "-c", `exec tender map "$@" >"$0"`, answers}
	return spawn(s.t, append(line, args...)...)
}

func TestMapStartsItsCommandTwiceForEachSlotOnManyLines(t *testing.T) {
	s := open(t)
	file, lines := numberedLines(t, 200_000)
	dir := t.TempDir()
	run := mapOn(s, dir+"/answers", "--inputs", file, "--max-parallel", "1", "--", "sh", "-c", `echo >>"$0/starts"; cat`, dir)
	same(t, "exit code", run.wait(), 0)
	same(t, "the answers are the lines", string(testkit.Must(os.ReadFile(dir+"/answers"))) == lines, true)
	same(t, "starts", len(testkit.Must(os.ReadFile(dir+"/starts"))), 2)
}

func TestLongAnswersAreKeptBesideACrashAndResumed(t *testing.T) {
	s := open(t)
	file, _ := numberedLines(t, 600)
	dir := t.TempDir()
	const script = `while read -r n; do
		if [ -e "$0/fixed" ]; then echo $n >>"$0/seen"; elif [ $n = 450 ]; then exit 3; fi
		printf '%10000s\n' $n
	done`
	var want strings.Builder
	for n := range 600 {
		fmt.Fprintf(&want, "%10000d\n", n+1)
	}
	answers := func() string { return string(testkit.Must(os.ReadFile(dir + "/answers"))) }

	run := mapOn(s, dir+"/answers", "--inputs", file, "--max-parallel", "1", "--", "sh", "-c", script, dir)
	same(t, "exit code", run.wait(), 1)
	run.await("line 450: the command exited with status 3\n(?s:.*)1 of 600 lines failed")
	same(t, "the other answers", answers() == strings.Replace(want.String(), fmt.Sprintf("%10000d", 450), "", 1), true)

	same(t, "fixing it", os.WriteFile(dir+"/fixed", nil, 0o600), nil)
	same(t, "exit code", mapOn(s, dir+"/answers", "--resume", "1").wait(), 0)
	same(t, "all answers", answers() == want.String(), true)
	same(t, "the lines that ran again", string(testkit.Must(os.ReadFile(dir+"/seen"))), "450\n")

	same(t, "the Go client's results", strings.Join(s.results("1"), "") == want.String(), true)
	_, err := s.Executors.GetResult(s.ctx, &tenderv1.GetResultRequest{Id: "1"})
	same(t, "a caller that does not know of pieces", status.Code(err), codes.FailedPrecondition)
}
