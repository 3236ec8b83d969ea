package follow

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

const (
	// maxThreads is how far apart the thread ids of Mesos's command executor may lie.
	maxThreads = 256
	// maxHeldGlog is far more than the executor writes before it starts its task.
	maxHeldGlog = 16 << 10
	// overwriting is what Mesos says, before it starts the executor, of a variable that Tender sets.
	overwriting = "Overwriting environment variable 'MESOS_HTTP_COMMAND_EXECUTOR'\n"
)

var (
	// infoLine captures a glog line's thread id, source file and message. Warnings and errors do not match.
	infoLine = regexp.MustCompile(`I(?:\d{4}){1,2} \d\d:\d\d:\d\d\.\d{6} +(\d{1,9}) (exec|executor|fetcher|process)\.cpp:\d+\] (.* process trees:\n\[(?s:.*?)\n ?\]|.*)\n`)
	// received is said on a thread that the executor may start only after its task.
	received = regexp.MustCompile(`^Received [A-Z_]+ event$`)
	forked   = regexp.MustCompile(`^Forked command at (\d{1,9})$`)
	reaped   = regexp.MustCompile(`executor\.cpp:\d+\] Command .* \(pid: (\d{1,9})\)\n`)
)

// glogFilter drops from an attempt's stderr the routine glog lines that Mesos writes there, eight or
// more for each attempt. A task may print lines just like them, so Mesos's are known by their thread
// ids: that of the fetcher, which writes first, and those of the executor, which names the attempt.
type glogFilter struct {
	// starting is how the executor's line about the attempt begins.
	starting string
	fetcher  int // the fetcher's thread id, or 0
	// The executor's threads are from first to just before end. end is 0 until it has named the attempt.
	first, end int
	// held is lines that are the executor's only if the next ones name the attempt.
	held  []byte
	shown bool // some line has passed the filter
}

func newGlogFilter(jobID string, index, attempt int32) *glogFilter {
	return &glogFilter{starting: fmt.Sprintf("Starting task %s.%d.%d.", jobID, index, attempt)}
}

// filter returns what to show of the next piece, after any held lines that proved to be the task's.
func (c *glogFilter) filter(piece []byte) (shown []byte) {
	show := func(text []byte) {
		if c.end == 0 && !c.shown {
			text = bytes.TrimPrefix(text, []byte(overwriting))
		}
		if len(text) > 0 {
			shown, c.shown = append(append(shown, c.flush()...), text...), true
		}
	}
	done := 0
	for _, at := range infoLine.FindAllSubmatchIndex(piece, -1) {
		show(piece[done:at[0]])
		line, thread := piece[at[0]:at[1]], digits(piece[at[2]:at[3]])
		if !c.isFromMesos(line, thread, string(piece[at[4]:at[5]]), piece[at[6]:at[7]]) {
			show(line)
		}
		done = at[1]
	}
	show(piece[done:])
	return shown
}

// isFromMesos reports whether a line is Mesos's, or is held in case it turns out to be.
func (c *glogFilter) isFromMesos(line []byte, thread int, source string, message []byte) bool {
	switch {
	case source == "fetcher":
		if c.fetcher == 0 && !c.shown && len(c.held) == 0 && bytes.HasPrefix(message, []byte("Fetcher Info: {")) {
			c.fetcher = thread
		}
		return thread == c.fetcher
	case c.end > 0:
		own := c.first <= thread && thread < c.end
		if pid := forked.FindSubmatch(message); own && pid != nil && digits(pid[1]) > thread {
			c.end = min(c.end, digits(pid[1]))
		}
		exit := reaped.FindSubmatch(line) // It may be on a thread that is older than any seen so far.
		return own || source == "executor" && received.Match(message) || exit != nil && digits(exit[1]) == c.end
	}
	if len(c.held) == 0 || thread < c.first {
		c.first = thread
	}
	if c.held = append(c.held, line...); bytes.HasPrefix(message, []byte(c.starting)) {
		c.held, c.end = nil, max(c.first+maxThreads, thread+1)
	} else if len(c.held) > maxHeldGlog {
		c.held = c.held[:len(c.held)-len(line)]
		return false
	}
	return true
}

// flush returns the held lines, and forgets them.
func (c *glogFilter) flush() []byte {
	held := c.held
	c.held = nil
	return held
}

// filterTail is filter for the end of an ended attempt's stderr. If the line that names the
// attempt was cut off, the one about its exit shows the executor's threads.
func (c *glogFilter) filterTail(tail []byte) []byte {
	if exits := reaped.FindAllSubmatch(tail, -1); len(exits) > 0 && !bytes.Contains(tail, []byte(c.starting)) {
		c.end = digits(exits[len(exits)-1][1])
		c.first = c.end - maxThreads
	}
	return append(c.filter(tail), c.flush()...)
}

// StderrTail is what a task's last attempt kept of stderr, less Mesos's routine lines.
func StderrTail(jobID string, task *tenderv1.Task) string {
	attempt := describe.LatestAttempt(task)
	tail := newGlogFilter(jobID, task.GetIndex(), attempt.GetNumber()).filterTail([]byte(attempt.GetStderrTail()))
	return strings.TrimRight(string(tail), "\r\n")
}

func digits(text []byte) int {
	n, _ := strconv.Atoi(string(text)) // the patterns admit only what parses
	return n
}
