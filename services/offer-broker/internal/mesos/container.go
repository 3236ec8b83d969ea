package mesos

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	mesosv1 "github.com/mesos/mesos-go/api/v1/lib"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

// containerInfo is nil for a task that needs none.
func containerInfo(launch *controlv1.Launch) *mesosv1.ContainerInfo {
	container, files := launch.GetContainer(), secretFiles(launch.GetSecrets())
	if container == nil && len(files) == 0 {
		return nil
	}
	info := &mesosv1.ContainerInfo{Volumes: append(volumes(container), files...)}
	for _, network := range container.GetNetworks() {
		info.NetworkInfos = append(info.NetworkInfos, mesosv1.NetworkInfo{Name: new(network.GetName()), Labels: labels(network.GetLabels())})
	}
	if jobspec.UsesDocker(container) {
		info.Type, info.Docker = mesosv1.ContainerInfo_DOCKER.Enum(), dockerInfo(launch)
		if launch.GetUsesSandbox() && len(launch.GetArgs()) > 0 {
			startInSandbox(info)
		}
		if launch.GetSecretsFetch() != nil {
			replaceInit(info)
		}
		return info
	}
	info.Type = mesosv1.ContainerInfo_MESOS.Enum()
	if image := container.GetImage(); image != "" {
		info.Mesos = &mesosv1.ContainerInfo_MesosInfo{Image: &mesosv1.Image{
			Type: mesosv1.Image_DOCKER.Enum(), Docker: &mesosv1.Image_Docker{Name: image}, Cached: new(!container.GetForcePull()),
		}}
	}
	if len(info.NetworkInfos) > 0 {
		info.NetworkInfos[0].PortMappings = portMappings(launch)
	}
	return info
}

// workDir is a second mount of the sandbox, since only the agent knows where it puts the first.
const workDir = "/mnt/tender/sandbox"

// startInSandbox does for args what the prelude does for a command.
func startInSandbox(info *mesosv1.ContainerInfo) {
	// Docker takes the last, so the job's own workdir holds.
	info.Docker.Parameters = slices.Insert(info.Docker.Parameters, 0, mesosv1.Parameter{Key: "workdir", Value: workDir})
	for _, volume := range info.Volumes {
		if !path.IsAbs(volume.ContainerPath) {
			volume.ContainerPath = path.Join(workDir, volume.ContainerPath)
			info.Volumes = append(info.Volumes, volume)
		}
	}
	info.Volumes = append(info.Volumes, mesosv1.Volume{ContainerPath: workDir, HostPath: new("."), Mode: mesosv1.RW.Enum()})
}

func dockerInfo(launch *controlv1.Launch) *mesosv1.ContainerInfo_DockerInfo {
	container := launch.GetContainer()
	info := &mesosv1.ContainerInfo_DockerInfo{
		Image:          container.GetImage(),
		ForcePullImage: new(container.GetForcePull()),
		Network:        new(cmp.Or(dockerNetworks[jobspec.DockerNetwork(container)], mesosv1.ContainerInfo_DockerInfo_USER)),
	}
	for _, m := range portMappings(launch) {
		info.PortMappings = append(info.PortMappings, mesosv1.ContainerInfo_DockerInfo_PortMapping(m))
	}
	for _, p := range container.GetParameters() {
		info.Parameters = append(info.Parameters, mesosv1.Parameter{Key: p.GetKey(), Value: p.GetValue()})
	}
	// Mesos does not tell Docker of the command's user, so the image's would run it.
	user := launch.GetUser()
	if user == "" && launch.GetUsesSandbox() {
		user = "0" // Only its owner and root can use a sandbox, and the image may not know the owner.
	}
	if user != "" && !jobspec.HasParameter(container, "user") {
		info.Parameters = append(info.Parameters, mesosv1.Parameter{Key: "user", Value: user})
	}
	return info
}

var dockerNetworks = map[string]mesosv1.ContainerInfo_DockerInfo_Network{
	jobspec.HostNetwork:   mesosv1.ContainerInfo_DockerInfo_HOST,
	jobspec.BridgeNetwork: mesosv1.ContainerInfo_DockerInfo_BRIDGE,
	jobspec.NoNetwork:     mesosv1.ContainerInfo_DockerInfo_NONE,
}

func volumes(container *tenderv1.Container) (out []mesosv1.Volume) {
	for i, volume := range container.GetVolumes() {
		mode := mesosv1.RW
		if volume.GetReadOnly() {
			mode = mesosv1.RO
		}
		// Mesos refuses a volume with no source. One in the sandbox is made on demand.
		source := cmp.Or(volume.GetHostPath(), fmt.Sprint(".volume", i))
		out = append(out, mesosv1.Volume{ContainerPath: volume.GetContainerPath(), HostPath: &source, Mode: &mode})
	}
	return out
}

// portMappings gives the chosen ports, in order, to the mappings that name none.
func portMappings(launch *controlv1.Launch) (out []mesosv1.NetworkInfo_PortMapping) {
	chosen := launch.GetPorts()
	for _, mapping := range launch.GetContainer().GetPortMappings() {
		port, protocol := mapping.GetHostPort(), "tcp"
		if port == 0 && len(chosen) > 0 {
			port, chosen = chosen[0], chosen[1:]
		}
		if mapping.GetProtocol() == tenderv1.Protocol_PROTOCOL_UDP {
			protocol = "udp"
		}
		out = append(out, mesosv1.NetworkInfo_PortMapping{HostPort: uint32(port), ContainerPort: uint32(mapping.GetContainerPort()), Protocol: &protocol})
	}
	return out
}
