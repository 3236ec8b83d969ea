package backoff

import (
	"io"
	"log/slog"
	"strings"
	"testing"
)

func TestAComplaintIsRepeatedOnlyAfterAChange(t *testing.T) {
	var logged strings.Builder
	var c Complaint
	for i, step := range []struct {
		err   error
		lines int
	}{{nil, 0}, {io.EOF, 1}, {io.EOF, 1}, {io.ErrClosedPipe, 2}, {nil, 2}, {io.ErrClosedPipe, 3}} {
		c.Note(slog.New(slog.NewTextHandler(&logged, nil)), "away", step.err)
		if got := strings.Count(logged.String(), "\n"); got != step.lines {
			t.Errorf("step %d: the log has %d lines, not %d", i, got, step.lines)
		}
	}
}
