package jobcmd

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/connection"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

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
	tasks, more, err := o.list(ctx, c, args[0])
	var job *tenderv1.Job
	if err == nil && slices.ContainsFunc(tasks, sampled) {
		job, err = c.Get(ctx, args[0])
	}
	if more {
		defer env.Err.Printf("There are more tasks. --limit 0 lists all.\n")
	}
	return env.Print(&tenderv1.ListTasksResponse{Tasks: tasks}, err, func() { printTasks(env.Out, job.GetSpec().GetResources(), tasks) })
}

// list merges the lists of the states that --state names. A task whose state changes between two lists comes once.
func (o *tasksOptions) list(ctx context.Context, c *client.Client, id string) (tasks []*tenderv1.Task, more bool, _ error) {
	if len(o.states) == 0 {
		o.states = []tenderv1.TaskState{tenderv1.TaskState_TASK_STATE_UNSPECIFIED}
	}
	for _, state := range o.states {
		some, cut, err := connection.Collect(c.ListTasks(ctx, &tenderv1.ListTasksRequest{Id: id, State: state, PageSize: connection.PageSize(o.limit)}), o.limit)
		if err != nil {
			return nil, false, err
		}
		tasks, more = append(tasks, some...), more || cut
	}
	slices.SortStableFunc(tasks, func(a, b *tenderv1.Task) int { return cmp.Compare(a.GetIndex(), b.GetIndex()) })
	tasks = slices.CompactFunc(tasks, func(a, b *tenderv1.Task) bool { return a.GetIndex() == b.GetIndex() })
	if o.limit > 0 && uint(len(tasks)) > o.limit {
		return tasks[:o.limit], true, nil
	}
	return tasks, more, nil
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
