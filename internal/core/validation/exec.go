package validation

import (
	"cmp"
	"fmt"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

// Linux refuses to exec a single argument or variable of more than 128 KiB, and
// Mesos passes a task's whole command and environment as one, in JSON. It does the
// same with the URIs. The limit allows for what Mesos and Tender add.
const (
	maxExecBytes    = 112 << 10
	argOverhead     = 4
	varOverhead     = 40
	uriOverhead     = 192
	secretOverhead  = 256
	mountOverhead   = 512
	carrierOverhead = 96
)

// process is a job or its executor, which is started with the parts of both.
type process interface {
	GetCommand() string
	GetArgs() []string
	GetEnv() map[string]string
	GetUris() []*tenderv1.Uri
}

// checkExec blames the longest part of what is too long together.
func (e *Error) checkExec(path string, spec *tenderv1.JobSpec) {
	var command, uris execSize
	add := func(path string, p process) {
		command.add(Join(path, "command"), escapedLen(p.GetCommand()))
		for i, arg := range p.GetArgs() {
			command.add(Index(Join(path, "args"), i), escapedLen(arg)+argOverhead)
		}
		for name, value := range p.GetEnv() {
			// The executor lists each variable twice: in the command, and in its environment.
			command.add(Key(Join(path, "env"), name), 2*(escapedLen(name)+escapedLen(value)+varOverhead)+carriedLen(name))
		}
		for i, uri := range p.GetUris() {
			uris.add(Index(Join(path, "uris"), i), escapedLen(uri.GetUrl())+escapedLen(uri.GetOutputFile())+uriOverhead)
		}
	}
	add("", spec)
	add("executor", spec.GetExecutor())
	for name, list := range spec.GetMatrix() {
		longest := 0
		for _, value := range list.GetValues() {
			longest = max(longest, escapedLen(value.GetStringValue()))
		}
		command.add(Key("matrix", name), 2*(escapedLen(name)+longest+varOverhead)+carriedLen(name))
	}
	if jobspec.TakesInputVariable(spec) { // An uploaded input is known only at its launch.
		longest := 0
		for _, input := range spec.GetInputs() {
			longest = max(longest, escapedLen(input))
		}
		command.add("inputs", 2*(cmp.Or(longest, jobspec.MaxInputBytes)+varOverhead))
	}
	for i, secret := range spec.GetSecrets() {
		command.add(Index("secrets", i), secretLen(secret))
	}
	for i, volume := range spec.GetContainer().GetVolumes() {
		command.add(Index("container.volumes", i), escapedLen(volume.GetHostPath())+escapedLen(volume.GetContainerPath())+mountOverhead)
	}
	const tooLong = "too long to exec: %s come to %d bytes as Mesos passes them, and the limit is %d"
	if command.total > maxExecBytes {
		e.Add(Join(path, command.longestField), fmt.Sprintf(tooLong, "command, args, env, secrets and volumes", command.total, maxExecBytes))
	}
	if uris.total > maxExecBytes {
		e.Add(Join(path, uris.longestField), fmt.Sprintf(tooLong, "the uris", uris.total, maxExecBytes))
	}
}

// carriedLen is the shell code that takes a variable past a shell which would drop it.
func carriedLen(name string) int {
	if jobspec.ShellKeeps(name) {
		return 0
	}
	return escapedLen(jobspec.ShellQuote(name)) + carrierOverhead
}

// secretLen leaves out a value, which the agent fetches, and what a reference resolves to, which only the agent learns.
func secretLen(secret *tenderv1.Secret) (size int) {
	if name, reference := secret.GetEnv(), secret.GetReference(); name != "" && reference != "" {
		size += 5*escapedLen(name) + escapedLen(reference+secret.GetKey()) + secretOverhead + carriedLen(name)
	}
	if file := secret.GetFile(); file != "" {
		// Its directory is made, and it is moved and mounted. Its value goes another way.
		size += 4*escapedLen(file) + 3*mountOverhead
	}
	return size
}

type execSize struct {
	total, longest int
	longestField   string
}

func (s *execSize) add(field string, size int) {
	s.total += size
	if size > s.longest {
		s.longest, s.longestField = size, field
	}
}

// escapedLen is the most that text takes in JSON.
func escapedLen(text string) int {
	size := 0
	for _, b := range []byte(text) {
		switch {
		case b == '"' || b == '\\' || b == '/' || b == '\n' || b == '\t' || b == '\r':
			size += 2
		case b < ' ' || b == 0x7f:
			size += len(`\u0000`)
		default:
			size++
		}
	}
	return size
}
