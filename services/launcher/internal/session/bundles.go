package session

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/bundle"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

const (
	// bundleTime is the work that a bundle should hold: much more than the wait for an offer, and too little to hold up a more urgent job.
	bundleTime = 100 * time.Millisecond
	// recentTasks is about how many of a job's tasks its runTimes go by.
	recentTasks = 1000
	// maxRunTimes bounds the jobs whose runTimes are kept. To forget one costs it a round of single tasks.
	maxRunTimes = 10_000
	// maxBundled bounds the attempts of an assignment's or a report's bundles.
	maxBundled = 4 * batchSize
)

// runTimes is how long some of a job's tasks took on shared executors.
type runTimes struct {
	tasks int64
	busy  time.Duration
}

func (p runTimes) plus(tasks int32, busy time.Duration) runTimes {
	if p.tasks > recentTasks {
		p = runTimes{p.tasks / 2, p.busy / 2}
	}
	return runTimes{p.tasks + int64(tasks), p.busy + min(busy, time.Hour)}
}

// bundleSize is at most half of the tasks that were timed, so that a few quick ones decide little.
func (p runTimes) bundleSize() int {
	return int(min(p.tasks/2, p.tasks*int64(bundleTime)/int64(max(p.busy, 1)), lifecycle.MaxBundle))
}

// noteRunTime learns from a task's end. An executor gets bundles only after a success, so that one
// on which every task fails at once does not eat its way through a job.
func (s *Session) noteRunTime(status *controlv1.Status) {
	e := s.executors.byTask[status.GetTaskId()]
	if e == nil || status.GetBusy() == nil {
		return
	}
	if len(s.runTimes) == maxRunTimes {
		clear(s.runTimes)
	}
	job := s.cluster.Holdings()[status.GetTaskId()].Job
	size := lifecycle.BundleSize(status.GetTaskId())
	s.runTimes[job] = s.runTimes[job].plus(max(size, 1), status.GetBusy().AsDuration())
	e.takesBundles = status.GetState() == controlv1.MesosState_MESOS_STATE_FINISHED
}

// sizeBundles gives each placement at most an even share of its job's waiting tasks, so that no slot is idle while another has a queue.
func (s *Session) sizeBundles(placements []placement) {
	slots := map[lifecycle.JobID]int{}
	for _, p := range placements {
		if p.executorID != "" && s.runTimes[p.Job].bundleSize() > 1 {
			slots[p.Job]++
		}
	}
	sizes := map[lifecycle.JobID]int{}
	for i := range placements {
		p := &placements[i]
		if e := s.executors.byID[p.executorID]; slots[p.Job] == 0 || p.Line.Retry || e == nil || !e.takesBundles {
			continue
		}
		if _, known := sizes[p.Job]; !known {
			sizes[p.Job] = min(s.runTimes[p.Job].bundleSize(), maxBundled/len(placements), int(waitingOf(p.Placement).Tasks)/(slots[p.Job]+s.cluster.CountOf(p.Job)))
		}
		p.bundleSize = int32(sizes[p.Job])
	}
}

// waitingOf is the entry of a placement's job in its line.
func waitingOf(p match.Placement) *match.Waiting {
	return &p.Line.Jobs[slices.IndexFunc(p.Line.Jobs, func(w match.Waiting) bool { return w.Job == p.Job })]
}

// asBundle makes the launch of a bundle's first attempt into that of all.
func asBundle(launch *controlv1.Launch, assignments []*controlv1.Assignment) {
	tasks := make([]bundle.Task, len(assignments))
	for i, a := range assignments {
		tasks[i] = bundle.Task{ID: a.GetTaskId(), Input: a.GetInput()}
	}
	launch.Data, _ = json.Marshal(tasks) // Text and bytes cannot fail.
	launch.TaskId, launch.Name = assignments[0].GetBundleId(), fmt.Sprintf("%s and %d more", launch.GetName(), len(tasks)-1)
	launch.Labels[bundle.TaskLabel] = strconv.Itoa(len(tasks))
	delete(launch.Labels, inputSizeLabel)
}
