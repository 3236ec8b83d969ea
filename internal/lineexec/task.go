package lineexec

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tender-scheduler/tender/executor"
	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/attemptclient"
)

const (
	// namedFailures is how many failed lines a task's reason names.
	namedFailures = 3
	// storeAfterKill is how long a killed task may take to store what it has. Tender shuts
	// down an executor that takes 30 s.
	storeAfterKill = 20 * time.Second
)

const lostLine = "an attempt was lost that may have run it, and the job is at_most_once"

// attempt is one try at a task's lines.
type attempt struct {
	batch
	input lines
	// earlier is the partial result of an earlier attempt. It may be empty.
	earlier section
	// afterLoss is set if an attempt since then may have run, and left no result.
	afterLoss bool
	// fresh is for the lines that no attempt had reached, and again for those that had failed.
	// again is nil if this attempt did not get to them.
	fresh, again Results
}

func runTask(ctx context.Context, args []string, task executor.Task) ([]byte, error) {
	var given controlv1.LineTask
	if err := proto.Unmarshal(task.Input, &given); err != nil || given.GetUrl() == "" {
		return nil, errors.New("the task comes from a job-queue of another release than this executor")
	}
	queue := &attemptclient.Client{URL: given.GetUrl(), Certificates: given.GetCertificates()}
	defer queue.Close()
	spool, err := newSpool()
	if err != nil {
		return nil, err
	}
	defer spool.file.Close()

	a := &attempt{batch: batch{spool: spool, args: args, atMostOnce: given.GetAtMostOnce()}, afterLoss: given.GetAfterLoss()}
	if err := a.load(ctx, queue, &given, task.Partial); err != nil {
		return nil, err
	}
	stopped := a.runUnanswered(ctx)

	storing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(storeAfterKill, cancel) })()
	result := &pieces{store: func(n int, piece []byte) error { return queue.Put(storing, ResultPath+strconv.Itoa(n), piece) }}
	// A task that was killed has only a partial result, even if it got to its end.
	stopped = cmp.Or(stopped, ctx.Err())
	named, err := a.write(bufio.NewWriter(result), stopped == nil && a.failed == 0)
	switch {
	case err != nil:
		return nil, fmt.Errorf("storing the answers: %w", err)
	case stopped != nil || a.failed == 0:
		return result.last, stopped
	case a.failed > len(named):
		named = append(named, fmt.Sprintf("and %d more", a.failed-len(named)))
	}
	return result.last, fmt.Errorf("%d of the batch's %s failed: %s", a.failed, countOf(a.input.count), strings.Join(named, "; "))
}

// load puts the input and the earlier partial result into the spool.
func (a *attempt) load(ctx context.Context, queue *attemptclient.Client, given *controlv1.LineTask, partial []byte) (err error) {
	a.input.section, err = a.add(func(w *bufio.Writer) error {
		for n, input := 0, given.GetInput(); ; {
			if !bytes.HasSuffix(input, []byte("\n")) {
				input = append(input, '\n')
			}
			a.input.count += bytes.Count(input, []byte("\n"))
			if _, err := w.Write(input); err != nil || n == int(given.GetMoreInputs()) {
				return err
			}
			n++
			if input, err = queue.Get(ctx, InputsPath+strconv.Itoa(n)); err != nil {
				return fmt.Errorf("fetching the input: %w", err)
			}
		}
	})
	if err != nil || len(partial) == 0 {
		return err
	}
	a.earlier, err = a.add(func(w *bufio.Writer) error {
		for n := range int(given.GetPartialPieces()) {
			piece, err := queue.Get(ctx, PartialPath+strconv.Itoa(n))
			if err != nil {
				return fmt.Errorf("fetching the earlier answers: %w", err)
			}
			_, _ = w.Write(piece) // The last write has its error.
		}
		_, err := w.Write(partial)
		return err
	})
	return err
}

// runUnanswered runs the fresh lines and then those that failed earlier, so that bad lines cannot
// keep every attempt from reaching the others. It returns an error if it stops early.
func (a *attempt) runUnanswered(ctx context.Context) error {
	a.fresh = a.readOutcomes(nil)
	fresh, failed, wasStopped := a.input, lines{}, false
	if a.earlier.end > a.earlier.start {
		var freshErr, failedErr error
		fresh, freshErr = a.filter(func(r *tenderv1.LineResult) bool { return r.GetOutcome() == nil })
		failed, failedErr = a.filter(func(r *tenderv1.LineResult) bool {
			wasStopped = wasStopped || r.GetError() == StoppedLine
			return r.GetError() != ""
		})
		if err := cmp.Or(freshErr, failedErr); err != nil {
			return err
		}
	}
	a.answered = a.input.count - fresh.count - failed.count
	if a.atMostOnce && a.afterLoss && fresh.count > 0 {
		a.fresh, a.failed = a.readOutcomes([]outcome{{count: fresh.count, failure: lostLine}}), fresh.count
	} else if err := a.runInto(ctx, &a.fresh, fresh); err != nil {
		return err
	}
	if a.atMostOnce {
		a.failed += failed.count
		return nil
	}
	if !wasStopped {
		return a.runInto(ctx, &a.again, failed)
	}
	parts, err := a.splitStopped(failed)
	if err != nil {
		return err
	}
	return a.runInto(ctx, &a.again, parts...)
}

func (a *attempt) runInto(ctx context.Context, results *Results, parts ...lines) error {
	if parts[0].count == 0 {
		return nil
	}
	outcomes, err := a.run(ctx, parts)
	*results = a.readOutcomes(outcomes)
	if errors.As(err, &miscountError{}) {
		// The command does not keep to one line for each, so a count that was right may be chance.
		a.fresh, a.again = a.readOutcomes(nil), a.readOutcomes(nil)
	}
	return err
}

// filter copies the lines whose earlier result it is asked for.
func (a *attempt) filter(wanted func(*tenderv1.LineResult) bool) (found lines, err error) {
	input, earlier := a.read(a.input.section), ReadPartial(a.read(a.earlier))
	found.section, err = a.add(func(w *bufio.Writer) error {
		for range a.input.count {
			line, lineErr := input.ReadBytes('\n')
			result, err := earlier()
			if err = cmp.Or(lineErr, err); err != nil {
				return err
			}
			if wanted(result) {
				found.count++
				_, _ = w.Write(line) // Flush has its error.
			}
		}
		return nil
	})
	return found, err
}

// write merges this attempt's results with the earlier ones: as plain answers if they are
// complete, and otherwise as a LineResults. named is the first lines that failed.
func (a *attempt) write(w *bufio.Writer, complete bool) (named []string, _ error) {
	encode := writePartial
	if complete {
		encode = writeAnswer
	}
	earlier := ReadPartial(a.read(a.earlier))
	for line := range a.input.count {
		result, err := earlier()
		if err == nil && result.GetOutcome() == nil {
			result, err = a.fresh()
		} else if err == nil && result.GetError() != "" && a.again != nil {
			result, err = a.again()
		}
		if err != nil {
			return nil, err
		}
		if result.GetError() != "" && len(named) < namedFailures {
			named = append(named, fmt.Sprintf("line %d: %s", line+1, result.GetError()))
		}
		if err := encode(w, result); err != nil {
			return nil, err
		}
	}
	return named, w.Flush()
}
