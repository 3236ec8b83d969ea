package admincmd

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func reportCommand(env *command.Env) *cobra.Command {
	type request = *tenderv1.GetReportRequest
	e := &flags.Edits[request]{}
	e.Cmd = env.WithClient(&cobra.Command{
		Use:   "report [flags]",
		Short: "Sum the CPU, memory and GPU hours that tasks have held",
		Example: `  tender report --since 30d --by owner
  tender report --by label:project -o csv > usage.csv`,
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}, func(ctx context.Context, env *command.Env, c *client.Client, _ []string) error {
		req := &tenderv1.GetReportRequest{By: "queue"}
		e.Apply(req)
		resp, err := c.Usage.GetReport(ctx, req)
		return env.Print(resp, err, func() { printReport(env, cmp.Or(strings.TrimPrefix(req.GetBy(), "label:"), "queue"), resp.GetRows()) })
	})
	flags.Edit(e, "since", "the `duration` to look back, and on to the start of that hour (default 7d)", flags.Duration, func(r request, v *durationpb.Duration) { r.Since = v })
	flags.Edit(e, "by", "the `group` of each row: queue, owner or label:KEY (default queue)", flags.Text, func(r request, v string) { r.By = v })
	flags.RefuseRepeats(e.Cmd, "since", "by")
	output := e.Cmd.Flag("output")
	output.Value, output.Usage = orCSV{&env.Format}, "table, csv or json"
	return e.Cmd
}

type orCSV struct{ *terminal.Format }

func (f orCSV) Set(value string) error {
	if f.Format.Set(value) != nil && *f.Format != "csv" {
		return errors.New("must be table, csv or json")
	}
	return nil
}

func printReport(env *command.Env, by string, report []*tenderv1.ReportRow) {
	header, digits := []string{by, "cpu hours", "memory GiB hours", "gpu hours"}, 2
	name := func(text string) string { return cmp.Or(text, "(none)") }
	if env.Format == "csv" {
		name, digits = asCell, 6
	}
	var rows [][]string
	for _, row := range report {
		number := func(hours float64) string { return fmt.Sprintf("%.*f", digits, hours) }
		rows = append(rows, []string{name(row.GetName()), number(row.GetCpuHours()), number(row.GetMemoryGibHours()), number(row.GetGpuHours())})
	}
	if env.Format != "csv" {
		env.Out.Table(header, rows)
		return
	}
	var text strings.Builder
	header[0] = asCell(by)
	_ = csv.NewWriter(&text).WriteAll(append([][]string{header}, rows...)) // A Builder does not fail.
	env.Out.Printf("%s", text.String())
}

// notText is what begins with a letter, and a spreadsheet in English still takes for a truth value or a date.
var notText = regexp.MustCompile(`(?i)^((true|false) *$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-./, ]*\d)`)

// asCell puts an apostrophe before text that a spreadsheet could take for a formula, a number or a date. One
// that splits at semicolons would find another cell after each, so those get one too.
func asCell(text string) string {
	parts := strings.Split(terminal.Escape(text), ";")
	for i, part := range parts {
		if first, _ := utf8.DecodeRuneInString(part); part != "" && !unicode.IsLetter(first) || notText.MatchString(part) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
