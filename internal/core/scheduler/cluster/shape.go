package cluster

import (
	"slices"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

// Shape is the part of a job's spec that decides where its tasks fit.
type Shape struct {
	Amounts resources.Amounts
	// Ports is how many it needs besides FixedPorts.
	Ports       int
	FixedPorts  []int32
	Constraints []Constraint
	Caps        []Cap
	Preferences []Preference
	// Spread is set if the job's tasks should keep apart.
	Spread bool
	// Timeout is zero if it has none.
	Timeout  time.Duration
	Executor Executor
	// Elastic is set if a job's tasks are units of cpus, of which a placement takes all that fit.
	Elastic bool
	// Gang is how many tasks must start together, or 0.
	Gang int
}

// Together is how many tasks start at once.
func (s *Shape) Together() int { return max(s.Gang, 1) }

// Whole is what they need together.
func (s *Shape) Whole() resources.Amounts { return s.Amounts.Times(s.Together()) }

// FitsIn is how many tasks of this shape one agent's resources hold, going by amounts alone.
func (s *Shape) FitsIn(free Load) int {
	if len(s.FixedPorts) > 0 {
		return min(free.Fits(s.Load()), 1)
	}
	return free.Fits(s.Load())
}

// Load is what a task of this shape needs of an idle agent, and so includes its executor.
func (s *Shape) Load() Load { return s.Need(true) }

// Need is what a task of this shape needs, with or without a new shared executor.
func (s *Shape) Need(withExecutor bool) Load {
	load := Load{s.Amounts, s.Ports + len(s.FixedPorts)}
	if withExecutor && s.Executor.Key != "" {
		load.Amounts = load.Amounts.Plus(s.Executor.Amounts)
	}
	return load
}

// NeedsAnyOf reports whether one of the ports is among the shape's fixed ones.
func (s *Shape) NeedsAnyOf(ports []int32) bool {
	return slices.ContainsFunc(s.FixedPorts, func(port int32) bool { return slices.Contains(ports, port) })
}

// ShapeFromProto reads a shape as the job-queue sends it.
func ShapeFromProto(s *controlv1.Shape) Shape {
	shape := Shape{
		Amounts: resources.FromProto(s.GetAmounts()), Ports: int(s.GetPorts()), FixedPorts: s.GetFixedPorts(),
		Spread: s.GetSpread(), Timeout: s.GetTimeout().AsDuration(), Elastic: s.GetElastic(), Gang: int(s.GetGang()),
		Executor: ExecutorFromProto(s.GetExecutor()),
	}
	for _, c := range s.GetConstraints() {
		if c.GetMaxPer() > 0 {
			shape.Caps = append(shape.Caps, Cap{c.GetAttribute(), int(c.GetMaxPer())})
			continue
		}
		constraint := constraintOf(c)
		constraint.OrMore = c.GetOrMore()
		shape.Constraints = append(shape.Constraints, constraint)
	}
	for _, p := range s.GetPreferences() {
		shape.Preferences = append(shape.Preferences, Preference{constraintOf(p), p.GetWait().AsDuration()})
	}
	return shape
}
