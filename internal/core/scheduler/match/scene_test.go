package match_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/explain"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	"github.com/tender-scheduler/tender/internal/yamlproto"
)

func TestMain(m *testing.M) {
	testkit.SeedProperties()
	os.Exit(m.Run())
}

// scene plays the job-queue and Mesos around the matcher, round after round.
type scene struct {
	match.Input
	t                  tb
	agents             []*controlv1.Agent
	queues             map[string]*match.Queue
	jobs               []*job // by id, from 1
	running, executors []run
	// silent agents make no offers.
	silent map[string]bool
	plan   match.Plan
	// made counts the runs.
	made int
}

type job struct {
	match.Waiting
	queue     string
	line      string // equal for jobs that share one
	shape     cluster.Shape
	submitted *controlv1.Shape
	// runFor is zero for tasks that run until they are ended.
	runFor     time.Duration
	owner      string
	atMostOnce bool
}

// family follows a test's changes to the shape.
func (j *job) family() match.FamilyID {
	shape := proto.CloneOf(j.submitted)
	shape.FixedPorts, shape.Elastic = j.shape.FixedPorts, j.shape.Elastic
	shape.Executor = &controlv1.ExecutorShape{Key: string(j.shape.Executor.Key), Amounts: j.shape.Executor.Amounts.Proto(), Alone: j.shape.Executor.Alone}
	return match.FamilyOf(&controlv1.Line{Queue: j.queue, Owner: j.owner, Retry: len(j.Retries) > 0, Shape: shape})
}

type run struct {
	id string
	cluster.Holding
}

func newScene(t tb, agents ...*controlv1.Agent) *scene {
	s := &scene{t: t, agents: agents, queues: map[string]*match.Queue{}, silent: map[string]bool{}}
	s.Input = match.Input{Now: time.Unix(1e9, 0), Policy: match.DefaultPolicy, Cluster: cluster.New(), Limit: 1000}
	s.Cluster.EndSync(agents)
	return s
}

func shapeOf(fields string) (*tenderv1.JobSpec, *controlv1.Shape) {
	var spec tenderv1.JobSpec
	if err := testkit.Must(yamlproto.Parse([]byte("{" + fields + "}")))[0].Unmarshal(&spec); err != nil {
		panic(err)
	}
	full := jobspec.WithDefaults(&spec)
	return full, jobspec.Shape(full)
}

// host has resources as a job file writes them, 64 GiB unless they say otherwise, and
// attributes such as rack:a.
func host(name, size string, attributes ...string) *controlv1.Agent {
	a := &controlv1.Agent{Id: name, Hostname: name, Portions: []*controlv1.Portion{portion("*", size)}}
	for _, attribute := range attributes {
		name, text, _ := strings.Cut(attribute, ":")
		a.Attributes = append(a.Attributes, &controlv1.Attribute{Name: name, Text: text})
	}
	return a
}

func portion(role, size string) *controlv1.Portion {
	if !strings.Contains(size, "memory") {
		size += ", memory: 64GiB"
	}
	_, shape := shapeOf("resources: {" + size + "}")
	p := &controlv1.Portion{Role: role, Amounts: shape.GetAmounts()}
	if n := int64(shape.GetPorts()); n > 0 {
		p.Ports = []*controlv1.Range{{Begin: 31000, End: 31000 + n - 1}}
	}
	return p
}

func (s *scene) queue(name string) *match.Queue {
	if s.queues[name] == nil {
		s.queues[name] = &match.Queue{Name: name, Weight: 1, Role: "*", Quota: resources.NoQuota}
	}
	return s.queues[name]
}

// submit takes a job file's fields.
func (s *scene) submit(fields string) *job {
	spec, shape := shapeOf(fields)
	j := &job{
		Waiting: match.Waiting{Job: lifecycle.JobID(len(s.jobs) + 1), Priority: spec.GetPriority(), Tasks: spec.GetCount(), Since: s.Now},
		queue:   spec.GetQueue(), line: spec.GetQueue() + shape.String(), shape: cluster.ShapeFromProto(shape), atMostOnce: spec.GetAtMostOnce(),
		submitted: shape,
	}
	s.jobs = append(s.jobs, j)
	return j
}

func (s *scene) lines() (lines []match.Line) {
	byKey := map[string]int{}
	s.Queues = map[string]match.Queue{}
	for _, j := range s.jobs {
		s.Queues[j.queue] = *s.queue(j.queue)
		key := fmt.Sprint(j.line, j.owner, len(j.Retries) > 0)
		if len(j.shape.Caps) > 0 && slices.ContainsFunc(s.running, func(r run) bool { return r.Job == j.Job }) {
			key += j.Job.String()
		}
		if _, ok := byKey[key]; !ok {
			byKey[key] = len(lines)
			lines = append(lines, match.Line{ID: match.LineID(j.Job), Queue: *s.queue(j.queue), Owner: j.owner, Shape: j.shape, Family: j.family(), Retry: len(j.Retries) > 0})
		}
		if line := &lines[byKey[key]]; j.Tasks > 0 {
			line.Jobs = append(line.Jobs, j.Waiting)
			slices.SortStableFunc(line.Jobs, func(a, b match.Waiting) int { return int(b.Priority - a.Priority) })
		}
	}
	return slices.DeleteFunc(lines, func(l match.Line) bool { return len(l.Jobs) == 0 })
}

// offers are all that is free, for the role of each agent's last portion.
func (s *scene) offers() (offers []match.Offer) {
	taken := map[string][]*run{}
	for _, runs := range [][]run{s.running, s.executors} {
		for i := range runs {
			taken[runs[i].AgentID] = append(taken[runs[i].AgentID], &runs[i])
		}
	}
	for _, a := range s.agents {
		o := match.Offer{ID: match.OfferID(a.GetId()), AgentID: a.GetId()}
		for _, p := range a.GetPortions() {
			amounts := resources.FromProto(p.GetAmounts())
			o.Role, o.Amounts, o.Ports = p.GetRole(), o.Amounts.Plus(amounts), append(o.Ports, resources.PortsFromProto(p.GetPorts())...)
			if o.Role != "*" {
				o.ForRole = amounts
			}
		}
		o.Amounts = o.Amounts.Minus(resources.FromProto(a.GetAllocated().GetAmounts()))
		for _, r := range taken[a.GetId()] {
			o.Amounts, o.ForRole, o.Ports = o.Amounts.Minus(r.Amounts), o.ForRole.Minus(r.Amounts), o.Ports.Without(r.Ports)
		}
		if !s.silent[a.GetId()] {
			offers = append(offers, o)
		}
	}
	return offers
}

// round matches, starts what was placed, and returns that as job@host in order of decision.
func (s *scene) round() (placed []string) {
	s.Backlog, s.Offers = match.NewBacklog(s.lines()), s.offers()
	s.plan = match.Match(s.Input)
	s.Reservations = s.plan.Reservations
	for _, p := range ranked(s.plan) {
		j := s.jobs[p.Job-1]
		s.made++
		r := run{fmt.Sprintf("%v.%06d", p.Job, s.made), p.Holding(p.host, s.Now)}
		r.Evictable = !j.atMostOnce && j.shape.Executor.Key == ""
		s.Cluster.Hold(r.id, r.Holding)
		if e := j.shape.Executor; e.Key != "" && (e.Alone || s.Cluster.ExecutorOn(p.host, e.Key) == "") {
			h := cluster.Holding{Queue: j.queue, AgentID: p.host, Amounts: e.Amounts}
			s.Cluster.StartExecutor(p.host, e, h)
			s.executors = append(s.executors, run{p.host, h})
		}
		s.running, placed = append(s.running, r), append(placed, fmt.Sprint(p.Job, "@", p.host))
		j.Tasks, j.Retries = j.Tasks-p.Units, j.Retries[min(1, len(j.Retries)):]
	}
	for _, e := range s.plan.Evictions {
		same(s.t, "the victim was not leaving", s.Cluster.NoteKill(e.TaskID), true)
	}
	return placed
}

// evicts plays a round that places nothing, and compares its victims, as job@host.
func (s *scene) evicts(want ...string) {
	s.t.Helper()
	s.places()
	var got []string
	for _, e := range s.plan.Evictions {
		h := s.Cluster.Holdings()[e.TaskID]
		got = append(got, fmt.Sprint(h.Job, "@", h.AgentID))
	}
	slices.Sort(got)
	same(s.t, "victims", got, want)
}

// victimsExit ends that many of the tasks that are being killed, which then wait again.
func (s *scene) victimsExit(tasks int) {
	s.endIf(func(r run) bool {
		if !s.Cluster.Holdings()[r.id].Leaving || tasks == 0 {
			return false
		}
		tasks, s.jobs[r.Job-1].Tasks = tasks-1, s.jobs[r.Job-1].Tasks+1
		return true
	})
}

// places plays a round, and compares its placements.
func (s *scene) places(want ...string) {
	s.t.Helper()
	same(s.t, "placements", s.round(), want)
}

// wait lets time pass, and ends the tasks whose time is up.
func (s *scene) wait(span time.Duration) {
	s.Cluster.Age(s.Now, s.Policy.HalfLife)
	s.Now = s.Now.Add(span)
	s.Cluster.Age(s.Now, s.Policy.HalfLife)
	s.endIf(func(r run) bool {
		runFor := s.jobs[r.Job-1].runFor
		return runFor > 0 && s.Now.Sub(r.Since) >= runFor
	})
}

// end ends a job's oldest tasks on a host.
func (s *scene) end(j *job, host string, tasks int) {
	s.endIf(func(r run) bool {
		if r.Job != j.Job || r.AgentID != host {
			return false
		}
		tasks--
		return tasks >= 0
	})
}

func (s *scene) endIf(ends func(run) bool) {
	s.running = slices.DeleteFunc(s.running, func(r run) bool {
		if !ends(r) {
			return false
		}
		_, ok := s.Cluster.Release(r.id)
		return ok
	})
}

func (s *scene) reservedAgents() string { return strings.Join(s.Reservations.Agents(), " ") }

func (s *scene) count(queue string) (tasks int) {
	for _, r := range s.running {
		if r.Queue == queue {
			tasks++
		}
	}
	return tasks
}

// why asks as the job-queue does, through a view.
func (s *scene) why(j *job) explain.Fit {
	return explain.New(match.View(s.Cluster, s.Reservations, s.Policy)).Fit(explain.Question{
		Job: j.Job, Queue: *s.queue(j.queue), Shape: j.shape, Since: j.Since, Now: s.Now, Cordoned: s.Cordoned,
	})
}

type placed struct {
	match.Placement
	host string
}

func ranked(plan match.Plan) (all []placed) {
	for _, accept := range plan.Accepts {
		for _, p := range accept.Placements {
			all = append(all, placed{p, accept.Hostname})
		}
	}
	slices.SortFunc(all, func(a, b placed) int { return a.Rank - b.Rank })
	return all
}

// tb is what a test and a property have in common.
type tb interface {
	Helper()
	Fatalf(format string, args ...any)
}

func same[T any](t tb, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
