package match

import (
	"crypto/sha256"
	"encoding/binary"

	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// Demand is what waits, and the rules that it waits under.
type Demand struct {
	Backlog *Backlog
	// Queues has all queues by name, also those with no line.
	Queues map[string]Queue
	// Cordoned is hostnames.
	Cordoned map[string]bool
}

// Apply takes in a page from the job-queue, and returns the lines that are new.
func (d *Demand) Apply(page *controlv1.GetDemandResponse) (added []*Line) {
	earlier := d.Backlog
	if earlier == nil || page.GetReplacesAll() {
		d.Backlog = NewBacklog(nil)
	}
	d.Queues, d.Cordoned = make(map[string]Queue, len(page.GetQueues())), map[string]bool{}
	for _, q := range page.GetQueues() {
		d.Queues[q.GetName()] = QueueFromProto(q)
	}
	for _, hostname := range page.GetCordoned() {
		d.Cordoned[hostname] = true
	}
	for _, l := range page.GetLines() {
		line := d.lineFromProto(l)
		if earlier == nil || earlier.Line(line.ID) == nil {
			added = append(added, line)
		}
		d.Backlog.Put(line)
	}
	for _, id := range page.GetEmptyLines() {
		d.Backlog.Remove(LineID(id))
	}
	return added
}

// lineFromProto shares a shape's constraints within its family, since patterns are costly to compile and to keep.
func (d *Demand) lineFromProto(l *controlv1.Line) *Line {
	line := &Line{ID: LineID(l.GetId()), Queue: d.Queues[l.GetQueue()], Owner: l.GetOwner(), Family: FamilyOf(l), Retry: l.GetRetry(), More: l.GetMore()}
	if known := d.Backlog.Line(line.ID); known != nil {
		line.Shape = known.Shape
	} else if sibling := d.Backlog.families[familyKey{family: line.Family}]; sibling != nil {
		line.Shape = sibling.line.Shape
		line.Shape.Amounts, line.Shape.Timeout = resources.FromProto(l.GetShape().GetAmounts()), l.GetShape().GetTimeout().AsDuration()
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
	return line
}

// FamilyOf hashes all that sets a line apart, except for its size.
func FamilyOf(l *controlv1.Line) FamilyID {
	shape := proto.CloneOf(l.GetShape())
	shape.Amounts, shape.Timeout = &controlv1.Amounts{Gpus: shape.GetAmounts().GetGpus(), Custom: shape.GetAmounts().GetCustom()}, nil
	rest := &controlv1.Line{Queue: l.GetQueue(), Owner: l.GetOwner(), Retry: l.GetRetry(), Shape: shape}
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(rest) // It has been decoded.
	sum := sha256.Sum256(encoded)
	return FamilyID(binary.BigEndian.Uint64(sum[:]))
}
