package validation

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

// checkContainer refuses what Mesos would refuse at launch, or would drop in silence.
func (e *Error) checkContainer(path string, c *tenderv1.Container) {
	docker := jobspec.UsesDocker(c)
	switch {
	case c.GetImage() != "":
	case proto.Size(c) == 0:
		e.Add(Join(path, "image"), "must not be empty: give an image, or leave the container out")
	case docker:
		e.Add(Join(path, "image"), "Docker's containerizer needs an image")
	case c.GetForcePull():
		e.Add(Join(path, "force_pull"), "there is no image to pull")
	}
	if docker {
		e.checkDocker(path, c)
	} else {
		e.checkMesos(path, c)
	}
	type socket struct {
		port int32
		udp  bool
	}
	mapped := map[socket]bool{}
	for i, mapping := range c.GetPortMappings() {
		s := socket{mapping.GetHostPort(), mapping.GetProtocol() == tenderv1.Protocol_PROTOCOL_UDP}
		if s.port != 0 && mapped[s] {
			e.Add(Join(Index(Join(path, "port_mappings"), i), "host_port"), fmt.Sprintf("%d is mapped twice", s.port))
		}
		mapped[s] = true
	}
}

func (e *Error) checkDocker(path string, c *tenderv1.Container) {
	e.refuse(path, "networks", len(c.GetNetworks()) > 1, "Docker's containerizer takes one network")
	if network := jobspec.DockerNetwork(c); len(c.GetPortMappings()) > 0 && (network == jobspec.HostNetwork || network == jobspec.NoNetwork) {
		e.Add(Join(path, "port_mappings"), fmt.Sprintf("ports cannot be mapped on network %s: use bridge, or a network of your own", network))
	}
	for i, volume := range c.GetVolumes() {
		if strings.Contains(volume.GetHostPath()+volume.GetContainerPath(), ":") {
			e.Add(Index(Join(path, "volumes"), i), "Docker cannot mount a path with ':' in it: give host_path and container_path apart")
		}
	}
}

func (e *Error) checkMesos(path string, c *tenderv1.Container) {
	e.refuse(path, "parameters", len(c.GetParameters()) > 0, "are options of `docker run`, and so need an image and Docker's containerizer")
	if len(c.GetPortMappings()) > 0 && len(c.GetNetworks()) == 0 {
		e.Add(Join(path, "port_mappings"), "Mesos's containerizer maps ports only into a CNI network: name one in networks")
	}
	joined := map[string]bool{}
	for i, network := range c.GetNetworks() {
		if joined[network.GetName()] {
			e.Add(Index(Join(path, "networks"), i), fmt.Sprintf("%q is joined twice", network.GetName()))
		}
		joined[network.GetName()] = true
	}
}

func (e *Error) checkVolume(path string, volume *tenderv1.Volume) {
	source, target := volume.GetHostPath(), volume.GetContainerPath()
	e.checkMountPoint(Join(path, "container_path"), target)
	if filepath.IsAbs(source) {
		return
	}
	e.refuse(path, "host_path", source != "" && !filepath.IsLocal(source), "must be absolute, or a path inside the sandbox")
	e.refuse(path, "container_path", filepath.IsLocal(target), "must be absolute, unless host_path is")
}

func (e *Error) checkMountPoint(path, name string) {
	inside := strings.TrimLeft(name, "/")
	if name != "" && (!filepath.IsLocal(inside) || filepath.Clean(inside) == ".") {
		e.Add(path, "must be a path below / or inside the sandbox")
	}
}

// checkMounts refuses a volume or a secret's file that would hide another, or that needs a
// directory where there is a file.
func (e *Error) checkMounts(path string, spec *tenderv1.JobSpec) {
	if len(spec.GetContainer().GetVolumes()) == 0 && len(spec.GetSecrets()) == 0 {
		return
	}
	mounted := map[string]string{}
	mount := func(field, name string) {
		if other, taken := mounted[filepath.Clean(name)]; taken && name != "" {
			e.Add(Join(path, field), "is the same path as "+other)
		}
		mounted[filepath.Clean(name)] = field
	}
	for i, volume := range spec.GetContainer().GetVolumes() {
		mount(Join(Index("container.volumes", i), "container_path"), volume.GetContainerPath())
	}
	files := map[string]string{"stdout": "the task's stdout", "stderr": "the task's stderr"}
	for i, secret := range spec.GetSecrets() {
		field := Join(Index("secrets", i), "file")
		mount(field, secret.GetFile())
		if name := filepath.Clean(secret.GetFile()); name == "stdout" || name == "stderr" {
			e.Add(Join(path, field), "is where Mesos keeps the task's "+name+": choose another path")
		} else {
			files[name] = field
		}
	}
	if len(*e) > 0 {
		return // The paths may be past their limits in number and length.
	}
	for _, name := range slices.Sorted(maps.Keys(mounted)) {
		for i, r := range name {
			if r == '/' && files[name[:i]] != "" {
				e.Add(Join(path, mounted[name]), fmt.Sprintf("lies below %s, which is a file", files[name[:i]]))
			}
		}
	}
}

func (e *Error) checkParameter(path string, parameter *tenderv1.Parameter) {
	if key := parameter.GetKey(); key == "name" {
		e.Add(Join(path, "key"), "Mesos names the container itself")
	} else if strings.HasPrefix(key, "-") || strings.ContainsAny(key, "= \t\r\n") {
		e.Add(Join(path, "key"), "must be an option's long name alone, such as shm-size")
	}
}

const maxSecretBytes = 64 << 10

func (e *Error) checkSecret(path string, secret *tenderv1.Secret) {
	switch value, reference := secret.GetValue(), secret.GetReference(); {
	case value == "" && reference == "":
		e.Add(Join(path, "value"), "give a value or a reference; Tender never returns a value, so a spec that was read back needs it again")
	case value != "" && reference != "":
		e.Add(Join(path, "reference"), "give either a value or a reference, not both")
	case value != "" && secret.GetKey() != "":
		e.Add(Join(path, "key"), "picks a part of a referenced secret, and this one has a value")
	case len(value) > maxSecretBytes:
		e.Add(Join(path, "value"), fmt.Sprintf("is larger than the limit of %d bytes", maxSecretBytes))
	}
	if secret.GetEnv() == "" && secret.GetFile() == "" {
		e.Add(path, "give env, file or both, to say where a task finds the secret")
	}
	e.checkMountPoint(Join(path, "file"), secret.GetFile())
}

// checkDockerGPUs refuses GPUs that Mesos would count and the task would not get.
func (e *Error) checkDockerGPUs(path string, spec *tenderv1.JobSpec) {
	passesThem := func(p *tenderv1.Parameter) bool {
		return slices.Contains([]string{"gpus", "runtime", "device"}, p.GetKey())
	}
	if c := spec.GetContainer(); jobspec.UsesDocker(c) && !slices.ContainsFunc(c.GetParameters(), passesThem) {
		const none = "Docker's containerizer gives a container no GPU: set container.containerizer to mesos"
		e.refuse(path, "resources.gpus", spec.GetResources().GetGpus() > 0, none)
		e.refuse(path, "executor.resources.gpus", spec.GetExecutor().GetResources().GetGpus() > 0, none)
	}
}

// checkDockerSecrets refuses those that a task would find empty or missing.
func (e *Error) checkDockerSecrets(path string, spec *tenderv1.JobSpec) {
	if !jobspec.UsesDocker(spec.GetContainer()) {
		return
	}
	for _, key := range []string{"init", "pid"} {
		if jobspec.Wrapped(spec) && jobspec.HasParameter(spec.GetContainer(), key) {
			e.Add(Join(path, "container.parameters"), key+" cannot go with secrets, outputs or kill_grace, since Tender's wrapper takes the place of Docker's init")
		}
	}
	e.refuse(path, "container.networks", jobspec.TransfersFiles(spec) && jobspec.DockerNetwork(spec.GetContainer()) == jobspec.NoNetwork,
		"the container needs a network, to reach the job-queue with outputs")
	const remedy = ": give a value for a variable, or set container.containerizer to mesos"
	for i, secret := range spec.GetSecrets() {
		if path := Index(Join(path, "secrets"), i); secret.GetFile() != "" {
			e.Add(Join(path, "file"), "Docker's containerizer cannot put a secret in a file"+remedy)
		} else if secret.GetReference() != "" {
			e.Add(Join(path, "reference"), "Docker's containerizer cannot resolve a reference"+remedy)
		}
	}
}
