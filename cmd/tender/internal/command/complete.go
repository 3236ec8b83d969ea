package command

import (
	"context"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// CompleteJobs completes the ids of the newest jobs.
func (e *Env) CompleteJobs() cobra.CompletionFunc {
	return e.fromServer(func(ctx context.Context, c *client.Client) (ids []cobra.Completion) {
		page, _ := c.Jobs.ListJobs(ctx, &tenderv1.ListJobsRequest{})
		for _, job := range page.GetJobs() {
			ids = append(ids, cobra.CompletionWithDesc(job.GetId(), describe.Enum(job.GetState())+" "+terminal.Escape(job.GetSpec().GetName())))
		}
		return ids
	})
}

// CompletePools completes the ids of the pools that have not ended.
func (e *Env) CompletePools() cobra.CompletionFunc {
	return e.fromServer(func(ctx context.Context, c *client.Client) (ids []cobra.Completion) {
		page, _ := c.Pools.ListPools(ctx, &tenderv1.ListPoolsRequest{})
		for _, pool := range page.GetPools() {
			ids = append(ids, cobra.CompletionWithDesc(pool.GetJob().GetId(), terminal.Escape(describe.Name(pool.GetJob()))))
		}
		return ids
	})
}

// CompleteQueues completes the names of queues.
func (e *Env) CompleteQueues() cobra.CompletionFunc {
	return e.fromServer(func(ctx context.Context, c *client.Client) (names []cobra.Completion) {
		page, _ := c.Queues.ListQueues(ctx, &tenderv1.ListQueuesRequest{})
		for _, queue := range page.GetQueues() {
			names = append(names, queue.GetName())
		}
		return names
	})
}

// CompleteSchedules completes the names of schedules.
func (e *Env) CompleteSchedules() cobra.CompletionFunc {
	return e.fromServer(func(ctx context.Context, c *client.Client) (names []cobra.Completion) {
		page, _ := c.Schedules.ListSchedules(ctx, &tenderv1.ListSchedulesRequest{PageSize: 1000})
		for _, schedule := range page.GetSchedules() {
			names = append(names, schedule.GetName())
		}
		return names
	})
}

// CompleteWebhooks completes the names of webhooks.
func (e *Env) CompleteWebhooks() cobra.CompletionFunc {
	return e.fromServer(func(ctx context.Context, c *client.Client) (names []cobra.Completion) {
		list, _ := c.Webhooks.ListWebhooks(ctx, &tenderv1.ListWebhooksRequest{})
		for _, hook := range list.GetWebhooks() {
			names = append(names, hook.GetName())
		}
		return names
	})
}

// CompleteHosts completes the hosts of the agents that suit, if their names are safe on a command line.
func (e *Env) CompleteHosts(suits func(*tenderv1.Agent) bool) cobra.CompletionFunc {
	return e.fromServer(func(ctx context.Context, c *client.Client) (hosts []cobra.Completion) {
		all, _ := c.ListAgents(ctx)
		for _, agent := range all.GetAgents() {
			if suits(agent) && plainHost.MatchString(agent.GetHostname()) {
				hosts = append(hosts, cobra.CompletionWithDesc(agent.GetHostname(), describe.Enum(agent.GetState())))
			}
		}
		return hosts
	})
}

var plainHost = regexp.MustCompile(`^\w[\w.:-]*$`)

// fromServer completes with what list returns, and with nothing if the server is away.
func (e *Env) fromServer(list func(context.Context, *client.Client) []cobra.Completion) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		c, err := e.Server.Connect(client.WithPatience(0))
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		defer c.Close()
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		return list(ctx, c), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// FirstArg completes nothing after the first argument.
func FirstArg(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, prefix)
	}
}
