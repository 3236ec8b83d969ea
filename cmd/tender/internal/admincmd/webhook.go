package admincmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func webhookCommand(env *command.Env) *cobra.Command {
	return command.Group(&cobra.Command{
		Use:     "webhook",
		Short:   "List and test the webhooks of the job-queue's --webhook-file",
		Example: "  tender webhook list\n  tender webhook test ops",
	}, env.WithClient(&cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List webhooks, and what they have yet to take", Example: "  tender webhook list",
		Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
	}, runWebhookList), env.WithClient(&cobra.Command{
		Use: "test NAME", Short: "Send a webhook a test notice", Example: "  tender webhook test ops",
		Args: command.OneArg, ValidArgsFunction: command.FirstArg(env.CompleteWebhooks()),
	}, runWebhookTest))
}

func runWebhookList(ctx context.Context, env *command.Env, c *client.Client, _ []string) error {
	resp, err := c.Webhooks.ListWebhooks(ctx, &tenderv1.ListWebhooksRequest{})
	return env.Print(resp, err, func() {
		var rows [][]string
		for _, hook := range resp.GetWebhooks() {
			format, note := describe.Enum(hook.GetFormat()), hook.GetError()
			if hook.GetFormat() == tenderv1.WebhookFormat_WEBHOOK_FORMAT_UNSPECIFIED {
				format, note = "-", "it is not in the job-queue's --webhook-file"
			}
			rows = append(rows, []string{hook.GetName(), format, fmt.Sprint(hook.GetWaiting()), describe.Elapsed(hook.GetWaitingSince(), nil), cmp.Or(note, "-")})
		}
		env.Out.Table([]string{"name", "format", "waiting", "oldest", "error"}, rows)
	})
}

func runWebhookTest(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	resp, err := c.Webhooks.TestWebhook(ctx, &tenderv1.TestWebhookRequest{Name: args[0]})
	return env.Print(resp, err, func() { env.Out.Printf("%s took the notice\n", args[0]) })
}
