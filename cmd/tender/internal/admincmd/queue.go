// Package admincmd holds the commands for queues, agents, the framework, webhooks and users.
package admincmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Commands returns the commands of administration.
func Commands(env *command.Env) []*cobra.Command {
	return []*cobra.Command{queueCommand(env), agentsCommand(env), frameworkCommand(env), webhookCommand(env), whoamiCommand(env), tokenCommand(env)}
}

func queueCommand(env *command.Env) *cobra.Command {
	return command.Group(&cobra.Command{
		Use:     "queue",
		Short:   "List, set and delete queues",
		Example: "  tender queue set film --priority 10\n  tender queue list",
	}, queueListCommand(env), queueSetCommand(env), queueDeleteCommand(env))
}

func queueListCommand(env *command.Env) *cobra.Command {
	return env.WithClient(&cobra.Command{
		Use:               "list",
		Aliases:           []string{"ls"},
		Short:             "List queues",
		Example:           "  tender queue list",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, runQueueList)
}

func runQueueList(ctx context.Context, env *command.Env, c *client.Client, _ []string) error {
	resp, err := c.Queues.ListQueues(ctx, &tenderv1.ListQueuesRequest{})
	return env.Print(resp, err, func() { printQueues(env.Out, resp.GetQueues()...) })
}

type queueSetOptions struct{ edits *flags.Edits[*tenderv1.Queue] }

func queueSetCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set NAME [flags]",
		Short: "Create a queue, or change its settings",
		Long:  "Create a queue, or change its settings. Those that no flag names stay as they are.",
		Example: `  tender queue set film --priority 10 --max-pending 5000 --quota-cpus 64
  tender queue set film --weight 3 --quota-resource licenses=10
  tender queue set film --paused
  tender queue set film --paused=false`,
		Args:              command.OneArg,
		ValidArgsFunction: env.CompleteQueues(),
	}
	type queue = *tenderv1.Queue
	cmd.Flags().SortFlags = false
	e := &flags.Edits[queue]{Cmd: cmd}
	flags.Edit(e, "priority", "a higher `number` goes first", flags.Float, func(q queue, v float64) { q.Priority = v })
	flags.Edit(e, "weight", "its `share` of a busy cluster among queues of equal priority: 3 gets three times what 1 gets", flags.Float, func(q queue, v float64) { q.Weight = &v })
	flags.Edit(e, "max-pending", "the `number` of tasks that may wait; 0 is no cap", flags.Int, func(q queue, v int32) { q.MaxPending = int64(v) })
	flags.Edit(e, "role", "the Mesos `role` that its tasks run under", flags.Text, func(q queue, v string) { q.Role = v })
	flags.EditSwitch(e, "paused", "start no tasks", func(q queue, v bool) { q.Paused = v })
	flags.EditResources(e, "quota-", "that its tasks may hold together", func(q queue) *tenderv1.Resources { return flags.Ensure(&q.Quota) })
	flags.EditSwitch(e, "no-quota", "remove its quota; --quota flags after this one start a new one", func(q queue, remove bool) {
		if remove {
			q.Quota = nil
		}
	})
	return env.WithClient(cmd, queueSetOptions{edits: e}.run)
}

func (o queueSetOptions) run(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	current, err := c.Queues.GetQueue(ctx, &tenderv1.GetQueueRequest{Name: args[0]})
	if err != nil && status.Code(err) != codes.NotFound {
		return err
	}
	wanted := cmp.Or(current.GetQueue(), &tenderv1.Queue{Name: args[0]})
	o.edits.Apply(wanted)
	resp, err := c.Queues.PutQueue(ctx, &tenderv1.PutQueueRequest{Queue: wanted})
	return env.Print(resp.GetQueue(), err, func() { printQueues(env.Out, resp.GetQueue()) })
}

func queueDeleteCommand(env *command.Env) *cobra.Command {
	return env.WithClient(&cobra.Command{
		Use:               "delete NAME",
		Short:             "Delete a queue whose jobs have all ended",
		Example:           "  tender queue delete film",
		Args:              command.OneArg,
		ValidArgsFunction: env.CompleteQueues(),
	}, runQueueDelete)
}

func runQueueDelete(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	resp, err := c.Queues.DeleteQueue(ctx, &tenderv1.DeleteQueueRequest{Name: args[0]})
	return env.Print(resp, err, func() {})
}

func printQueues(out *terminal.Stream, queues ...*tenderv1.Queue) {
	var rows [][]string
	for _, q := range queues {
		state, maxPending := "active", "-"
		if q.GetPaused() {
			state = "paused"
		}
		if q.GetMaxPending() > 0 {
			maxPending = fmt.Sprint(q.GetMaxPending())
		}
		rows = append(rows, []string{
			q.GetName(), state, fmt.Sprint(q.GetPriority()), fmt.Sprint(q.GetWeight()), fmt.Sprint(q.GetRunning()),
			fmt.Sprint(q.GetPending()), maxPending, q.GetRole(), cmp.Or(describe.Resources(q.GetQuota()), "-"),
		})
	}
	out.Table([]string{"name", "state", "priority", "weight", "running", "pending", "max pending", "role", "quota"}, rows)
}
