package validation

import (
	"fmt"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

func (e *Error) checkExecutor(path string, spec *tenderv1.JobSpec) {
	executor := spec.GetExecutor()
	if executor == nil {
		return
	}
	if !jobspec.UsesLineExecutor(spec) {
		const unused = "would never run, since the executor has a command of its own: give the tasks inputs"
		e.checkCommand(Join(path, "executor"), executor.GetCommand(), executor.GetArgs())
		e.refuse(path, "command", spec.GetCommand() != "", unused)
		e.refuse(path, "args", len(spec.GetArgs()) > 0, unused)
	}
	e.refuse(path, "kill_grace", spec.GetKillGrace() != nil, "does not go with an executor, which ends its tasks in its own way")
	const noPorts = "neither an executor nor its tasks can have ports: use a pool"
	e.refuse(path, "resources.ports", spec.GetResources().GetPorts() > 0, noPorts)
	e.refuse(path, "container.port_mappings", len(spec.GetContainer().GetPortMappings()) > 0, noPorts)
	e.refuse(path, "executor.resources.ports", executor.GetResources().GetPorts() > 0, noPorts)
	e.checkAmounts(Join(path, "executor.resources"), executor.GetResources())
}

func (e *Error) checkInputs(path string, spec *tenderv1.JobSpec) {
	switch inline, uploaded := len(spec.GetInputs()), spec.GetInputUpload() != ""; {
	case spec.GetPool() != nil:
	case inline > 0 && uploaded:
		e.Add(Join(path, "input_upload"), "give either inputs or input_upload, not both")
	case inline > 0 && spec.Count != nil && int(spec.GetCount()) != inline:
		e.Add(Join(path, "count"), fmt.Sprintf("must be the number of inputs, %d: leave it out", inline))
	}
	for i, input := range spec.GetInputs() {
		if len(input) > jobspec.MaxInputBytes && jobspec.TakesInputVariable(spec) {
			e.Add(Index(Join(path, "inputs"), i), jobspec.CheckInputVariable(input).Error())
		}
	}
}
