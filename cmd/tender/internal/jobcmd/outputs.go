package jobcmd

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/connection"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	"github.com/tender-scheduler/tender/cmd/tender/internal/follow"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

type outputsOptions struct {
	req tenderv1.ListOutputsRequest
	to  string
}

func outputsCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "outputs ID [--to DIR]",
		Short: "List or download a job's outputs",
		Long: `List the outputs of a job's succeeded tasks or, with --to, write each to
DIR/INDEX/PATH, in place of any file that is there.`,
		Example: `  tender outputs 12
  tender outputs 12 --to results`,
		Args:              command.OneArg,
		ValidArgsFunction: command.FirstArg(env.CompleteJobs()),
	}
	var o outputsOptions
	cmd.Flags().StringVar(&o.to, "to", "", "the `directory` to write them to")
	task := cmd.Flags().Int32P("task", "t", 0, "only those of the task with this `index`, from 0")
	flags.RefuseRepeats(cmd, "to", "task")
	cmd.PreRun = func(*cobra.Command, []string) {
		if cmd.Flags().Changed("task") {
			o.req.Index = task
		}
	}
	return env.WithClient(cmd, o.run)
}

func (o *outputsOptions) run(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	job, err := c.Get(ctx, args[0])
	if err != nil {
		return err
	} else if len(job.GetSpec().GetOutputs()) == 0 && !job.GetRedacted() {
		return fmt.Errorf("job %s has no outputs: its spec lists none", describe.Title(job))
	}
	o.req.Id, o.req.PageSize = job.GetId(), connection.PageSize(0)
	outputs, _, err := connection.Collect(c.ListOutputs(ctx, &o.req), 0)
	if err == nil && o.to != "" {
		err = download(ctx, c, job.GetId(), outputs, o.to)
	}
	if succeeded, all := job.GetCounts().GetSucceeded(), describe.TaskCount(job); err == nil && succeeded < all && o.req.Index == nil {
		defer env.Warnf("only a task that has succeeded has outputs: that is %d of %s", succeeded, describe.Plural(all, "task"))
	}
	return env.Print(&tenderv1.ListOutputsResponse{Outputs: outputs}, err, func() {
		if o.to != "" {
			env.Err.Printf("Wrote %s to %s.\n", describe.Plural(int32(len(outputs)), "output"), terminal.Escape(o.to))
			return
		}
		env.Out.Table(outputsTable(ctx, c, job, outputs))
	})
}

func outputsTable(ctx context.Context, c *client.Client, job *tenderv1.Job, outputs []*tenderv1.Output) (header []string, rows [][]string) {
	header, parameters := []string{"task", "bytes", "path"}, follow.Parameters{Client: c}
	named := jobspec.TasksHaveParameters(job.GetSpec())
	if named {
		header = slices.Insert(header, 1, "parameters")
	}
	for _, output := range outputs {
		row := []string{fmt.Sprint(output.GetIndex()), fmt.Sprint(output.GetSize()), output.GetPath() + only(output.GetDirectory(), "/")}
		if named {
			row = slices.Insert(row, 1, describe.Parameters(&tenderv1.Task{Parameters: parameters.Of(ctx, job.GetId(), output.GetIndex())}))
		}
		rows = append(rows, row)
	}
	return header, rows
}

// download writes nothing outside dir, whatever the paths say and whatever links lie there.
func download(ctx context.Context, c *client.Client, id string, outputs []*tenderv1.Output, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, output := range outputs {
		if err := downloadOne(ctx, c, id, output, root); err != nil {
			return fmt.Errorf("%q of task %d: %w", output.GetPath(), output.GetIndex(), err)
		}
	}
	return nil
}

// downloadOne gives a file its name only once it is whole.
func downloadOne(ctx context.Context, c *client.Client, id string, output *tenderv1.Output, root *os.Root) error {
	name := path.Join(fmt.Sprint(output.GetIndex()), output.GetPath())
	if output.GetDirectory() {
		return root.MkdirAll(name, 0o777)
	} else if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	mode, partial := os.FileMode(0o666), path.Join(path.Dir(name), ".tender-"+rand.Text())
	if output.GetExecutable() {
		mode = 0o777
	}
	file, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err = cmp.Or(c.CopyOutput(ctx, file, id, output.GetIndex(), output.GetPath()), file.Close()); err == nil {
		err = root.Rename(partial, name)
	}
	if err != nil {
		_ = root.Remove(partial) // The first error says more.
	}
	return err
}
