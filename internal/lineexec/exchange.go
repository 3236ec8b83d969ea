package lineexec

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/tender-scheduler/tender/executor"
)

const (
	// A silent child is looked at after pauses that double between these.
	firstLook, slowestLook = 10 * time.Millisecond, 250 * time.Millisecond
	// Where there is no proof that a child is stuck, its input is closed on a guess:
	// once after firstGuess, and if that frees its output, once after secondGuess.
	firstGuess, secondGuess = 2 * time.Second, 5 * time.Second
	// prompt is how soon after a guess a child must react to seem to have been stuck.
	prompt = 250 * time.Millisecond
)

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
	watch := watch{command: c, child: child, since: time.Now()}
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

// watch tells a child that will never answer from one that is slow. When the child
// seems to wait for input, it closes that, which frees any output that is held back.
type watch struct {
	*command
	child *child
	// since is when the child last seemed to be at work.
	since    time.Time
	last     observation
	closedAt time.Time
	// stuck says that the input was closed on proof, and not on a guess.
	stuck bool
}

func (w *watch) look() {
	if !w.closedAt.IsZero() {
		return
	}
	// The group is dearer to list than the descendants, so it only confirms.
	seen := observe(w.child, w.last.starved())
	idle := queued(w.child.stdin) == 0 && !w.child.hasOutput()
	w.stuck = idle && seen.starved() && seen == w.last
	w.last = seen
	if !idle || !seen.maybeStarved() {
		w.since = time.Now()
	}
	patience := firstGuess
	if w.suspected.Load() {
		patience = secondGuess
	}
	if w.stuck || !w.proven.Load() && !w.trusted.Load() && time.Since(w.since) > patience {
		w.child.closeInput()
		w.closedAt = time.Now()
	}
}

// verdict judges what a child did once its input was closed. It is nil if the
// exchange stands as it is.
func (w *watch) verdict(printed, answered bool) error {
	switch {
	case w.stuck && printed && !w.proven.Load():
		return errUnflushed
	case w.stuck:
		return errNoAnswer
	case time.Since(w.closedAt) > prompt:
		w.trusted.Store(true) // It is slow.
		return nil
	case !printed && (w.last.polling || w.last.hidden):
		w.trusted.Store(true) // It may have dropped work that was under way.
		return errInterrupted
	case w.closedAt.Sub(w.since) > secondGuess:
		return errUnflushed
	}
	w.suspected.Store(true)
	if !answered {
		return errInterrupted
	}
	return nil
}
