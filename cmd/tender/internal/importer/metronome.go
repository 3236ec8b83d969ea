package importer

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

// Metronome reads jobs as its API's formats do, and as it then hands them to Marathon's launcher.
var Metronome = Program{Name: "Metronome", read: readMetronome, origins: map[string]string{
	"name": "id", "command": "run.cmd", "args": "run.args", "env": "run.env", "resources": "run", "labels": "labels", "user": "run.user",
	"constraints": "run.placement.constraints", "uris": "run.artifacts", "container": "run", "secrets": "run.secrets",
	"kill_grace": "run.taskKillGracePeriodSeconds",
}}

func readMetronome(j *job, now time.Time) {
	f := j.source
	j.name = f.get("id")
	j.spec.Name = j.name.required()
	run := f.get("run")
	if !run.given() {
		run.refuse("is missing: if this is a schedule by itself, put it in its job's `schedules`")
		return
	}
	f.ignore("activeRuns", "history", "historySummary")
	j.spec.Labels = f.get("labels").textMap()
	j.metronomeContainer(run)
	j.setUser(run.get("user"), "")
	for _, item := range run.get("artifacts").items() {
		j.spec.Uris = append(j.spec.Uris, uri(item))
	}
	for _, constraint := range run.get("placement").get("constraints").items() {
		j.metronomeConstraint(constraint)
	}
	j.metronomeEnvAndVolumes(run)
	j.metronomeProcess(run)
	j.metronomeRestart(run.get("restart"))
	j.setLabel("description", f.get("description"))
	if grace := run.get("taskKillGracePeriodSeconds"); grace.given() {
		j.spec.KillGrace = durationpb.New(time.Duration(min(grace.number(0), 1e9) * float64(time.Second)))
	}
	if delay := run.get("maxLaunchDelay"); delay.given() {
		delay.warn("is not carried over: it capped a backoff that Metronome never used")
	}
	for _, dependency := range f.get("dependencies").items() {
		j.parents = append(j.parents, dependency.get("id"))
	}
	if schedules := f.get("schedules"); len(j.parents) == 0 {
		j.timings = metronomeTimings(j.spec.GetName(), schedules, now)
	} else if len(schedules.items()) > 0 {
		schedules.refuse("a job has either these or dependencies, in Metronome too")
	}
}

var notInName = regexp.MustCompile(`\W+`)

// metronomeProcess needs the container, the variables, and no label but the job's own.
func (j *job) metronomeProcess(run field) {
	cpus, memory, disk, gpus := run.get("cpus").number(1), run.get("mem").number(128), run.get("disk").number(0), run.get("gpus").whole(0)
	if j.spec.Resources = amounts(cpus, memory, disk); gpus > 0 {
		j.spec.Resources.Gpus = &gpus
	}
	command := j.metronomeCommand(run.get("cmd"), run.get("args"))
	v := variables{
		fixed: map[string]string{
			"MARATHON_APP_RESOURCE_CPUS": javaDouble(cpus), "MARATHON_APP_RESOURCE_MEM": javaDouble(memory), "MARATHON_APP_RESOURCE_DISK": javaDouble(disk),
			"MARATHON_APP_RESOURCE_GPUS": decimal(float64(gpus)), "MARATHON_APP_DOCKER_IMAGE": j.spec.GetContainer().GetImage(),
		},
		changing: map[string]string{
			"MESOS_TASK_ID": insteadOfTaskID, "HOST": insteadOfHost, "MARATHON_APP_ID": "$TENDER_JOB_ID", "MARATHON_APP_VERSION": "$TENDER_SCHEDULED_AT",
		},
	}
	var names []string
	for _, key := range slices.Sorted(maps.Keys(j.spec.GetLabels())) {
		name := strings.ToUpper(notInName.ReplaceAllString(key, "_"))
		names, v.fixed["MARATHON_APP_LABEL_"+name] = append(names, name), j.spec.GetLabels()[key]
	}
	v.fixed["MARATHON_APP_LABELS"] = strings.Join(names, " ")
	v.provide(j, command)
}

// metronomeCommand returns the field that counts. With args, no shell is started.
func (j *job) metronomeCommand(cmd, args field) field {
	text, container := cmd.text(), j.spec.GetContainer()
	switch j.spec.Args = args.texts(); {
	case len(j.spec.GetArgs()) == 0:
		if j.spec.Command = text; text == "" {
			cmd.refuse(noCommand)
		}
		return cmd
	case text == "":
		if container != nil && !jobspec.UsesDocker(container) {
			args.hold(followsEntryPoint)
		}
	case container == nil:
		cmd.warn("is not carried over: args took its place in Metronome")
	case jobspec.UsesDocker(container):
		j.spec.Args = slices.Insert(j.spec.Args, 0, text)
		cmd.warn("goes before args as one word, with no shell, as in Metronome")
	default:
		j.spec.Args[0] = text
		cmd.warn("takes the place of the first of args, with no shell, as in Metronome")
	}
	return args
}

func (j *job) metronomeRestart(f field) {
	switch policy, deadline := f.get("policy"), f.get("activeDeadlineSeconds"); {
	case policy.oneOf("NEVER", "ON_FAILURE") == "NEVER":
		if deadline.given() {
			deadline.warn("is not carried over: it only ends retries, and the policy has none")
		}
	case deadline.given(): // Any count could outlast it, and it is no timeout: it never killed a task.
		deadline.warn("Tender counts retries and not their time, so the job gets none: give it `retry.limit`")
	default:
		j.spec.Retry = &tenderv1.RetryPolicy{Limit: -1}
		policy.warn("retries go on for ever, but wait from 1 s to 1 min, where Metronome did not wait")
	}
}

func (j *job) metronomeConstraint(f field) {
	attribute, operator, value := f.get("attribute").required(), f.get("operator"), f.get("value")
	if operator.required(); attribute == "@hostname" {
		attribute = "hostname"
	}
	switch kind := operator.oneOf("IS", "EQ", "LIKE", "UNLIKE"); {
	case !value.given():
		f.warn("is not carried over: Metronome ignores a constraint that has no value")
	case attribute == "@region", attribute == "@zone":
		f.hold("is not carried over: Tender has no %s, so name an attribute of the agents that are %s %.100q", attribute, kind, value.text())
	case kind == "LIKE":
		j.like(f, attribute, value.text())
	case kind == "UNLIKE":
		j.unlike(f, attribute, value.text())
	default:
		j.constrain(&tenderv1.Constraint{Attribute: attribute, In: []string{value.text()}})
	}
}
