package match

import (
	"time"

	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// Policy is an operator's settings. They bear the names of their flags.
type Policy struct {
	// GatherAfter is how long a job is first in line before an agent is reserved for it.
	GatherAfter time.Duration
	// GatherIdle is the share of the cluster that reservations may leave idle, in the long run, to keep a queue's jobs in order.
	GatherIdle float64
	// HalfLife is that of recent use. Zero counts none.
	HalfLife time.Duration
	// HoldOffers is how long a reserved agent's offers are held at a stretch.
	HoldOffers time.Duration
	// MaintenanceHorizon is how near maintenance must be to keep tasks off an agent.
	MaintenanceHorizon time.Duration
	cluster.QuarantinePolicy
}

// DefaultPolicy suits a cluster whose tasks take minutes.
var DefaultPolicy = Policy{
	GatherAfter:        30 * time.Second,
	GatherIdle:         0.03,
	HalfLife:           24 * time.Hour,
	HoldOffers:         30 * time.Second,
	MaintenanceHorizon: time.Hour,
	QuarantinePolicy:   cluster.QuarantinePolicy{RestFor: time.Minute, RestShare: 0.34},
}
