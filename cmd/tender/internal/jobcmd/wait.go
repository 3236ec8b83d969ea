package jobcmd

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/follow"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/platform/duration"
)

// lookWithin is how long the server has to tell how jobs stand, however short the timeout.
const lookWithin = 5 * time.Second

// jobsNamed is how many of the jobs that go on are named at a timeout.
const jobsNamed = 10

type waitOptions struct {
	workflow bool
	timeout  *time.Duration
}

func waitCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait ID...",
		Short: "Wait for jobs to end",
		Long: `Wait for jobs to end. It exits 0 only if none failed or was killed, and none was
skipped for that. It exits 124 at its --timeout. That, like Ctrl-C, leaves them running.`,
		Example:           "  tender wait 12 13\n  tender wait --workflow 12 --timeout 2h",
		Args:              command.SomeArgs,
		ValidArgsFunction: env.CompleteJobs(),
	}
	var o waitOptions
	cmd.Flags().BoolVar(&o.workflow, "workflow", false, "wait for every job of each one's workflow")
	cmd.Flags().Func("timeout", "give up after this `duration`; 0 only looks whether they have ended", func(text string) error {
		timeout, err := duration.Parse(text)
		if o.timeout = &timeout; timeout < 0 {
			return errors.New("must not be negative")
		}
		return err
	})
	return env.WithClient(cmd, o.run)
}

func (o *waitOptions) run(ctx context.Context, env *command.Env, c *client.Client, ids []string) error {
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	if o.timeout != nil {
		defer time.AfterFunc(*o.timeout, cancel).Stop()
	}
	jobs, err := o.read(waiting, c, ids)
	if err == nil {
		err = follow.Wait(waiting, env, c, jobs)
	}
	if err == nil || errors.Is(err, command.ErrReported) || waiting.Err() == nil || ctx.Err() != nil {
		return err
	}
	looking, cancel := context.WithTimeout(ctx, lookWithin)
	defer cancel()
	if jobs, err = o.read(looking, c, ids); looking.Err() != nil {
		env.Err.Printf("tender: timed out after %v, and the server does not answer\n", *o.timeout)
		return command.ErrTimedOut
	} else if err != nil {
		return err
	}
	return o.giveUp(ctx, env, c, jobs)
}

// giveUp says which jobs have not ended. If all have, as at the last moment, it ends as a wait does.
func (o *waitOptions) giveUp(ctx context.Context, env *command.Env, c *client.Client, jobs []*tenderv1.Job) error {
	var left int32
	for _, job := range jobs {
		if !isLive(job) {
			continue
		}
		if left++; left <= jobsNamed {
			env.Err.Printf("%s\n", describe.Summary(job))
		}
	}
	if left == 0 {
		return follow.Wait(ctx, env, c, jobs)
	}
	env.Err.Printf("tender: timed out after %v, with %s yet to end\n", *o.timeout, describe.Plural(left, "job"))
	return cmp.Or(env.Print(&tenderv1.BatchSubmitJobsResponse{Jobs: jobs}, nil, func() {}), command.ErrTimedOut)
}

func (o *waitOptions) read(ctx context.Context, c *client.Client, ids []string) (jobs []*tenderv1.Job, _ error) {
	listed := map[string]bool{}
	for _, id := range ids {
		job, err := c.Get(ctx, id)
		some := []*tenderv1.Job{job}
		if workflow := job.GetWorkflow(); o.workflow && workflow != "" && listed[workflow] {
			continue
		} else if o.workflow && err == nil {
			some, err = c.Workflow(ctx, job)
		}
		if err != nil {
			return nil, err
		}
		jobs, listed[job.GetWorkflow()] = append(jobs, some...), true
	}
	return jobs, nil
}
