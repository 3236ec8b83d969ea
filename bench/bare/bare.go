// Package bare is the baseline for Tender's speed: a Mesos scheduler that keeps
// everything in memory, and has no database, no RPC, no policy and no recovery.
package bare

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os/user"
	"strconv"
	"sync"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/resources"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
)

const role = "*"

// refuse keeps Mesos from offering an agent's unused resources again, until more is free there or the next job revives.
var refuse = calls.Filters(func(f *mesos.Filters) { f.RefuseSeconds = new(3600.0) })

// A Scheduler is one subscribed framework.
type Scheduler struct {
	master *connection
	done   chan struct{} // closed when no more events are handled

	runMu sync.Mutex // held by Run
	runs  int

	mu  sync.Mutex // held to queue a call
	run *run       // nil between jobs
}

// Subscribe registers a new framework at http://HOST:PORT, suppressed until it has a job.
// The scheduler outlives ctx, until Close.
func Subscribe(ctx context.Context, masterURL string) (*Scheduler, error) {
	self, err := user.Current()
	if err != nil {
		return nil, err
	}
	subscribe := calls.Subscribe(&mesos.FrameworkInfo{
		User:         self.Username,
		Name:         "bare",
		Roles:        []string{role},
		Capabilities: []mesos.FrameworkInfo_Capability{{Type: mesos.FrameworkInfo_Capability_MULTI_ROLE}},
	})
	subscribe.Subscribe.SuppressedRoles = []string{role}
	master, err := connect(ctx, masterURL, subscribe)
	if err != nil {
		return nil, fmt.Errorf("subscribe to %s: %w", masterURL, err)
	}
	s := &Scheduler{master: master, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		master.listen(s.handle)
	}()
	return s, nil
}

// Run returns once all of job's tasks have ended, with an error if any did not
// finish. A job that fits no agent waits until ctx ends. Jobs run one at a time.
func (s *Scheduler) Run(ctx context.Context, job Job) error {
	if err := job.check(); err != nil {
		return err
	}
	s.runMu.Lock()
	defer s.runMu.Unlock()
	s.runs++
	r := newRun(job, s.runs)
	s.begin(r)
	var err error
	select {
	case <-r.ended:
		err = r.failure
	case <-ctx.Done():
		err = ctx.Err()
	case <-s.done:
	}
	s.end(r)
	return errors.Join(err, s.master.failure())
}

// Close tears the framework down, which kills its tasks.
func (s *Scheduler) Close() error {
	s.mu.Lock()
	err := s.master.tearDown()
	s.mu.Unlock()
	<-s.done
	return err
}

func (s *Scheduler) begin(r *run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.master.drain() // No earlier DECLINE may overtake the REVIVE.
	s.run = r
	s.master.queue(calls.Revive())
}

func (s *Scheduler) end(r *run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.run = nil
	s.master.drain()
	if r.waiting() > 0 {
		s.master.queue(calls.Suppress())
	}
}

func (s *Scheduler) handle(event *scheduler.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if event.Offers != nil {
		s.answer(event.Offers.Offers)
	} else if event.Update != nil {
		s.note(&event.Update.Status)
	}
}

// answer sends an ACCEPT for each agent that gets tasks, and one DECLINE for the
// rest. An event has one offer of an agent, since the framework has one role.
func (s *Scheduler) answer(offers []mesos.Offer) {
	var unused []mesos.OfferID
	for i := range offers {
		tasks := s.run.place(&offers[i])
		if len(tasks) == 0 {
			unused = append(unused, offers[i].ID)
			continue
		}
		s.master.queue(calls.Accept(calls.OfferOperations{calls.OpLaunch(tasks...)}.WithOffers(offers[i].ID)).With(refuse))
		if s.run.waiting() == 0 {
			s.master.queue(calls.Suppress())
		}
	}
	if len(unused) > 0 {
		s.master.queue(calls.Decline(unused...).With(refuse))
	}
}

func (s *Scheduler) note(status *mesos.TaskStatus) {
	if status.UUID != nil {
		s.master.queue(calls.Acknowledge(status.AgentID.GetValue(), status.TaskID.Value, status.UUID))
	}
	if s.run.note(status) && s.run.Refills && s.run.waiting() > 0 {
		s.master.queue(calls.Revive())
	}
}

// A Job is a number of equal tasks.
type Job struct {
	Count int
	// CPUs and Memory, in MiB, are each task's.
	CPUs, Memory float64
	// Args are the program and its arguments. No shell reads them.
	Args []string
	// Refills has the scheduler revive whenever a task ends while others wait.
	Refills bool
	// Placed, if it is set, is called when an offer has taken the first task.
	Placed func()
}

func (j Job) check() error {
	if j.Count < 1 || thousandths(j.CPUs) < 1 || thousandths(j.Memory) < 1 || len(j.Args) == 0 {
		return errors.New("a job needs a count, cpus, memory and a program")
	}
	return nil
}

func thousandths(amount float64) int64 { return int64(math.Round(amount * 1000)) }

// A run is the progress of a job. A nil one places nothing and notes nothing.
type run struct {
	Job
	template mesos.TaskInfo
	prefix   string // of its tasks' ids

	launched int
	live     map[mesos.TaskID]struct{}
	failure  error // the first
	ended    chan struct{}
}

func newRun(job Job, serial int) *run {
	return &run{
		Job: job,
		template: mesos.TaskInfo{
			Name:      "bare",
			Resources: []mesos.Resource{resources.NewCPUs(job.CPUs).Resource, resources.NewMemory(job.Memory).Resource},
			Command:   &mesos.CommandInfo{Shell: new(false), Value: &job.Args[0], Arguments: job.Args},
		},
		prefix: strconv.Itoa(serial) + ".",
		live:   map[mesos.TaskID]struct{}{},
		ended:  make(chan struct{}),
	}
}

func (r *run) waiting() int { return r.Count - r.launched }

// place returns as many waiting tasks as fit, and counts them as launched.
func (r *run) place(offer *mesos.Offer) []mesos.TaskInfo {
	if r == nil {
		return nil
	}
	var cpus, memory int64
	for i := range offer.Resources {
		switch resource := &offer.Resources[i]; resource.Name {
		case "cpus":
			cpus += thousandths(resource.Scalar.GetValue())
		case "mem":
			memory += thousandths(resource.Scalar.GetValue())
		}
	}
	tasks := make([]mesos.TaskInfo, min(int64(r.waiting()), cpus/thousandths(r.CPUs), memory/thousandths(r.Memory)))
	for i := range tasks {
		tasks[i] = r.template
		tasks[i].TaskID.Value, tasks[i].AgentID = r.prefix+strconv.Itoa(r.launched), offer.AgentID
		r.live[tasks[i].TaskID] = struct{}{}
		if r.launched++; r.launched == 1 && r.Placed != nil {
			r.Placed()
		}
	}
	return tasks
}

// note reports whether a task has ended.
func (r *run) note(status *mesos.TaskStatus) bool {
	state := status.GetState()
	if r == nil || state == mesos.TASK_STAGING || state == mesos.TASK_STARTING || state == mesos.TASK_RUNNING {
		return false
	}
	if _, live := r.live[status.TaskID]; !live {
		return false
	}
	delete(r.live, status.TaskID)
	if state != mesos.TASK_FINISHED && r.failure == nil {
		r.failure = fmt.Errorf("task %s is %s: %s", status.TaskID.Value, state, status.GetMessage())
	}
	if len(r.live) == 0 && r.waiting() == 0 {
		close(r.ended)
	}
	return true
}
