package mesos

import (
	"net"
	"strings"
	"time"

	mesosv1 "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/maintenance"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"
	"google.golang.org/protobuf/types/known/timestamppb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// inverseOfferRefusal is how long Mesos should wait before it asks about an agent again.
const inverseOfferRefusal = time.Hour

// acceptInverseOffers agrees to maintenance. Mesos does the same whatever the answer, but operators
// wait for one, and Tender never needs maintenance put off: it replaces what is lost.
func (s *Subscription) acceptInverseOffers(asked []mesosv1.InverseOffer) error {
	if len(asked) == 0 {
		return nil
	}
	accept := &scheduler.Call_AcceptInverseOffers{Filters: &mesosv1.Filters{RefuseSeconds: new(inverseOfferRefusal.Seconds())}}
	for _, offer := range asked {
		accept.InverseOfferIDs = append(accept.InverseOfferIDs, offer.OfferID)
	}
	return s.callAll(s.replies, []*scheduler.Call{{Type: scheduler.Call_ACCEPT_INVERSE_OFFERS, AcceptInverseOffers: accept}})
}

// machine is how Mesos ties a window to agents: both parts must match.
type machine struct{ hostname, ip string }

func machineAt(hostname, address string) machine {
	ip, _, _ := net.SplitHostPort(address) // without an address, it matches no window
	return machine{strings.ToLower(hostname), ip}
}

func windowsByMachine(schedule maintenance.Schedule) map[machine]*tenderv1.Maintenance {
	byMachine := map[machine]*tenderv1.Maintenance{}
	for _, window := range schedule.Windows {
		for _, id := range window.MachineIDs {
			byMachine[machine{strings.ToLower(id.GetHostname()), id.GetIP()}] = translateUnavailability(&window.Unavailability)
		}
	}
	return byMachine
}

func translateUnavailability(away *mesosv1.Unavailability) *tenderv1.Maintenance {
	if away == nil {
		return nil
	}
	start := time.Unix(0, away.Start.Nanoseconds)
	out := &tenderv1.Maintenance{Start: timestamppb.New(start)}
	if away.Duration != nil {
		out.End = timestamppb.New(start.Add(time.Duration(away.Duration.Nanoseconds)))
	}
	return out
}
