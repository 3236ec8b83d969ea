package jobcmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/tender-scheduler/tender/cmd/tender/internal/describe"
	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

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
		{"Environment", envText(spec.GetEnv())},
		{"Timeout", timeoutText(spec)},
		{"Retries", retriesText(spec)},
		{"Limits", limitsText(spec)},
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
		{"Took", describe.Took(job)},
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

// envText leaves long values and long lists to `tender spec`.
func envText(env map[string]string) string {
	pairs := describe.Pairs(env, "=")
	for i, pair := range pairs {
		pairs[i] = text.Snip(terminal.Escape(pair), 100, "…")
	}
	return describe.Examples(pairs, 20, len(pairs))
}

func timeoutText(spec *tenderv1.JobSpec) string {
	return only(spec.GetTimeout() != nil, spec.GetTimeout().AsDuration().String()+" for each attempt")
}

func retriesText(spec *tenderv1.JobSpec) string {
	retry, words := spec.GetRetry(), "none"
	codes := func(codes []int32) string {
		return describe.Join(codes, ", ", func(code int32) string { return fmt.Sprint(code) })
	}
	if limit := retry.GetLimit(); limit != 0 {
		words = cmp.Or(only(limit < 0, "for ever"), fmt.Sprintf("up to %d", limit)) +
			fmt.Sprintf(", after %v to %v", retry.GetBackoff().AsDuration(), retry.GetMaxBackoff().AsDuration()) +
			describe.Prefixed("; only on exit code ", codes(retry.GetOnlyOn())) + describe.Prefixed("; never on exit code ", codes(retry.GetNeverOn()))
	}
	return only(retry != nil && spec.GetPool() == nil, words+only(spec.GetAtMostOnce(), "; at most once"))
}

func limitsText(spec *tenderv1.JobSpec) string {
	return strings.TrimPrefix(only(spec.GetMaxParallel() > 0, fmt.Sprintf(", max_parallel %d", spec.GetMaxParallel()))+
		only(spec.GetMaxFailures() > 0, fmt.Sprintf(", max_failures %d", spec.GetMaxFailures())), ", ")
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
