package master

import (
	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	"github.com/tender-scheduler/tender/internal/localcluster/agent"
	"github.com/tender-scheduler/tender/internal/localcluster/resource"
)

func (m *Master) markUnreachable(n *node) {
	m.setStanding(n, unreachable)
	n.stranded = m.evict(n)
	for _, key := range n.stranded {
		status := m.status(key.Task, &n.ID, mesos.TASK_UNREACHABLE, mesos.REASON_AGENT_REMOVED, "health check timed out")
		status.UnreachableTime = n.unreachableTime()
		m.frameworks[key.Framework].sendStatus(status)
	}
	m.dismiss(n)
}

func (m *Master) markGone(n *node) {
	for _, key := range append(m.evict(n), n.stranded...) {
		f := m.frameworks[key.Framework]
		if f == nil {
			continue
		}
		reason := mesos.REASON_AGENT_REMOVED_BY_OPERATOR
		if !f.partitionAware() {
			reason = mesos.REASON_AGENT_REMOVED
		}
		f.sendStatus(m.status(key.Task, &n.ID, mesos.TASK_GONE_BY_OPERATOR, reason, "Agent has been marked gone"))
	}
	if n.standing == registered {
		m.dismiss(n)
	}
	m.setStanding(n, gone)
}

// markShutDown reports the tasks of n as lost, even to partition-aware frameworks.
func (m *Master) markShutDown(n *node) {
	for _, key := range m.evict(n) {
		m.frameworks[key.Framework].sendStatus(m.status(key.Task, &n.ID, mesos.TASK_LOST, mesos.REASON_AGENT_REMOVED,
			"Agent "+n.Hostname+" was shut down for maintenance"))
	}
	if n.standing == registered {
		m.dismiss(n)
	}
	m.setStanding(n, shutDown)
}

// evict forgets the tasks on n, and returns them.
func (m *Master) evict(n *node) (tasks []agent.TaskKey) {
	for _, t := range m.tasksOn(n) {
		m.vacate(t)
		delete(m.frameworks[t.key.Framework].tasks, t.key.Task)
		tasks = append(tasks, t.key)
	}
	return tasks
}

// dismiss ends the offers and filters of n, and tells every framework of its failure.
func (m *Master) dismiss(n *node) {
	for _, f := range m.frameworks {
		for _, o := range f.offers {
			if o.node == n {
				m.rescind(o)
			}
		}
		f.dropNotice(n)
		for _, s := range f.seats {
			delete(s.filters, n)
		}
		f.send(&scheduler.Event{Type: scheduler.Event_FAILURE, Failure: &scheduler.Event_Failure{AgentID: &n.ID}})
	}
	n.free = resource.Set{}
}

func (n *node) unreachableTime() *mesos.TimeInfo {
	return &mesos.TimeInfo{Nanoseconds: n.since.UnixNano()}
}
