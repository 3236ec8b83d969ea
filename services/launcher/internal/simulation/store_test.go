package simulation

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/mesosstatus"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

const leaseTerm = 3 * time.Second

var (
	errLeaseHeld = errors.New("another launcher holds the lease")
	errDeposed   = errors.New("the lease has moved on to a later epoch")
)

// store does in memory what the job-queue's store does around lifecycle.Batch.
type store struct {
	*world
	queues []*queue
	jobs   []*job // by id, from 1

	epoch   int64
	holder  string
	expires time.Duration
	// watchers are the leaders that get hints.
	watchers []*leader
	view     *controlv1.View
	cordoned []string
	// retrying is set during a retry by hand, whose event a gang's own retry shares.
	retrying bool
	// linesRead are all lines as of the last of the reads of the demand.
	linesRead    map[int64]*controlv1.Line
	reads        int64
	linesChanged bool // since the last report began
}

type queue struct {
	number int64
	rules  *controlv1.QueueRules
	paused bool
}

type job struct {
	lifecycle.Job
	queue      *queue
	shape      *controlv1.Shape
	shapeIndex int
	priority   int32
	since      time.Time
	tasks      []lifecycle.Task // by index, as far as any has begun
	after      []*dependency
	partials   map[int32]string // partial results, by index

	// How its tasks behave.
	poisoned  bool    // one input crashes its executor
	crashRate float64 // the share of its workers that end soon
}

// amounts is what one attempt holds. A worker of an elastic pool has cpus for each of its units.
func (j *job) amounts(units int32) resources.Amounts {
	amounts := resources.FromProto(j.shape.GetAmounts())
	amounts.CPUs *= resources.Milli(max(units, 1))
	return amounts
}

func (j *job) spread() bool { return len(j.shape.GetConstraints()) > 0 }

// executorKey is empty unless the job runs on shared executors.
func (j *job) executorKey() string { return j.shape.GetExecutor().GetKey() }

func inputOf(id lifecycle.TaskID) string { return fmt.Sprint("input ", id.Index, " of job ", id.Job) }

func newStore(w *world) *store {
	return &store{world: w, queues: []*queue{
		{number: 0, rules: &controlv1.QueueRules{Name: "default", Weight: 1, Role: "*", Quota: size(1000).Proto(), Preemptible: w.chance(0.6)}},
		{number: 1, rules: &controlv1.QueueRules{Name: "capped", Weight: 2, Role: pick(w, "*", "batch"), Quota: size(3).Proto(), Priority: pick(w, 0.0, 1), Preemptible: w.chance(0.3)}},
	}}
}

func (s *store) job(id lifecycle.JobID) *job { return s.jobs[id-1] }

func (s *store) acquire(holder string) (int64, error) {
	if s.holder != holder && s.now < s.expires {
		return 0, errLeaseHeld
	}
	s.epoch, s.holder, s.expires = s.epoch+1, holder, s.now+leaseTerm
	return s.epoch, nil
}

func (s *store) renew(epoch int64) error {
	if epoch != s.epoch || s.holder == "" {
		return errDeposed
	}
	s.expires = s.now + leaseTerm
	return nil
}

func (s *store) release(epoch int64) {
	if epoch == s.epoch {
		s.holder, s.expires = "", s.now
	}
}

// fence is the epoch check of a launcher's write.
func (s *store) fence(epoch int64) error {
	if epoch != s.epoch {
		s.note(sawFencedWrite)
		return errDeposed
	}
	return nil
}

func (s *store) putView(req *controlv1.PutViewRequest) error {
	if err := s.fence(req.GetEpoch()); err != nil {
		return err
	}
	if s.view = req.GetView(); len(s.view.GetReservations()) > 0 {
		s.note(sawReservation)
	}
	return nil
}

func (s *store) submit(policy lifecycle.Policy, pool lifecycle.Pool, shape int, after ...*dependency) *job {
	j := &job{
		Job:   lifecycle.Job{ID: lifecycle.JobID(len(s.jobs) + 1), Policy: policy},
		queue: pick(s.world, s.queues...), priority: pick[int32](s.world, 0, 0, 1), since: s.time(),
		shape: proto.CloneOf(shapes[shape]), shapeIndex: shape, partials: map[int32]string{},
	}
	j.after = after
	for _, d := range after {
		j.Parents.Add(d.Dependency)
		s.logf("user", "has job %v wait for job %v: %+v", j.ID, d.parent.ID, d.Dependency)
	}
	j.shape.Timeout = durationpb.New(policy.Timeout)
	if policy.Gang {
		j.shape.Gang = policy.Count
	}
	if executor := j.shape.GetExecutor(); executor != nil {
		executor.Key += "-" + j.queue.rules.GetName() // queues share no executors
	}
	s.jobs = append(s.jobs, j)
	s.logf("user", "submits job %v to %s with shape %d and pool size %d: %+v", j.ID, j.queue.rules.GetName(), shape, pool.Size, policy)
	s.ask(j, lifecycle.Submitted{Pool: pool})
	return j
}

func (s *store) resize(j *job, size int32) {
	s.logf("user", "resizes pool %v to %d", j.ID, size)
	s.audit.resized(j, size)
	s.changePool(j, func(batch *lifecycle.Batch) { batch.Resize(j.ID, size) })
}

func (s *store) releaseWorker(j *job, worker lifecycle.Task, replace bool) {
	s.logf("user", "releases %v with replace=%v", worker.AttemptID(), replace)
	s.audit.released(s.audit.byTask[worker.ID][0], replace)
	s.changePool(j, func(batch *lifecycle.Batch) { batch.ApplyToTask(worker.ID, lifecycle.Released{Replace: replace}) })
}

func (s *store) changePool(j *job, change func(*lifecycle.Batch)) {
	batch := s.begin(s.live(func(t *lifecycle.Task) bool { return t.ID.Job == j.ID }))
	change(batch)
	s.save(batch.Changes())
	s.hint()
}

func (s *store) expireLease(j *job) {
	s.logf("user", "lets the lease of pool %v run out", j.ID)
	s.ask(j, lifecycle.LeaseExpired{})
}

func (s *store) kill(j *job) {
	s.logf("user", "kills job %v", j.ID)
	s.ask(j, lifecycle.KillAsked{})
}

func (s *store) retry(j *job) {
	s.logf("user", "retries job %v", j.ID)
	s.retrying = true
	s.ask(j, lifecycle.RetryAsked{})
	s.retrying = false
}

func (s *store) hold(j *job, held bool) {
	s.logf("user", "sets job %v to held=%v", j.ID, held)
	s.ask(j, lifecycle.HoldAsked{Held: held})
}

func (s *store) pause(q *queue, paused bool) {
	s.logf("user", "sets queue %s to paused=%v", q.rules.GetName(), paused)
	q.paused = paused
	s.hint()
}

func (s *store) drain(host string, grace time.Duration) {
	s.logf("user", "drains %s in %v", host, grace)
	s.cordoned = []string{host}
	s.applyOnCordoned(lifecycle.Drained{At: s.time().Add(grace)})
}

func (s *store) uncordon() {
	s.logf("user", "uncordons %v", s.cordoned)
	s.applyOnCordoned(lifecycle.Uncordoned{})
	s.cordoned = nil
}

func (s *store) applyOnCordoned(fact lifecycle.Fact) {
	tasks := s.live(func(t *lifecycle.Task) bool {
		return t.Phase == lifecycle.Open && slices.Contains(s.cordoned, t.Attempt.Hostname)
	})
	batch := s.begin(tasks)
	for _, t := range tasks {
		batch.ApplyToTask(t.ID, fact)
		s.audit.attempts[t.AttemptID().String()].drained = true
	}
	s.save(batch.Changes())
	s.hint()
}

func (s *store) ask(j *job, fact lifecycle.Fact) {
	batch := s.begin(nil)
	batch.Apply(j.ID, fact)
	s.save(batch.Changes())
	s.hint()
}

func (s *store) hint() {
	s.watchers = slices.DeleteFunc(s.watchers, func(t *leader) bool { return t.err != nil })
	for _, t := range s.watchers {
		if !s.strikes(lostHint) {
			t.hinted = true
			t.nudge()
		}
	}
}

func (s *store) assign(req *controlv1.AssignRequest) (*controlv1.AssignResponse, error) {
	if err := s.fence(req.GetEpoch()); err != nil {
		return nil, err
	}
	batch := s.begin(s.live(func(t *lifecycle.Task) bool { return t.Phase == lifecycle.Ready }))
	resp := controlv1.AssignResponse{Specs: map[int64]*tenderv1.JobSpec{}}
	for all, i, next := req.GetPlacements(), 0, 0; i < len(all); i = next {
		j := s.job(lifecycle.JobID(all[i].GetJobId()))
		var places []lifecycle.Place
		for next = i; next == i || j.Policy.Gang && next < len(all) && all[next].GetJobId() == int64(j.ID); next++ {
			if p := all[next]; !j.queue.paused && !slices.Contains(s.cordoned, p.GetHostname()) {
				places = append(places, lifecycle.Place{AgentID: p.GetAgentId(), Hostname: p.GetHostname(), ExecutorID: p.GetExecutorId(), Alone: p.GetAlone(), Units: p.GetUnits()})
			}
		}
		for n, id := range batch.AssignTogether(j.ID, places, s.rand.Uint32, all[i].GetFresh()) {
			spec := &tenderv1.JobSpec{Command: j.ID.String(), AtMostOnce: j.Policy.AtMostOnce}
			assignment := &controlv1.Assignment{
				Placement: int32(i + n), TaskId: id.String(), TaskIndex: id.Index, Attempt: id.Number, Units: batch.Task(id.TaskID).Attempt.Units,
			}
			if j.IsPool() {
				spec.Pool = &tenderv1.PoolSpec{}
			} else if j.executorKey() != "" {
				assignment.Input, assignment.Partial = []byte(inputOf(id.TaskID)), []byte(j.partials[id.Index])
			}
			resp.Specs[int64(j.ID)], resp.Assignments = spec, append(resp.Assignments, assignment)
		}
	}
	if len(resp.Assignments) < len(req.GetPlacements()) {
		s.note(sawRefusedPlacement)
	}
	s.audit.wrote(req.GetEpoch(), nil)
	s.save(batch.Changes())
	return &resp, nil
}

func (s *store) report(req *controlv1.ReportRequest) (*controlv1.ReportResponse, error) {
	now := s.time()
	isDue := func(t *lifecycle.Task) bool { return !t.WakeAt.IsZero() && !t.WakeAt.After(now) }
	if next := s.nextDue(); len(req.GetStatuses())+len(req.GetEvictions()) == 0 && (next == nil || next.AsDuration() > 0) {
		return &controlv1.ReportResponse{NextDue: next}, nil // for any epoch, as the real store does
	}
	if err := s.fence(req.GetEpoch()); err != nil {
		return nil, err
	}
	var named []lifecycle.TaskID
	for _, status := range req.GetStatuses() {
		if id, ok := lifecycle.ParseAttemptID(status.GetTaskId()); ok {
			named = append(named, id.TaskID)
		}
	}
	batch := s.begin(s.live(func(t *lifecycle.Task) bool {
		return isDue(t) || slices.Contains(named, t.ID) || len(req.GetEvictions()) > 0
	}))
	for _, status := range req.GetStatuses() {
		batch.Observe(mesosstatus.Interpret(status))
	}
	s.evict(batch, req.GetEvictions())
	for _, j := range s.jobs {
		batch.Apply(j.ID, lifecycle.StartTimeCame{})
		if !j.Pool.ResumeAt.IsZero() {
			batch.Apply(j.ID, lifecycle.Resumed{})
		}
	}
	for _, t := range s.live(isDue) {
		batch.Wake(t.ID)
	}
	changes := batch.Changes()
	s.audit.wrote(req.GetEpoch(), req.GetStatuses())
	s.linesChanged = false
	s.save(changes)
	resp := &controlv1.ReportResponse{
		Kills: refs(changes.Kills), Reconciles: refs(changes.Reconciles), DemandChanged: len(changes.Jobs) > 0, NextDue: s.nextDue(),
		SameLines: !s.linesChanged, Ended: changes.Freed,
	}
	return resp, nil
}

func refs(from []lifecycle.Ref) (to []*controlv1.TaskRef) {
	for _, ref := range from {
		to = append(to, &controlv1.TaskRef{TaskId: ref.TaskID, AgentId: ref.AgentID})
	}
	return to
}

// nextDue is nil if no task or pool waits for a time.
func (s *store) nextDue() *durationpb.Duration {
	var first time.Time
	consider := func(at time.Time) {
		if !at.IsZero() && (first.IsZero() || at.Before(first)) {
			first = at
		}
	}
	for _, j := range s.jobs {
		consider(j.Pool.ResumeAt)
		consider(j.StartAt)
		for i := range j.tasks {
			if t := &j.tasks[i]; t.Phase.Live() {
				consider(t.WakeAt)
			}
		}
	}
	if first.IsZero() {
		return nil
	}
	return durationpb.New(max(first.Sub(s.time()), 0))
}

func (s *store) openAttempts() *controlv1.ListOpenAttemptsResponse {
	var page controlv1.ListOpenAttemptsResponse
	for _, t := range s.live(func(t *lifecycle.Task) bool { return t.Phase == lifecycle.Open }) {
		j := s.job(t.ID.Job)
		page.Attempts = append(page.Attempts, &controlv1.OpenAttempt{
			Task:  &controlv1.TaskRef{TaskId: t.AttemptID().String(), AgentId: t.Attempt.AgentID},
			JobId: int64(j.ID), Queue: j.queue.rules.GetName(), Amounts: j.amounts(t.Attempt.Units).Proto(),
			ExecutorId: t.Attempt.ExecutorID, Executor: j.shape.GetExecutor(),
			AssignedAt: timestamppb.New(t.Attempt.AssignedAt), Timeout: durationpb.New(j.Policy.Timeout),
			Priority: j.priority, Gang: j.shape.GetGang(), Evictable: j.Policy.Preemptible(t.Attempt.ExecutorID),
			Leaving: j.Stopped() || !t.Attempt.Kill.At.IsZero() && !t.Attempt.Kill.At.After(s.time()),
		})
	}
	return &page
}

// live lists the live tasks that pass test.
func (s *store) live(test func(*lifecycle.Task) bool) (tasks []lifecycle.Task) {
	for _, j := range s.jobs {
		for i := range j.tasks {
			if t := &j.tasks[i]; t.Phase.Live() && test(t) {
				tasks = append(tasks, *t)
			}
		}
	}
	return tasks
}

func (s *store) begin(tasks []lifecycle.Task) *lifecycle.Batch {
	jobs := make([]lifecycle.Job, len(s.jobs))
	for i, j := range s.jobs {
		jobs[i] = j.Job
	}
	return lifecycle.NewBatch(s.time(), jobs, tasks)
}

func (s *store) save(c lifecycle.Changes) {
	s.saveRows(c)
	s.settle()
}

func (s *store) saveRows(c lifecycle.Changes) {
	s.linesChanged = s.noteChangedLines(c.Jobs) || s.linesChanged
	for _, change := range c.Jobs {
		s.job(change.After.ID).Job = change.After
	}
	for _, t := range c.Tasks {
		t.Attempt.End, t.Attempt.EndedAt, t.Attempt.Alone = lifecycle.End{}, time.Time{}, false // a live row has no such columns
		j := s.job(t.ID.Job)
		for len(j.tasks) <= int(t.ID.Index) {
			j.tasks = append(j.tasks, lifecycle.Task{})
		}
		j.tasks[t.ID.Index] = t
	}
	for _, t := range c.Ended {
		if result := t.Attempt.End.Result; result != "" && t.Phase != lifecycle.Succeeded {
			s.job(t.ID.Job).partials[t.ID.Index] = result
		}
	}
	s.saveGangs(c)
	s.sweep(c)
	for _, event := range c.Events {
		s.audit.committed(*event)
	}
	s.audit.checkGangs()
}

func (s *store) sweep(c lifecycle.Changes) {
	for _, id := range c.Stopped {
		for i := range s.job(id).tasks {
			if t := &s.job(id).tasks[i]; t.Phase == lifecycle.Open {
				t.WakeAt = s.time()
			} else if t.Attempt.Number == 0 {
				*t = lifecycle.Task{}
			} else if t.Phase.Live() {
				t.Phase = lifecycle.Killed
			}
		}
	}
	for _, id := range c.Retried {
		for i := range s.job(id).tasks {
			if t := &s.job(id).tasks[i]; t.Phase == lifecycle.Failed || t.Phase == lifecycle.Killed {
				*t = lifecycle.Task{ID: t.ID, Phase: lifecycle.Ready, Attempt: lifecycle.Attempt{Number: t.Attempt.Number}}
			}
		}
	}
}
