package admincmd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/platform/backoff"
	"github.com/tender-scheduler/tender/internal/platform/duration"
)

const staleAgents = "No launcher is connected to Mesos, so what is known of agents may be out of date."

func agentsCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agents",
		Short: "List, cordon and drain agents",
		Long: `List the cluster's agents. An amount such as 1.5/4 is what Tender's tasks hold, and
what the agent has. The lines under an agent tell the rest, such as other frameworks' use.`,
		Example: `  tender agents
  tender agents -o json | jq -r '.agents[] | select(.attributes.rack == "a").hostname'
  tender agents drain node7 --grace 10m --wait`,
		Args: cobra.NoArgs,
	}
	cmd.AddCommand(cordonCommand(env), drainCommand(env), uncordonCommand(env))
	var o agentsOptions
	cmd.Flags().BoolVar(&o.lost, "lost", false, "also list the agents that were lost in the last day")
	return env.WithClient(cmd, o.run)
}

type agentsOptions struct{ lost bool }

func (o *agentsOptions) run(ctx context.Context, env *command.Env, c *client.Client, _ []string) error {
	list := c.ListAgents
	if o.lost {
		list = c.ListAgentsAndLost
	}
	resp, err := list(ctx)
	if resp.GetStale() {
		defer env.Err.Printf("%s\n", staleAgents)
	}
	return env.Print(resp, err, func() { printAgents(env.Out, resp.GetAgents()) })
}

// printAgents prints a row for each agent, with its notes under it. Columns that would
// run off a terminal become notes too.
func printAgents(out *terminal.Stream, agents []*tenderv1.Agent) {
	header := []string{"host", "state", "tasks", "cpus", "memory", "disk", "gpus", "attributes"}
	rows, notes := make([][]string, len(agents)), make([][]string, len(agents))
	for i, agent := range agents {
		rows[i], notes[i] = agentRow(agent), agentNotes(out, agent)
	}
	for last := len(header) - 1; last > 0 && out.Width > 0 && text.LongestLineLen(terminal.Render(header, rows, 0)) > out.Width; last-- {
		name := header[last]
		header = header[:last]
		for i, row := range rows {
			if row[last] != "" && row[last] != "-" {
				notes[i] = slices.Insert(notes[i], 0, name+": "+row[last])
			}
			rows[i] = row[:last]
		}
	}
	lines := strings.Split(terminal.Render(header, rows, out.Width), "\n")
	out.Printf("%s\n", lines[0])
	for i, line := range lines[1:] {
		out.Printf("%s\n", line)
		for _, note := range notes[i] {
			out.Indented(note)
		}
	}
}

func agentRow(agent *tenderv1.Agent) []string {
	row := []string{agent.GetHostname(), describe.Enum(agent.GetState()), fmt.Sprint(agent.GetTasks())}
	for _, name := range []resources.Name{resources.CPUs, resources.Memory, resources.Disk, resources.GPUs} {
		row = append(row, usedOfSize(agent, name))
	}
	return append(row, strings.Join(describe.Pairs(agent.GetAttributes(), ":"), " "))
}

func agentNotes(out *terminal.Stream, agent *tenderv1.Agent) (notes []string) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	var more []string
	for _, name := range slices.Sorted(maps.Keys(agent.GetSize().GetCustom())) {
		more = append(more, name+" "+usedOfSize(agent, resources.Name(name)))
	}
	if used := agent.GetUsed().GetPorts(); used > 0 {
		more = append(more, fmt.Sprintf("ports %d/%d", used, agent.GetSize().GetPorts()))
	}
	add(len(more) > 0, "also has: %s", strings.Join(more, ", "))
	for _, role := range slices.Sorted(maps.Keys(agent.GetReserved())) {
		add(true, "reserved for %s: %s", role, quantitiesText(agent.GetReserved()[role]))
	}
	others := quantitiesText(agent.GetUsedByOthers())
	add(others != "", "other frameworks use: %s", others)
	add(agent.GetId() == "", "Mesos has no agent on this host")
	add(agent.GetLostAt() != nil, "missing from Mesos since %s", out.Time(agent.GetLostAt()))
	add(agent.GetRemoteRegion() != "", "not offered, since it is in the region %s and the master is not", agent.GetRemoteRegion())

	cordon, maintenance := agent.GetCordon(), agent.GetMaintenance()
	add(cordon != nil, "cordoned since %s%s", out.Time(cordon.GetSince()), describe.Prefixed(": ", cordon.GetReason()))
	add(agent.GetState() == tenderv1.AgentState_AGENT_STATE_DRAINING, "the drain's grace ends at %s", out.Time(cordon.GetDrainAt()))
	add(agent.GetRestsUntil() != nil, "rests until %s, after repeated failures", out.Time(agent.GetRestsUntil()))
	add(maintenance != nil, "maintenance from %s%s", out.Time(maintenance.GetStart()), describe.Prefixed(" until ", out.Time(maintenance.GetEnd())))
	add(agent.GetGatheringFor() != "", "gathering room for job %s", agent.GetGatheringFor())
	return notes
}

func usedOfSize(agent *tenderv1.Agent, name resources.Name) string {
	used, size := resources.FromQuantities(agent.GetUsed()).Of(name), resources.FromQuantities(agent.GetSize()).Of(name)
	switch {
	case size == 0:
		return "-"
	case used == 0:
		return "0/" + name.Number(size)
	default:
		return name.Number(used) + "/" + name.Number(size)
	}
}

// quantitiesText lists the amounts above zero, such as "1 cpu, 2GiB of memory".
func quantitiesText(q *tenderv1.Quantities) string {
	var parts []string
	for name, amount := range resources.FromQuantities(q).All() {
		parts = append(parts, name.Phrase(amount))
	}
	if q.GetPorts() > 0 {
		parts = append(parts, describe.Plural(q.GetPorts(), "port"))
	}
	return strings.Join(parts, ", ")
}

const reasonUsage = "a `text` for 'tender agents' to show (default: the earlier one)"

type cordonOptions struct{ reason string }

func cordonCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "cordon HOST...",
		Short:             "Start no more tasks on hosts",
		Long:              "Start no more tasks on hosts. Running ones go on, and so do other frameworks.",
		Example:           "  tender agents cordon node7 node8 --reason 'flaky switch'",
		Args:              command.SomeArgs,
		ValidArgsFunction: env.CompleteHosts(func(agent *tenderv1.Agent) bool { return agent.GetCordon() == nil }),
	}
	var o cordonOptions
	cmd.Flags().StringVar(&o.reason, "reason", "", reasonUsage)
	return env.WithClient(cmd, o.run)
}

func (o *cordonOptions) run(ctx context.Context, env *command.Env, c *client.Client, hosts []string) error {
	return eachHost(env, hosts, func(host string) (proto.Message, string, error) {
		resp, err := c.Agents.CordonAgent(ctx, &tenderv1.CordonAgentRequest{Hostname: host, Reason: o.reason})
		return resp, "cordoned", err
	})
}

type drainOptions struct {
	reason string
	grace  time.Duration
	wait   bool
}

func drainCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain HOST...",
		Short: "Cordon hosts, and move their tasks away",
		Long: `Cordon hosts, and kill what still runs there after a grace. Those tasks run again
elsewhere, and use up no retry. Tasks of at_most_once jobs are left to end.`,
		Example: `  tender agents drain node7 --reason 'new disk'
  tender agents drain node7 --grace 10m --wait && ssh node7 reboot`,
		Args:              command.SomeArgs,
		ValidArgsFunction: env.CompleteHosts(func(*tenderv1.Agent) bool { return true }),
	}
	var o drainOptions
	cmd.Flags().StringVar(&o.reason, "reason", "", reasonUsage)
	duration.FlagVar(cmd.Flags(), &o.grace, "grace", 0, "how long tasks have to end by themselves; a repeat can only shorten it")
	cmd.Flags().BoolVar(&o.wait, "wait", false, "return once the hosts run none of Tender's tasks; Ctrl-C leaves the drain in place")
	return env.WithClient(cmd, o.run)
}

func (o *drainOptions) run(ctx context.Context, env *command.Env, c *client.Client, hosts []string) error {
	drain := func(host string) (*tenderv1.DrainAgentResponse, error) {
		return c.Agents.DrainAgent(ctx, &tenderv1.DrainAgentRequest{Hostname: host, Reason: o.reason, Grace: durationpb.New(o.grace)})
	}
	err := eachHost(env, hosts, func(host string) (proto.Message, string, error) {
		resp, err := drain(host)
		return resp, drainLine(env.Out, resp), err
	})
	if err != nil || !o.wait {
		return err
	}
	return awaitEmpty(ctx, env, c, hosts, drain)
}

func drainLine(out *terminal.Stream, drain *tenderv1.DrainAgentResponse) string {
	line := "cordoned"
	if n := drain.GetEvicted(); n > 0 {
		line += fmt.Sprintf("; %s to be killed at %s", describe.Plural(n, "attempt"), out.Time(drain.GetCordon().GetDrainAt()))
	}
	if n := drain.GetSpared(); n > 0 {
		line += fmt.Sprintf("; %s left to end, for at_most_once", describe.Plural(n, "attempt"))
	}
	if drain.GetEvicted()+drain.GetSpared() == 0 {
		line += "; it runs no tasks"
	}
	return line
}

// awaitEmpty polls the list of agents until the hosts run no tasks. The list lags a little, and the
// user may reboot next, so it confirms by repeating the drain, whose reply counts exactly.
func awaitEmpty(ctx context.Context, env *command.Env, c *client.Client, hosts []string, drain func(string) (*tenderv1.DrainAgentResponse, error)) error {
	said := ""
	for pause := (backoff.Backoff{Max: time.Second}); pause.Wait(ctx); {
		list, err := c.ListAgents(ctx)
		if err != nil {
			return err
		}
		var tasks int32
		for _, host := range hosts {
			left, cordoned := tasksUnderCordon(list.GetAgents(), host)
			if !cordoned {
				return fmt.Errorf("%s was uncordoned before the drain ended", host)
			}
			tasks += left
		}
		for i := 0; tasks == 0 && i < len(hosts); i++ {
			exact, err := drain(hosts[i])
			if err != nil {
				return err
			}
			tasks = exact.GetEvicted() + exact.GetSpared()
		}
		news := "Waiting for " + describe.Plural(tasks, "task") + " to end."
		if tasks == 0 {
			env.Err.Printf("The drain has ended.\n")
			return nil
		} else if list.GetStale() {
			news = staleAgents
		}
		if news != said {
			env.Err.Printf("%s\n", news)
			said = news
		}
	}
	return ctx.Err()
}

// tasksUnderCordon counts the tasks on a cordoned host. Like the server, it ignores the name's letter case.
func tasksUnderCordon(agents []*tenderv1.Agent, host string) (tasks int32, cordoned bool) {
	for _, agent := range agents {
		if agent.GetCordon() != nil && strings.EqualFold(agent.GetHostname(), host) {
			tasks, cordoned = tasks+agent.GetTasks(), true
		}
	}
	return tasks, cordoned
}

func uncordonCommand(env *command.Env) *cobra.Command {
	return env.WithClient(&cobra.Command{
		Use:               "uncordon HOST...",
		Short:             "Let hosts have tasks again",
		Long:              "Let hosts have tasks again. A drain whose grace has not ended kills nothing.",
		Example:           "  tender agents uncordon node7 node8",
		Args:              command.SomeArgs,
		ValidArgsFunction: env.CompleteHosts(func(agent *tenderv1.Agent) bool { return agent.GetCordon() != nil }),
	}, runUncordon)
}

func runUncordon(ctx context.Context, env *command.Env, c *client.Client, hosts []string) error {
	return eachHost(env, hosts, func(host string) (proto.Message, string, error) {
		resp, err := c.Agents.UncordonAgent(ctx, &tenderv1.UncordonAgentRequest{Hostname: host})
		return resp, "uncordoned", err
	})
}

// eachHost prints a line for each host's call, and goes on past a host that is not known.
func eachHost(env *command.Env, hosts []string, call func(host string) (reply proto.Message, line string, err error)) (failed error) {
	for _, host := range hosts {
		if reply, line, err := call(host); status.Code(err) == codes.NotFound {
			failed = env.Complain(err)
		} else if err := env.Print(reply, err, func() { env.Out.Printf("%s: %s\n", terminal.Escape(host), line) }); err != nil {
			return err
		}
	}
	return failed
}
