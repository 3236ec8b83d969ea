package lineexec

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/tender-scheduler/tender/executor"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func newCommand(tb testing.TB, args ...string) *command {
	tb.Helper()
	c := &command{args: args}
	tb.Cleanup(c.close)
	return c
}

// loop is a command that runs body for each line, which is in $l. $1 is a directory.
func loop(t *testing.T, body string) (_ *command, dir string) {
	t.Helper()
	dir = t.TempDir()
	return newCommand(t, "sh", "-c", "while IFS= read -r l; do "+body+"; done", "sh", dir), dir
}

func succeed(t *testing.T, c *command, input, want string) {
	t.Helper()
	got, err := c.runTask(t.Context(), executor.Task{Input: []byte(input)})
	if err != nil || string(got) != want {
		t.Errorf("got %.80q, %v; want %.80q", got, err, want)
	}
}

// fail returns the partial result.
func fail(t *testing.T, c *command, input, want string) []byte {
	t.Helper()
	partial, err := c.runTask(t.Context(), executor.Task{Input: []byte(input)})
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %.80q, %v; want an error with %q", partial, err, want)
	}
	return partial
}

// wantOutcomes writes an error as "!", and a line that was not reached as "?".
func wantOutcomes(t *testing.T, partial []byte, want ...string) {
	t.Helper()
	var results tenderv1.LineResults
	if err := proto.Unmarshal(partial, &results); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, line := range results.GetLines() {
		switch line.GetOutcome().(type) {
		case nil:
			got = append(got, "?")
		case *tenderv1.LineResult_Error:
			got = append(got, "!")
		default:
			got = append(got, string(line.GetAnswer()))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("outcomes (-want +got):\n%s", diff)
	}
}

func needProc(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows what a child waits for")
	}
}

func awaitFile(path string) string {
	for {
		if text, _ := os.ReadFile(path); bytes.HasSuffix(text, []byte("\n")) {
			return strings.TrimSpace(string(text))
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func TestLinesAreData(t *testing.T) {
	c := newCommand(t, "cat")
	for _, input := range []string{"\n", "a\n\nb\n", "a\r\nb\r\n", "\xff\xfe\x00\n", strings.Repeat("x", 256<<10) + "\nshort\n"} {
		succeed(t, c, input, input)
	}
	succeed(t, c, "a\nlast", "a\nlast\n")
	succeed(t, c, "", "\n")
}

func TestChildIsReused(t *testing.T) {
	c, _ := loop(t, `n=$((n+1)); echo $n`)
	succeed(t, c, "a\nb\n", "1\n2\n")
	succeed(t, c, "c\n", "3\n")
}

func TestEachRunningTaskHasAChild(t *testing.T) {
	c, _ := loop(t, `touch "$1/$l"; until [ -e "$1/a" -a -e "$1/b" ]; do sleep 0.01; done; echo $l`)
	var group sync.WaitGroup
	for _, line := range []string{"a\n", "b\n"} {
		group.Go(func() { succeed(t, c, line, line) })
	}
	group.Wait()
}

func TestExitFailsOneLineAndARetryRunsOnlyThat(t *testing.T) {
	c, dir := loop(t, `echo $l >>"$1/log"; [ -e "$1/fixed" ] || case $l in b) exit 3;; d) kill -9 $$;; esac; echo "<$l>"`)
	input := "a\nb\nc\nd\ne\n"
	partial := fail(t, c, input, "2 of the batch's 5 lines failed: line 2: the command exited with status 3; line 4: the command was ended by signal 9 (killed)")
	wantOutcomes(t, partial, "<a>", "!", "<c>", "!", "<e>")

	if err := os.WriteFile(filepath.Join(dir, "fixed"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := c.runTask(t.Context(), executor.Task{Input: []byte(input), Partial: partial})
	if want := "<a>\n<b>\n<c>\n<d>\n<e>\n"; err != nil || string(got) != want {
		t.Errorf("the retry gave %q, %v; want %q", got, err, want)
	}
	if got, want := awaitFile(filepath.Join(dir, "log")), input+"b\nd"; got != want {
		t.Errorf("the command got %q, want %q", got, want)
	}
}

func TestChildThatLeavesBetweenLinesFailsNone(t *testing.T) {
	c := newCommand(t, "head", "-n", "1")
	succeed(t, c, "a\nb\nc\n", "a\nb\nc\n")
	succeed(t, c, "d\n", "d\n")
}

func TestBrokenCommandStopsTheBatch(t *testing.T) {
	for want, args := range map[string][]string{
		`cannot start: exec: "no-such-program"`:            {"no-such-program"},
		"exited with status 7 without reading its input":   {"sh", "-c", "exit 7"},
		"closed its stdout without reading its input":      {"sh", "-c", "exec sleep 600 >&-"},
		"exited with status 127 without reading its input": {"sh", "-c", "no-such-program 2>/dev/null"},
	} {
		wantOutcomes(t, fail(t, newCommand(t, args...), "a\nb\nc\n", want), "!", "?", "?")
	}
}

func TestCommandThatAnswersNothingIsGivenUpButARetryGoesOn(t *testing.T) {
	c, _ := loop(t, `[ $l = good ] || exit 1; echo $l`)
	input := strings.Repeat("bad\n", hopelessAfter) + "good\n"
	failed := strings.Split(strings.Repeat("!", hopelessAfter), "")
	partial := fail(t, c, input, "has answered no line: 20 of the batch's 21 lines failed: line 1: the command exited with status 1; line 2: the same; line 3: the same; and 17 more")
	wantOutcomes(t, partial, append(failed, "?")...)
	partial, _ = c.runTask(t.Context(), executor.Task{Input: []byte(input), Partial: partial})
	wantOutcomes(t, partial, append(failed, "good")...)
}

func TestCommandThatNeverFlushesIsToldSo(t *testing.T) {
	for name, script := range map[string]string{
		"sed":        "exec sed s/a/b/",
		"tr":         "exec tr a-z A-Z",
		"awk":        "exec awk '{print}'",
		"pipeline":   "cat | tr a-z A-Z | cat",
		"no newline": "while read l; do printf %s $l; done",
		"python":     "exec env -u PYTHONUNBUFFERED python3 -c 'import sys\nfor l in sys.stdin: print(l.strip())'",
	} {
		t.Run(name, func(t *testing.T) {
			needProc(t)
			wantOutcomes(t, fail(t, newCommand(t, "sh", "-c", script), "a\nb\nc\n", "does not flush"), "!", "?", "?")
		})
	}
}

func TestLineThatGetsNoAnswerFailsAlone(t *testing.T) {
	needProc(t)
	c, _ := loop(t, `[ $l = skip ] || echo $l`)
	wantOutcomes(t, fail(t, c, "skip\na\nskip\nb\n", "without answering"), "!", "a", "!", "b")
}

func TestSlowCommandIsNotFailed(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"to start":      "sleep 3; exec cat",
		"to answer":     "while read l; do sleep 3; echo $l; done",
		"in a pipeline": "cat | while read l; do sleep 3; echo $l; done | cat",
		"in an orphan":  "while read l; do ( (sleep 3; echo $l) & ); done",
		"waiting for a file, and leaving at the end of its input": `exec python3 -c 'import os, select, subprocess, sys
line = os.read(0, 100)
later = subprocess.Popen(["sh", "-c", "(sleep 3; echo) &"], stdout=subprocess.PIPE, start_new_session=True).stdout
if select.select([0, later], [], [])[0] == [later]: os.write(1, line)'`,
		"in a thread": `exec python3 -c 'import sys, threading
for l in sys.stdin: threading.Timer(3, lambda: print(l.strip(), flush=True)).start()'`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			succeed(t, newCommand(t, "sh", "-c", script), "a\n", "a\n")
		})
	}
}

func TestOutputHeldBackIsFoundWithoutProof(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"a thread with a timeout, as Go and Java have": `
threading.Thread(target=threading.Event().wait, args=[600], daemon=True).start()
held = sys.stdin.buffer.read()`,
		"an event loop": `
while select.select([0], [], []) and (more := os.read(0, 100)): held += more`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCommand(t, "python3", "-c", "import os, select, sys, threading\nheld = b''"+script+"\nos.write(1, held)")
			wantOutcomes(t, fail(t, c, "a\nb\nc\n", "does not flush"), "a", "!", "?")
		})
	}
}

func TestExtraLinesNeverShiftAnswers(t *testing.T) {
	needProc(t)
	for name, script := range map[string]string{
		"in one write":           `while read l; do printf '%s\n%s\n' $l $l; done`,
		"in two":                 `while read l; do echo $l; echo $l; done`,
		"late":                   `while read l; do echo $l; sleep 0.05; echo extra; done`,
		"once":                   `while read l; do [ $l = b ] && echo extra; echo $l; done`,
		"before slow work":       `while read l; do [ $l = c ] && echo extra && sleep 0.3; echo $l; done`,
		"a banner":               `echo ready; exec cat`,
		"without reading at all": `exec yes`,
	} {
		t.Run(name, func(t *testing.T) {
			var results tenderv1.LineResults
			if err := proto.Unmarshal(fail(t, newCommand(t, "sh", "-c", script), "a\nb\nc\n", "more than one line"), &results); err != nil {
				t.Fatal(err)
			}
			for i, line := range results.GetLines() {
				if line.GetError() == "" && string(line.GetAnswer()) != "abc"[i:i+1] {
					t.Errorf("line %d has the answer %q", i+1, line.GetAnswer())
				}
			}
		})
	}
}

func TestLateExtraLineIsFoundOnceAChildsRestIsKnown(t *testing.T) {
	needProc(t)
	for name, delay := range map[string]string{"waiting": "sleep 0.05", "reading another pipe": "x=$(sleep 0.05)"} {
		t.Run(name, func(t *testing.T) {
			c, _ := loop(t, `echo $l; [ $l = good ] || { `+delay+`; echo extra; }`)
			succeed(t, c, "good\n", "good\n")
			if !c.idle[0].rest.reached() {
				t.Error("the idle child is not found at its rest")
			}
			wantOutcomes(t, fail(t, c, "bad\n", "more than one line"), "!")
		})
	}
}

func TestKillEndsTheGroupAndKeepsTheAnswers(t *testing.T) {
	needProc(t)
	c, dir := loop(t, `if [ $l = hang ]; then trap '' TERM; sleep 600 & echo $! >"$1/pid"; wait; fi; echo $l`)
	ctx, kill := context.WithCancel(t.Context())
	go func() {
		awaitFile(filepath.Join(dir, "pid"))
		kill()
	}()
	partial, err := c.runTask(ctx, executor.Task{Input: []byte("a\nhang\nb\n")})
	if err == nil {
		t.Error("the killed task succeeded")
	}
	wantOutcomes(t, partial, "a", "!", "?")
	for path := "/proc/" + awaitFile(filepath.Join(dir, "pid")) + "/stat"; ; time.Sleep(5 * time.Millisecond) {
		if stat, err := os.ReadFile(path); err != nil || bytes.Contains(stat, []byte(") Z ")) {
			break
		}
	}
	succeed(t, c, "c\n", "c\n")
}

func TestLineThatHangsDoesNotKeepARetryFromTheRest(t *testing.T) {
	var partial []byte
	for range 2 {
		c, dir := loop(t, `if [ $l = hang ]; then echo >"$1/hung"; sleep 600; fi; echo $l`)
		ctx, kill := context.WithCancel(t.Context())
		go func() {
			awaitFile(filepath.Join(dir, "hung"))
			kill()
		}()
		partial, _ = c.runTask(ctx, executor.Task{Input: []byte("a\nhang\nb\nc\n"), Partial: partial})
	}
	wantOutcomes(t, partial, "a", "!", "b", "c")
}

func TestAnswersAreBounded(t *testing.T) {
	c, _ := loop(t, `head -c $l /dev/zero; echo`)
	wantOutcomes(t, fail(t, c, "2000000\n1\n", "line 1: the answer passes the limit of 1 MiB"), "!", "\x00")
	fail(t, c, "600000\n600000\n", "put fewer lines into each task")
	succeed(t, c, strconv.Itoa(executor.MaxResultSize-1), strings.Repeat("\x00", executor.MaxResultSize-1)+"\n")
}

func TestOverflowAdvisesHalfOfWhatFits(t *testing.T) {
	c, _ := loop(t, `head -c $l /dev/zero; echo`)
	for input, want := range map[string]int{
		strings.Repeat("100000\n", 12):                 5,
		strings.Repeat("1\n", 20) + "900000\n200000\n": 2,
		"600000\n600000\n":                             1,
	} {
		_, err := c.runTask(t.Context(), executor.Task{Input: []byte(input)})
		if got, overflowed := SmallerBatch(fmt.Sprint(err)); got != want || !overflowed {
			t.Errorf("%v: got %d, want %d", err, got, want)
		}
	}
	if _, overflowed := SmallerBatch("3 of the batch's 5 lines failed"); overflowed {
		t.Error("another failure was taken for an overflow")
	}
}

func TestPartialResultGivesUpErrorsBeforeAnswersToFit(t *testing.T) {
	const lines = 100_000
	b := newBatch(bytes.Repeat([]byte("x\n"), lines), nil)
	for i := range lines - 1 {
		b.fail(i, errNoAnswer)
	}
	if err := b.answer(lines-1, []byte("kept")); err != nil {
		t.Fatal(err)
	}
	partial, _ := b.result(nil)
	if next := newBatch(bytes.Repeat([]byte("x\n"), lines), partial); len(partial) > executor.MaxResultSize || len(next.open()) != lines-1 {
		t.Errorf("the partial result has %d bytes, and leaves %d lines open", len(partial), len(next.open()))
	}
}

func BenchmarkCat(b *testing.B) {
	for _, lines := range []int{1, 1000} {
		b.Run(fmt.Sprint(lines, " lines"), func(b *testing.B) {
			c, task := newCommand(b, "cat"), executor.Task{Input: bytes.Repeat([]byte("line\n"), lines)}
			for b.Loop() {
				if _, err := c.runTask(b.Context(), task); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
