package access

import (
	"path/filepath"
	"strings"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// privileged names a choice in a spec that reaches beyond what the framework's Unix user
// can do on an agent. It is empty if there is none.
func privileged(spec *tenderv1.JobSpec) string {
	container := spec.GetContainer()
	// Mesos mounts as root. Without an image, that could cover a file such as /etc/sudoers.
	coversHost := func(path string) bool { return container.GetImage() == "" && path != "" && !filepath.IsLocal(path) }
	if spec.GetUser() != "" {
		return "the Unix user (user)"
	}
	if len(container.GetParameters()) > 0 {
		return "Docker parameters (container.parameters)"
	}
	for _, volume := range container.GetVolumes() {
		if volume.GetHostPath() != "" { // one in the sandbox could be a link
			return "a host volume (container.volumes.host_path)"
		}
		if coversHost(volume.GetContainerPath()) {
			return "a volume outside the sandbox without an image (container.volumes.container_path)"
		}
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
		if coversHost(secret.GetFile()) {
			return "a secret's file outside the sandbox without an image (secrets.file)"
		}
	}
	return ""
}
