package master

import (
	"slices"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/tender-scheduler/tender/internal/localcluster/agent"
)

// Register adds an agent to the cluster at once.
func (m *Master) Register(a *agent.Agent) {
	m.loop.Do(func() { m.connect(m.addNode(a)) })
}

// connect gets in touch with n and learns what it has, unless its machine is down.
func (m *Master) connect(n *node) {
	n.change.Stop()
	if m.down[n.machine] {
		return
	}
	held := n.agent.Connect(func(u agent.Update) {
		if n.inTouch() {
			m.update(u)
		}
	})
	if n.standing == registered {
		m.resume(n, held)
	} else {
		m.admit(n, held)
	}
}

// resume makes up for the messages that a registered agent has missed.
func (m *Master) resume(n *node, held map[agent.TaskKey]agent.Summary) {
	for key := range held {
		if m.frameworks[key.Framework] == nil {
			n.agent.Abandon(key)
		}
	}
	for _, t := range m.tasksOn(n) {
		if _, arrived := held[t.key]; !arrived {
			n.agent.Disown(t.key)
		} else if t.killed {
			n.agent.Kill(t.key)
		}
	}
}

// admit registers n with the tasks that it holds.
func (m *Master) admit(n *node, held map[agent.TaskKey]agent.Summary) {
	wasUnreachable := n.standing == unreachable
	m.setStanding(n, registered)
	free := n.Resources
	for key, s := range held {
		if slices.Contains(m.removed, key.Framework) || m.framework(key.Framework).tasks[key.Task] != nil {
			n.agent.Abandon(key) // Its framework is gone, or has since used the id elsewhere.
			continue
		}
		f := m.framework(key.Framework)
		f.tasks[key.Task] = &task{key: key, node: n, role: s.Role, resources: s.Resources, state: s.Reported}
		m.charge(f.id, s.Role, n, s.Resources)
		free = free.Minus(s.Resources)
		if wasUnreachable {
			f.sendStatus(m.status(key.Task, &n.ID, s.Latest, mesos.REASON_AGENT_REREGISTERED, "Unreachable agent re-reregistered"))
		}
	}
	m.release(n, free)
}
