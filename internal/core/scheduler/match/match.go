// Package match decides which waiting tasks go on which offers. A round changes none of its input.
//
// The waiting tasks of one queue, owner and shape form a line. A round repeatedly takes the queue that
// goes next (queue_order.go), takes the first task of that queue's lines (line.go), and places it on
// the best offers that hold it (candidates.go). If a task does not fit, no task of its line does, nor of a
// larger line of its family (family.go). So a round costs what it places plus the number of families, however
// much waits in them. In time, an agent is reserved for the first task that does not fit (reservation.go), and others may only backfill there.
// A gang's tasks are placed together (gang.go). A task that may preempt gets victims (victims.go), and what they free is kept for it (nomination.go).
package match

import (
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// Match decides one round.
func Match(in Input) Plan { return newRound(in).decide() }

// Input is everything that a round decides from.
type Input struct {
	Now    time.Time
	Policy Policy
	Demand
	Offers  []Offer
	Cluster *cluster.State
	// RoleLimits are the quotas of Mesos.
	RoleLimits []*controlv1.RoleLimit
	// Reservations are those of the last round's Plan.
	Reservations Reservations
	// Limit is the most tasks to place.
	Limit int
}

// Plan is a round's decision. Every offer is in exactly one of Accepts, Declines,
// Held, Released and Kept.
type Plan struct {
	Accepts  []Accept
	Declines []OfferID
	// Held offers are those of reserved agents. They are for later rounds.
	Held []OfferID
	// Released offers have been held for long enough. Decline them, but only for a moment.
	Released []OfferID
	// Kept offers were not reached before the Limit. They are for another round, at once.
	Kept []OfferID
	// Evictions must be stored, and then their attempts killed.
	Evictions []Eviction
	// Waits says why each line that had a turn was left. The lines that those ruled out have none.
	Waits []Wait
	// Shallow lines ran out of known tasks while they still fitted. The unknown ones may
	// rank above what was placed instead, so read further along these lines and match again.
	Shallow      []LineID
	Reservations Reservations
	// WakeAt is when time alone will change the decision. Zero is never.
	WakeAt time.Time
}

// Eviction is an attempt that makes way for a job.
type Eviction struct {
	TaskID string
	For    lifecycle.JobID
}

// Accept is what to launch on all of one agent's offers for one role.
type Accept struct {
	AgentID, Hostname string
	Offers            []OfferID
	Placements        []Placement
	// Reserved is set if the agent is reserved, so that what is left over should be offered again at once.
	Reserved bool
}

// Placement is the resources for one task of a job.
type Placement struct {
	Line     *Line
	Job      lifecycle.JobID
	Priority int32
	// Ports ends with the shape's fixed ones.
	Ports []int32
	// Rank is its place in the order of the round's decisions, from 0.
	Rank int
	// Units is 1, unless the shape is elastic.
	Units int32
}

func (p Placement) amounts() resources.Amounts {
	amounts := p.Line.Shape.Amounts
	amounts.CPUs *= resources.Milli(p.Units)
	return amounts
}

// Holding is what the task holds once it is assigned. The job's id stands in for its command, and it is not Evictable.
func (p Placement) Holding(agentID string, now time.Time) cluster.Holding {
	shape := &p.Line.Shape
	return cluster.Holding{
		Job: p.Job, Queue: p.Line.Queue.Name, AgentID: agentID, Amounts: p.amounts(), Ports: p.Ports,
		Since: now, Timeout: shape.Timeout, Command: cluster.CommandID(p.Job),
		Owner: p.Line.Owner, Priority: p.Priority, Gang: shape.Gang,
	}
}

// Wait is why a line's first task was not placed.
type Wait struct {
	Line   *Line
	Reason Reason
	// Required has a bit for each of the task's preferences that had not yet given way.
	Required uint
	// Gang is the job that AwaitsOffers.
	Gang lifecycle.JobID
}

// Reason is a reason to wait.
type Reason int

// The reasons to wait.
const (
	NoOffer       Reason = iota // no offer holds it and meets its constraints
	ExpectsBetter               // a better agent than those offered has the resources free
	OverQuota                   // it would take its queue past its quota
	NotReached                  // the round came to its Limit first, or the line is Shallow
	// ExecutorOverQuota is NoOffer while the quota holds the task, but not a new executor for it.
	// An offer that is declined meanwhile may serve once the quota does.
	ExecutorOverQuota
	// AwaitsOffers is NoOffer for a gang that would fit if Mesos offered all that is free at once.
	AwaitsOffers
)
