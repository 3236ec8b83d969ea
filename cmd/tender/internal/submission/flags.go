// Package submission makes job specs of flags and job files, checks them and submits them.
package submission

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/tender-scheduler/tender/cmd/tender/internal/command"
	"github.com/tender-scheduler/tender/cmd/tender/internal/flags"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

type spec = *tenderv1.JobSpec

// Flags are the flags that edit a job's spec.
type Flags = flags.Edits[spec]

// AddFlags defines a spec's flags on cmd. It hides from the help those that cmd has no use for.
func AddFlags(env *command.Env, cmd *cobra.Command, hidden ...string) *Flags {
	cmd.Flags().SortFlags = false
	e := &Flags{Cmd: cmd}
	retry := func(s spec) *tenderv1.RetryPolicy { return flags.Ensure(&s.Retry) }
	flags.Edit(e, "name", "a `name` for people", flags.Text, func(s spec, v string) { s.Name = v })
	flags.Edit(e, "queue,q", "the `queue` to wait in", flags.Text, func(s spec, v string) { s.Queue = v })
	flags.Edit(e, "priority", "a higher `number` goes first", flags.Int, func(s spec, v int32) { s.Priority = v })
	flags.Edit(e, "count,n", "the `number` of tasks", flags.Int, func(s spec, v int32) { s.Count = &v })
	addWorkflowFlags(env, e)
	flags.EditSwitch(e, "gang", "start all the tasks together, and retry them together", func(s spec, v bool) { s.Gang = v })
	flags.Edit(e, "max-parallel", "the `number` of tasks that may run at once", flags.Int, func(s spec, v int32) { s.MaxParallel = v })
	flags.Edit(e, "max-failures", "the `number` of failed tasks that stops the job", flags.Int, func(s spec, v int32) { s.MaxFailures = v })
	flags.EditResources(e, "", "for each task", func(s spec) *tenderv1.Resources { return flags.Ensure(&s.Resources) })
	flags.Edit(e, "load", "in place of cpus and memory, the `units` of load for each task", flags.Float, func(s spec, v float64) { s.Load = &v })
	flags.Edit(e, "ports", "the `number` of ports for each task", flags.Int, func(s spec, v int32) { flags.Ensure(&s.Resources).Ports = v })
	addPlacementFlags(e)
	flags.Edit(e, "retries", "the `number` of retries for each task; -1 is for ever", flags.Int, func(s spec, v int32) { retry(s).Limit = v })
	flags.Edit(e, "backoff", "the `duration` before the first retry", flags.Duration, func(s spec, v *durationpb.Duration) { retry(s).Backoff = v })
	flags.Edit(e, "max-backoff", "the longest `duration` between retries", flags.Duration, func(s spec, v *durationpb.Duration) { retry(s).MaxBackoff = v })
	flags.Edit(e, "retry-only-on", "retry only after these exit `codes`, with commas", parseCodes, func(s spec, v []int32) { retry(s).OnlyOn = v })
	flags.Edit(e, "retry-never-on", "never retry after these exit `codes`, with commas", parseCodes, func(s spec, v []int32) { retry(s).NeverOn = v })
	flags.Edit(e, "timeout", "the `duration` after which an attempt fails", flags.Duration, func(s spec, v *durationpb.Duration) { s.Timeout = v })
	flags.Edit(e, "kill-grace", "the `duration` from SIGTERM to SIGKILL (default 3s)", flags.Duration, func(s spec, v *durationpb.Duration) { s.KillGrace = v })
	flags.EditSwitch(e, "hold", "start no task until 'tender release'", func(s spec, v bool) { s.Hold = v })
	flags.EditSwitch(e, "at-most-once", "never replace an attempt that may have run", func(s spec, v bool) { s.AtMostOnce = v })
	flags.Edit(e, "unreachable-grace", "the `duration` after which an unreachable attempt is lost", flags.Duration,
		func(s spec, v *durationpb.Duration) { s.UnreachableGrace = v })
	flags.Edit(e, "env,e", "a variable, as `KEY=VALUE`; repeatable", flags.KeyValue, func(s spec, v flags.Pair) { s.Env = flags.With(s.Env, v.Key, v.Value) })
	addSecretFlags(e)
	flags.Edit(e, "label,l", "a label, as `KEY=VALUE`; repeatable", flags.KeyValue, func(s spec, v flags.Pair) { s.Labels = flags.With(s.Labels, v.Key, v.Value) })
	flags.Edit(e, "upload", "a local file or directory to put into the sandbox, by its `path`; repeatable", flags.Text, func(s spec, v string) { s.Files = append(s.Files, v) })
	flags.Edit(e, "uri", "a `URL` to fetch into the sandbox; repeatable", flags.Text, func(s spec, v string) { s.Uris = append(s.Uris, &tenderv1.Uri{Url: v}) })
	flags.Edit(e, "user", "the Unix `user` that tasks run as", flags.Text, func(s spec, v string) { s.User = v })
	addContainerFlags(e)
	flags.Edit(e, "idempotency-key", "a `key` that makes the submission safe to repeat; of several jobs, each gets KEY/NUMBER", flags.Text, func(s spec, v string) { s.IdempotencyKey = v })
	if cmd.Flag("notify") == nil { // A schedule has its own.
		flags.Edit(e, "notify", "a webhook to tell of the job's end, as `NAME[:END,...]` (default end: failed); repeatable", flags.Notify,
			func(s spec, v *tenderv1.Notify) { s.Notify = append(s.Notify, v) })
	}
	flags.Complete(cmd, "notify", env.CompleteWebhooks())
	flags.Complete(cmd, "queue", env.CompleteQueues())
	for _, name := range hidden {
		cmd.Flag(name).Hidden = true
	}
	return e
}

func addContainerFlags(e *Flags) {
	in := func(s spec) *tenderv1.Container { return flags.Ensure(&s.Container) }
	flags.Edit(e, "image", "the Docker `image` to run in", flags.Text, func(s spec, v string) { in(s).Image = v })
	flags.EditEnum(e, "containerizer", "the `name` of what runs the container", func(s spec, v tenderv1.Containerizer) { in(s).Containerizer = v })
	flags.EditSwitch(e, "force-pull", "pull the image even if the agent has it", func(s spec, v bool) { in(s).ForcePull = v })
	flags.Edit(e, "volume,v", "a mount, as `HOST_PATH:CONTAINER_PATH[:ro]`; repeatable", parseVolume,
		func(s spec, v *tenderv1.Volume) { in(s).Volumes = append(in(s).Volumes, v) })
	flags.Edit(e, "network", "a `network` for the container to join; repeatable", flags.Text,
		func(s spec, v string) { in(s).Networks = append(in(s).Networks, &tenderv1.Network{Name: v}) })
	flags.Edit(e, "publish", "a port to forward, as `[HOST_PORT:]PORT[/udp]`; repeatable", parsePortMapping,
		func(s spec, v *tenderv1.PortMapping) { in(s).PortMappings = append(in(s).PortMappings, v) })
	flags.Edit(e, "docker-option", "an option of docker run, as `KEY=VALUE`; repeatable", flags.KeyValue, func(s spec, v flags.Pair) {
		in(s).Parameters = append(in(s).Parameters, &tenderv1.Parameter{Key: v.Key, Value: v.Value})
	})
}

var (
	volumePattern  = regexp.MustCompile(`(?i)^([^:]+):([^:]+)(?::(ro|rw))?$`)
	mappingPattern = regexp.MustCompile(`(?i)^(?:(\d{1,5}):)?(\d{1,5})(?:/(tcp|udp))?$`)
)

func parseVolume(text string) (*tenderv1.Volume, error) {
	text, err := flags.Text(text)
	if err != nil {
		return nil, err
	}
	parts := volumePattern.FindStringSubmatch(text)
	if parts == nil {
		return nil, errors.New("must be HOST_PATH:CONTAINER_PATH, with :ro after it for read-only")
	}
	return &tenderv1.Volume{HostPath: parts[1], ContainerPath: parts[2], ReadOnly: strings.EqualFold(parts[3], "ro")}, nil
}

func parsePortMapping(text string) (*tenderv1.PortMapping, error) {
	parts := mappingPattern.FindStringSubmatch(text)
	if parts == nil {
		return nil, errors.New("must be [HOST_PORT:]PORT[/udp], such as 80 or 31053:53/udp")
	}
	// After the pattern, only a part that is left out fails to parse, and its zero is the default.
	var mapping tenderv1.PortMapping
	mapping.HostPort, _ = flags.Int(parts[1])
	mapping.ContainerPort, _ = flags.Int(parts[2])
	mapping.Protocol, _ = flags.Enum[tenderv1.Protocol](parts[3])
	return &mapping, nil
}

// addPlacementFlags defines the flags that say where tasks run.
func addPlacementFlags(e *Flags) {
	constrain := func(s spec, c *tenderv1.Constraint) { s.Constraints = append(s.Constraints, c) }
	flags.Edit(e, "constraint", "a `rule` that agents must pass: rack=a,b or rack!=a,b or 'hostname~gpu.*'; repeatable", parseRule, constrain)
	flags.Edit(e, "max-per", "a cap on tasks for each value, as `ATTRIBUTE=NUMBER`; repeatable", parseMaxPer, constrain)

	// --prefer-wait applies to each --prefer, whether that comes before or after it.
	var wait *durationpb.Duration
	flags.Edit(e, "prefer", "a `rule` like --constraint's that gives way; repeatable", parseRule, func(s spec, c *tenderv1.Constraint) {
		s.Preferences = append(s.Preferences, &tenderv1.Preference{Attribute: c.Attribute, In: c.In, NotIn: c.NotIn, Like: c.Like, Wait: wait})
	})
	flags.Edit(e, "prefer-wait", "the `duration` after which preferences give way (default 10s)", flags.Duration, func(s spec, v *durationpb.Duration) {
		wait = v
		for _, preference := range s.Preferences {
			preference.Wait = v
		}
	})
	flags.EditEnum(e, "placement", "the `way` to lay tasks over agents", func(s spec, v tenderv1.Placement) { s.Placement = v })
}

// checkPreferWait refuses --prefer-wait if no job has a preference.
func checkPreferWait(e *Flags, sources []Source) error {
	prefers := func(s Source) bool { return len(s.Spec.GetPreferences()) > 0 }
	if e.Cmd.Flags().Changed("prefer-wait") && !slices.ContainsFunc(sources, prefers) {
		return command.UsageError("--prefer-wait needs a preference, from --prefer or a job file")
	}
	return nil
}

var rulePattern = regexp.MustCompile(`^\s*([^=!~<>\s]+)\s*(==?|!=|~)\s*([^=~\s].*?)\s*$`)

func parseRule(text string) (*tenderv1.Constraint, error) {
	text, err := flags.Text(text)
	if err != nil {
		return nil, err
	}
	parts := rulePattern.FindStringSubmatch(text)
	if parts == nil {
		return nil, errors.New("must be ATTRIBUTE=VALUE,... or ATTRIBUTE!=VALUE,... or ATTRIBUTE~REGEXP")
	}
	rule := &tenderv1.Constraint{Attribute: parts[1]}
	switch parts[2] {
	case "~":
		rule.Like = parts[3]
	case "!=":
		rule.NotIn, err = parseValues(parts[3])
	default:
		rule.In, err = parseValues(parts[3])
	}
	return rule, err
}

func parseValues(list string) ([]string, error) {
	var values []string
	for value := range strings.SplitSeq(list, ",") {
		if value = strings.TrimSpace(value); value == "" {
			return nil, errors.New("has an empty value: put one comma between values")
		} else if strings.ContainsAny(value, "=!~<>") {
			return nil, fmt.Errorf("the value %q looks like a rule: repeat the flag for each rule, or give such a value in a job file", value)
		}
		values = append(values, value)
	}
	return values, nil
}

func parseMaxPer(text string) (*tenderv1.Constraint, error) {
	p, err := flags.KeyValue(text)
	n, _ := flags.Int(p.Value)
	if err != nil || n < 1 {
		return nil, errors.New("must be an attribute and a number from 1, such as hostname=1")
	}
	return &tenderv1.Constraint{Attribute: p.Key, MaxPer: n}, nil
}
