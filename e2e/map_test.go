package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testkit"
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
	same(t, "the lines that ran", comparableLines(string(testkit.Must(os.ReadFile(filepath.Join(dir, "seen"))))), comparableLines(lines+"4\n"))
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
