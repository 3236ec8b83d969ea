package bare

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/resources"
)

// A Job is a number of equal tasks.
type Job struct {
	Count int
	// CPUs and Memory, in MiB, are each task's.
	CPUs, Memory float64
	// Args are the program and its arguments. No shell reads them.
	Args []string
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
		r.launched++
	}
	return tasks
}

func (r *run) note(status *mesos.TaskStatus) {
	state := status.GetState()
	if r == nil || state == mesos.TASK_STAGING || state == mesos.TASK_STARTING || state == mesos.TASK_RUNNING {
		return
	}
	if _, live := r.live[status.TaskID]; !live {
		return
	}
	delete(r.live, status.TaskID)
	if state != mesos.TASK_FINISHED && r.failure == nil {
		r.failure = fmt.Errorf("task %s is %s: %s", status.TaskID.Value, state, status.GetMessage())
	}
	if len(r.live) == 0 && r.waiting() == 0 {
		close(r.ended)
	}
}
