package session

import (
	"context"
	"fmt"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
)

// report commits statuses, and only then acknowledges them. Until that, their agents
// keep them and send them again.
func (s *Session) report(ctx context.Context, now time.Time) error {
	statuses := s.statuses[:min(len(s.statuses), batchSize)]
	s.statuses = s.statuses[len(statuses):]
	resp, err := s.Queue.Report(ctx, &controlv1.ReportRequest{Epoch: s.Epoch, Statuses: statuses})
	if err != nil {
		return fmt.Errorf("reporting to the job-queue: %w", err)
	}

	s.reportAt = now.Add(pollInterval)
	if due := resp.GetNextDue(); due != nil && due.AsDuration() < pollInterval {
		s.reportAt = now.Add(due.AsDuration())
	}
	if resp.GetDemandChanged() {
		s.matchAt = now
	}
	for _, taskID := range resp.GetEnded() {
		if holding, ok := s.open[taskID]; ok {
			delete(s.open, taskID)
			s.usage.Remove(holding)
			s.appetite.released(holding.Job)
		}
	}

	for _, task := range resp.GetKills() {
		if _, ok := s.open[task.GetTaskId()]; !ok {
			s.strays.killed(task, now)
		}
	}

	calls := &controlv1.Calls{Kills: append(resp.GetKills(), s.strays.next(now)...), Reconciles: resp.GetReconciles()}
	for _, status := range statuses {
		if status.GetState() == controlv1.MesosState_MESOS_STATE_ERROR {
			s.appetite.forgetRefusals() // its room went back under its ACCEPT's filter
		}
		if len(status.GetUuid()) > 0 {
			calls.Acknowledgements = append(calls.Acknowledgements, &controlv1.Acknowledgement{
				Task: &controlv1.TaskRef{TaskId: status.GetTaskId(), AgentId: status.GetAgentId()},
				Uuid: status.GetUuid(),
			})
		}
	}
	return s.send(calls)
}
