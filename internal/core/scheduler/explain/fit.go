package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/agentset"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

const exampleHosts = 5

// Question is about a job's next task.
type Question struct {
	Job   lifecycle.JobID
	Queue match.Queue
	Shape cluster.Shape
	// Since is when the job joined its line.
	Since, Now time.Time
	// Cordoned is hostnames.
	Cordoned map[string]bool
}

// Fit is how a task stands with the agents and with its queue's quota.
type Fit struct {
	Cause  tenderv1.WaitCause
	Reason string
	Agents []*tenderv1.AgentGroup
}

// Explainer answers questions from one view. It is safe for concurrent use.
type Explainer struct {
	view  *controlv1.View
	mu    sync.Mutex // since reading the state fills in its index
	state *cluster.State
}

// New takes a view that will not change.
func New(view *controlv1.View) *Explainer {
	return &Explainer{view: view, state: cluster.FromView(view)}
}

// Total is all the agents' resources.
func (e *Explainer) Total() resources.Amounts { return e.state.Total() }

// inquiry is the work on one Question.
type inquiry struct {
	*Explainer
	Question
	filter *cluster.Filter
	task   cluster.Task
	groups []group // the most lasting reasons first
}

// group is the agents that have one reason.
type group struct {
	cluster.Reason
	agents agentset.Set
}

// Fit judges the agents by the same filter as a round does.
func (e *Explainer) Fit(q Question) (fit Fit) {
	e.mu.Lock()
	defer e.mu.Unlock()
	in := inquiry{
		Explainer: e, Question: q, filter: e.state.Filter(q.Now, e.view.GetMaintenanceHorizon().AsDuration(), q.Cordoned),
		task: cluster.Task{Shape: &q.Shape, Role: q.Queue.Role, Waited: max(q.Now.Sub(q.Since), 0), Counts: e.state.JobCounts(q.Job, &q.Shape)},
	}
	in.groupAgents()
	fit.Cause, fit.Reason = in.conclude()
	for _, g := range in.groups {
		shown := &tenderv1.AgentGroup{Verdict: in.verdict(g), Count: int32(g.agents.Count())}
		for number := range g.agents.Numbers() {
			if shown.Hostnames = append(shown.Hostnames, in.filter.Agents[number].Hostname); len(shown.Hostnames) == exampleHosts {
				break
			}
		}
		fit.Agents = append(fit.Agents, shown)
	}
	return fit
}

func (in *inquiry) groupAgents() {
	reasons := in.filter.Reasons(in.task)
	fitting := reasons[cluster.Reason{Kind: cluster.Fits}]
	for _, r := range in.view.GetReservations() {
		if a := in.state.Agent(r.GetAgentId()); a != nil && int64(in.Job) != r.GetJobId() && fitting.Has(a.Number) {
			reserved := cluster.Reason{Kind: cluster.Reserved, Index: int(r.GetJobId())}
			if reasons[reserved] == nil {
				reasons[reserved] = in.filter.None()
			}
			reasons[reserved].Add(a.Number)
			fitting.Remove(a.Number)
		}
	}
	for _, reason := range slices.SortedFunc(maps.Keys(reasons), func(a, b cluster.Reason) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Index, b.Index), cmp.Compare(a.Resource, b.Resource))
	}) {
		if agents := reasons[reason]; !agents.Empty() {
			in.groups = append(in.groups, group{reason, agents})
		}
	}
}

// conclude names the most lasting cause.
func (in *inquiry) conclude() (tenderv1.WaitCause, string) {
	if reason := in.neverFits(); reason != "" {
		return tenderv1.WaitCause_WAIT_CAUSE_NEVER_FITS, reason
	}
	// nearest is the agents that come nearest to taking the task.
	nearest, running := in.groups[len(in.groups)-1], in.filter.RunningExecutor(in.task.Shape)
	need := in.task.Need(!nearest.agents.Intersects(running)).Times(in.task.Together())
	if reason := in.overQuota(need); reason != "" {
		return tenderv1.WaitCause_WAIT_CAUSE_QUOTA, reason
	}
	if reason := in.overRoleLimit(need); reason != "" && nearest.Kind == cluster.Fits {
		return tenderv1.WaitCause_WAIT_CAUSE_QUOTA, reason
	}
	kept := slices.DeleteFunc(slices.Clone(in.view.GetReservations()), func(r *controlv1.Reservation) bool {
		return r.GetJobId() != int64(in.Job) || in.state.Agent(r.GetAgentId()) == nil
	})
	switch {
	case len(kept) > 0 && kept[0].GetPreempting():
		return tenderv1.WaitCause_WAIT_CAUSE_PREEMPTING, "tasks on " + in.hostsOf(kept) + " are being killed, and what they free is kept for it"
	case in.task.Gang > 0:
		return in.gangWaits(nearest, kept)
	case len(kept) > 0:
		return tenderv1.WaitCause_WAIT_CAUSE_GATHERING, in.reservedFor(in.state.Agent(kept[0].GetAgentId()), kept[0].GetReadyBy().AsTime().Sub(in.Now))
	}
	if nearest.Kind == cluster.Fits {
		return tenderv1.WaitCause_WAIT_CAUSE_TURN, in.clause(nearest, false) + "; waiting for Mesos to offer it"
	}
	reason := in.clauses(in.groups)
	if name := nearest.Resource; nearest.Kind == cluster.TooLittleFree {
		needs := name.Phrase(need.Of(name))
		if whole := in.task.Load().Of(name); whole > need.Of(name) && !running.Covers(nearest.agents) {
			needs += fmt.Sprintf(", or %s with a new executor", name.Number(whole))
		}
		reason += fmt.Sprintf(" (needs %s; the most free is %s)", needs, name.Number(in.filter.Free(in.task.Role).Most(name, nearest.agents)))
	}
	return tenderv1.WaitCause_WAIT_CAUSE_NO_ROOM, reason
}

// neverFits is empty if waiting could help.
func (in *inquiry) neverFits() string {
	queue := in.Queue
	if reason, refused := in.view.GetSubscribed().GetRefusedRoles()[queue.Role]; refused {
		return fmt.Sprintf("Mesos refuses the role %s of queue %s: %s", queue.Role, queue.Name, reason)
	}
	whole := in.task.Load().Times(in.task.Together())
	if name, barred := queue.Quota.Bars(whole.Amounts, resources.Amounts{}); barred {
		return fmt.Sprintf("needs %s; the whole quota of queue %s is %s", name.Phrase(whole.Of(name)), queue.Name, name.Number(queue.Quota.Cap(name)))
	}
	switch {
	case len(in.groups) == 0:
		return "the cluster has no agents"
	case in.groups[len(in.groups)-1].Kind > cluster.TooSmall:
		return in.gangNeverFits()
	default:
		return cmp.Or(in.tooLarge(), in.clauses(in.groups))
	}
}

// tooLarge names a resource that no agent has enough of, if there is one.
func (in *inquiry) tooLarge() string {
	small := slices.IndexFunc(in.groups, func(g group) bool { return g.Kind == cluster.TooSmall })
	if small < 0 {
		return ""
	}
	agents := in.filter.None()
	for _, g := range in.groups[small:] {
		agents.AddAll(g.agents)
	}
	for _, g := range in.groups[small:] {
		largest := in.filter.Size(in.task.Role).Most(g.Resource, agents)
		if largest >= in.task.Load().Of(g.Resource) {
			continue
		}
		has := g.Resource.Number(largest)
		if largest < in.filter.Whole.Most(g.Resource, agents) {
			has += " for role " + in.task.Role
		}
		if small == 0 {
			return fmt.Sprintf("needs %s; the largest agent has %s", in.needs(g.Resource), has)
		}
		return fmt.Sprintf("%s; needs %s, and the largest other agent has %s", in.clauses(in.groups[:small]), in.needs(g.Resource), has)
	}
	return ""
}

// overQuota is empty if the queue's quota holds the task.
func (in *inquiry) overQuota(need cluster.Load) string {
	queue, used := in.Queue, in.state.UsedBy(in.Queue.Name)
	atQuota := func(name resources.Name) string {
		return fmt.Sprintf("queue %s is at its quota of %s", queue.Name, name.Phrase(queue.Quota.Cap(name)))
	}
	if name, barred := queue.Quota.Bars(need.Amounts, used); barred && used.Of(name) == queue.Quota.Cap(name) {
		return atQuota(name)
	} else if barred {
		return fmt.Sprintf("%s (it uses %s, and a task needs %s)", atQuota(name), name.Number(used.Of(name)), name.Number(need.Of(name)))
	}
	if r := in.view.GetQuotaReservations()[queue.Name]; r.GetJobId() != int64(in.Job) {
		reserved := resources.FromProto(r.GetAmounts())
		if name, barred := queue.Quota.Bars(need.Amounts, used.Plus(reserved)); barred {
			return fmt.Sprintf("%s (it uses %s, and keeps %s for job %d)", atQuota(name), name.Number(used.Of(name)), name.Number(reserved.Of(name)), r.GetJobId())
		}
	}
	return ""
}

// overRoleLimit is empty unless Mesos's own quota for the queue's role keeps back the offers.
func (in *inquiry) overRoleLimit(need cluster.Load) string {
	for _, l := range in.view.GetRoleLimits() {
		name, limit, consumed := resources.Name(l.GetResource()), resources.Milli(l.GetLimit()), resources.Milli(l.GetConsumed())
		if needs := need.Of(name); l.GetRole() == in.Queue.Role && needs > 0 && consumed+needs > limit {
			return fmt.Sprintf("the quota of role %s in Mesos allows %s (it uses %s, and a task needs %s)",
				l.GetRole(), name.Phrase(limit), name.Number(consumed), name.Number(needs))
		}
	}
	return ""
}

// reservedFor describes the agent that is reserved for the task.
func (in *inquiry) reservedFor(a *cluster.Agent, readyIn time.Duration) string {
	t := in.task
	reason := "first in line; room is being gathered on " + a.Hostname
	need, free := t.Need(a.NeedsExecutor(t.Shape)), a.FreeFor(t.Role)
	if name, lacks := free.Lacks(need); lacks {
		reason += fmt.Sprintf(", which has %s of %s free", name.Number(free.Of(name)), name.Phrase(need.Of(name)))
	} else if t.NeedsAnyOf(a.Ports) {
		reason += ", where its port is in use"
	}
	if !a.AvailableTo(t.Role).Holds(t.Load()) {
		reason += "; other frameworks' tasks are in the way"
	} else if readyIn > 0 {
		reason += "; timeouts free the rest within " + Roughly(readyIn)
	}
	return reason
}
