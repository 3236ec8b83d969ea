package master

import (
	"bytes"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/tender-scheduler/tender/internal/localcluster/agent"
	"github.com/tender-scheduler/tender/internal/localcluster/resource"
	"github.com/tender-scheduler/tender/internal/localcluster/wire"
)

// A task is the master's record of one.
type task struct {
	key       agent.TaskKey
	node      *node
	role      string
	resources resource.Set // empty once the master knows that it has ended
	killed    bool         // The KILL is repeated after a partition.

	// Of the last status relayed, which may lag behind the task itself.
	state mesos.TaskState
	uuid  []byte
}

// update relays a status from an agent.
func (m *Master) update(u agent.Update) {
	f := m.frameworks[u.Framework]
	if f == nil {
		return
	}
	if t := f.tasks[u.Status.TaskID]; t != nil {
		if t.node.ID != *u.Status.AgentID {
			return // from an earlier task with this id
		}
		t.state, t.uuid = u.Status.GetState(), u.Status.UUID
		if u.Ended {
			m.vacate(t)
		}
	}
	f.sendStatus(u.Status)
}

// vacate frees what t still holds.
func (m *Master) vacate(t *task) {
	if !t.resources.Empty() {
		m.refund(t.key.Framework, t.role, t.node, t.resources)
		m.release(t.node, t.resources)
		t.resources = resource.Set{}
	}
}

func (m *Master) acknowledge(f *framework, call *scheduler.Call_Acknowledge) {
	n := m.nodes[call.AgentID]
	if n == nil {
		return
	}
	if t := f.tasks[call.TaskID]; t != nil && t.node == n && wire.Terminal(t.state) && bytes.Equal(t.uuid, call.UUID) {
		delete(f.tasks, call.TaskID)
	}
	if n.inTouch() {
		n.agent.Acknowledge(agent.TaskKey{Framework: f.id, Task: call.TaskID}, call.UUID)
	}
}

// kill reconciles a task that it does not know, and ignores a call that names
// the wrong agent.
func (m *Master) kill(f *framework, call *scheduler.Call_Kill) {
	switch t := f.tasks[call.TaskID]; {
	case t == nil:
		m.answer(f, call.TaskID, call.AgentID)
	case call.AgentID == nil || *call.AgentID == t.node.ID:
		t.killed = true
		if t.node.inTouch() {
			t.node.agent.Kill(t.key)
		}
	}
}

// status returns one of the master's own, which has no uuid and is sent once.
func (m *Master) status(id mesos.TaskID, agentID *mesos.AgentID, state mesos.TaskState, reason mesos.TaskStatus_Reason, message string) mesos.TaskStatus {
	return mesos.TaskStatus{
		TaskID:    id,
		AgentID:   agentID,
		State:     &state,
		Source:    mesos.SOURCE_MASTER.Enum(),
		Reason:    &reason,
		Message:   &message,
		Timestamp: wire.Timestamp(m.loop.Now()),
	}
}
