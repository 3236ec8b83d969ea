// Package poolcmd holds `tender pool`.
package poolcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/connection"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	"github.com/tender-scheduler/tender/cmd/tender/internal/submission"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/validation"
)

// Command returns the pool command and its subcommands.
func Command(env *command.Env) *cobra.Command {
	return command.Group(&cobra.Command{
		Use:     "pool",
		Short:   "Keep pools of long-running workers",
		Example: "  tender pool create --workers 3 --ports 1 -- /opt/film/worker --id '{{WORKER_ID}}'\n  tender pool watch 12",
	}, createCommand(env), resizeCommand(env), releaseCommand(env), deleteCommand(env), listCommand(env), workersCommand(env), watchCommand(env))
}

type createOptions struct{ spec *submission.Flags }

func createCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create [flags] FILE | [flags] -- COMMAND...",
		Short: "Create a pool, and print its id",
		Long: `Create a pool, and print its id. A worker that ends is replaced.

{{WORKER_ID}}, {{AGENT_ID}}, {{HOSTNAME}}, {{CPUS}} and {{MEMORY}} (in MiB) are filled
into the command, and are variables too. A pool with a lease is killed once nobody
has renewed it for that long, as 'tender pool watch --renew' does.`,
		Example: `  tender pool create --workers 3 --ports 1 --upload worker.py -- python3 worker.py
  tender pool create --total-cpus 32 --memory 8GiB --lease 1m -- /opt/film/worker --threads '{{CPUS}}'`,
	}
	pool := func(s *tenderv1.JobSpec) *tenderv1.PoolSpec { return flags.Ensure(&s.Pool) }
	e := submission.AddFlags(env, cmd, "count", "max-parallel", "max-failures", "retries", "at-most-once",
		"matrix", "each-line", "outputs", "after", "start-at", "retry-only-on", "retry-never-on")
	flags.Edit(e, "workers", "the `number` of workers to keep", flags.Int, func(s *tenderv1.JobSpec, v int32) { pool(s).Workers, s.Pool.TotalCpus = &v, nil })
	flags.Edit(e, "total-cpus", "the `cpus` to keep in all, in as few workers as fit, each with a multiple of --cpus", resources.ParseCPUs,
		func(s *tenderv1.JobSpec, v float64) { pool(s).TotalCpus, s.Pool.Workers = &v, nil })
	flags.Edit(e, "lease", "the `duration` after which a pool that nobody renews is killed", flags.Duration,
		func(s *tenderv1.JobSpec, v *durationpb.Duration) { pool(s).Lease = v })
	cmd.MarkFlagsMutuallyExclusive("workers", "total-cpus")
	return env.WithClient(cmd, createOptions{spec: e}.run)
}

func (o createOptions) run(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	sources, err := submission.Read(env, o.spec, args)
	switch {
	case err != nil:
		return err
	case len(sources) > 1:
		return errors.New("give one pool at a time; 'tender submit' takes several")
	case sources[0].Spec.GetPool() == nil:
		return command.UsageError("give the pool's size: --workers or --total-cpus")
	}
	if err := submission.UploadFiles(ctx, env, c, sources); err != nil {
		return err
	}
	created, err := c.CreatePool(ctx, sources[0].Spec)
	if err != nil {
		problems := validation.Problems(err)
		for i, p := range problems {
			problems[i].Field = strings.TrimPrefix(p.Field, "spec.")
		}
		return cmp.Or(sources[0].Locate(problems), err)
	}
	submission.Warn(env, created.GetJob())
	return submission.PrintIDs(env, created, created.GetJob())
}

func resizeCommand(env *command.Env) *cobra.Command {
	return env.WithClient(&cobra.Command{
		Use:   "resize ID SIZE",
		Short: "Set a pool's size",
		Long: `Set a pool's size: its number of workers, or its total of cpus if it was created with one.
Shrinking drops outstanding requests first, and then the newest workers.`,
		Example:           "  tender pool resize 12 8",
		Args:              command.TwoArgs,
		ValidArgsFunction: command.FirstArg(env.CompletePools()),
	}, runResize)
}

func runResize(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	if strings.IndexAny(strings.TrimSpace(args[1]), "+-") == 0 {
		return command.UsageError("the size is absolute, not a change: give the new size, with no sign")
	}
	pool, err := c.GetPool(ctx, args[0])
	if err != nil {
		return err
	}
	req := &tenderv1.ResizePoolRequest{Id: args[0]}
	if pool.GetJob().GetSpec().GetPool().TotalCpus != nil {
		req.TotalCpus = new(0.0)
		*req.TotalCpus, err = resources.ParseCPUs(args[1])
	} else {
		req.Workers = new(int32(0))
		*req.Workers, err = flags.Int(args[1])
	}
	if err != nil {
		return command.UsageError("the size: " + err.Error())
	}
	resp, err := c.Pools.ResizePool(ctx, req)
	return env.Print(resp.GetPool(), err, func() { printPools(env.Out, resp.GetPool()) })
}

type releaseOptions struct{ replace bool }

func releaseCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "release ID WORKER",
		Short:             "Kill one worker, and shrink the pool by it",
		Example:           "  tender pool release 12 12-3-1\n  tender pool release 12 12-3-1 --replace",
		Args:              command.TwoArgs,
		ValidArgsFunction: command.FirstArg(env.CompletePools()),
	}
	var o releaseOptions
	cmd.Flags().BoolVar(&o.replace, "replace", false, "keep the pool's size, and start another worker")
	return env.WithClient(cmd, o.run)
}

func (o *releaseOptions) run(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	resp, err := c.Pools.ReleaseWorker(ctx, &tenderv1.ReleaseWorkerRequest{Id: args[0], Worker: args[1], Replace: o.replace})
	return env.Print(resp.GetPool(), err, func() { printPools(env.Out, resp.GetPool()) })
}

func deleteCommand(env *command.Env) *cobra.Command {
	return env.WithClient(&cobra.Command{
		Use:               "delete ID",
		Short:             "Kill a pool's workers, and end it",
		Example:           "  tender pool delete 12",
		Args:              command.OneArg,
		ValidArgsFunction: command.FirstArg(env.CompletePools()),
	}, runDelete)
}

func runDelete(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	resp, err := c.Pools.DeletePool(ctx, &tenderv1.DeletePoolRequest{Id: args[0]})
	return env.Print(resp.GetPool(), err, func() { printPools(env.Out, resp.GetPool()) })
}

func listCommand(env *command.Env) *cobra.Command {
	return env.WithClient(&cobra.Command{
		Use:               "list",
		Aliases:           []string{"ls"},
		Short:             "List the pools that have not ended, newest first",
		Example:           "  tender pool list",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}, runList)
}

func runList(ctx context.Context, env *command.Env, c *client.Client, _ []string) error {
	pools, _, err := connection.Collect(c.ListPools(ctx), 0)
	return env.Print(&tenderv1.ListPoolsResponse{Pools: pools}, err, func() { printPools(env.Out, pools...) })
}

func printPools(out *terminal.Stream, pools ...*tenderv1.Pool) {
	var rows [][]string
	for _, pool := range pools {
		job := pool.GetJob()
		outstanding := outstandingText(job.GetSpec().GetPool(), pool.GetOutstanding())
		if job.GetWaitCause() == tenderv1.WaitCause_WAIT_CAUSE_BACKOFF {
			outstanding += " (" + job.GetWaitReason() + ")"
		}
		rows = append(rows, []string{
			job.GetId(), describe.State(job), job.GetSpec().GetQueue(), describe.PoolSize(job.GetSpec().GetPool()),
			fmt.Sprint(pool.GetWorkers()), describe.Decimal(pool.GetCpus()), outstanding,
			cmp.Or(out.Time(pool.GetLeaseEndsAt()), "-"), describe.Name(job),
		})
	}
	out.Table([]string{"id", "state", "queue", "size", "workers", "cpus", "outstanding", "lease ends", "name"}, rows)
}

func workersCommand(env *command.Env) *cobra.Command {
	return env.WithClient(&cobra.Command{
		Use:               "workers ID",
		Short:             "List a pool's present workers",
		Example:           "  tender pool workers 12",
		Args:              command.OneArg,
		ValidArgsFunction: command.FirstArg(env.CompletePools()),
	}, runWorkers)
}

func runWorkers(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	workers, _, err := connection.Collect(c.ListWorkers(ctx, args[0]), 0)
	return env.Print(&tenderv1.ListWorkersResponse{Workers: workers}, err, func() { printWorkers(env.Out, workers) })
}

func printWorkers(out *terminal.Stream, workers []*tenderv1.Worker) {
	var rows [][]string
	for _, w := range workers {
		attempt := w.GetAttempt()
		rows = append(rows, []string{
			w.GetId(), describe.Enum(attempt.GetState()), attempt.GetHostname(), cmp.Or(portsText(attempt), "-"),
			describe.Decimal(w.GetResources().GetCpus()), memoryText(w), out.Ago(attempt.GetStartedAt()),
		})
	}
	out.Table([]string{"worker", "state", "host", "ports", "cpus", "memory", "started"}, rows)
}

type watchOptions struct{ renew bool }

func watchCommand(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "watch ID",
		Short:             "Stream a pool's workers as they come and go",
		Long:              "Print a pool's present workers and agents, and then its changes until it ends. Ctrl-C leaves it running.",
		Example:           "  tender pool watch 12 --renew",
		Args:              command.OneArg,
		ValidArgsFunction: command.FirstArg(env.CompletePools()),
	}
	var o watchOptions
	cmd.Flags().BoolVar(&o.renew, "renew", false, "keep the pool's lease for as long as this runs")
	return env.WithClient(cmd, o.run)
}

func (o *watchOptions) run(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	pool, err := c.GetPool(ctx, args[0])
	if err != nil {
		return err
	}
	events := c.WatchPool(ctx, &tenderv1.WatchPoolRequest{Id: args[0], Renew: o.renew})
	return terminal.PrintEach(&env.Streams, events, func(event *tenderv1.PoolEvent) (err error) {
		// An event of the pool itself holds neither its size nor why it ended.
		if event.GetWorker() == nil && event.GetAgent() == nil {
			if pool, err = c.GetPool(ctx, args[0]); err != nil {
				return err
			}
		}
		env.Out.Printf("%s  %s (outstanding: %s)\n", describe.EventTime(event.GetTime()),
			terminal.Escape(poolEventLine(event, pool.GetJob())), outstandingText(pool.GetJob().GetSpec().GetPool(), event.GetOutstanding()))
		return nil
	})
}

func poolEventLine(event *tenderv1.PoolEvent, job *tenderv1.Job) string {
	w, attempt := event.GetWorker(), event.GetWorker().GetAttempt()
	switch event.GetType() {
	case tenderv1.PoolEventType_POOL_EVENT_TYPE_WORKER_ADDED:
		return fmt.Sprintf("worker %s added on %s: cpus %s, memory %s%s",
			w.GetId(), attempt.GetHostname(), describe.Decimal(w.GetResources().GetCpus()), memoryText(w), describe.Prefixed(", ports ", portsText(attempt)))
	case tenderv1.PoolEventType_POOL_EVENT_TYPE_WORKER_STARTED:
		return fmt.Sprintf("worker %s started", w.GetId())
	case tenderv1.PoolEventType_POOL_EVENT_TYPE_WORKER_REMOVED:
		return fmt.Sprintf("worker %s removed%s", w.GetId(), describe.Prefixed(": ", attempt.GetReason()))
	case tenderv1.PoolEventType_POOL_EVENT_TYPE_AGENT_APPEARED:
		return fmt.Sprintf("agent %s appeared", event.GetAgent().GetHostname())
	case tenderv1.PoolEventType_POOL_EVENT_TYPE_OUTSTANDING:
		if job.GetStopCause() != tenderv1.StopCause_STOP_CAUSE_UNSPECIFIED {
			return "pool is stopping"
		}
		return "pool has a size of " + describe.PoolSize(job.GetSpec().GetPool())
	case tenderv1.PoolEventType_POOL_EVENT_TYPE_POOL_ENDED:
		return "pool ended: " + describe.StateAndCause(job)
	default:
		return describe.Enum(event.GetType())
	}
}

// outstandingText is what a pool still lacks, in the unit of its size.
func outstandingText(pool *tenderv1.PoolSpec, o *tenderv1.Outstanding) string {
	if pool.TotalCpus != nil {
		return describe.Decimal(o.GetCpus()) + " cpus"
	}
	return fmt.Sprint(o.GetWorkers())
}

func portsText(attempt *tenderv1.Attempt) string {
	return describe.Join(attempt.GetPorts(), ",", func(port int32) string { return fmt.Sprint(port) })
}

func memoryText(w *tenderv1.Worker) string {
	return describe.Decimal(w.GetResources().GetMemoryMib()) + "MiB"
}
