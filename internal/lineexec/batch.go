package lineexec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tender-scheduler/tender/executor"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// namedFailures is how many failed lines a task's message names.
const namedFailures = 3

// batch is a task's lines, and what has become of them.
type batch struct {
	// lines each end in a newline.
	lines   [][]byte
	results []*tenderv1.LineResult
	// size is that of the answers with their newlines.
	size int
}

// newBatch takes over what an earlier attempt found, if partial is about these lines.
func newBatch(input, partial []byte) *batch {
	if !bytes.HasSuffix(input, []byte("\n")) {
		input = append(bytes.Clone(input), '\n')
	}
	b := &batch{}
	for line := range bytes.Lines(input) {
		b.lines = append(b.lines, line)
		b.results = append(b.results, &tenderv1.LineResult{})
	}
	var earlier tenderv1.LineResults
	if proto.Unmarshal(partial, &earlier) == nil && len(earlier.GetLines()) == len(b.lines) {
		b.results = earlier.GetLines()
	}
	for i, result := range b.results {
		if b.answered(i) {
			b.size += len(result.GetAnswer()) + 1
		}
	}
	return b
}

func (b *batch) answered(i int) bool {
	_, ok := b.results[i].GetOutcome().(*tenderv1.LineResult_Answer)
	return ok
}

// open lists the lines without an answer. Those that have failed before come last, so
// that they cannot keep each attempt from the others.
func (b *batch) open() []int {
	var fresh, failed []int
	for i, result := range b.results {
		switch result.GetOutcome().(type) {
		case nil:
			fresh = append(fresh, i)
		case *tenderv1.LineResult_Error:
			failed = append(failed, i)
		}
	}
	return append(fresh, failed...)
}

func (b *batch) answer(i int, answer []byte) error {
	if b.size+len(answer)+1 > executor.MaxResultSize {
		return overflow(len(b.lines)-len(b.open()), len(answer)+1)
	}
	b.size += len(answer) + 1
	b.results[i].Outcome = &tenderv1.LineResult_Answer{Answer: answer}
	return nil
}

// fail withdraws the line's answer, if it has one.
func (b *batch) fail(i int, err error) {
	if b.answered(i) {
		b.size -= len(b.results[i].GetAnswer()) + 1
	}
	b.results[i].Outcome = &tenderv1.LineResult_Error{Error: strings.ToValidUTF8(err.Error(), "\uFFFD")}
}

// result is the task's. stopped is why the batch ended early, if it did.
func (b *batch) result(stopped error) ([]byte, error) {
	if err := cmp.Or(stopped, b.failures()); err != nil {
		partial, marshalErr := b.partial()
		return partial, errors.Join(err, marshalErr)
	}
	answers := make([]byte, 0, b.size)
	for _, result := range b.results {
		answers = append(append(answers, result.GetAnswer()...), '\n')
	}
	return answers, nil
}

// failures names the first failed lines, counting from 1, and each reason once.
func (b *batch) failures() error {
	var named []string
	var count int
	var previous string
	for i, result := range b.results {
		reason := result.GetError()
		if reason == "" {
			continue
		}
		if count++; count > namedFailures {
			continue
		}
		if reason == previous {
			named = append(named, fmt.Sprintf("line %d: the same", i+1))
		} else {
			named = append(named, fmt.Sprintf("line %d: %s", i+1, reason))
		}
		previous = reason
	}
	if count == 0 {
		return nil
	}
	if count > namedFailures {
		named = append(named, fmt.Sprintf("and %d more", count-namedFailures))
	}
	return fmt.Errorf("%d of the batch's %d lines failed: %s", count, len(b.lines), strings.Join(named, "; "))
}

// partial encodes the results. To fit the limit it forgets errors and then answers,
// each from the end.
func (b *batch) partial() ([]byte, error) {
	all := &tenderv1.LineResults{Lines: b.results}
	excess := proto.Size(all) - executor.MaxResultSize
	for _, answers := range []bool{false, true} {
		for i := len(b.results) - 1; i >= 0 && excess > 0; i-- {
			if b.answered(i) == answers {
				excess -= proto.Size(b.results[i])
				b.results[i].Outcome = nil
			}
		}
	}
	return proto.Marshal(all)
}
