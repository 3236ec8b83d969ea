package mesos

import (
	"maps"
	"slices"

	mesosv1 "github.com/mesos/mesos-go/api/v1/lib"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

// executors are those that a subscription has started and not shut down, by id. Each
// task must name its executor in the very terms that it was started with.
type executors map[string]*mesosv1.ExecutorInfo

// taskBuilder makes the tasks of one subscription.
type taskBuilder struct {
	frameworkID, master string
	executors           executors
}

// taskInfos shares what was offered among an accept's tasks. If an offer has been
// rescinded they come up short, and Mesos drops them all for naming it.
func (l taskBuilder) taskInfos(accept *controlv1.Accept, offered []mesosv1.Resource) []mesosv1.TaskInfo {
	left := newRemainder(offered)
	for _, launch := range accept.GetExecutors() {
		command := commandInfo(launch, map[string]string{})
		if last := len(command.URIs) - 1; launch.GetSecretsFetch() != nil { // The master shows an executor's URLs, so that one must be used up at once.
			command.URIs = slices.Concat(command.URIs[last:], command.URIs[:last])
		}
		l.executors[launch.GetTaskId()] = &mesosv1.ExecutorInfo{
			Type:        mesosv1.ExecutorInfo_CUSTOM,
			ExecutorID:  mesosv1.ExecutorID{Value: launch.GetTaskId()},
			FrameworkID: &mesosv1.FrameworkID{Value: l.frameworkID},
			Name:        optional(launch.GetName()),
			Resources:   left.take(resources.FromProto(launch.GetAmounts()), nil),
			Command:     command,
			Container:   containerInfo(launch),
			Data:        launch.GetData(),
		}
	}
	var commands, others []mesosv1.TaskInfo
	for _, launch := range accept.GetLaunches() {
		task := mesosv1.TaskInfo{
			Name:      launch.GetName(),
			TaskID:    mesosv1.TaskID{Value: launch.GetTaskId()},
			AgentID:   mesosv1.AgentID{Value: accept.GetAgentId()},
			Resources: left.take(resources.FromProto(launch.GetAmounts()), launch.GetPorts()),
			Labels:    labels(launch.GetLabels()),
		}
		if id := launch.GetExecutorId(); id != "" {
			task.Executor, task.Data = l.executors[id], launch.GetData()
			others = append(others, task)
		} else {
			task.Command = commandInfo(launch, l.variables(launch))
			task.Container = containerInfo(launch)
			if grace := launch.GetKillGrace(); grace != nil {
				task.KillPolicy = &mesosv1.KillPolicy{GracePeriod: &mesosv1.DurationInfo{Nanoseconds: int64(grace.AsDuration())}}
			}
			commands = append(commands, task)
		}
	}
	// Commands go first. If a shared executor has just exited, Mesos starts it again out of the
	// offer, and the tasks later in the list come up short.
	return append(commands, others...)
}

// variables are those that a command gets unless its job sets them.
func (l taskBuilder) variables(launch *controlv1.Launch) map[string]string {
	env := map[string]string{"TENDER_ATTEMPT_ID": launch.GetTaskId(), "TENDER_MESOS_MASTER": l.master}
	if !jobspec.UsesDocker(launch.GetContainer()) {
		// Mesos's executor inherits this, and acts as under the agent's --http_command_executor: it waits
		// for its last status to be acknowledged, as Docker's does. Otherwise an agent's restart loses that.
		env["MESOS_HTTP_COMMAND_EXECUTOR"] = "1"
	}
	return env
}

// commandInfo adds the launch's variables to env.
func commandInfo(launch *controlv1.Launch, env map[string]string) *mesosv1.CommandInfo {
	command := &mesosv1.CommandInfo{
		Shell: new(true), Value: new(launch.GetCommand()), User: optional(launch.GetUser()), Environment: &mesosv1.Environment{},
	}
	if args := launch.GetArgs(); len(args) > 0 {
		setArgs(command, args, jobspec.UsesDocker(launch.GetContainer()))
	}
	maps.Copy(env, launch.GetEnv())
	for _, secret := range launch.GetSecrets() {
		delete(env, secret.GetEnv())
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		command.Environment.Variables = append(command.Environment.Variables, mesosv1.Environment_Variable{Name: name, Value: new(env[name])})
	}
	command.Environment.Variables = append(command.Environment.Variables, secretVariables(launch.GetSecrets())...)
	command.URIs = fetcherURIs(launch.GetUris())
	fetchSecrets(command, launch.GetSecretsFetch())
	addPrelude(command, launch)
	return command
}

func setArgs(command *mesosv1.CommandInfo, args []string, docker bool) {
	command.Shell, command.Value, command.Arguments = new(false), &args[0], args
	if docker { // which gets the value and then the arguments, so argv[0] would come twice
		command.Arguments = args[1:]
	}
}

func labels(values map[string]string) *mesosv1.Labels {
	if len(values) == 0 {
		return nil
	}
	var out mesosv1.Labels
	for _, key := range slices.Sorted(maps.Keys(values)) {
		out.Labels = append(out.Labels, mesosv1.Label{Key: key, Value: new(values[key])})
	}
	return &out
}
