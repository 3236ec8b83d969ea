package sim

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/tender-scheduler/tender/bench/trace"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/forecast"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

const (
	role = "*"
	// reofferAfter brings a round after offers are released, as Mesos does by offering them again.
	reofferAfter = time.Second
)

// epoch is not the zero time, which to the matcher means never.
var epoch = time.Unix(0, 0)

// Settings are Tender's for a replay.
type Settings struct {
	match.Policy
	// Queues has those of the workload, of which the name, role and quota are left out.
	Queues []match.Queue
	// EstimateEach, unless it is 0, has one job in so many get an estimate if it has to wait.
	EstimateEach int
}

// tender plays the job-queue and Mesos around the real matcher.
type tender struct {
	Settings
	jobs     []trace.Job
	agentIDs []string
	lineIDs  map[lineKey]match.LineID
	input    match.Input
	past     map[lineKey]forecast.Past
	arrived  []int // the jobs to estimate for after the next round
}

type lineKey struct {
	queue   int
	size    trace.Size
	timeout time.Duration
}

func keyOf(j trace.Job) lineKey { return lineKey{j.Queue, j.Size, j.Timeout} }

// Tender is the matcher.
func Tender(w trace.Workload, settings Settings) Scheduler {
	t := &tender{
		Settings: settings, jobs: w.Jobs, lineIDs: map[lineKey]match.LineID{}, past: map[lineKey]forecast.Past{},
		input: match.Input{Policy: settings.Policy, Cluster: cluster.New(), Limit: math.MaxInt, Demand: match.Demand{Backlog: match.NewBacklog(nil), Queues: map[string]match.Queue{}}},
	}
	for i, q := range settings.Queues {
		q.Name, q.Role, q.Quota = strconv.Itoa(i), role, resources.NoQuota
		t.input.Queues[q.Name] = q
	}
	var agents []*controlv1.Agent
	for i, size := range w.Agents {
		id := fmt.Sprintf("%06d", i)
		t.agentIDs = append(t.agentIDs, id)
		agents = append(agents, &controlv1.Agent{Id: id, Hostname: id, Portions: []*controlv1.Portion{{Role: role, Amounts: size.Amounts().Proto()}}})
	}
	t.input.Cluster.EndSync(agents)
	return t
}

// submit gives the matcher every waiting job of a line, so that it never has to ask for more.
func (t *tender) submit(job int) {
	j := t.jobs[job]
	key := keyOf(j)
	t.lineIDs[key] = cmp.Or(t.lineIDs[key], match.LineID(jobID(job)))
	line := cmp.Or(t.input.Backlog.Line(t.lineIDs[key]), &match.Line{
		ID: t.lineIDs[key], Queue: t.input.Queues[strconv.Itoa(j.Queue)], Shape: cluster.Shape{Amounts: j.Task().Amounts(), Timeout: j.Timeout, Gang: j.Gang},
	})
	line.Family = match.FamilyOf(&controlv1.Line{Queue: line.Queue.Name, Shape: &controlv1.Shape{Amounts: line.Shape.Amounts.Proto(), Gang: int32(j.Gang)}})
	place := sort.Search(len(line.Jobs), func(i int) bool { return line.Jobs[i].Job > jobID(job) })
	line.Jobs = slices.Insert(line.Jobs, place, match.Waiting{Job: jobID(job), Tasks: int32(max(j.Gang, 1)), Since: epoch.Add(j.Arrival)})
	t.input.Backlog.Put(line)
	if t.EstimateEach > 0 && job%t.EstimateEach == 0 {
		t.arrived = append(t.arrived, job)
	}
}

func taskID(job, index int) string { return strconv.Itoa(job) + "." + strconv.Itoa(index) }

func (t *tender) finish(job int, now time.Duration) {
	j := t.jobs[job]
	t.input.Cluster.Age(epoch.Add(now), t.HalfLife)
	for index := range max(j.Gang, 1) {
		t.input.Cluster.Release(taskID(job, index))
	}
	past := t.past[keyOf(j)]
	t.past[keyOf(j)] = append(past[max(0, len(past)+1-forecast.Samples):], j.Run)
}

func (t *tender) schedule(c *replay) time.Duration {
	in := &t.input
	in.Now, in.Offers = epoch.Add(c.now), nil
	in.Cluster.Age(in.Now, t.HalfLife)
	for agent, free := range c.free {
		if id := t.agentIDs[agent]; free != (trace.Size{}) {
			in.Offers = append(in.Offers, match.Offer{ID: match.OfferID(id), AgentID: id, Role: role, Amounts: free.Amounts()})
		}
	}
	plan := match.Match(*in)
	t.start(c, plan.Accepts)
	for _, e := range plan.Evictions {
		in.Cluster.NoteKill(e.TaskID)
		c.evict(int(in.Cluster.Holdings()[e.TaskID].Job - 1))
	}
	in.Reservations = plan.Reservations
	for _, job := range t.arrived {
		if _, started := in.Cluster.Holdings()[taskID(job, 0)]; !started {
			c.Estimates[job] = t.estimate(job)
		}
	}
	t.arrived = nil

	wake := never
	if !plan.WakeAt.IsZero() {
		wake = max(plan.WakeAt.Sub(epoch), c.now)
	}
	if len(plan.Released) > 0 {
		wake = min(wake, c.now+reofferAfter)
	}
	return wake
}

func (t *tender) start(c *replay, accepts []match.Accept) {
	agents := map[int][]int{} // by job
	for _, accept := range accepts {
		for _, p := range accept.Placements {
			job, holding := int(p.Job-1), p.Holding(accept.AgentID, t.input.Now)
			holding.Evictable = true
			t.input.Cluster.Hold(taskID(job, len(agents[job])), holding)
			if agents[job] = append(agents[job], slices.Index(t.agentIDs, accept.AgentID)); len(agents[job]) == p.Line.Shape.Together() {
				c.start(job, agents[job]...)
				p.Line.Jobs = p.Line.Jobs[1:] // a round takes from the front of a line
				t.input.Backlog.Put(p.Line)
			}
		}
	}
}

// estimate knows what the job-queue does: the view, the lines and the open attempts.
func (t *tender) estimate(job int) time.Duration {
	view := match.View(t.input.Cluster, t.input.Reservations, t.Policy)
	in := match.Input{Now: t.input.Now, Policy: match.PolicyOf(view), Cluster: cluster.IdleFromView(view), Demand: t.input.Demand}
	for id, holding := range t.input.Cluster.Holdings() {
		in.Cluster.Hold(id, holding)
	}
	in.Backlog = match.NewBacklog(nil)
	for line := range t.input.Backlog.All() {
		copied := *line
		copied.Jobs = slices.Clone(line.Jobs)
		in.Backlog.Put(&copied)
	}
	start := forecast.Start(context.Background(), in, jobID(job), func(id lifecycle.JobID) forecast.Past { return t.past[keyOf(t.jobs[id-1])] })
	if start.IsZero() {
		return 0
	}
	return start.Sub(epoch)
}

func jobID(job int) lifecycle.JobID { return lifecycle.JobID(job + 1) }
