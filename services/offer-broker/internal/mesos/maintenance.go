package mesos

import (
	"net"
	"strings"
	"time"

	mesosv1 "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/maintenance"
	"google.golang.org/protobuf/types/known/timestamppb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// machine is how Mesos ties a window to agents: both parts must match.
type machine struct{ hostname, ip string }

func machineAt(hostname, address string) machine {
	ip, _, _ := net.SplitHostPort(address) // without an address, it matches no window
	return machine{strings.ToLower(hostname), ip}
}

func windows(schedule maintenance.Schedule) map[machine]*tenderv1.Maintenance {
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
