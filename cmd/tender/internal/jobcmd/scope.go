package jobcmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// scope is the flags that pick jobs, both to list and to change.
type scope struct {
	queue, owner string
	labels       []string
	mine         bool
}

func (s *scope) addFlags(env *command.Env, cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&s.labels, "label", "l", nil, "only jobs with this label, as `KEY[=VALUE]`; repeatable")
	cmd.Flags().StringVarP(&s.queue, "queue", "q", "", "only jobs of this `queue`")
	cmd.Flags().StringVar(&s.owner, "owner", "", "only jobs of this `user`")
	cmd.Flags().BoolVar(&s.mine, "mine", false, "only your own jobs")
	cmd.MarkFlagsMutuallyExclusive("owner", "mine")
	flags.RefuseRepeats(cmd, "queue", "owner")
	flags.Complete(cmd, "queue", env.CompleteQueues())
}

// findOwner asks who --mine stands for.
func (s *scope) findOwner(ctx context.Context, c *client.Client) error {
	if !s.mine {
		return nil
	}
	resp, err := c.Access.GetCaller(ctx, &tenderv1.GetCallerRequest{})
	s.owner = resp.GetCaller().GetName()
	return err
}
