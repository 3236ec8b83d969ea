package importer

import (
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

func (j *job) chronosContainer(f field) {
	if !f.given() {
		return
	} else if !f.get("image").given() {
		delete(j.opened, f.tree) // One note does for all its fields.
		f.warn("is not carried over: Chronos ignores a container that has no image")
		return
	}
	c := &tenderv1.Container{Image: f.get("image").required(), ForcePull: f.get("forcePullImage").flag(false)}
	j.spec.Container = c
	for _, item := range f.get("volumes").items() {
		if v, external := volume(item), item.get("external"); external.given() {
			external.hold("is not carried over, nor is its volume: Tender has no volume drivers, so mount a path of the agent's")
		} else {
			c.Volumes = append(c.Volumes, v)
		}
	}
	mode, options, networks := f.get("network"), f.get("parameters"), chronosNetworks(f)
	network := mode.oneOf("HOST", "BRIDGE", "USER")
	if f.get("type").oneOf("DOCKER", "MESOS") == "MESOS" {
		c.Containerizer, c.Networks = tenderv1.Containerizer_CONTAINERIZER_MESOS, networks
		const dockerOnly = "is not carried over: Chronos passed it only to Docker's containerizer"
		if network == "BRIDGE" {
			mode.warn(dockerOnly)
		}
		if len(parameters(options)) > 0 {
			options.warn(dockerOnly)
		}
		return
	}
	switch c.Parameters = parameters(options); {
	case network == "USER" && len(networks) == 0:
		mode.refuse("USER needs a networkName, or networkInfos")
	case network == "USER":
		c.Networks = networks
	case len(networks) > 0:
		mode.warn("is not USER, so networkName and networkInfos had no effect, and are not carried over")
	}
	if network == "BRIDGE" {
		c.Networks = []*tenderv1.Network{{Name: jobspec.BridgeNetwork}}
	}
}

func chronosNetworks(container field) (networks []*tenderv1.Network) {
	if name := container.get("networkName").text(); name != "" {
		networks = append(networks, &tenderv1.Network{Name: name})
	}
	for _, item := range container.get("networkInfos").items() {
		network := &tenderv1.Network{Name: item.get("name").required(), Labels: map[string]string{}}
		for _, label := range parameters(item.get("labels")) {
			network.Labels[label.GetKey()] = label.GetValue()
		}
		const unused = "is not carried over: Chronos never passed it to Mesos"
		if protocol := item.get("protocol"); protocol.given() {
			protocol.warn(unused)
		}
		if mappings := item.get("portMappings"); len(mappings.items()) > 0 {
			mappings.warn(unused)
		}
		networks = append(networks, network)
	}
	return networks
}
