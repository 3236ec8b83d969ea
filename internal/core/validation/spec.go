package validation

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

const (
	maxSpecBytes = 256 << 10
	// maxBytesWithAfter leaves room for the names of 10,000 parents.
	maxBytesWithAfter = 1 << 20
	// maxPorts is what a valid spec can have: 100 chosen ones, and 100 fixed.
	maxPorts = 200
)

func (e *Error) checkSpec(path string, spec *tenderv1.JobSpec) {
	if spec.GetExecutor() == nil || jobspec.UsesLineExecutor(spec) {
		e.checkCommand(path, spec.GetCommand(), spec.GetArgs())
	}
	e.checkExecutor(path, spec)
	e.checkInputs(path, spec)
	e.checkPool(path, spec)
	e.checkMatrix(path, spec)
	e.checkAfter(path, spec)
	e.checkOutputs(path, spec)
	e.checkNotify(path, spec)
	e.checkGang(path, spec)
	if r := spec.GetResources(); spec.Load != nil && r != nil && (r.Cpus != nil || r.GetMemory() != "") {
		e.Add(Join(path, "load"), "stands for cpus and memory: give either load or those, not both")
	}
	for i, file := range spec.GetFiles() {
		if file == "" {
			e.Add(Index(Join(path, "files"), i), "must not be empty")
		}
	}
	e.refuse(path, "user", strings.ContainsAny(spec.GetUser(), ": \t\r\n"), "must be the name of a user on the agents, with no group or space")
	e.checkVariables(path, spec)
	e.checkAmounts(Join(path, "resources"), spec.GetResources())
	e.checkPatterns(path, spec)
	e.checkMounts(path, spec)
	e.checkDockerSecrets(path, spec)
	e.checkDockerGPUs(path, spec)
	e.checkExec(path, spec)
	size, limit := proto.Size(spec), maxSpecBytes
	if len(spec.GetAfter()) > 0 {
		limit = min(limit+proto.Size(&tenderv1.JobSpec{After: spec.GetAfter()}), maxBytesWithAfter)
	}
	if size > limit && len(*e) == 0 {
		message := fmt.Sprintf("the spec is %d bytes; the limit is %d", size, limit)
		if len(spec.GetInputs()) > 0 {
			message += ": upload the inputs, and give input_upload"
		}
		e.Add(path, message)
	}
}

func (e *Error) checkCommand(path, command string, args []string) {
	switch {
	case strings.TrimSpace(command) == "" && len(args) == 0:
		e.Add(Join(path, "command"), "must not be empty: give a command, or args")
	case command != "" && len(args) > 0:
		e.Add(Join(path, "args"), "give either command or args, not both")
	case len(args) > 0 && strings.TrimSpace(args[0]) == "":
		e.Add(Index(Join(path, "args"), 0), "the program's name must not be empty")
	}
}

// checkVariables lets each name be set once: by Tender, by env or by a secret.
func (e *Error) checkVariables(path string, spec *tenderv1.JobSpec) {
	if len(spec.GetEnv()) == 0 && len(spec.GetSecrets()) == 0 && len(spec.GetExecutor().GetEnv()) == 0 && len(spec.GetMatrix()) == 0 {
		return
	}
	ports := make([]int32, min(int(jobspec.ChosenPorts(spec))+len(jobspec.FixedPorts(spec)), maxPorts))
	own := jobspec.Env(nil, lifecycle.AttemptID{}, ports)
	if spec.GetPool() != nil {
		maps.Copy(own, jobspec.Worker{}.Env())
	}
	if jobspec.TakesInputVariable(spec) {
		own[jobspec.InputVariable] = ""
	}
	own[jobspec.SecretsKeyVariable] = ""
	setBy := map[string]string{}
	set := func(field, name string) {
		if name == "" || strings.Contains(name, "=") {
			e.Add(Join(path, field), "a variable's name must not be empty or contain '='")
		} else if _, taken := own[name]; taken {
			e.Add(Join(path, field), "Tender sets this variable itself")
		} else if other, taken := setBy[name]; taken {
			e.Add(Join(path, field), other+" sets this variable too")
		} else if why := whyShellNames(spec); why != "" && !jobspec.IsShellName(name) {
			e.Add(Join(path, field), "the name may have only letters, digits and _, and no digit first, since "+why)
		}
		setBy[name] = field
	}
	for _, name := range sortedKeys(spec.GetEnv()) {
		set(Key("env", name), name)
	}
	for _, name := range jobspec.MatrixKeys(spec) {
		set(Key("matrix", name), name)
	}
	for _, name := range sortedKeys(spec.GetExecutor().GetEnv()) {
		set(Key("executor.env", name), name)
	}
	needsShell := jobspec.TransfersFiles(spec) || slices.ContainsFunc(spec.GetSecrets(), func(s *tenderv1.Secret) bool { return s.GetFile() != "" || s.GetReference() == "" })
	for i, secret := range spec.GetSecrets() {
		if secret.GetEnv() == "" {
			continue
		}
		field := Join(Index("secrets", i), "env")
		set(field, secret.GetEnv())
		if needsShell && secret.GetReference() != "" && !jobspec.ShellKeeps(secret.GetEnv()) {
			e.Add(Join(path, field), "a shell prepares the job's outputs or other secrets, and would drop or change a variable of this name: rename it")
		}
	}
}

// whyShellNames says what would lose a variable whose name a shell cannot read, if anything would.
func whyShellNames(spec *tenderv1.JobSpec) string {
	var started process = spec
	if spec.GetExecutor() != nil {
		started = spec.GetExecutor()
	}
	switch args := started.GetArgs(); {
	case jobspec.UsesLineExecutor(spec):
		return "a shell starts Tender's executor, and drops any other: put env NAME=VALUE before the program"
	case len(args) == 0:
		return "a shell runs the command, and drops any other: rename it, or start the program with args"
	case strings.Contains(args[0], "="):
		return "env would set it, and takes a program with = in its name for a variable"
	default:
		return ""
	}
}

// checkAmounts refuses amounts that are too small for a job. A quota is not checked, since it may be 0.
func (e *Error) checkAmounts(path string, r *tenderv1.Resources) {
	if r.GetMemory() != "" {
		if memory, err := resources.ParseSize(r.GetMemory()); err == nil && memory < resources.Round(1) {
			e.Add(Join(path, "memory"), "must be at least 1MiB")
		}
	}
	for _, name := range sortedKeys(r.GetCustom()) {
		if resources.Round(r.GetCustom()[name]) == 0 {
			e.Add(Key(Join(path, "custom"), name), "must be at least 0.001")
		}
	}
}

// ownFields are the fields of the resources that are not custom, by their usual names.
var ownFields = map[string]string{
	"cpu": "cpus", "cpus": "cpus", "mem": "memory", "memory": "memory", "disk": "disk", "gpu": "gpus", "gpus": "gpus", "ports": "ports",
}

func (e *Error) checkResources(path string, r *tenderv1.Resources) {
	for _, size := range []struct{ field, text string }{{"memory", r.GetMemory()}, {"disk", r.GetDisk()}} {
		if size.text == "" {
			continue
		}
		if _, err := resources.ParseSize(size.text); err != nil {
			e.Add(Join(path, size.field), err.Error())
		}
	}
	for _, name := range sortedKeys(r.GetCustom()) {
		if field, own := ownFields[strings.ToLower(name)]; own {
			e.Add(Key(Join(path, "custom"), name), "is not custom: use "+Join(path, field))
		}
	}
}

func (e *Error) checkRetry(path string, retry *tenderv1.RetryPolicy) {
	if retry.GetMaxBackoff() != nil && retry.GetMaxBackoff().AsDuration() < retry.GetBackoff().AsDuration() {
		e.Add(Join(path, "max_backoff"), "must not be less than backoff")
	}
	e.refuse(path, "never_on", len(retry.GetOnlyOn()) > 0 && len(retry.GetNeverOn()) > 0, "give either only_on or never_on, not both")
	e.refuse(path, "limit", len(retry.GetOnlyOn())+len(retry.GetNeverOn()) > 0 && retry.GetLimit() == 0, "is 0, so no exit code would be retried: give a limit")
}

func (e *Error) checkURI(path string, uri *tenderv1.Uri) {
	// The message leaves the URL out: it may hold a password.
	if text := uri.GetUrl(); text != "" && !strings.HasPrefix(text, "/") {
		if parsed, err := url.Parse(text); err != nil || !parsed.IsAbs() {
			e.Add(Join(path, "url"), "must be a URL, or an absolute path on the agent")
		}
	}
	if file := uri.GetOutputFile(); file != "" && !filepath.IsLocal(file) {
		e.Add(Join(path, "output_file"), "must be a path inside the sandbox")
	}
}

// sortedKeys allocates nothing for an empty map, which is what most specs have.
func sortedKeys[V string | float64](m map[string]V) []string {
	keys := make([]string, 0, len(m))
	for key := range m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

func (e *Error) checkPool(path string, spec *tenderv1.JobSpec) {
	if spec.GetPool() == nil {
		return
	}
	const (
		sized    = "does not go with a pool, whose size is pool.workers or pool.total_cpus"
		replaced = "does not go with a pool, which replaces every worker that ends"
		atOnce   = "does not go with a pool, which starts its workers at once"
		ownWork  = "does not go with a pool, whose workers get their work from its owner"
	)
	e.refuse(path, "count", spec.Count != nil, sized)
	e.refuse(path, "max_parallel", spec.GetMaxParallel() != 0, sized)
	e.refuse(path, "max_failures", spec.GetMaxFailures() != 0, replaced)
	e.refuse(path, "retry.limit", spec.GetRetry().GetLimit() != 0, replaced)
	e.refuse(path, "at_most_once", spec.GetAtMostOnce(), replaced)
	e.refuse(path, "executor", spec.GetExecutor() != nil, ownWork)
	e.refuse(path, "inputs", len(spec.GetInputs()) > 0, ownWork)
	e.refuse(path, "input_upload", spec.GetInputUpload() != "", ownWork)

	e.refuse(path, "matrix", len(spec.GetMatrix()) > 0, ownWork)
	e.refuse(path, "outputs", len(spec.GetOutputs()) > 0, replaced)
	e.refuse(path, "after", len(spec.GetAfter()) > 0, atOnce)
	e.refuse(path, "start_at", spec.GetStartAt() != nil, atOnce)
	// Only the server knows the cpus of a load.
	if spec.Load == nil {
		total, unit := spec.GetPool().GetTotalCpus(), cmp.Or(spec.GetResources().GetCpus(), jobspec.DefaultCPUs)
		if resources.Round(unit) > 0 && resources.Round(total)%resources.Round(unit) != 0 {
			e.Add(Join(path, "pool.total_cpus"), fmt.Sprintf("%v is not a multiple of resources.cpus, which is %v", total, unit))
		}
	}
}
