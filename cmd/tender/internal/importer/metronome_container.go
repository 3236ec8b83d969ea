package importer

import (
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

func (j *job) metronomeContainer(run field) {
	var c *tenderv1.Container
	bridge := jobspec.BridgeNetwork
	switch docker, ucr := run.get("docker"), run.get("ucr"); {
	case docker.given() && ucr.given():
		ucr.refuse("a job has either this or docker, in Metronome too")
	case docker.given():
		c = &tenderv1.Container{Image: docker.get("image").required(), ForcePull: docker.get("forcePullImage").flag(false), Parameters: parameters(docker.get("parameters"))}
		if docker.get("privileged").flag(false) {
			c.Parameters = append(c.Parameters, &tenderv1.Parameter{Key: "privileged", Value: "true"})
		}
	case ucr.given():
		image := ucr.get("image")
		c = &tenderv1.Container{Image: image.get("id").required(), ForcePull: image.get("forcePull").flag(false), Containerizer: tenderv1.Containerizer_CONTAINERIZER_MESOS}
		bridge = "mesos-bridge"
		if kind := image.get("kind"); kind.oneOf("docker", "appc") != "docker" {
			kind.warn("is not carried over: Metronome too took every image for Docker's")
		}
		if privileged := ucr.get("privileged"); privileged.flag(false) {
			privileged.warn("is not carried over: Metronome never passed it to Mesos")
		}
	}
	for _, item := range run.get("networks").items() {
		network := &tenderv1.Network{Name: item.get("name").text(), Labels: item.get("labels").textMap()}
		switch mode := item.get("mode").oneOf("host", "container", "container/bridge"); {
		case mode == "host":
		case c == nil:
			item.refuse("only a container can join a network, in Metronome too")
		default:
			if mode == "container/bridge" {
				network.Name = bridge
			}
			c.Networks = append(c.Networks, network)
		}
	}
	j.spec.Container = c
}

// metronomeEnvAndVolumes needs the container. Either may name one of the job's secrets.
func (j *job) metronomeEnvAndVolumes(run field) {
	c, secrets, used := j.spec.GetContainer(), run.get("secrets"), map[string]bool{}
	addSecret := func(f field, secret *tenderv1.Secret) {
		name := f.get("secret").required()
		used[name], secret.Reference = true, secrets.get(name).get("source").required()
		if jobspec.UsesDocker(c) {
			f.hold("is not carried over: Docker's containerizer cannot resolve %.100q, so add a secret with its value", secret.GetReference())
			return
		}
		f.warn("became a secret's `reference`, for which agents need a --secret_resolver")
		j.spec.Secrets = append(j.spec.Secrets, secret)
	}
	for _, entry := range run.get("env").entries() {
		if entry.isObject() {
			addSecret(entry, &tenderv1.Secret{Env: entry.tree.Key})
		} else {
			j.spec.Env[entry.tree.Key] = entry.text()
		}
	}
	for _, item := range run.get("volumes").items() {
		switch v, secret := volume(item), item.get("secret"); {
		case c == nil:
			item.warn("is not carried over: Metronome mounts nothing without docker or ucr")
		case secret.given():
			addSecret(item, &tenderv1.Secret{File: v.GetContainerPath()})
		default:
			c.Volumes = append(c.Volumes, v)
		}
	}
	for _, secret := range secrets.entries() {
		if !used[secret.tree.Key] {
			secret.warn("is not carried over: nothing uses it")
		}
	}
}
