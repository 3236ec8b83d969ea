package mesos

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	mesosv1 "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/bundle"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

const (
	maxMessageBytes          = 1 << 10
	maxResultBytes           = 1 << 20
	maxFrameworkMessageBytes = 64 << 10
)

// translateEvent returns nil for an event that Tender has no use for.
func translateEvent(event *scheduler.Event) *controlv1.MesosEvent {
	var out controlv1.MesosEvent
	switch event.GetType() {
	case scheduler.Event_OFFERS:
		var offers controlv1.Offers
		for _, offer := range event.GetOffers().GetOffers() {
			offers.Offers = append(offers.Offers, translateOffer(&offer))
		}
		out.Event = &controlv1.MesosEvent_Offers{Offers: &offers}
	case scheduler.Event_RESCIND:
		out.Event = &controlv1.MesosEvent_Rescind{Rescind: &controlv1.Rescind{OfferId: event.GetRescind().GetOfferID().Value}}
	case scheduler.Event_UPDATE:
		out.Event = &controlv1.MesosEvent_Status{Status: translateStatus(event.GetUpdate().GetStatus())}
	case scheduler.Event_FAILURE:
		out.Event = &controlv1.MesosEvent_Failure{Failure: &controlv1.Failure{
			AgentId:    event.GetFailure().GetAgentID().GetValue(),
			ExecutorId: event.GetFailure().GetExecutorID().GetValue(),
			WaitStatus: event.GetFailure().Status,
		}}
	case scheduler.Event_MESSAGE:
		m := event.GetMessage()
		if len(m.GetData()) > maxFrameworkMessageBytes {
			return nil
		}
		out.Event = &controlv1.MesosEvent_Message{Message: &controlv1.FrameworkMessage{
			Executor: &controlv1.ExecutorRef{ExecutorId: text(m.GetExecutorID().Value), AgentId: m.GetAgentID().Value}, Data: m.GetData(),
		}}
	default:
		return nil
	}
	return &out
}

func translateOffer(offer *mesosv1.Offer) *controlv1.Offer {
	amounts, ports := sum(offer.Resources)
	reserved, _ := sum(slices.DeleteFunc(slices.Clone(offer.Resources), func(r mesosv1.Resource) bool { return reservedFor(r) == unreserved }))
	agent := translateAgent(offer.AgentID.Value, offer.Hostname, offer.Attributes)
	agent.Maintenance = translateUnavailability(offer.Unavailability)
	return &controlv1.Offer{
		Id:       offer.ID.Value,
		Agent:    agent,
		Role:     offer.GetAllocationInfo().GetRole(),
		Amounts:  amounts.Proto(),
		Ports:    ports,
		Reserved: reserved.Proto(),
	}
}

func translateAgent(id, hostname string, attributes []mesosv1.Attribute) *controlv1.Agent {
	agent := &controlv1.Agent{Id: id, Hostname: text(hostname)}
	for _, attribute := range attributes {
		agent.Attributes = append(agent.Attributes, translateAttribute(attribute))
	}
	return agent
}

func translateAttribute(attribute mesosv1.Attribute) *controlv1.Attribute {
	out := &controlv1.Attribute{Name: text(attribute.Name), Text: text(attribute.GetText().GetValue())}
	cover := func(begin, end float64) {
		out.Numbers = append(out.Numbers, &controlv1.Range{Begin: int64(resources.Round(begin)), End: int64(resources.Round(end))})
	}
	if scalar := attribute.GetScalar(); scalar != nil {
		out.Text = strconv.FormatFloat(scalar.Value, 'f', -1, 64)
		cover(scalar.Value, scalar.Value)
	}
	if ranges := attribute.GetRanges(); ranges != nil {
		var spans []string
		for _, r := range ranges.Range {
			spans = append(spans, fmt.Sprintf("%d-%d", r.Begin, r.End))
			cover(float64(r.Begin), float64(r.End))
		}
		out.Text = "[" + strings.Join(spans, ",") + "]"
	}
	return out
}

func translateStatus(status mesosv1.TaskStatus) *controlv1.Status {
	message := status.GetMessage()
	out := &controlv1.Status{
		TaskId:  text(status.TaskID.Value),
		AgentId: status.GetAgentID().GetValue(),
		Message: text(message[:min(len(message), maxMessageBytes)]),
		Uuid:    status.UUID,
	}
	// The getters would give an absent state, reason or source a real one's name.
	if status.State != nil {
		out.State = controlv1.MesosState(controlv1.MesosState_value["MESOS_STATE_"+strings.TrimPrefix(status.State.String(), "TASK_")])
	}
	if status.Reason != nil {
		known := controlv1.MesosReason(controlv1.MesosReason_value["MESOS_"+status.Reason.String()])
		out.Reason = cmp.Or(known, controlv1.MesosReason_MESOS_REASON_UNRECOGNIZED)
	}
	if status.Source != nil {
		out.Source = controlv1.MesosSource(controlv1.MesosSource_value["MESOS_"+status.Source.String()])
	}
	if status.Timestamp != nil {
		out.Time = timestamppb.New(time.UnixMicro(int64(*status.Timestamp * 1e6)))
	}
	copyResult(status, out)
	return out
}

// text makes Mesos's strings, which may hold any bytes, fit Tender's, which may not.
func text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// copyResult passes on the data of a task's last status, if a shared executor sent it. The data
// from Docker's executor is no result, and holds the task's secrets.
func copyResult(status mesosv1.TaskStatus, out *controlv1.Status) {
	// A command's executor has the id of its task. A shared one need not name itself.
	if status.GetExecutorID().GetValue() == status.TaskID.Value {
		return
	}
	out.ExecutorId = text(status.GetExecutorID().GetValue())
	out.Busy = busyTime(status.GetLabels().GetLabels())
	bundled := lifecycle.BundleSize(out.GetTaskId())
	switch state := status.GetState(); {
	case bundled > 0 && len(status.Data) <= bundle.MaxStatusBytes:
		out.Result = status.Data
	case state != mesosv1.TASK_FINISHED && state != mesosv1.TASK_FAILED && state != mesosv1.TASK_KILLED:
	case len(status.Data) <= maxResultBytes:
		out.Result = status.Data
	case state == mesosv1.TASK_FINISHED:
		out.State = controlv1.MesosState_MESOS_STATE_FAILED
		out.Message = fmt.Sprintf("the result is %d bytes, and the limit is %d", len(status.Data), maxResultBytes)
	}
}

// busyTime is nil unless a label gives it, as a time that a task could take.
func busyTime(labels []mesosv1.Label) *durationpb.Duration {
	for _, label := range labels {
		if label.Key == bundle.BusyLabel {
			if busy, err := time.ParseDuration(label.GetValue() + "s"); err == nil && busy >= 0 {
				return durationpb.New(busy)
			}
		}
	}
	return nil
}
