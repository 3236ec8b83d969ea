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
	// recentTasks is about how many of a job's tasks its pace goes by.
	recentTasks = 1000
	// maxPaces bounds the jobs whose pace is kept. To forget one costs it a round of single tasks.
	maxPaces = 10_000
	// maxBundled bounds the attempts of an assignment's or a report's bundles.
	maxBundled = 4 * batchSize
)

// pace is how long some of a job's tasks took on shared executors.
type pace struct {
	tasks int64
	busy  time.Duration
}

func (p pace) plus(tasks int32, busy time.Duration) pace {
	if p.tasks > recentTasks {
		p = pace{p.tasks / 2, p.busy / 2}
	}
	return pace{p.tasks + int64(tasks), p.busy + min(busy, time.Hour)}
}

// bundleSize trusts a pace no further than the tasks that it was measured on.
func (p pace) bundleSize() int {
	return int(min(p.tasks/2, p.tasks*int64(bundleTime)/int64(max(p.busy, 1)), lifecycle.MaxBundle))
}

// notePace learns from a task's end. An executor gets bundles only after a success, so that one
// on which every task fails at once does not eat its way through a job.
func (s *Session) notePace(status *controlv1.Status) {
	e := s.executors.byTask[status.GetTaskId()]
	if e == nil || status.GetBusy() == nil {
		return
	}
	if len(s.paces) == maxPaces {
		clear(s.paces)
	}
	job := s.cluster.Holdings()[status.GetTaskId()].Job
	_, size := lifecycle.ParseBundleID(status.GetTaskId())
	s.paces[job] = s.paces[job].plus(max(size, 1), status.GetBusy().AsDuration())
	e.takesBundles = status.GetState() == controlv1.MesosState_MESOS_STATE_FINISHED
}

// sizeBundles lets placements take further tasks, as long as each slot that their job has or is getting could have as many.
func (s *Session) sizeBundles(placements []placement) {
	slots := map[lifecycle.JobID]int{}
	for _, p := range placements {
		if p.executorID != "" && s.paces[p.Job].bundleSize() > 1 {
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
			sizes[p.Job] = min(s.paces[p.Job].bundleSize(), maxBundled/len(placements), int(waitingOf(p.Placement).Tasks)/(slots[p.Job]+s.cluster.CountOf(p.Job)))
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
