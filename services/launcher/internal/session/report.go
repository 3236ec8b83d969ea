package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/mesosstatus"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// collect keeps a status for the next report. A command's RUNNING tells no more than its STARTING did, so if that is committed it needs none.
func (s *Session) collect(status *controlv1.Status) {
	repeats := s.starting[status.GetTaskId()] && status.GetState() == controlv1.MesosState_MESOS_STATE_RUNNING && len(status.GetUuid()) > 0
	delete(s.starting, status.GetTaskId())
	if repeats {
		s.acknowledgements = append(s.acknowledgements, acknowledgementOf(status))
		return
	}
	s.statuses = append(s.statuses, status)
	s.weigh(status, 1)
}

// weigh counts a status towards Full, or with a sign of -1 takes that back.
func (s *Session) weigh(status *controlv1.Status, sign int) {
	size := lifecycle.BundleSize(status.GetTaskId())
	s.resultBytes, s.bundled = s.resultBytes+sign*len(status.GetResult()), s.bundled+sign*int(size)
}

func acknowledgementOf(status *controlv1.Status) *controlv1.Acknowledgement {
	return &controlv1.Acknowledgement{Task: &controlv1.TaskRef{TaskId: status.GetTaskId(), AgentId: status.GetAgentId()}, Uuid: status.GetUuid()}
}

// report commits statuses, and only then acknowledges them. Until that, their agents
// keep them and send them again.
func (s *Session) report(ctx context.Context, now time.Time) error {
	statuses := s.statuses[:min(len(s.statuses), batchSize)]
	s.statuses = s.statuses[len(statuses):]
	for _, status := range statuses {
		s.executors.annotate(status)
		s.weigh(status, -1)
	}
	resp, err := s.Queue.Report(ctx, &controlv1.ReportRequest{Epoch: s.Epoch, Statuses: statuses, Messages: s.messages, Evictions: s.evictions})
	s.messages, s.evictions = nil, nil
	if err != nil {
		return fmt.Errorf("reporting to the job-queue: %w", err)
	}

	if len(statuses) > 0 {
		s.batchUntil = now.Add(reportInterval)
	}
	s.reportAt = now.Add(pollInterval)
	if due := resp.GetNextDue(); due != nil && due.AsDuration() < pollInterval {
		s.reportAt = now.Add(due.AsDuration())
	}
	if resp.GetDemandChanged() {
		s.matchAt = now
		if !resp.GetSameLines() {
			s.demand.forget()
		}
	}
	ended := map[string]cluster.Holding{}
	for _, taskID := range resp.GetEnded() {
		if holding, ok := s.cluster.Release(taskID); ok {
			ended[taskID], s.sync.viewStale = holding, true
			s.reviver.released(holding.Job)
			s.executors.detach(taskID, now)
		}
	}
	s.judgeAgents(statuses, ended, now)

	for _, task := range resp.GetKills() {
		if _, ok := s.cluster.Holdings()[task.GetTaskId()]; !ok {
			s.strays.killed(task, now)
		}
		if s.executors.byTask[task.GetTaskId()] == nil && s.cluster.NoteKill(task.GetTaskId()) && s.reservations.Nominates() {
			s.matchAt = now // The kill may have changed who needs victims.
		}
		s.executors.killing(task.GetTaskId())
	}

	calls := &controlv1.Calls{
		Kills: append(resp.GetKills(), s.strays.next(now)...), Reconciles: resp.GetReconciles(), Messages: s.executors.address(resp.GetMessages()),
	}
	for _, status := range statuses {
		if status.GetState() == controlv1.MesosState_MESOS_STATE_ERROR {
			s.reviver.forgetRefusals() // Mesos counts the refused task's resources as declined
		}
		if len(status.GetUuid()) > 0 {
			calls.Acknowledgements = append(calls.Acknowledgements, acknowledgementOf(status))
		}
		if _, open := s.cluster.Holdings()[status.GetTaskId()]; open && status.GetState() == controlv1.MesosState_MESOS_STATE_STARTING && status.GetExecutor() == nil {
			s.starting[status.GetTaskId()] = true
		} else {
			delete(s.starting, status.GetTaskId())
		}
	}
	return s.send(calls)
}

// judgeAgents counts the ends that agents themselves reported, and that could be their fault.
func (s *Session) judgeAgents(statuses []*controlv1.Status, ended map[string]cluster.Holding, now time.Time) {
	for _, status := range statuses {
		holding, ok := ended[status.GetTaskId()]
		if !ok || len(status.GetUuid()) == 0 {
			continue
		}
		switch outcome := mesosstatus.Outcome(status); {
		case outcome == tenderv1.Outcome_OUTCOME_SUCCEEDED:
			s.cluster.Succeeded(holding)
		case slices.Contains(blamable, outcome), outcome == tenderv1.Outcome_OUTCOME_LOST && mesosstatus.LostOwnExecutor(status):
			if until, begins := s.cluster.Failed(holding, s.Policy.QuarantinePolicy, now); begins {
				s.Log.Warn("resting an agent after repeated failures", "host", s.cluster.Hostname(holding.AgentID), "for", until.Sub(now))
				s.reviver.opensAt(until)
			}
		}
	}
}

var blamable = []tenderv1.Outcome{
	tenderv1.Outcome_OUTCOME_EXITED, tenderv1.Outcome_OUTCOME_SIGNALED, tenderv1.Outcome_OUTCOME_FETCH_FAILED,
	tenderv1.Outcome_OUTCOME_FAILED, tenderv1.Outcome_OUTCOME_DROPPED,
}
