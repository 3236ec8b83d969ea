package importer

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/internal/yamlproto"
)

// byHand is the schedule of a job whose times cannot be given. A schedule must have some, so it
// gets times that never come, and does no harm if it is resumed.
func byHand(f field, level Level, format string, args ...any) *tenderv1.Schedule {
	f.note(level, format+"; it runs only by `tender schedule run`, until you replace `every` and `start`", args...)
	return &tenderv1.Schedule{
		Every: durationpb.New(24 * time.Hour), Start: timestamppb.New(time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)), Paused: new(true),
	}
}

// files has one for each of the workflow's timings, with its jobs' notes as a comment.
func (w workflow) files(program string) (files []File) {
	for _, t := range w[0].timings {
		for _, j := range w.kept() {
			if t.Jobs = append(t.Jobs, j.spec); j.held {
				t.Paused = new(true)
			}
		}
		data, err := yamlproto.Marshal(t.Schedule) // with no name, so that it can be set under any
		data, t.Name = append(w.comment(program), data...), t.name
		if err = cmp.Or(err, check(t.Schedule, data)); err != nil {
			for _, j := range w.kept() {
				j.name.refuse("Tender would refuse its schedule: %v", err)
			}
			return nil
		}
		files = append(files, File{t.name, data})
	}
	return files
}

func (w workflow) comment(program string) []byte {
	text := []byte("# Imported from " + program + ". docs/reference/import.md has what differs for every job, such as its variables.\n")
	for _, j := range w {
		for _, note := range j.report() {
			// YAML ends a comment at more than a newline, and refuses some other characters.
			text = fmt.Appendf(text, "# %s\n", strings.Map(func(char rune) rune {
				if unicode.IsPrint(char) {
					return char
				}
				return unicode.ReplacementChar
			}, note.String()))
		}
	}
	return text
}

// check finds what the tender command would refuse in a message, or in the file that holds it.
func check(msg proto.Message, data []byte) error {
	if err := validation.Check(msg); err != nil {
		return err
	} else if len(data) > validation.MaxRequestBytes {
		return fmt.Errorf("the file would be larger than the limit of %d bytes", validation.MaxRequestBytes)
	}
	documents, err := yamlproto.Parse(data)
	if err != nil {
		return err
	}
	return documents[0].Unmarshal(msg.ProtoReflect().New().Interface())
}
