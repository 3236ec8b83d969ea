package mesos

import (
	"cmp"
	"context"
	"fmt"
	"time"

	mesosv1 "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/platform/tracing"
)

// Do makes a batch's calls, each once. After an error, what Mesos got is unknown,
// and the subscription must be closed.
func (s *Subscription) Do(batch *controlv1.Calls) error {
	for _, stage := range s.stages(batch) {
		if len(stage) == 0 {
			continue
		}
		// A span for each call would be a thousand for a round.
		_, span := s.tracer.Continue(s.ctx, batch.GetTraceParent(), "mesos", trace.WithSpanKind(trace.SpanKindClient))
		if span.IsRecording() {
			span.SetName("mesos " + stage[0].GetType().String())
			span.SetAttributes(attribute.Int("tender.mesos.calls", len(stage)))
		}
		err := s.callAll(s.calls, stage)
		if tracing.End(span, err); err != nil {
			return err
		}
	}
	return nil
}

func (s *Subscription) callAll(through *pipeline, stage []*scheduler.Call) error {
	framework := &mesosv1.FrameworkID{Value: s.Subscribed.GetFrameworkId()}
	for _, call := range stage {
		call.FrameworkID = framework
	}
	for len(stage) > 0 {
		began := time.Now()
		accepted, err := through.send(s.ctx, stage)
		took := time.Since(began)
		for _, call := range stage[:accepted] {
			s.meters.called(call.GetType(), took, nil)
		}
		if stage = stage[accepted:]; err != nil {
			s.meters.called(stage[0].GetType(), took, err)
			s.client.forgetLeader(s.ctx)
			return fmt.Errorf("master %s: %v: %w", s.master.Host, stage[0].GetType(), cmp.Or(context.Cause(s.ctx), err))
		}
	}
	return nil
}

// stages groups the calls that may overtake each other.
func (s *Subscription) stages(batch *controlv1.Calls) [][]*scheduler.Call {
	var suppress, answers, revive, kills, acknowledgements, reconcile, shutdowns []*scheduler.Call
	if roles := batch.GetSuppress(); len(roles) > 0 {
		suppress = append(suppress, calls.SuppressWith(roles))
	}
	refuse := calls.RefuseSeconds(batch.GetRefuse().AsDuration())
	for _, accept := range batch.GetAccepts() {
		ids, offered := s.answer(accept.GetOfferIds(), s.meters.used)
		launch := calls.OpLaunch(s.tasks.taskInfos(accept, offered)...)
		answers = append(answers, calls.Accept(calls.OfferOperations{launch}.WithOffers(ids...)).With(refuse))
	}
	if ids, _ := s.answer(batch.GetDeclines(), s.meters.declined); len(ids) > 0 {
		answers = append(answers, calls.Decline(ids...).With(refuse))
	}
	if roles := batch.GetRevive(); len(roles) > 0 {
		revive = append(revive, calls.ReviveWith(roles))
	}
	for _, task := range batch.GetKills() {
		kills = append(kills, calls.Kill(task.GetTaskId(), task.GetAgentId()))
		s.noteAsked(task)
	}
	for _, ack := range batch.GetAcknowledgements() {
		acknowledgements = append(acknowledgements, calls.Acknowledge(ack.GetTask().GetAgentId(), ack.GetTask().GetTaskId(), ack.GetUuid()))
	}
	if tasks := batch.GetReconciles(); len(tasks) > 0 {
		agents := make(map[string]string, len(tasks))
		for _, task := range tasks {
			agents[task.GetTaskId()] = task.GetAgentId()
			s.noteAsked(task)
		}
		reconcile = append(reconcile, calls.Reconcile(calls.ReconcileTasks(agents)))
	}
	if batch.GetReconcileAll() {
		reconcile = append(reconcile, calls.Reconcile())
	}
	stages := [][]*scheduler.Call{suppress, answers, revive, kills, acknowledgements, reconcile}
	stages = append(stages, messageStages(batch.GetMessages())...)
	for _, e := range batch.GetShutdowns() {
		delete(s.tasks.executors, e.GetExecutorId())
		shutdowns = append(shutdowns, calls.Shutdown(e.GetExecutorId(), e.GetAgentId()))
	}
	return append(stages, shutdowns)
}

// messageStages keeps the order of each executor's messages.
func messageStages(messages []*controlv1.FrameworkMessage) (stages [][]*scheduler.Call) {
	sent := map[string]int{}
	for _, m := range messages {
		id := m.GetExecutor().GetExecutorId()
		if sent[id] == len(stages) {
			stages = append(stages, nil)
		}
		stages[sent[id]] = append(stages[sent[id]], calls.Message(m.GetExecutor().GetAgentId(), id, m.GetData()))
		sent[id]++
	}
	return stages
}
