package mesos

import (
	"fmt"
	"slices"

	mesosv1 "github.com/mesos/mesos-go/api/v1/lib"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

// A prelude is shell code that runs before a task's command, for what only the agent knows.
// It has no newline, so that the shell's errors count the command's own lines.

// setLogin gives the variables that cron would, unless the job, the agent or the image sets them.
// Mesos sets only PATH. A user with no home directory gets the sandbox.
const setLogin = `[ "${USER+set}" ] || USER=$(command -p id -un 2>/dev/null); ` +
	`[ "${HOME+set}" ] || { HOME=$(command -p getent passwd "$(command -p id -u)"); HOME=${HOME%:*}; HOME=${HOME##*:}; ` +
	`[ -d "$HOME" ] || HOME=$MESOS_SANDBOX; } 2>/dev/null; ` +
	`: "${LOGNAME=$USER}" "${SHELL=/bin/sh}" "${LANG=C.UTF-8}"; export USER HOME LOGNAME SHELL LANG; `

// An agent that has filesystem/linux and lacks volume/secret ignores secret volumes. A job's
// own paths cannot show that, since other files may be there. So one more is sent, to look for.
const (
	secretProbe      = ".tender-secret-probe"
	checkSecretProbe = `[ -s "$MESOS_SANDBOX/` + secretProbe + `" ] || { echo "tender: the job's secret files are missing: ` +
		`this agent needs volume/secret in its --isolation" >&2; exit 126; }; `
)

const enterSandbox = `cd "$MESOS_SANDBOX" || { echo "tender: the container's user may not enter the sandbox, where the job's files are" >&2; exit 126; }; `

// unpack leaves the files to the task's user, as Mesos's fetcher would.
func unpack(archives []string) (code string) {
	for _, name := range archives {
		code += fmt.Sprintf(`tar -xzopf %[1]s && rm -f %[1]s || `+
			`{ echo "tender: an upload has names outside ASCII, and needs tar and gzip to be unpacked" >&2; exit 126; }; `, jobspec.ShellQuote(name))
	}
	return code
}

// addPrelude has a shell prepare for the command. An image may have no shell, so a program in
// one gets a prelude only if it cannot do without.
func addPrelude(command *mesosv1.CommandInfo, launch *controlv1.Launch) {
	container := launch.GetContainer()
	docker, needed := jobspec.UsesDocker(container), unpack(launch.GetArchives())
	if len(secretFiles(launch.GetSecrets())) > 0 {
		needed = checkSecretProbe + needed
	}
	var starter string
	if launch.GetSecretsFetch() != nil && !docker {
		starter = withSecrets
	}
	switch {
	case command.GetShell(), needed != "", starter != "":
	case container.GetImage() != "":
		return
	case slices.ContainsFunc(launch.GetSecrets(), func(s *tenderv1.Secret) bool { return !jobspec.ShellKeeps(s.GetEnv()) }):
		return // A shell would drop the secret's variable, and carryPastShell would put it on a command line.
	}
	prelude := needed
	switch {
	case !launch.GetUsesSandbox() || container.GetImage() == "":
	case !jobspec.HasParameter(container, "workdir"):
		prelude = enterSandbox + needed
	case needed != "":
		prelude = "(" + enterSandbox + needed + ") || exit; "
	}
	if !docker { // which sets HOME itself
		prelude += setLogin
	}
	args := launch.GetArgs()
	switch {
	case !command.GetShell():
		prelude += carryPastShell(command.Environment.Variables)
	case starter == "":
		command.Value = new(prelude + command.GetValue())
		return
	default:
		args = []string{"/bin/sh", "-c", command.GetValue(), "sh"}
	}
	setArgs(command, append([]string{"/bin/sh", "-c", prelude + "exec " + starter + `"$@"`, "sh"}, args...), docker)
}

// carryPastShell renames the variables that a shell would drop or change, and returns the code that has env set them again.
func carryPastShell(variables []mesosv1.Environment_Variable) string {
	var settings, carriers string
	for i, v := range variables {
		if !jobspec.ShellKeeps(v.Name) {
			variables[i].Name = fmt.Sprint("TENDER_ENV_", i)
			settings += fmt.Sprintf(` %s="$%s"`, jobspec.ShellQuote(v.Name), variables[i].Name)
			carriers += " " + variables[i].Name
		}
	}
	if settings == "" {
		return ""
	}
	return `set -- /usr/bin/env --` + settings + ` "$@"; unset` + carriers + "; "
}
