package match

import (
	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// Demand is what waits, and the rules that it waits under.
type Demand struct {
	Lines []Line
	// Queues has all queues by name, also those with no line.
	Queues map[string]Queue
	// Cordoned is hostnames.
	Cordoned map[string]bool
}

// DemandFromProto reads it as the job-queue sends it. It takes the shapes of lines that were in an earlier one from that.
func DemandFromProto(demand *controlv1.GetDemandResponse, earlier Demand) Demand {
	d := Demand{make([]Line, len(demand.GetLines())), make(map[string]Queue, len(demand.GetQueues())), map[string]bool{}}
	for _, q := range demand.GetQueues() {
		d.Queues[q.GetName()] = QueueFromProto(q)
	}
	for _, hostname := range demand.GetCordoned() {
		d.Cordoned[hostname] = true
	}
	shapes := make(map[LineID]*cluster.Shape, len(earlier.Lines))
	for i := range earlier.Lines {
		shapes[earlier.Lines[i].ID] = &earlier.Lines[i].Shape
	}
	for i, l := range demand.GetLines() {
		line := &d.Lines[i]
		*line = Line{ID: LineID(l.GetId()), Queue: d.Queues[l.GetQueue()], Owner: l.GetOwner(), Retry: l.GetRetry(), More: l.GetMore()}
		if shape := shapes[line.ID]; shape != nil {
			line.Shape = *shape
		} else {
			line.Shape = cluster.ShapeFromProto(l.GetShape())
		}
		for _, w := range l.GetJobs() {
			job := Waiting{Job: lifecycle.JobID(w.GetJobId()), Priority: w.GetPriority(), Tasks: w.GetTasks(), Since: w.GetSince().AsTime()}
			for _, retry := range w.GetRetries() {
				job.Retries = append(job.Retries, retry.GetHostnames())
			}
			line.Jobs = append(line.Jobs, job)
		}
	}
	return d
}
