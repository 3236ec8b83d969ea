package jobcmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// changeOptions are those of kill, retry, hold and release, which take jobs by id or by label.
type changeOptions struct {
	action tenderv1.JobAction
	scope
	workflow, dryRun, killed bool
	tasks                    []int32
}

func changeCommand(env *command.Env, o *changeOptions, cmd *cobra.Command) *cobra.Command {
	o.addFlags(env, cmd)
	cmd.Flags().BoolVar(&o.workflow, "workflow", false, describe.Enum(o.action)+" every job of each one's workflow")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "change nothing, and list the jobs that would change")
	cmd.MarkFlagsMutuallyExclusive("label", "workflow")
	cmd.ValidArgsFunction = env.CompleteJobs()
	cmd.Args = func(cmd *cobra.Command, ids []string) error {
		switch {
		case cmd.Flags().Changed("queue") && o.queue == "", cmd.Flags().Changed("owner") && o.owner == "": // as from a variable that is not set
			return command.UsageError("--queue and --owner must not be empty")
		case len(o.labels) > 0 && len(ids) > 0:
			return command.UsageError("give either ids or --label")
		case len(o.labels) > 0:
			return nil
		case o.queue != "" || o.owner != "" || o.mine:
			return command.UsageError("--queue, --owner and --mine go only with --label")
		case len(o.tasks) > 0 && len(ids) > 1:
			return command.UsageError("--task takes the tasks of one job")
		default:
			return command.SomeArgs(cmd, ids)
		}
	}
	return env.WithClient(cmd, o.run)
}

func (o *changeOptions) run(ctx context.Context, env *command.Env, c *client.Client, ids []string) error {
	if err := o.findOwner(ctx, c); err != nil {
		return err
	}
	req := &tenderv1.ChangeJobsRequest{Action: o.action, Label: o.labels, Queue: o.queue, Owner: o.owner, DryRun: o.dryRun, Killed: o.killed}
	if len(o.labels) > 0 {
		return o.changeMany(ctx, env, c, req)
	}
	jobs, failed := o.changeEach(ctx, env, c, ids)
	switch {
	case len(jobs) == 0:
		return failed
	case o.dryRun && len(o.tasks) > 0:
		return o.previewTasks(ctx, env, c, jobs[0])
	case o.dryRun:
		for _, job := range jobs {
			req.Ids = append(req.Ids, job.GetId())
		}
		return cmp.Or(o.changeMany(ctx, env, c, req), failed)
	}
	var reply proto.Message = &tenderv1.BatchSubmitJobsResponse{Jobs: jobs}
	if o.action == tenderv1.JobAction_JOB_ACTION_RETRY && len(ids) == 1 && !o.workflow {
		if reply = jobs[0]; jobs[0].GetState() == tenderv1.JobState_JOB_STATE_SUCCEEDED && !env.WantsJSON() {
			env.Err.Printf("There is nothing to retry.\n")
		}
	}
	return cmp.Or(env.Print(reply, nil, func() { env.Out.Printf("%s\n", describe.Join(jobs, "\n", describe.Summary)) }), failed)
}

// changeEach reports its own failures. One job that is refused does not spare the rest.
func (o *changeOptions) changeEach(ctx context.Context, env *command.Env, c *client.Client, ids []string) (jobs []*tenderv1.Job, failed error) {
	for _, id := range ids {
		job, err := o.change(ctx, c, id)
		some := []*tenderv1.Job{job}
		if err == nil && o.workflow {
			some, err = c.Workflow(ctx, job)
		}
		if o.dryRun && o.workflow && o.action == tenderv1.JobAction_JOB_ACTION_KILL && err == nil && !slices.ContainsFunc(some, isLive) {
			env.Err.Printf("The workflow of job %s has ended, and would stay as it is.\n", job.GetId())
		} else if err == nil {
			jobs = append(jobs, some...)
		} else if ctx.Err() != nil {
			return jobs, err
		} else if failed = env.Complain(err); !slices.Contains([]codes.Code{codes.NotFound, codes.PermissionDenied, codes.FailedPrecondition}, status.Code(err)) {
			break
		}
	}
	return jobs, failed
}

func isLive(job *tenderv1.Job) bool { return job.GetEndedAt() == nil }

// change leaves the job as it is in a dry run.
func (o *changeOptions) change(ctx context.Context, c *client.Client, id string) (_ *tenderv1.Job, err error) {
	var resp interface{ GetJob() *tenderv1.Job }
	switch {
	case o.dryRun && o.action != tenderv1.JobAction_JOB_ACTION_RETRY:
		return c.Get(ctx, id)
	case o.action == tenderv1.JobAction_JOB_ACTION_KILL:
		resp, err = c.Jobs.KillJob(ctx, &tenderv1.KillJobRequest{Id: id, Workflow: o.workflow})
	case o.action == tenderv1.JobAction_JOB_ACTION_RETRY:
		resp, err = c.Jobs.RetryJob(ctx, &tenderv1.RetryJobRequest{Id: id, Workflow: o.workflow, Killed: o.killed, Tasks: o.tasks, DryRun: o.dryRun})
	case o.action == tenderv1.JobAction_JOB_ACTION_HOLD:
		resp, err = c.Jobs.HoldJob(ctx, &tenderv1.HoldJobRequest{Id: id, Workflow: o.workflow})
	default:
		resp, err = c.Jobs.ReleaseJob(ctx, &tenderv1.ReleaseJobRequest{Id: id, Workflow: o.workflow})
	}
	return resp.GetJob(), err
}

var pastTenses = map[tenderv1.JobAction]string{
	tenderv1.JobAction_JOB_ACTION_KILL: "Killed", tenderv1.JobAction_JOB_ACTION_RETRY: "Retried",
	tenderv1.JobAction_JOB_ACTION_HOLD: "Held", tenderv1.JobAction_JOB_ACTION_RELEASE: "Released",
}

// changeMany prints the jobs that have changed, even if a later call fails.
func (o *changeOptions) changeMany(ctx context.Context, env *command.Env, c *client.Client, req *tenderv1.ChangeJobsRequest) error {
	resp, failed := c.ChangeJobs(ctx, req)
	if failed != nil && len(resp.GetJobs()) == 0 {
		return failed
	}
	err := env.Print(resp, nil, func() {
		for _, job := range resp.GetJobs() {
			env.Out.Printf("%s\n", describe.Summary(&tenderv1.Job{
				Id: job.GetId(), Spec: &tenderv1.JobSpec{Name: job.GetName()}, State: job.GetState(), Counts: job.GetCounts(),
				StopCause: job.GetStopCause(), Held: job.GetHeld(), StartedAt: job.GetStartedAt(), EndedAt: job.GetEndedAt(),
			}))
		}
	})
	for _, refusal := range resp.GetRefusals() {
		env.Err.Printf("tender: %s\n", terminal.Escape(refusal))
		err = cmp.Or(err, command.ErrReported)
	}
	did := pastTenses[o.action]
	if o.dryRun {
		did = "Would " + describe.Enum(o.action)
	}
	env.Err.Printf("%s %s%s.\n", did, describe.Plural(int32(len(resp.GetJobs())), "job"),
		only(resp.GetOfOthers() > 0, fmt.Sprintf(", and not %d of other users", resp.GetOfOthers())))
	return cmp.Or(failed, err)
}

// previewTasks lists those of the named tasks that have failed or been killed.
func (o *changeOptions) previewTasks(ctx context.Context, env *command.Env, c *client.Client, job *tenderv1.Job) error {
	var tasks []*tenderv1.Task
	last := slices.Max(o.tasks)
	for _, state := range []tenderv1.TaskState{tenderv1.TaskState_TASK_STATE_FAILED, tenderv1.TaskState_TASK_STATE_KILLED} {
		req := &tenderv1.ListTasksRequest{Id: job.GetId(), State: state, First: slices.Min(o.tasks), View: tenderv1.TaskView_TASK_VIEW_BRIEF, PageSize: 1000}
		for task, err := range c.ListTasks(ctx, req) {
			if err != nil {
				return err
			} else if task.GetIndex() > last {
				break
			}
			if slices.Contains(o.tasks, task.GetIndex()) {
				tasks = append(tasks, task)
			}
		}
	}
	defer env.Err.Printf("Would retry %s of job %s.\n", describe.Plural(int32(len(tasks)), "task"), job.GetId())
	return env.Print(&tenderv1.ListTasksResponse{Tasks: tasks}, nil, func() { printTasks(env.Out, nil, tasks) })
}
