// Package sampler asks the agents what open attempts use, and stores the most that it has seen. Mesos's statuses do not tell.
package sampler

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

const (
	// Interval is the time between batches, each of which asks agentsPerBatch agents.
	Interval       = 5 * time.Second
	agentsPerBatch = 100
	askedAtOnce    = 16
	answerWithin   = 2 * time.Second
)

// Sampler goes round the agents that run Tender's tasks.
type Sampler struct {
	Store  *store.Store
	Broker controlv1.BrokerServiceClient

	next int // among those agents
}

// SampleSome passes over an agent that does not answer.
func (s *Sampler) SampleSome(ctx context.Context) (more bool, _ error) {
	var view store.View
	if err := s.Store.Read(ctx, func(q *db.Queries) (err error) {
		view, err = s.Store.View(ctx, q)
		return err
	}); err != nil {
		return false, err
	}
	agents := slices.DeleteFunc(slices.Clone(view.GetAgents()), func(a *controlv1.AgentView) bool { return a.GetTasks() == 0 })
	if s.next >= len(agents) {
		s.next = 0
	}
	agents = agents[s.next:min(len(agents), s.next+agentsPerBatch)]
	s.next += len(agents)

	replies := make([]*controlv1.ReadUsageResponse, len(agents))
	var group errgroup.Group
	group.SetLimit(askedAtOnce)
	for i, a := range agents {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, answerWithin)
			defer cancel()
			replies[i], _ = s.Broker.ReadUsage(ctx, &controlv1.ReadUsageRequest{FrameworkId: view.GetSubscribed().GetFrameworkId(), AgentId: a.GetAgent().GetId()})
			return nil
		})
	}
	_ = group.Wait() // Its functions return none.

	var p db.LiveTaskNoteUsageParams
	for _, e := range slices.Concat(store.Each(replies, (*controlv1.ReadUsageResponse).GetExecutors)...) {
		if id, isCommand := lifecycle.ParseAttemptID(e.GetExecutorId()); isCommand {
			p.JobID, p.Index, p.Attempt = append(p.JobID, int64(id.Job)), append(p.Index, id.Index), append(p.Attempt, id.Number)
			p.Memory, p.CpuTime = append(p.Memory, e.GetMemoryBytes()), append(p.CpuTime, e.GetCpuTime().AsDuration())
		}
	}
	if len(p.JobID) == 0 {
		return false, nil
	}
	return false, s.Store.Write(ctx, func(w *store.Writer) error { return w.LiveTaskNoteUsage(ctx, p) })
}
