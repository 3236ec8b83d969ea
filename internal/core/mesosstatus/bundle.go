package mesosstatus

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/bundle"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

const maxBundledMessage, maxBundledResult = 1 << 10, 1 << 20

// interpretBundle takes each task's own status from the data. The bundle's own state holds for the other tasks, with two
// exceptions: that it runs does not mean that they have started, and if its executor ends it without them they are lost.
func interpretBundle(s *controlv1.Status) lifecycle.Observation {
	whole := proto.CloneOf(s)
	whole.Executor, whole.Result = cmp.Or(s.GetExecutor(), &controlv1.SharedExecutor{}), nil
	var statuses []bundle.Status
	reason := "its executor ended its bundle with no word of it"
	if err := json.Unmarshal(s.GetResult(), &statuses); err != nil && len(s.GetResult()) > 0 {
		statuses, reason = nil, fmt.Sprintf("its executor ended its bundle with data that cannot be read: %.200q", err)
	}
	o := interpret(whole)
	switch ownEnd := s.GetSource() == executor && o.End.Outcome == tenderv1.Outcome_OUTCOME_FAILED; {
	case o.Condition == lifecycle.Running:
		o.Condition = lifecycle.Staging
	case ownEnd, o.End.Outcome == tenderv1.Outcome_OUTCOME_SUCCEEDED:
		o.End = lifecycle.End{Outcome: tenderv1.Outcome_OUTCOME_LOST, Reason: reason}
	}
	for _, one := range statuses {
		if status := unbundle(one, s); status != nil {
			o.Bundled = append(o.Bundled, interpret(status))
			o.Bundled[len(o.Bundled)-1].Started = one.Started
		}
	}
	return o
}

// unbundle is nil for a state that an executor may not give. It applies the limits that the offer-broker does to a lone task.
func unbundle(one bundle.Status, from *controlv1.Status) *controlv1.Status {
	s := &controlv1.Status{
		TaskId: one.ID, AgentId: from.GetAgentId(), State: bundledStates[one.State], Source: executor, Executor: &controlv1.SharedExecutor{},
		Message: strings.ToValidUTF8(one.Message[:min(len(one.Message), maxBundledMessage)], "\uFFFD"), StderrTail: from.GetStderrTail(),
	}
	if at := cmp.Or(one.Ended, one.Started); !at.IsZero() {
		s.Time = timestamppb.New(at)
	}
	switch {
	case s.GetState() == controlv1.MesosState_MESOS_STATE_UNSPECIFIED:
		return nil
	case len(one.Data) <= maxBundledResult:
		s.Result = one.Data
	case s.GetState() == controlv1.MesosState_MESOS_STATE_FINISHED:
		s.State, s.Message = controlv1.MesosState_MESOS_STATE_FAILED, fmt.Sprintf("the result is %d bytes, and the limit is %d", len(one.Data), maxBundledResult)
	}
	return s
}

var bundledStates = map[string]controlv1.MesosState{
	"TASK_RUNNING":  controlv1.MesosState_MESOS_STATE_RUNNING,
	"TASK_FINISHED": controlv1.MesosState_MESOS_STATE_FINISHED,
	"TASK_FAILED":   controlv1.MesosState_MESOS_STATE_FAILED,
	"TASK_KILLED":   controlv1.MesosState_MESOS_STATE_KILLED,
	"TASK_DROPPED":  controlv1.MesosState_MESOS_STATE_DROPPED,
}
