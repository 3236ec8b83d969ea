package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/lineexec"
)

// answer is what became of one of map's lines. It has an Error or else a Text.
type answer struct {
	Line  int     `json:"line"`
	Text  *string `json:"answer,omitempty"`
	Error string  `json:"error,omitempty"`
}

// answers has one item for each of a task's lines, whatever its result holds.
func (b batching) answers(result *tenderv1.Result) []answer {
	var known tenderv1.LineResults
	if result.GetState() == tenderv1.TaskState_TASK_STATE_SUCCEEDED {
		for line := range bytes.Lines(result.GetData()) {
			known.Lines = append(known.Lines, &tenderv1.LineResult{Outcome: &tenderv1.LineResult_Answer{Answer: bytes.TrimSuffix(line, []byte("\n"))}})
		}
	} else if proto.Unmarshal(result.GetData(), &known) != nil {
		known.Reset()
	}
	first, lines := b.task(result.GetIndex())
	unreached := "no answer: " + taskEnd(result)
	if i := slices.IndexFunc(known.GetLines(), func(line *tenderv1.LineResult) bool {
		return line.GetError() != "" && strings.HasSuffix(result.GetReason(), line.GetError())
	}); i >= 0 {
		unreached = fmt.Sprintf("no answer: the task stopped, for the same cause as line %d", first+i)
	}
	answers := make([]answer, lines)
	for i := range answers {
		var line *tenderv1.LineResult
		if i < len(known.GetLines()) {
			line = known.GetLines()[i]
		}
		if text, ok := line.GetOutcome().(*tenderv1.LineResult_Answer); ok {
			answers[i] = answer{Line: first + i, Text: new(string(text.Answer))}
		} else if line.GetError() == lineexec.StoppedLine {
			answers[i] = answer{Line: first + i, Error: line.GetError() + "; " + taskEnd(result)}
		} else {
			answers[i] = answer{Line: first + i, Error: cmp.Or(line.GetError(), unreached)}
		}
	}
	return answers
}

// answerPrinter prints a line for each line of map's input, and says which failed.
type answerPrinter struct {
	batching
	format   format
	out      io.Writer
	say      func(format string, args ...any)
	answered int
	// told has the first line that failed for each cause.
	told map[string]int
}

func (p *answerPrinter) print(result *tenderv1.Result) error {
	answers := p.answers(result)
	var text bytes.Buffer
	for _, a := range answers {
		if a.Text != nil {
			p.answered++
		}
		if p.format == formatJSON {
			_ = json.NewEncoder(&text).Encode(a) // nothing in it can fail
		} else {
			text.WriteString(*cmp.Or(a.Text, new("")) + "\n")
		}
	}
	if _, err := p.out.Write(text.Bytes()); err != nil {
		return err
	}
	for _, failure := range p.failures(answers) {
		p.say("%s", failure)
	}
	return nil
}

// failures names the lines that failed. Neighbours with one cause are named together,
// and each cause is spelled out once.
func (p *answerPrinter) failures(answers []answer) (named []string) {
	if p.told == nil {
		p.told = map[string]int{}
	}
	for len(answers) > 0 {
		first, n := answers[0], 1
		for n < len(answers) && answers[n].Error == first.Error {
			n++
		}
		lines := fmt.Sprintf("line %d", first.Line)
		if n > 1 {
			lines = fmt.Sprintf("lines %d-%d", first.Line, first.Line+n-1)
		}
		if earlier, ok := p.told[first.Error]; ok {
			named = append(named, fmt.Sprintf("%s: the same as line %d", lines, earlier))
		} else if first.Error != "" {
			p.told[first.Error] = first.Line
			named = append(named, lines+": "+visible(strings.TrimSpace(first.Error)))
		}
		answers = answers[n:]
	}
	return named
}
