package session

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"

	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/bundle"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// inputSizeLabel says where in a task's data its input ends, and an earlier attempt's
// partial result begins. The master keeps and shows labels, and not data.
const inputSizeLabel = "tender.input_size"

// launchOf is the Mesos task for an attempt that holds h.
func launchOf(spec *tenderv1.JobSpec, a *controlv1.Assignment, p placement, h cluster.Holding) *controlv1.Launch {
	attempt := lifecycle.AttemptID{TaskID: lifecycle.TaskID{Job: p.Job, Index: a.GetTaskIndex()}, Number: a.GetAttempt()}
	if spec.GetPool() != nil {
		spec = jobspec.AsWorker(spec, jobspec.Worker{
			ID: attempt.WorkerID(), AgentID: h.AgentID, Hostname: p.hostname, CPUs: h.Amounts.CPUs, Memory: h.Amounts.Memory,
		})
	}
	launch := &controlv1.Launch{ExecutorId: p.executorID, Data: slices.Concat(a.GetInput(), a.GetPartial())}
	if p.executorID == "" {
		launch = processOf(spec, a)
		launch.Env, launch.KillGrace = jobspec.Env(spec, attempt, p.Ports), durationpb.New(jobspec.KillGrace(spec))
		if a.GetWithInput() {
			launch.Env[jobspec.InputVariable] = string(a.GetInput())
		}
	}
	launch.TaskId, launch.Amounts, launch.Ports, launch.Labels = a.GetTaskId(), h.Amounts.Proto(), p.Ports, spec.GetLabels()
	launch.Name = fmt.Sprintf("%s[%d]", cmp.Or(spec.GetName(), "job "+p.Job.String()), attempt.Index)
	if p.executorID != "" {
		launch.Labels = merged(launch.Labels, map[string]string{inputSizeLabel: strconv.Itoa(len(a.GetInput()))})
		delete(launch.Labels, bundle.TaskLabel) // which a job could have
	}
	return launch
}

// addGangVariables tells the specs of gangs where their tasks are. A gang's assignments are in a row, by index.
func addGangVariables(resp *controlv1.AssignResponse, placements []placement) {
	for i, a := range resp.GetAssignments() {
		if leader := placements[a.GetPlacement()]; leader.Line.Shape.Gang > 0 && a.GetTaskIndex() == 0 {
			var hosts []string
			for _, rank := range resp.GetAssignments()[i:][:leader.Line.Shape.Gang] {
				hosts = append(hosts, placements[rank.GetPlacement()].hostname)
			}
			spec := resp.GetSpecs()[int64(leader.Job)]
			spec.Env = merged(spec.GetEnv(), jobspec.GangEnv(hosts, leader.Ports))
		}
	}
}

// executorOf is the launch of a shared executor: the job's process, with the executor's own command, and its env and uris added.
func executorOf(spec *tenderv1.JobSpec, first *controlv1.Assignment, p placement) *controlv1.Launch {
	launch, own := processOf(spec, first), spec.GetExecutor()
	launch.TaskId, launch.Name, launch.Amounts = p.executorID, "Tender executor", p.Line.Shape.Executor.Amounts.Proto()
	launch.Command, launch.Args, launch.Data = own.GetCommand(), own.GetArgs(), own.GetData()
	launch.Env, launch.Uris = merged(spec.GetEnv(), own.GetEnv()), slices.Concat(spec.GetUris(), own.GetUris())
	return launch
}

func processOf(spec *tenderv1.JobSpec, a *controlv1.Assignment) *controlv1.Launch {
	return &controlv1.Launch{
		Command: spec.GetCommand(), Args: spec.GetArgs(), Uris: spec.GetUris(),
		Container: spec.GetContainer(), Secrets: spec.GetSecrets(), SecretsFetch: a.GetSecretsFetch(), User: spec.GetUser(),
		UsesSandbox: len(spec.GetUploads()) > 0 || jobspec.TransfersFiles(spec), Archives: jobspec.PackedUploads(spec),
	}
}

func merged(under, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

// commandID is the same for each job of a command, so that a quarantine can tell a bad command from a bad agent.
func commandID(spec *tenderv1.JobSpec) cluster.CommandID {
	hash := fnv.New64a()
	fmt.Fprint(hash, spec.GetContainer().GetImage(), spec.GetCommand(), spec.GetArgs(), spec.GetExecutor().GetCommand(), spec.GetExecutor().GetArgs())
	return cluster.CommandID(hash.Sum64() | 1<<63) // which no job's id has
}
