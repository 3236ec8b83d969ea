package lineexec

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/tender-scheduler/tender/executor"
)

// A silent child is looked at after pauses that double between these.
const firstLook, slowestLook = 10 * time.Millisecond, 250 * time.Millisecond

const flushAdvice = "flush stdout after each answer and its newline " +
	"(Python: print(..., flush=True) or python3 -u; sed -u; grep --line-buffered; awk: fflush(), and mawk -W interactive; many others: stdbuf -oL COMMAND)"

var (
	errUnflushed   = brokenError{errors.New("the command does not flush its output, and waits for more input without having answered: " + flushAdvice)}
	errNoAnswer    = errors.New("the command read the line and waited for the next without answering: print one line for each, and " + flushAdvice)
	errExtraOutput = errors.New("the command printed more than one line for a line, so its answers cannot be matched with their inputs: print anything else to stderr")
	errLongAnswer  = errors.New("the answer passes the limit of 1 MiB")
	errUnread      = errors.New("without reading its input")
	errInterrupted = errors.New("the command left when its input was closed")
)

// exchange writes a line to a child, and reads the answer. After an error the child is
// of no more use.
func (c *command) exchange(ctx context.Context, child *child, line []byte) ([]byte, error) {
	if child.input == nil {
		return nil, errInterrupted
	}
	written := child.write(line)
	watch := watch{command: c, child: child, guess: cmp.Or(c.nextGuess.Load(), &firstGuess), since: time.Now()}
	answer, err := readAnswer(ctx, &watch)
	switch {
	case ctx.Err() != nil && err != nil:
		return nil, ctx.Err()
	case errors.Is(err, errLongAnswer):
		return nil, err
	case !watch.closedAt.IsZero():
		if verdict := watch.verdict(len(answer) > 0, err == nil); verdict != nil {
			return nil, verdict
		}
	}
	if err != nil {
		ending := child.ending()
		child.closeInput()
		if <-written == queued(child.stdin) {
			return nil, fmt.Errorf("the command %s %w", ending, errUnread)
		}
		return nil, fmt.Errorf("the command %s", ending)
	}
	// What comes before the line has been read cannot be its answer.
	if child.output.Buffered() > 0 || queued(child.stdin) > 0 {
		return nil, errExtraOutput
	}
	if watch.closedAt.IsZero() {
		c.proven.Store(true)
	}
	return answer[:len(answer)-1], nil
}

// readAnswer reads up to a newline, and has the child watched while none comes.
func readAnswer(ctx context.Context, w *watch) (answer []byte, _ error) {
	for pause := firstLook; ctx.Err() == nil; {
		// Checked first, so that the read finds all that the child printed.
		exited := w.child.hasExited()
		if err := w.child.stdout.SetReadDeadline(time.Now().Add(pause)); err != nil {
			return answer, err
		}
		part, err := w.child.output.ReadSlice('\n')
		answer = append(answer, part...)
		switch {
		case len(answer) > executor.MaxResultSize:
			return nil, errLongAnswer
		case errors.Is(err, bufio.ErrBufferFull):
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return answer, err
		case w.child.hasOutput():
		case exited: // A process outside of its group holds the pipe open.
			return answer, err
		case w.stuck && time.Since(w.closedAt) > exitGrace:
			return answer, err
		default:
			w.look()
			pause = min(2*pause, slowestLook)
		}
	}
	return answer, ctx.Err()
}
