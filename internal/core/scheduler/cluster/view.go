package cluster

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

// View is what another process needs of the state to list agents and to filter them.
func (c *State) View() *controlv1.View {
	stranded, tasks := c.stranded()
	view := &controlv1.View{Queues: map[string]*controlv1.Amounts{}, RecentUse: c.RecentUse(), Stranded: map[string]*controlv1.Amounts{}, StrandedTasks: tasks}
	for account, held := range stranded {
		if account.Owner == "" {
			view.Stranded[account.Queue] = held.Proto()
		}
	}
	for account, use := range c.accounts {
		if account.Owner == "" {
			view.Queues[account.Queue] = use.Held.Proto()
		}
	}
	for _, a := range c.present {
		v := &controlv1.AgentView{
			Agent: a.source, Used: a.Used.proto(), Others: a.others.proto(), Jobs: map[int64]int32{}, Ports: slices.Clone(a.Ports),
		}
		if until := a.health.quarantinedUntil; !until.IsZero() {
			v.QuarantinedUntil = timestamppb.New(until)
		}
		for _, h := range a.Holdings {
			if h.Job != 0 {
				v.Tasks++
				v.Jobs[int64(h.Job)]++
			}
		}
		for _, key := range slices.Sorted(maps.Keys(a.executors)) {
			v.ExecutorKeys = append(v.ExecutorKeys, string(key))
		}
		view.Agents = append(view.Agents, v)
	}
	return view
}

// FromView is the inverse of View, as far as the Filter can tell.
func FromView(view *controlv1.View) *State {
	c := New()
	for name, used := range view.GetQueues() {
		c.use(Account{Queue: name}).Held = resources.FromProto(used)
	}
	for _, v := range view.GetAgents() {
		a := c.record(v.GetAgent().GetId())
		a.description, a.present, a.Ports = describe(v.GetAgent()), true, v.GetPorts()
		a.Used, a.others, a.health.quarantinedUntil = loadFromProto(v.GetUsed()), loadFromProto(v.GetOthers()), timeOf(v.GetQuarantinedUntil())
		for _, key := range v.GetExecutorKeys() {
			a.executors[ExecutorKey(key)] = ""
		}
		for job, tasks := range v.GetJobs() {
			c.countTasks(lifecycle.JobID(job), a, int(tasks))
		}
	}
	c.listPresent()
	return c
}

// IdleFromView has a view's agents and recent use, and nothing that runs.
func IdleFromView(view *controlv1.View) *State {
	idle := &controlv1.View{}
	for _, v := range view.GetAgents() {
		idle.Agents = append(idle.Agents, &controlv1.AgentView{Agent: v.GetAgent(), Others: v.GetOthers(), QuarantinedUntil: v.GetQuarantinedUntil()})
	}
	c := FromView(idle)
	c.Recall(view.GetRecentUse())
	return c
}
