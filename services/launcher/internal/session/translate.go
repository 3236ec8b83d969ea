package session

import (
	"cmp"
	"fmt"
	"hash/fnv"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/jobspec"
	"github.com/tender-scheduler/tender/internal/lifecycle"
	"github.com/tender-scheduler/tender/internal/matcher"
	"github.com/tender-scheduler/tender/internal/resources"
)

func holdingOf(a *controlv1.OpenAttempt) matcher.Holding {
	return matcher.Holding{
		Job: lifecycle.JobID(a.GetJobId()), Queue: a.GetQueue(), AgentID: a.GetTask().GetAgentId(),
		Amounts: resources.FromProto(a.GetAmounts()), Ports: a.GetPorts(),
		Since: a.GetAssignedAt().AsTime(), Timeout: a.GetTimeout().AsDuration(), Capped: a.GetCapped(), Kind: matcher.Kind(a.GetJobId()),
	}
}

// kindOf lets a command that is submitted again and again count once against an agent.
func kindOf(spec *tenderv1.JobSpec) matcher.Kind {
	hash := fnv.New64a()
	fmt.Fprint(hash, spec.GetContainer().GetImage(), spec.GetCommand(), spec.GetArgs())
	return matcher.Kind(hash.Sum64() | 1<<63) // which no job's id has
}

// linesOf keeps each line's shape for the next round, since patterns are slow to compile.
func (s *Session) linesOf(demand *controlv1.GetDemandResponse) ([]matcher.Line, error) {
	known := s.shapes
	s.shapes = make(map[int64]matcher.Shape, len(demand.GetLines()))
	queues := make(map[string]matcher.Queue, len(demand.GetQueues()))
	for _, q := range demand.GetQueues() {
		queues[q.GetName()] = matcher.QueueFromProto(q)
	}
	lines := make([]matcher.Line, len(demand.GetLines()))
	for i, l := range demand.GetLines() {
		shape, ok := known[l.GetId()]
		if !ok {
			var err error
			if shape, err = matcher.ShapeFromProto(l.GetShape()); err != nil {
				return nil, err
			}
		}
		s.shapes[l.GetId()] = shape
		lines[i] = matcher.Line{ID: matcher.LineID(l.GetId()), Queue: queues[l.GetQueue()], Shape: shape, Retry: l.GetRetry(), More: l.GetMore()}
		for _, w := range l.GetJobs() {
			job := matcher.Waiting{Job: lifecycle.JobID(w.GetJobId()), Priority: w.GetPriority(), Tasks: w.GetTasks(), Since: w.GetSince().AsTime()}
			for _, retry := range w.GetRetries() {
				job.Retries = append(job.Retries, retry.GetHostnames())
			}
			lines[i].Jobs = append(lines[i].Jobs, job)
		}
	}
	return lines, nil
}

func launchOf(spec *tenderv1.JobSpec, a *controlv1.Assignment, p matcher.Placement) *controlv1.Launch {
	attempt := lifecycle.AttemptID{TaskID: lifecycle.TaskID{Job: p.Job, Index: a.GetTaskIndex()}, Number: a.GetAttempt()}
	return &controlv1.Launch{
		TaskId:    a.GetTaskId(),
		Name:      fmt.Sprintf("%s[%d]", cmp.Or(spec.GetName(), "job "+p.Job.String()), attempt.Index),
		Amounts:   p.Line.Shape.Amounts.Proto(),
		Ports:     p.Ports,
		Command:   spec.GetCommand(),
		Args:      spec.GetArgs(),
		Env:       jobspec.Env(spec, attempt, p.Ports),
		Uris:      spec.GetUris(),
		Container: spec.GetContainer(),
		Labels:    spec.GetLabels(),
		Secrets:   spec.GetSecrets(),
		User:      spec.GetUser(),
	}
}
