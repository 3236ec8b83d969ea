package jobcmd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tender-scheduler/tender/client"
	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/connection"
	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/follow"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/scheduler/explain"
)

const (
	statusTasks = 20 // how many tasks status shows
	tailLines   = 10 // how many lines of a failure's stderr it shows
)

func statusCommand(env *command.Env) *cobra.Command {
	return env.WithClient(&cobra.Command{
		Use:   "status ID",
		Short: "Show a job, its tasks, and why they failed",
		Example: `  tender status 12
  tender status 12 -o json | jq -r .state`,
		Args:              command.OneArg,
		ValidArgsFunction: env.CompleteJobs(),
	}, runStatus)
}

func runStatus(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	job, err := c.Get(ctx, args[0])
	if err != nil {
		return err
	}
	if env.WantsJSON() {
		return env.Out.JSON(job)
	}
	req := &tenderv1.ListTasksRequest{Id: job.GetId(), PageSize: connection.PageSize(statusTasks), State: stateToShow(job)}
	tasks, _, err := connection.Collect(c.ListTasks(ctx, req), statusTasks)
	if err != nil {
		return err
	}
	env.Out.Table(nil, jobFacts(env.Out, job))
	env.Out.Printf("\n")
	printTasks(env.Out, nil, tasks)
	if count := describe.TaskCount(job); len(tasks) < int(count) {
		env.Out.Printf("These are %d of %d tasks. 'tender tasks %s' lists more.\n", len(tasks), count, job.GetId())
	}
	printTail(env.Out, job.GetId(), tasks)
	return printWorkflow(ctx, env.Out, c, job)
}

// stateToShow is the state of the tasks to show when not all of them fit.
func stateToShow(job *tenderv1.Job) tenderv1.TaskState {
	switch {
	case describe.TaskCount(job) <= statusTasks:
	case job.GetCounts().GetFailed() > 0:
		return tenderv1.TaskState_TASK_STATE_FAILED
	case job.GetCounts().GetRunning() > 0:
		return tenderv1.TaskState_TASK_STATE_RUNNING
	}
	return tenderv1.TaskState_TASK_STATE_UNSPECIFIED
}

// printTail shows the end of the first failure's stderr.
func printTail(out *terminal.Stream, jobID string, tasks []*tenderv1.Task) {
	for _, task := range tasks {
		if tail := follow.StderrTail(jobID, task); tail != "" {
			out.Printf("\nThe end of %s's stderr:\n", terminal.Escape(describe.Task(task)))
			lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(tail), "\n")
			for _, line := range lines[max(0, len(lines)-tailLines):] {
				out.Printf("  %s\n", terminal.Escape(line))
			}
			return
		}
	}
}

func whyCommand(env *command.Env) *cobra.Command {
	return env.WithClient(&cobra.Command{
		Use:   "why ID",
		Short: "Say why a job waits",
		Long:  "Say why a job's pending tasks wait, when the next should start, and what first keeps it off each agent.",
		Example: `  tender why 12
  tender why 12 -o json | jq -r .job.waitCause`,
		Args:              command.OneArg,
		ValidArgsFunction: command.FirstArg(env.CompleteJobs()),
	}, runWhy)
}

func runWhy(ctx context.Context, env *command.Env, c *client.Client, args []string) error {
	resp, err := c.Jobs.ExplainJob(ctx, &tenderv1.ExplainJobRequest{Id: args[0], Estimate: true})
	return env.Print(resp, err, func() { printExplanation(env.Out, resp) })
}

func printExplanation(out *terminal.Stream, resp *tenderv1.ExplainJobResponse) {
	job := resp.GetJob()
	out.Printf("%s\n", describe.Summary(job))
	if job.GetCounts().GetPending() == 0 {
		out.Printf("No task waits. 'tender status %s' shows how they fare.\n", job.GetId())
		return
	}
	out.Printf("%s\n", terminal.Escape(job.GetWaitReason()))
	if at := resp.GetEstimatedStart(); at != nil {
		out.Printf("It should start in about %v, going by past run times and by what waits now.\n", explain.Roughly(max(time.Until(at.AsTime()), time.Second)))
	}
	if share := resp.GetQueueShare(); share != nil && explain.WaitsForResources(job.GetWaitCause()) {
		out.Printf("Queue %s %s, and is due %s.\n", job.GetSpec().GetQueue(), holdsText(share), describe.Share(share, (*tenderv1.Share).GetDue))
		if own := resp.GetOwnerShare(); own != nil {
			out.Printf("Its users share that equally: %s %s.\n", terminal.Escape(job.GetOwner()), holdsText(own))
		}
	}
	if awaited := resp.GetAwaited(); awaited != nil {
		out.Printf("\nIt all waits for %s\n", describe.Summary(awaited))
		if reason := awaited.GetWaitReason(); reason != "" {
			out.Printf("%s\n", terminal.Escape(reason))
		}
	}
	var rows [][]string
	for _, group := range resp.GetAgents() {
		hosts := group.GetHostnames()
		rows = append(rows, []string{fmt.Sprint(group.GetCount()), group.GetVerdict(), describe.Examples(hosts, len(hosts), int(group.GetCount()))})
	}
	if len(rows) > 0 {
		out.Printf("\n")
		out.Table([]string{"agents", "verdict", "hosts"}, rows)
	}
}

func holdsText(share *tenderv1.Share) string {
	return fmt.Sprintf("holds %s of the cluster, has had %s lately", describe.Share(share, (*tenderv1.Share).GetHeld), describe.Share(share, (*tenderv1.Share).GetRecent))
}

// shownValues is how many of a constraint's values are named.
const shownValues = 10

// jobFacts is the names and values at the top of `tender status`. Those that are unset are left out.
func jobFacts(out *terminal.Stream, job *tenderv1.Job) [][]string {
	spec := job.GetSpec()
	state := describe.State(job)
	if job.GetStopCause() == tenderv1.StopCause_STOP_CAUSE_MAX_FAILURES {
		state += fmt.Sprintf(", at its max_failures of %d", spec.GetMaxFailures())
	} else if job.GetStopCause() == tenderv1.StopCause_STOP_CAUSE_LEASE_EXPIRED {
		state += ", as its lease ran out"
	}
	facts := slices.DeleteFunc([][]string{
		{"Job", describe.Title(job)},
		{"Submission", job.GetSubmissionId()},
		{"Owner", ownerText(job)},
		{"State", state},
		{"Pool", poolText(spec.GetPool())},
		{"Tasks", describe.Counts(job.GetCounts()) + only(spec.GetGang(), ", as a gang")},
		{"Waiting", job.GetWaitReason()},
		{"Skipped", job.GetSkipReason()},
		{"After", afterText(job)},
		{"Start at", only(spec.GetStartAt() != nil, out.Time(spec.GetStartAt()))},
		{"Matrix", describe.Join(jobspec.MatrixKeys(spec), ", ", func(key string) string {
			return fmt.Sprintf("%s (%s)", key, describe.Plural(int32(len(spec.GetMatrix()[key].GetValues())), "value"))
		})},
		{"Outputs", strings.Join(spec.GetOutputs(), ", ")},
		{"Queue", fmt.Sprintf("%s, priority %d", spec.GetQueue(), spec.GetPriority())},
		{"Command", fmt.Sprintf("%.200s", describe.Command(spec))},
		{"Resources", describe.Resources(spec.GetResources())},
		{"Load", only(spec.Load != nil, describe.Decimal(spec.GetLoad()))},
		{"Executor", executorText(job)},
		{"Uploads", strings.Join(spec.GetUploads(), ", ")},
		{"Constraints", describe.Join(spec.GetConstraints(), "; ", constraintText)},
		{"Preferences", describe.Join(spec.GetPreferences(), "; ", preferenceText)},
		{"Placement", only(spec.GetPlacement() != tenderv1.Placement_PLACEMENT_UNSPECIFIED, describe.Enum(spec.GetPlacement()))},
		{"Container", containerText(spec.GetContainer())},
		{"Secrets", describe.Join(spec.GetSecrets(), ", ", secretText)},
		{"User", spec.GetUser()},
		{"Kill grace", only(spec.GetKillGrace() != nil, spec.GetKillGrace().AsDuration().String())},
		{"Notify", describe.Join(spec.GetNotify(), " ", describe.Notify)},
		{"Labels", strings.Join(describe.Pairs(spec.GetLabels(), "="), ", ")},
		{"Submitted", out.Ago(job.GetSubmittedAt())},
		{"Took", describe.Elapsed(job.GetStartedAt(), job.GetEndedAt())},
	}, func(fact []string) bool { return fact[1] == "" || fact[1] == "-" })
	for _, warning := range job.GetWarnings() {
		facts = append(facts, []string{"Warning", warning})
	}
	return facts
}

// only is text if it applies, and otherwise empty.
func only(applies bool, text string) string {
	if !applies {
		return ""
	}
	return text
}

// ownerText is empty for the anonymous user of a server with no logins.
func ownerText(job *tenderv1.Job) string {
	if job.GetRedacted() {
		return job.GetOwner() + " (what it runs, and why attempts fail, is hidden from you)"
	}
	return only(job.GetOwner() != "anonymous", job.GetOwner())
}

func constraintText(c *tenderv1.Constraint) string {
	some := func(values []string) string { return describe.Examples(values, shownValues, len(values)) }
	switch {
	case c.GetOrMore():
		return fmt.Sprintf("%s in [%s] or more", c.GetAttribute(), some(c.GetIn()))
	case len(c.GetIn()) > 0:
		return fmt.Sprintf("%s in [%s]", c.GetAttribute(), some(c.GetIn()))
	case len(c.GetNotIn()) > 0:
		return fmt.Sprintf("%s not_in [%s]", c.GetAttribute(), some(c.GetNotIn()))
	case c.GetLike() != "":
		return fmt.Sprintf("%s like %s", c.GetAttribute(), c.GetLike())
	default:
		return fmt.Sprintf("%s max_per %d", c.GetAttribute(), c.GetMaxPer())
	}
}

func preferenceText(p *tenderv1.Preference) string {
	rule := &tenderv1.Constraint{Attribute: p.GetAttribute(), In: p.GetIn(), NotIn: p.GetNotIn(), Like: p.GetLike()}
	return fmt.Sprintf("%s for %v", constraintText(rule), p.GetWait().AsDuration())
}

func poolText(pool *tenderv1.PoolSpec) string {
	if pool == nil {
		return ""
	}
	return describe.PoolSize(pool) + only(pool.Lease != nil, fmt.Sprintf(", with a lease of %v", pool.GetLease().AsDuration()))
}

func executorText(job *tenderv1.Job) string {
	executor, kind := job.GetSpec().GetExecutor(), "the command"
	switch {
	case executor == nil:
		return ""
	case job.GetRedacted(): // the redacted fields would read as Tender's own executor with no idle timeout
		return describe.Resources(executor.GetResources())
	case jobspec.UsesLineExecutor(job.GetSpec()):
		kind = "Tender's own"
	}
	return fmt.Sprintf("%s; %s; leaves after %v idle", kind, describe.Resources(executor.GetResources()), executor.GetIdleTimeout().AsDuration())
}

// containerText leaves out the values of Docker's options, which may hold a password.
func containerText(c *tenderv1.Container) string {
	if c == nil {
		return ""
	}
	containerizer := tenderv1.Containerizer_CONTAINERIZER_MESOS
	if jobspec.UsesDocker(c) {
		containerizer = tenderv1.Containerizer_CONTAINERIZER_DOCKER
	}
	return strings.Join(slices.DeleteFunc([]string{
		describe.Prefixed("image ", c.GetImage()),
		"containerizer " + describe.Enum(containerizer),
		describe.Prefixed("volumes ", describe.Join(c.GetVolumes(), ", ", volumeText)),
		describe.Prefixed("networks ", describe.Join(c.GetNetworks(), ", ", (*tenderv1.Network).GetName)),
		describe.Prefixed("ports ", describe.Join(c.GetPortMappings(), ", ", mappingText)),
		describe.Prefixed("options ", describe.Join(c.GetParameters(), ", ", (*tenderv1.Parameter).GetKey)),
	}, func(part string) bool { return part == "" }), "; ")
}

func volumeText(v *tenderv1.Volume) string {
	return only(v.GetHostPath() != "", v.GetHostPath()+":") + v.GetContainerPath() + only(v.GetReadOnly(), ":ro")
}

func mappingText(m *tenderv1.PortMapping) string {
	host := only(m.GetHostPort() != 0, fmt.Sprintf("%d:", m.GetHostPort()))
	return fmt.Sprintf("%s%d/%s", host, m.GetContainerPort(), describe.Enum(cmp.Or(m.GetProtocol(), tenderv1.Protocol_PROTOCOL_TCP)))
}

// secretText says where a task finds a secret.
func secretText(s *tenderv1.Secret) string {
	return strings.TrimPrefix(describe.Prefixed(" and $", s.GetEnv())+describe.Prefixed(" and file ", s.GetFile()), " and ")
}
