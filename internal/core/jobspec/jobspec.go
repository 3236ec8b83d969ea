// Package jobspec says what a valid job spec means: its defaults, and the parts of
// it that the state machine and the matcher work from.
package jobspec

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

// DefaultQueue always exists.
const DefaultQueue = "default"

// DefaultCPUs is what a task has if its spec gives neither cpus nor load.
const DefaultCPUs = 1.0

// KillGraceVariable has a task's kill_grace in seconds, if its job gives one.
const KillGraceVariable = "TENDER_KILL_GRACE"

const defaultPreferenceWait = 10 * time.Second

// WithDefaults returns a copy of spec with its defaults filled in. Jobs are stored
// that way, so a job keeps the defaults that it was submitted under.
func WithDefaults(spec *tenderv1.JobSpec) *tenderv1.JobSpec {
	s := proto.CloneOf(spec)
	s.Queue = cmp.Or(s.Queue, DefaultQueue)
	// A pool has a size instead, and only the server can count an upload's inputs.
	if s.Pool == nil && s.InputUpload == "" {
		s.Count = cmp.Or(s.Count, new(int32(max(Combinations(s), len(s.Inputs)))))
	}

	s.Resources = cmp.Or(s.Resources, &tenderv1.Resources{})
	if s.Load == nil {
		s.Resources.Cpus = cmp.Or(s.Resources.Cpus, new(DefaultCPUs))
		s.Resources.Memory = cmp.Or(s.Resources.Memory, "128MiB")
	}
	s.Resources.Ports = ChosenPorts(s)

	s.Retry = cmp.Or(s.Retry, &tenderv1.RetryPolicy{})
	s.Retry.MaxBackoff = cmp.Or(s.Retry.MaxBackoff, durationpb.New(max(time.Minute, s.Retry.Backoff.AsDuration())))
	s.Retry.Backoff = cmp.Or(s.Retry.Backoff, durationpb.New(min(time.Second, s.Retry.MaxBackoff.AsDuration())))

	if !s.AtMostOnce {
		s.UnreachableGrace = cmp.Or(s.UnreachableGrace, durationpb.New(lifecycle.DefaultGrace))
	}
	if s.Executor != nil {
		s.Placement = cmp.Or(s.Placement, tenderv1.Placement_PLACEMENT_SPREAD)
		fillExecutor(s.Executor)
	}
	fillURIs(s.Uris)
	for _, preference := range s.Preferences {
		preference.Wait = cmp.Or(preference.Wait, durationpb.New(defaultPreferenceWait))
	}
	return s
}

func fillURIs(uris []*tenderv1.Uri) {
	for _, uri := range uris {
		uri.Extract = cmp.Or(uri.Extract, new(true))
	}
}

// Policy is what the state machine needs of a spec that has its defaults.
func Policy(spec *tenderv1.JobSpec) lifecycle.Policy {
	grace := lifecycle.ForEver
	if spec.GetUnreachableGrace() != nil {
		grace = spec.GetUnreachableGrace().AsDuration()
	}
	return lifecycle.Policy{
		Count:            spec.GetCount(),
		MaxParallel:      spec.GetMaxParallel(),
		MaxFailures:      spec.GetMaxFailures(),
		RetryLimit:       spec.GetRetry().GetLimit(),
		Backoff:          spec.GetRetry().GetBackoff().AsDuration(),
		MaxBackoff:       spec.GetRetry().GetMaxBackoff().AsDuration(),
		Timeout:          spec.GetTimeout().AsDuration(),
		AtMostOnce:       spec.GetAtMostOnce(),
		UnreachableGrace: grace,
		Fatal:            lifecycle.FatalCodes(spec.GetRetry().GetOnlyOn(), spec.GetRetry().GetNeverOn()),
		Gang:             spec.GetGang(),
	}
}

// Shape is what the matcher needs of a spec that has its defaults.
func Shape(spec *tenderv1.JobSpec) *controlv1.Shape {
	var gang int32
	if spec.GetGang() {
		gang = spec.GetCount()
	}
	return &controlv1.Shape{
		Gang:        gang,
		Amounts:     amounts(spec.GetResources(), 0).Proto(),
		Ports:       spec.GetResources().GetPorts(),
		Constraints: spec.GetConstraints(),
		Preferences: spec.GetPreferences(),
		Spread:      spec.GetPlacement() == tenderv1.Placement_PLACEMENT_SPREAD,
		Timeout:     roughTimeout(spec),
		FixedPorts:  FixedPorts(spec),
		Executor:    executorShape(spec),
		Elastic:     spec.GetPool() != nil && spec.GetPool().TotalCpus != nil,
	}
}

// roughTimeout rounds up to two digits of seconds, so that jobs whose timeouts are
// computed for each still share a shape, and so a line.
func roughTimeout(spec *tenderv1.JobSpec) *durationpb.Duration {
	if spec.GetTimeout() == nil {
		return nil
	}
	step, timeout := time.Second, spec.GetTimeout().AsDuration()+spec.GetKillGrace().AsDuration()
	for timeout > 100*step {
		step *= 10
	}
	return durationpb.New((timeout + step - 1).Truncate(step))
}

// KillGrace is by default that of Mesos's own executor. Only a job that gives one needs the wrapper, so WithDefaults leaves it out.
func KillGrace(spec *tenderv1.JobSpec) time.Duration {
	if spec.GetKillGrace() == nil {
		return 3 * time.Second
	}
	return spec.GetKillGrace().AsDuration()
}

// Quota reads a queue's valid quota.
func Quota(r *tenderv1.Resources) resources.Quota {
	return resources.Quota(amounts(r, resources.Unlimited))
}

// amounts counts valid resources. What they leave out counts as absent.
func amounts(r *tenderv1.Resources, absent resources.Milli) resources.Amounts {
	a := resources.Amounts{CPUs: absent, Memory: absent, Disk: absent, GPUs: absent}
	if r == nil {
		return a
	}
	if r.Cpus != nil {
		a.CPUs = resources.Round(r.GetCpus())
	}
	if memory, err := resources.ParseSize(r.GetMemory()); err == nil {
		a.Memory = memory
	}
	if disk, err := resources.ParseSize(r.GetDisk()); err == nil {
		a.Disk = disk
	}
	if r.Gpus != nil {
		a.GPUs = resources.Round(float64(r.GetGpus()))
	}
	if len(r.Custom) > 0 {
		a.Custom = map[resources.Name]resources.Milli{}
		for name, amount := range r.Custom {
			a.Custom[resources.Name(name)] = resources.Round(amount)
		}
	}
	return a
}

// Env is an attempt's variables: the spec's, and Tender's own.
func Env(spec *tenderv1.JobSpec, attempt lifecycle.AttemptID, ports []int32) map[string]string {
	env := map[string]string{}
	if spec.GetCount() > 0 {
		env["TENDER_TASK_COUNT"] = strconv.Itoa(int(spec.GetCount()))
	}
	maps.Copy(env, spec.GetEnv())
	maps.Copy(env, Parameters(spec, attempt.Index))
	env["TENDER_JOB_ID"] = attempt.Job.String()
	env["TENDER_TASK_INDEX"] = strconv.Itoa(int(attempt.Index))
	env["TENDER_ATTEMPT"] = strconv.Itoa(int(attempt.Number))
	if grace := spec.GetKillGrace(); grace != nil {
		env[KillGraceVariable] = strconv.FormatFloat(grace.AsDuration().Seconds(), 'f', -1, 64)
	}
	for i, port := range ports {
		env["PORT"+strconv.Itoa(i)] = strconv.Itoa(int(port))
	}
	return env
}

// GangEnv is the further variables of a gang's tasks, given their hosts by index and the first one's ports.
func GangEnv(hosts []string, leaderPorts []int32) map[string]string {
	env := map[string]string{"TENDER_GANG_HOSTS": strings.Join(hosts, ",")}
	if len(leaderPorts) > 0 {
		env["TENDER_GANG_LEADER"] = hosts[0] + ":" + strconv.Itoa(int(leaderPorts[0]))
	}
	return env
}
