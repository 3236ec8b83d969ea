package lineexec

import (
	"math"
	"time"
)

// prompt is how soon after a guess a child must react to seem to have been stuck.
const prompt = 250 * time.Millisecond

// guess says when to close the input of a child that seems idle, where there is no
// proof that it is stuck. Each waits longer than the last, so that a slow child comes
// to answer by itself.
type guess struct {
	patience time.Duration
	// suspect says that the guess before got a prompt reaction.
	suspect bool
}

var firstGuess, noGuess = guess{patience: 2 * time.Second}, guess{patience: math.MaxInt64}

// watch tells a child that will never answer from one that is slow. When the child
// seems to wait for input, it closes that, which frees any output that is held back.
type watch struct {
	*command
	child *child
	guess *guess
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
	if w.stuck || !w.proven.Load() && time.Since(w.since) > w.guess.patience {
		w.child.closeInput()
		w.closedAt = time.Now()
	}
}

// verdict judges what a child did once its input was closed. It is nil if the
// exchange stands as it is.
func (w *watch) verdict(printed, answered bool) error {
	prompted := time.Since(w.closedAt) <= prompt
	switch {
	case w.stuck && printed && !w.proven.Load():
		return errUnflushed
	case w.stuck:
		return errNoAnswer
	case !printed && (w.last.polling || w.last.hidden):
		w.nextGuess.Store(&noGuess) // It may have dropped work that was under way.
		return errInterrupted
	case prompted && w.guess.suspect:
		return errUnflushed
	}
	w.nextGuess.Store(&guess{patience: w.guess.patience * 5 / 2, suspect: prompted})
	if !answered {
		return errInterrupted
	}
	return nil
}
