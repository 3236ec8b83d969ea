package cli

import (
	"cmp"
	"strconv"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/jobspec"
	"github.com/tender-scheduler/tender/internal/resources"
)

const (
	// tasksPerSlot is low because each costs a tick of Mesos, and above 1 so that a
	// slot whose lines are quick can take more.
	tasksPerSlot = 2
	// maxDefaultBatch leaves 1 KiB of a result's 1 MiB for each answer.
	maxDefaultBatch = 1000
	// guessedSlots stands in while no known agent can hold a task.
	guessedSlots = 8
)

// The labels by which a job of map's numbers its lines.
const (
	linesLabel = "tender.map.lines"
	batchLabel = "tender.map.batch"
)

// batching is how a job of map's lays its lines over its tasks.
type batching struct{ lines, batch int }

// batchingOf reports false for a job that map did not submit.
func batchingOf(s spec) (batching, bool) {
	lines, _ := strconv.Atoi(s.GetLabels()[linesLabel])
	batch, _ := strconv.Atoi(s.GetLabels()[batchLabel])
	valid := lines > 0 && lines <= maxMapLines && batch > 0 && batch <= lines && ceilDiv(lines, batch) == int(s.GetCount())
	return batching{lines, batch}, valid && jobspec.UsesLineExecutor(s)
}

func (b batching) record(s spec) {
	s.Labels = with(with(s.Labels, linesLabel, strconv.Itoa(b.lines)), batchLabel, strconv.Itoa(b.batch))
}

// task is the number of a task's first line, from 1, and how many it has.
func (b batching) task(index int32) (first, lines int) {
	before := int(index) * b.batch
	return before + 1, min(b.batch, b.lines-before)
}

func defaultBatch(lines int, s spec, agents []*tenderv1.Agent) int {
	slots := cmp.Or(countSlots(s, agents), guessedSlots)
	if most := int(s.GetMaxParallel()); most > 0 {
		slots = min(slots, most)
	}
	return min(ceilDiv(lines, slots*tasksPerSlot), maxDefaultBatch)
}

// countSlots is about how many of a job's tasks an idle cluster runs at once.
func countSlots(s spec, agents []*tenderv1.Agent) (slots int) {
	shape := jobspec.Shape(jobspec.WithDefaults(s))
	task, executor := resources.FromProto(shape.GetAmounts()), resources.FromProto(shape.GetExecutor().GetAmounts())
	task.CPUs = cmp.Or(task.CPUs, resources.Round(s.GetLoad())) // the server's unit is usually a cpu
	for _, agent := range agents {
		if size := agent.GetSize(); agent.GetState() == tenderv1.AgentState_AGENT_STATE_READY {
			room := resources.Amounts{CPUs: resources.Round(size.GetCpus()), Memory: resources.Round(size.GetMemoryMib())}.Minus(executor)
			slots += int(min(room.CPUs/task.CPUs, room.Memory/max(task.Memory, 1)))
		}
	}
	return slots
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
