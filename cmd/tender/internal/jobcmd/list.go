package jobcmd

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/connection"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

// listFlags are the --state and --limit of a list.
type listFlags[E flags.ProtoEnum] struct {
	states []E
	limit  uint
}

func (f *listFlags[E]) addFlags(cmd *cobra.Command, items string, limit uint) {
	flags.EnumFunc(cmd, "state", "only "+items+" in this `state`; repeatable", func(state E) { f.states = append(f.states, state) })
	cmd.Flags().UintVar(&f.limit, "limit", limit, "the most "+items+" to list; 0 is all")
}

// listFiltered merges the lists of the states that --state names, each of which is in the order of compare.
// An item whose state changes between two lists comes once.
func listFiltered[E flags.ProtoEnum, T any](f listFlags[E], list func(E) iter.Seq2[T, error], compare func(a, b T) int) (items []T, more bool, _ error) {
	if len(f.states) == 0 {
		return connection.Collect(list(0), f.limit)
	}
	for _, state := range f.states {
		some, cut, err := connection.Collect(list(state), f.limit)
		if err != nil {
			return nil, false, err
		}
		items, more = append(items, some...), more || cut
	}
	slices.SortStableFunc(items, compare)
	items = slices.CompactFunc(items, func(a, b T) bool { return compare(a, b) == 0 })
	if f.limit > 0 && uint(len(items)) > f.limit {
		return items[:f.limit], true, nil
	}
	return items, more, nil
}

type listOptions struct {
	listFlags[tenderv1.JobState]
	queue, owner, workflow string
	labels                 []string
	mine                   bool
}

func listCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List jobs, newest first",
		Example: `  tender list
  tender list --mine
  tender list --state failed --state killed --label team=film`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var o listOptions
	o.addFlags(cmd, "jobs", 100)
	cmd.Flags().StringVarP(&o.queue, "queue", "q", "", "only jobs of this `queue`")
	cmd.Flags().StringArrayVarP(&o.labels, "label", "l", nil, "only jobs with this label, as `KEY[=VALUE]`; repeatable")
	cmd.Flags().StringVar(&o.owner, "owner", "", "only jobs of this `user`")
	cmd.Flags().BoolVar(&o.mine, "mine", false, "only your own jobs")
	cmd.Flags().StringVar(&o.workflow, "workflow", "", "only jobs of the workflow of the job with this `id`")
	cmd.MarkFlagsMutuallyExclusive("owner", "mine")
	flags.RefuseRepeats(cmd, "queue", "owner", "workflow")
	flags.Complete(cmd, "queue", env.CompleteQueues())
	return env.WithClient(cmd, o.run)
}

func (o *listOptions) run(ctx context.Context, env *command.Env, c *client.Client, _ []string) error {
	if o.mine {
		resp, err := c.Access.GetCaller(ctx, &tenderv1.GetCallerRequest{})
		if err != nil {
			return err
		}
		o.owner = resp.GetCaller().GetName()
	}
	if o.workflow != "" {
		job, err := c.Get(ctx, o.workflow)
		if o.workflow = job.GetWorkflow(); err != nil || o.workflow == "" {
			return cmp.Or(err, fmt.Errorf("job %s is part of no workflow", job.GetId()))
		}
	}
	jobs, more, err := listFiltered(o.listFlags, func(state tenderv1.JobState) iter.Seq2[*tenderv1.Job, error] {
		return c.ListJobs(ctx, &tenderv1.ListJobsRequest{Queue: o.queue, Owner: o.owner, Workflow: o.workflow, Label: o.labels, State: state, PageSize: connection.PageSize(o.limit)})
	}, newestFirst)
	if more {
		defer env.Err.Printf("There are more jobs. --limit 0 lists all.\n")
	}
	return env.Print(&tenderv1.BatchSubmitJobsResponse{Jobs: jobs}, err, func() { printJobs(env.Out, jobs) })
}

func newestFirst(a, b *tenderv1.Job) int { return describe.CompareIDs(b, a) }

func printJobs(out *terminal.Stream, jobs []*tenderv1.Job) {
	columns := []string{"id", "state", "queue", "succeeded", "submitted", "took", "name"}
	if slices.ContainsFunc(jobs, func(job *tenderv1.Job) bool { return ownerText(job) != "" }) {
		columns = append(columns, "owner")
	}
	var rows [][]string
	for _, job := range jobs {
		succeeded := fmt.Sprintf("%d/%d", job.GetCounts().GetSucceeded(), job.GetSpec().GetCount())
		if job.GetSpec().GetPool() != nil {
			succeeded = "pool"
		}
		rows = append(rows, []string{
			job.GetId(), describe.State(job), job.GetSpec().GetQueue(), succeeded, out.Ago(job.GetSubmittedAt()),
			describe.Elapsed(job.GetStartedAt(), job.GetEndedAt()), describe.Name(job), job.GetOwner(),
		}[:len(columns)])
	}
	out.Table(columns, rows)
}

type tasksOptions struct{ listFlags[tenderv1.TaskState] }

func tasksCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "tasks ID",
		Short:             "List a job's tasks and their attempts",
		Example:           "  tender tasks 12 --state failed",
		Args:              command.OneArg,
		ValidArgsFunction: env.CompleteJobs(),
	}
	var o tasksOptions
	o.addFlags(cmd, "tasks", 1000)
	return env.WithClient(cmd, o.run)
}

func (o *tasksOptions) run(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	tasks, more, err := listFiltered(o.listFlags, func(state tenderv1.TaskState) iter.Seq2[*tenderv1.Task, error] {
		return c.ListTasks(ctx, &tenderv1.ListTasksRequest{Id: args[0], State: state, PageSize: connection.PageSize(o.limit)})
	}, func(a, b *tenderv1.Task) int { return cmp.Compare(a.GetIndex(), b.GetIndex()) })
	var job *tenderv1.Job
	if err == nil && slices.ContainsFunc(tasks, sampled) {
		job, err = c.Get(ctx, args[0])
	}
	if more {
		defer env.Err.Printf("There are more tasks. --limit 0 lists all.\n")
	}
	return env.Print(&tenderv1.ListTasksResponse{Tasks: tasks}, err, func() { printTasks(env.Out, job.GetSpec().GetResources(), tasks) })
}

// sampled is false for short attempts, which only chance gives a sample, so that their table is the same each time.
func sampled(task *tenderv1.Task) bool {
	return slices.ContainsFunc(task.GetAttempts(), func(a *tenderv1.Attempt) bool {
		return a.GetPeakMemoryBytes() > 0 && cmp.Or(a.GetEndedAt(), timestamppb.Now()).AsTime().Sub(a.GetAssignedAt().AsTime()) > 10*time.Second
	})
}

// usage is an attempt's peak memory and CPU time, each beside what it asked for.
func usage(a *tenderv1.Attempt, asked *tenderv1.Resources) []string {
	if a.GetPeakMemoryBytes() == 0 {
		return []string{"-", "-"}
	}
	memory, _ := resources.ParseSize(asked.GetMemory()) // The server has checked it.
	peak := resources.Round(math.Ceil(float64(a.GetPeakMemoryBytes()) / (1 << 20)))
	return []string{
		resources.Memory.Number(peak) + " of " + resources.Memory.Number(memory),
		fmt.Sprintf("%v on %s", a.GetCpuTime().AsDuration().Round(100*time.Millisecond), resources.CPUs.Phrase(resources.Round(asked.GetCpus()*float64(max(a.GetUnits(), 1))))),
	}
}

// printTasks gives each attempt a row. A task that waits, or was killed while it waited, gets one more.
// Unless asked is nil, what attempts used stands beside it.
func printTasks(out *terminal.Stream, asked *tenderv1.Resources, tasks []*tenderv1.Task) {
	var rows [][]string
	row := func(before, used []string, reason string) []string {
		if asked != nil {
			before = append(before, used...)
		}
		return append(before, reason)
	}
	for _, task := range tasks {
		index, first := fmt.Sprint(task.GetIndex()), len(rows)
		for _, attempt := range task.GetAttempts() {
			rows = append(rows, row([]string{
				index, fmt.Sprint(attempt.GetNumber()), describe.Enum(attempt.GetState()), attempt.GetHostname(),
				describe.Elapsed(attempt.GetStartedAt(), attempt.GetEndedAt()),
			}, usage(attempt, asked), cmp.Or(attempt.GetReason(), "-")))
		}
		killedWaiting := task.GetState() == tenderv1.TaskState_TASK_STATE_KILLED &&
			describe.LatestAttempt(task).GetState() != tenderv1.AttemptState_ATTEMPT_STATE_KILLED
		if killedWaiting || task.GetState() == tenderv1.TaskState_TASK_STATE_PENDING || task.GetState() == tenderv1.TaskState_TASK_STATE_SKIPPED {
			rows = append(rows, row([]string{index, "-", describe.Enum(task.GetState()), "-", "-"}, usage(nil, asked), "-"))
		}
		for i := first; i < len(rows) && len(task.GetParameters()) > 0; i++ {
			rows[i] = slices.Insert(rows[i], 1, describe.Parameters(task))
		}
	}
	columns := row([]string{"task", "attempt", "state", "host", "took"}, []string{"peak memory", "cpu time"}, "reason")
	if len(tasks) > 0 && len(tasks[0].GetParameters()) > 0 {
		columns = slices.Insert(columns, 1, "parameters")
	}
	out.Table(columns, rows)
}
