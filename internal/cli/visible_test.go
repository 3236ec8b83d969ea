package cli

import (
	"strings"
	"testing"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func TestLogOnATerminalKeepsColoursAndNothingElse(t *testing.T) {
	const log = "\x1b[31mred\x1b[0m\té\r\n\x1b]0;title\a\x1b[2J\u009b2J"
	for terminal, want := range map[bool]string{
		true:  "\x1b[31mred\x1b[0m\té\r\n" + `\x1b]0;title\a\x1b[2J\u009b2J`,
		false: log,
	} {
		for _, cut := range []int{strings.Index(log, "é") + 1, strings.Index(log, "\u009b") + 1} {
			var got strings.Builder
			w := &logWriter{out: &output{Writer: &got, terminal: terminal}}
			for _, piece := range []string{log[:cut], log[cut:]} {
				if _, err := w.Write([]byte(piece)); err != nil {
					t.Fatal(err)
				}
			}
			if got.String() != want {
				t.Errorf("terminal %v, cut at %d: got %q, want %q", terminal, cut, &got, want)
			}
		}
	}
}

func TestMesossRoutineLinesAreLeftOutOfStderr(t *testing.T) {
	const (
		routine = "I1225 10:31:51.953321 25990 executor.cpp:740] Forked command at 26012\n"
		dated   = "I20261225 10:31:51.953321 25990 exec.cpp:164] Version: 1.12.0\n" // as a newer glog writes it
		failure = "E1225 10:34:04.219916 28795 fetcher.cpp:615] EXIT with status 1\n"
		own     = "I1225 10:31:51.953321 25990 render.cpp:12] the task's own\nno newline"
	)
	var got strings.Builder
	err := bytesSink(logStderr, &got, false).write(nil, &tenderv1.ReadLogResponse{Data: []byte(routine + dated + failure + own + routine)})
	if err != nil || got.String() != failure+own {
		t.Errorf("got %q, %v", &got, err)
	}
}
