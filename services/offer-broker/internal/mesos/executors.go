package mesos

import (
	"context"
	"fmt"

	mesosv1 "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master/calls"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
)

const (
	maxResultBytes           = 1 << 20
	maxFrameworkMessageBytes = 64 << 10
)

// executors are those that a subscription has started and not shut down, by id. Each
// task must name its executor in the very terms that it was started with.
type executors map[string]*mesosv1.ExecutorInfo

// takeResult passes on the data of a shared executor's last word on a task. That of
// Docker's executor is no result, and holds the task's secrets.
func takeResult(status mesosv1.TaskStatus, out *controlv1.Status) {
	// A command's executor has the id of its task. A shared one need not name itself.
	if status.GetExecutorID().GetValue() == status.TaskID.Value {
		return
	}
	out.ExecutorId = text(status.GetExecutorID().GetValue())
	switch state := status.GetState(); {
	case state != mesosv1.TASK_FINISHED && state != mesosv1.TASK_FAILED && state != mesosv1.TASK_KILLED:
	case len(status.Data) <= maxResultBytes:
		out.Result = status.Data
	case state == mesosv1.TASK_FINISHED:
		out.State = controlv1.MesosState_MESOS_STATE_FAILED
		out.Message = fmt.Sprintf("the result is %d bytes, and the limit is %d", len(status.Data), maxResultBytes)
	}
}

// ListExecutors asks the master for the ids of a framework's executors, by agent id.
func (c *Client) ListExecutors(ctx context.Context, frameworkID string) (map[string][]string, error) {
	reply, err := c.ask(ctx, calls.GetExecutors())
	ids := map[string][]string{}
	for _, e := range reply.GetGetExecutors().GetExecutors() {
		if e.ExecutorInfo.GetFrameworkID().GetValue() == frameworkID {
			ids[e.AgentID.Value] = append(ids[e.AgentID.Value], text(e.ExecutorInfo.ExecutorID.Value))
		}
	}
	return ids, err
}
