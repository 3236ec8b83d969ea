package admincmd

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

func whoamiCommand(env *command.Env) *cobra.Command {
	return env.WithClient(&cobra.Command{
		Use:     "whoami",
		Short:   "Show whom the server takes you for",
		Example: "  tender whoami --token-file ada.token",
		Args:    cobra.NoArgs,
	}, runWhoami)
}

func runWhoami(ctx context.Context, env *command.Env, c *client.Client, _ []string) error {
	resp, err := c.Access.GetCaller(ctx, &tenderv1.GetCallerRequest{})
	caller := resp.GetCaller()
	facts := [][]string{{"User", caller.GetName()}, {"Role", describe.Enum(caller.GetRole())}}
	if queues := caller.GetQueues(); len(queues) > 0 {
		facts = append(facts, []string{"Queues", strings.Join(queues, ", ")})
	}
	if queues := caller.GetOperates(); len(queues) > 0 {
		facts = append(facts, []string{"Operates", strings.Join(queues, ", ")})
	}
	return env.Print(caller, err, func() { env.Out.Table(nil, facts) })
}

func tokenCommand(env *command.Env) *cobra.Command {
	return &cobra.Command{
		Use:   "token FILE",
		Short: "Make a token, and print its hash for the access file",
		Long: `Write a new token to FILE, which must not exist and which only you can then read, and
print its hash. The token works once that hash is among a user's tokens in the
job-queue's --access-file.`,
		Example: "  tender token ada.token",
		Args:    command.OneArg,
		RunE:    func(_ *cobra.Command, args []string) error { return runToken(env, args[0]) },
	}
}

func runToken(env *command.Env, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	token := "tender_" + rand.Text() // the prefix lets a scanner find one that has leaked
	_, err = fmt.Fprintln(file, token)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	env.Out.Printf("sha256:%x\n", sha256.Sum256([]byte(token)))
	return nil
}
