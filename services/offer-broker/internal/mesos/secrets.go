package mesos

import (
	mesosv1 "github.com/mesos/mesos-go/api/v1/lib"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

// fetchSecrets has the fetcher bring the encrypted secrets. They come last, so that a failed fetch leaves none behind.
func fetchSecrets(command *mesosv1.CommandInfo, fetch *controlv1.SecretsFetch) {
	if fetch == nil {
		return
	}
	command.URIs = append(command.URIs, mesosv1.CommandInfo_URI{Value: fetch.GetUrl(), Extract: new(false), OutputFile: new(jobspec.SecretsFile)})
	command.Environment.Variables = append(command.Environment.Variables, mesosv1.Environment_Variable{Name: jobspec.SecretsKeyVariable, Value: new(fetch.GetKey())})
}

// withSecrets is the shell code that starts its arguments with the fetched secrets.
const withSecrets = `"$MESOS_SANDBOX/` + jobspec.ExecutorFile + `" -- `

// replaceInit has Docker start a container with the fetched secrets. Docker runs its init before an
// entry point that only it knows, and lets a volume replace that init. This needs no shell in the image.
func replaceInit(info *mesosv1.ContainerInfo) {
	mount := func(file, at string) {
		info.Volumes = append(info.Volumes, mesosv1.Volume{ContainerPath: at, HostPath: &file, Mode: mesosv1.RO.Enum()})
	}
	info.Docker.Parameters = append(info.Docker.Parameters, mesosv1.Parameter{Key: "init", Value: "true"})
	mount(jobspec.ExecutorFile, "/sbin/docker-init")
	mount(jobspec.ExecutorFile, "/dev/init")            // before Docker 18.09
	mount(jobspec.SecretsFile, "/"+jobspec.SecretsFile) // since the image's user may be unable to enter the sandbox
}

func secretVariables(secrets []*tenderv1.Secret) (out []mesosv1.Environment_Variable) {
	for _, secret := range secrets {
		if name := secret.GetEnv(); name != "" {
			out = append(out, mesosv1.Environment_Variable{Name: name, Type: mesosv1.Environment_Variable_SECRET.Enum(), Secret: translateSecret(secret)})
		}
	}
	return out
}

// secretFiles ends with the probe that the prelude looks for, unless it is empty.
func secretFiles(secrets []*tenderv1.Secret) (out []mesosv1.Volume) {
	add := func(secret *tenderv1.Secret) {
		source := &mesosv1.Volume_Source{Type: mesosv1.Volume_Source_SECRET, Secret: translateSecret(secret)}
		out = append(out, mesosv1.Volume{ContainerPath: secret.GetFile(), Mode: mesosv1.RO.Enum(), Source: source})
	}
	for _, secret := range secrets {
		if secret.GetFile() != "" {
			add(secret)
		}
	}
	if len(out) > 0 {
		add(&tenderv1.Secret{File: secretProbe, Value: "yes"})
	}
	return out
}

func translateSecret(secret *tenderv1.Secret) *mesosv1.Secret {
	if name := secret.GetReference(); name != "" {
		return &mesosv1.Secret{Type: mesosv1.Secret_REFERENCE, Reference: &mesosv1.Secret_Reference{Name: name, Key: optional(secret.GetKey())}}
	}
	return &mesosv1.Secret{Type: mesosv1.Secret_VALUE, Value: &mesosv1.Secret_Value{Data: []byte(secret.GetValue())}}
}
