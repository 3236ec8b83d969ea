package importer

import (
	"cmp"
	"path"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

// Chronos reads jobs as its JobDeserializer and MesosTaskBuilder do, with the defaults of its flags.
var Chronos = Program{Name: "Chronos", read: readChronos, origins: map[string]string{
	"name": "name", "command": "command", "args": "arguments command", "env": "environmentVariables", "timeout": "maxCompletionTime",
	"resources": "cpus mem disk", "constraints": "constraints", "uris": "fetch uris command", "container": "container", "user": "runAsUser",
}}

func readChronos(j *job, now time.Time) {
	f := j.source
	if j.name = f.get("name"); j.name.required() == "" {
		return
	}
	j.spec.Name = j.name.text()
	for _, key := range []string{"retries", "shell"} {
		if f.get(key).isNull() {
			f.get(key).refuse("is null, which Chronos reads as 0 or false and not as its default: write the value")
		}
	}
	cpus, memory, disk := cmp.Or(f.get("cpus").number(0), 0.1), cmp.Or(f.get("mem").number(0), 128), cmp.Or(f.get("disk").number(0), 256)
	j.spec.Resources = amounts(cpus, memory, disk)
	if f.get("highPriority").flag(false) {
		j.spec.Priority = 1
	}
	if seconds := f.get("maxCompletionTime").whole(0); seconds > 0 {
		j.spec.Timeout = &durationpb.Duration{Seconds: int64(seconds)}
	}
	if retries := f.get("retries"); retries.whole(2) > 0 {
		j.spec.Retry = &tenderv1.RetryPolicy{Limit: retries.whole(2), Backoff: durationpb.New(time.Minute)}
		retries.warn("every run gets its retries, where Chronos gave none if the run before had failed")
	}
	j.chronosContainer(f.get("container"))
	j.setUser(f.get("runAsUser"), "root")
	j.chronosURIs(f)
	j.chronosCommand(f.get("command"), f.get("arguments"), f.get("shell").flag(true))
	j.chronosEnv(f, cpus, memory, disk)
	for _, constraint := range f.get("constraints").items() {
		j.chronosConstraint(constraint)
	}
	j.setLabel("description", f.get("description"))
	j.setLabel("owner", f.get("owner"))
	j.setLabel("owner_name", f.get("ownerName"))
	j.chronosTrigger(f, now)
	chronosLeftovers(f)
}

// chronosTrigger reads what starts a job: its parents if it has that field at all, and otherwise its schedule.
func (j *job) chronosTrigger(f field, now time.Time) {
	j.soft, j.concurrent = f.get("softError").flag(false), f.get("concurrent").flag(false)
	disabled, parents := f.get("disabled"), f.get("parents")
	if j.parents = parents.items(); len(j.parents) > 0 {
		if disabled.flag(false) {
			disabled.refuse("one job of a workflow cannot be paused")
		}
		for _, key := range []string{"schedule", "scheduleTimeZone", "epsilon"} {
			if f.get(key).text() != "" {
				f.get(key).warn("is not carried over, since the job has parents")
			}
		}
		return
	}
	s := chronosSchedule(f, j.concurrent, now)
	if parents.given() {
		s.Paused = new(true)
		parents.note(Paused, "is empty, and Chronos passes over the schedule of any job that has this field")
	}
	if disabled.flag(false) {
		s.Paused = new(true)
	}
	j.timings = []timing{{j.spec.GetName(), s}}
}

// chronosLeftovers names the fields that have no counterpart, if they are in use.
func chronosLeftovers(f field) {
	f.ignore("successCount", "errorCount", "lastSuccess", "lastError", "errorsSinceLastSuccess")
	if executor := f.get("executor"); executor.text() != "" {
		executor.refuse("Tender gives an executor other data than Chronos did: see docs/guides/executors.md")
	}
	for _, key := range []string{"executorFlags", "taskInfoData"} {
		if f.get(key).text() != "" {
			f.get(key).warn("is not carried over: it was for an executor")
		}
	}
	if async := f.get("async"); async.flag(false) {
		async.hold("a job here ends when its command does, and cannot report its end later: have the command wait")
	}
	if counted := f.get("dataProcessingJobType"); counted.flag(false) {
		counted.warn("is not carried over: Tender counts no processed elements")
	}
	if owner := f.get("owner"); owner.text() != "" {
		owner.warn("gets no mail about failures: name a webhook under notify in this file")
	}
}

func (j *job) chronosURIs(f field) {
	for _, item := range f.get("fetch").items() {
		u := uri(item)
		u.OutputFile = item.get("output_file").text()
		j.spec.Uris = append(j.spec.Uris, u)
	}
	for _, item := range f.get("uris").items() {
		j.spec.Uris = append(j.spec.Uris, &tenderv1.Uri{Url: item.required()})
	}
}

// chronosCommand needs the container and the URIs.
func (j *job) chronosCommand(command, arguments field, shell bool) {
	text, args, container := command.text(), arguments.texts(), j.spec.GetContainer()
	// The arguments go through the task's id, which drops semicolons, and come out at the end of the command.
	line := text
	if joined := strings.ReplaceAll(strings.Join(args, " "), ";", ""); joined != "" {
		line += " " + joined
	}
	switch {
	case strings.TrimSpace(line) == "":
		command.refuse(noCommand)
	case strings.HasPrefix(line, "http"), strings.HasPrefix(line, "ftp"):
		command.warn("begins like a URL, so it is fetched and run as Chronos did, and no other URI is fetched")
		j.spec.Uris = []*tenderv1.Uri{{Url: line, Executable: true}}
		j.spec.Command = jobspec.ShellQuote("./" + path.Base(line))
	case shell:
		if j.spec.Command = line; len(args) > 0 {
			arguments.warn("are added to the command, unquoted and without semicolons, as Chronos did though its manual says otherwise")
		}
	default:
		if j.spec.Args = args; text != "" {
			j.spec.Args = append([]string{text}, args...)
		}
		if text == "" && container != nil && !jobspec.UsesDocker(container) {
			arguments.hold(followsEntryPoint)
		} else if len(args) > 0 {
			arguments.warn("are passed once, after the command, where Chronos also joined them to its name")
		}
	}
}

func (j *job) chronosEnv(f field, cpus, memory, disk float64) {
	v := variables{
		fixed: map[string]string{
			"CHRONOS_JOB_NAME": j.spec.GetName(), "CHRONOS_JOB_OWNER": f.get("owner").text(),
			"CHRONOS_RESOURCE_CPU": javaDouble(cpus), "CHRONOS_RESOURCE_MEM": javaDouble(memory), "CHRONOS_RESOURCE_DISK": javaDouble(disk),
		},
		changing: map[string]string{
			"MESOS_TASK_ID": insteadOfTaskID, "mesos_task_id": insteadOfTaskID, "HOST": insteadOfHost,
			"CHRONOS_JOB_RUN_ATTEMPT": "$((TENDER_ATTEMPT - 1))", "CHRONOS_JOB_RUN_TIME": "$TENDER_SCHEDULED_AT, which is RFC 3339 and not milliseconds",
		},
	}
	// A script may read these where the import cannot see it. The amounts would go stale with the first edit.
	for _, name := range []string{"CHRONOS_JOB_NAME", "CHRONOS_JOB_OWNER"} {
		if v.fixed[name] != "" {
			j.spec.Env[name] = v.fixed[name]
		}
	}
	for _, item := range f.get("environmentVariables").items() {
		name, value := item.get("name").required(), item.get("value").text()
		_, repeated := j.spec.GetEnv()[name]
		if own, fixed := v.fixed[name]; fixed {
			j.spec.Env[name] = own
			item.warn("%s gets Chronos's own value, as it did there", name)
		} else if instead := v.changing[name]; instead != "" {
			item.hold("Chronos put its own %s in this one's place, and Tender sets none: use %s", name, instead)
		} else if repeated {
			item.warn("is not carried over: the first %.100s counts, as in Chronos", name)
		} else {
			j.spec.Env[name] = value
		}
	}
	v.provide(j, f.get("command"))
}

func (j *job) chronosConstraint(f field) {
	parts := f.texts()
	if len(parts) != 3 {
		f.refuse("must be an attribute, an operator and a value")
		return
	}
	switch attribute, operator, value := parts[0], parts[1], parts[2]; operator {
	case "EQUALS":
		j.constrain(&tenderv1.Constraint{Attribute: attribute, In: []string{value}})
	case "LIKE":
		j.like(f, attribute, value)
	case "UNLIKE":
		if j.unlike(f, attribute, value); attribute != "hostname" {
			j.like(f, attribute, ".*") // Chronos takes no agent that lacks the attribute, and not_in does.
		}
	default:
		f.warn("is not carried over: Chronos ignores the operator %.40q", operator)
	}
}
