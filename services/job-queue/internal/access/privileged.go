package access

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// privileged names a choice in a spec that reaches beyond what the framework's Unix user
// can do on an agent. It is empty if there is none.
func privileged(spec *tenderv1.JobSpec) string {
	container := spec.GetContainer()
	if spec.GetUser() != "" {
		return "the Unix user (user)"
	}
	if len(container.GetParameters()) > 0 {
		return "Docker parameters (container.parameters)"
	}
	if strings.HasPrefix(container.GetImage(), "-") {
		return "an image whose name Docker would read as a parameter (container.image)"
	}
	for _, network := range container.GetNetworks() {
		if strings.Contains(network.GetName(), ":") {
			return "another container's network (container.networks)"
		}
	}
	for _, secret := range spec.GetSecrets() {
		if secret.GetReference() != "" { // the resolver knows nothing of Tender's users
			return "a secret from the agents' store (secrets.reference)"
		}
		if secret.GetFile() != "" && container.GetImage() == "" { // Mesos mounts it as root, and could cover /etc/sudoers
			return "a secret's file without an image (secrets.file; env needs no admin)"
		}
	}
	if variable := steeringVariable(spec); variable != "" && container.GetImage() != "" {
		return "the variable " + variable + " with an image (set it in the command instead)"
	}
	return ""
}

// steering matches the variables that decide what Mesos's own executor loads and runs. That
// gets a task's variables, and with an image it runs outside the container, as the agent's user.
var steering = regexp.MustCompile(`^((LD|DOCKER|MESOS|LIBPROCESS|GLOG|OPENSSL|SASL)_.*|PATH|HOME|BASH_ENV|GCONV_PATH)$`)

func steeringVariable(spec *tenderv1.JobSpec) string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(spec.GetEnv())), maps.Keys(spec.GetExecutor().GetEnv()))
	for _, secret := range spec.GetSecrets() {
		names = append(names, secret.GetEnv())
	}
	slices.Sort(names)
	for _, name := range names {
		if steering.MatchString(name) && name != "MESOS_NATIVE_JAVA_LIBRARY" { // Spark sends this, and only a JVM reads it
			return name
		}
	}
	return ""
}
