package submission

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/internal/core/workflow"
	"github.com/tender-scheduler/tender/internal/yamlproto"
)

func addWorkflowFlags(env *command.Env, e *Flags) {
	flags.Edit(e, "matrix", "a task for each value, as `KEY=VALUE,...`; repeat it for each combination", parseMatrix, func(s spec, v matrixKey) {
		s.Matrix = flags.With(s.Matrix, v.key, v.values)
	})
	flags.Edit(e, "each-line", "a task for each line of this `file`, which it gets as TENDER_INPUT; - is standard input",
		func(name string) ([]string, error) { return readLines(env, name) }, func(s spec, v []string) { s.Inputs, s.InputUpload = v, "" })
	flags.RefuseRepeats(e.Cmd, "each-line")
	flags.Edit(e, "after", "wait until the job with this `id` has succeeded; repeatable", flags.Text,
		func(s spec, v string) { s.After = append(s.After, &tenderv1.Dependency{Job: v}) })
	flags.Edit(e, "start-at", "start no earlier than this `time`, such as 2030-01-31T02:00:00Z", yamlproto.ParseTime,
		func(s spec, v *timestamppb.Timestamp) { s.StartAt = v })
	flags.Edit(e, "outputs", "a `path` or pattern in the sandbox, to store when a task succeeds; repeatable", flags.Text,
		func(s spec, v string) { s.Outputs = append(s.Outputs, v) })
}

type matrixKey struct {
	key    string
	values *structpb.ListValue
}

func parseMatrix(text string) (matrixKey, error) {
	pair, err := flags.KeyValue(text)
	values := &structpb.ListValue{}
	for value := range strings.SplitSeq(pair.Value, ",") {
		if err == nil && (value == "" || value != strings.TrimSpace(value)) {
			err = errors.New("has an empty value, or a space beside a comma: give such values in a job file")
		}
		values.Values = append(values.Values, structpb.NewStringValue(value))
	}
	return matrixKey{pair.Key, values}, err
}

func parseCodes(text string) (codes []int32, _ error) {
	for part := range strings.SplitSeq(text, ",") {
		code, err := flags.Int(strings.TrimSpace(part))
		if err != nil {
			return nil, errors.New("must be exit codes with commas, such as 1,75")
		}
		codes = append(codes, code)
	}
	return codes, nil
}

// maxLinesBytes bounds the file of --each-line, which is held in memory.
const maxLinesBytes = 256 << 20

// readLines leaves out empty lines, since an editor's last one is no task.
func readLines(env *command.Env, name string) (lines []string, _ error) {
	var data []byte
	err := env.WithInput(name, func(in io.Reader) (err error) {
		data, err = io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxLinesBytes+1))
		return err
	})
	if err != nil {
		return nil, err
	} else if len(data) > maxLinesBytes {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", maxLinesBytes>>20)
	}
	number := 0
	for line := range strings.Lines(string(data)) {
		number, line = number+1, strings.TrimRight(line, "\r\n")
		if err := jobspec.CheckInputVariable(line); err != nil {
			return nil, fmt.Errorf("line %d %w", number, err)
		} else if strings.Contains(line, "\r") {
			return nil, fmt.Errorf("line %d holds a carriage return: save the file with LF or CRLF line ends", number)
		} else if line != "" {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return nil, errors.New("the file has no lines, so the job would have no task")
	}
	return lines, nil
}

// maxInlineInputs is how many bytes of inputs stay in a spec. More are uploaded.
const maxInlineInputs = 128 << 10

// setAsideInputs takes the many inputs of --each-line out of a spec, until they have been uploaded.
func (s *Source) setAsideInputs(e *Flags) {
	if e.Cmd.Flags().Changed("each-line") && proto.Size(&tenderv1.JobSpec{Inputs: s.Spec.GetInputs()}) > maxInlineInputs {
		s.inputs, s.Spec.Inputs, s.Spec.InputUpload = s.Spec.GetInputs(), nil, "to come"
	}
}

func (s Source) uploadInputs(ctx context.Context, c *client.Client) error {
	if s.inputs == nil {
		return nil
	}
	upload, err := c.UploadInputs(ctx, func(yield func([]byte, error) bool) {
		for _, input := range s.inputs {
			if !yield([]byte(input), nil) {
				return
			}
		}
	})
	s.Spec.InputUpload = upload.GetId()
	return err
}

// checkLinks finds a cycle or a wrong name before anything is uploaded or started.
func checkLinks(sources []Source) error {
	specs := make([]spec, len(sources))
	for i, s := range sources {
		specs[i] = s.Spec
	}
	_, problems := workflow.Link(specs)
	var errs []error
	for _, p := range problems[:min(len(problems), maxWarnings)] {
		errs = append(errs, sources[p.Job].Locate(validation.Error{{Field: validation.Join(validation.Index("after", p.Entry), "job"), Message: p.Message}}))
	}
	return errors.Join(errs...)
}
