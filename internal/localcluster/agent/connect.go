package agent

import (
	"crypto/rand"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/tender-scheduler/tender/internal/localcluster/resource"
)

// A Summary is what an agent tells the master of a task when it connects.
type Summary struct {
	Role      string
	Resources resource.Set // empty once it has ended
	// Latest is its state, and Reported that of the last status sent, which lags
	// behind while an acknowledgement is due.
	Latest, Reported mesos.TaskState
}

// Connect returns the agent's tasks, and from now on sends their updates to
// master, starting with those that are unacknowledged. It runs on the loop, and
// so does master.
func (a *Agent) Connect(master func(Update)) map[TaskKey]Summary {
	a.master = master
	summaries := map[TaskKey]Summary{}
	for key, t := range a.tasks {
		a.forward(t, firstResend)
		summaries[key] = t.summary()
	}
	return summaries
}

func (t *task) summary() Summary {
	s := Summary{Role: t.launch.Role, Latest: t.state, Reported: t.state}
	if t.phase != ended {
		s.Resources = t.launch.Resources
	}
	if len(t.unacknowledged) > 0 {
		s.Reported = t.unacknowledged[0].GetState()
	}
	return s
}

// Disown reports a task whose launch never arrived as dropped. It runs on the loop.
func (a *Agent) Disown(key TaskKey) {
	a.tasks[key] = &task{key: key, run: rand.Text()}
	a.end(a.tasks[key], neverArrived())
}
