// Package admincmd holds the commands for queues, agents, the framework, webhooks, reports and users.
package admincmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Commands returns the commands of administration.
func Commands(env *command.Env) []*cobra.Command {
	return []*cobra.Command{queueCommand(env), agentsCommand(env), frameworkCommand(env), webhookCommand(env), reportCommand(env), whoamiCommand(env), tokenCommand(env)}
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
	flags.EditSwitch(e, "preemptible", "let its tasks be evicted for a queue of higher priority, or one under its share", func(q queue, v bool) { q.Preemptible = v })
	flags.EditSwitch(e, "fair-users", "share it equally among its users", func(q queue, v bool) { q.FairUsers = v })
	flags.Edit(e, "max-kill-grace", "the longest `duration` of a job's kill_grace, or none", parseGraceCap, func(q queue, v *durationpb.Duration) { q.MaxKillGrace = v })
	flags.Edit(e, "allow-volume", "a path on the agents that its submitters may mount, as `PATH[:ro]`; repeatable", flags.Text, func(q queue, v string) {
		path, readOnly := strings.CutSuffix(v, ":ro")
		others := slices.DeleteFunc(q.AllowedVolumes, func(a *tenderv1.AllowedVolume) bool { return a.GetHostPath() == path })
		q.AllowedVolumes = slices.Concat(others, []*tenderv1.AllowedVolume{{HostPath: path, ReadOnly: readOnly}})
	})
	flags.EditSwitch(e, "no-volumes", "allow none; --allow-volume flags after this one start a new list", func(q queue, remove bool) {
		if remove {
			q.AllowedVolumes = nil
		}
	})
	flags.EditResources(e, "quota-", "that its tasks may hold together", func(q queue) *tenderv1.Resources { return flags.Ensure(&q.Quota) })
	flags.EditSwitch(e, "no-quota", "remove its quota; --quota flags after this one start a new one", func(q queue, remove bool) {
		if remove {
			q.Quota = nil
		}
	})
	return env.WithClient(cmd, queueSetOptions{edits: e}.run)
}

func parseGraceCap(text string) (*durationpb.Duration, error) {
	if text == "none" {
		return nil, nil
	}
	return flags.Duration(text)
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
	columns := []string{"name", "state", "priority", "weight", "running", "pending", "max pending", "role", "quota"}
	addUnlessEmpty := func(column string, cell func(*tenderv1.Queue) string) {
		if slices.ContainsFunc(queues, func(q *tenderv1.Queue) bool { return cell(q) != "-" }) {
			columns = append(columns, column)
			for i, q := range queues {
				rows[i] = append(rows[i], cell(q))
			}
		}
	}
	addUnlessEmpty("held", func(q *tenderv1.Queue) string { return describe.Share(q.GetShare(), (*tenderv1.Share).GetHeld) })
	addUnlessEmpty("recent", func(q *tenderv1.Queue) string { return describe.Share(q.GetShare(), (*tenderv1.Share).GetRecent) })
	addUnlessEmpty("due", func(q *tenderv1.Queue) string { return describe.Share(q.GetShare(), (*tenderv1.Share).GetDue) })
	addUnlessEmpty("rules", func(q *tenderv1.Queue) string { return cmp.Or(strings.Join(queueRules(q), ", "), "-") })
	out.Table(columns, rows)
}

func queueRules(q *tenderv1.Queue) (rules []string) {
	if q.GetPreemptible() {
		rules = append(rules, "preemptible")
	}
	if q.GetFairUsers() {
		rules = append(rules, "fair users")
	}
	if most := q.GetMaxKillGrace(); most != nil {
		rules = append(rules, fmt.Sprint("kill grace up to ", most.AsDuration()))
	}
	for _, v := range q.GetAllowedVolumes() {
		if rules = append(rules, "mounts "+v.GetHostPath()); v.GetReadOnly() {
			rules[len(rules)-1] += ":ro"
		}
	}
	return rules
}
