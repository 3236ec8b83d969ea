package matcher

import (
	"fmt"
	"regexp"
	"slices"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/resources"
)

// Shape is what decides where a task fits.
type Shape struct {
	Amounts resources.Amounts
	Ports   int
	Filters []Filter
	Spreads []Spread
}

// Filter admits agents by one attribute. It has one of In, NotIn and Like.
type Filter struct {
	Attribute string
	In, NotIn []string
	Like      *regexp.Regexp
}

// Spread caps how many of a job's tasks share a value of an attribute.
type Spread struct {
	Attribute string
	Max       int
}

// ShapeFromProto reads a shape as the job-queue sends it.
func ShapeFromProto(s *controlv1.Shape) (Shape, error) {
	shape := Shape{Amounts: resources.FromProto(s.GetAmounts()), Ports: int(s.GetPorts())}
	for _, c := range s.GetConstraints() {
		if c.GetMaxPer() > 0 {
			shape.Spreads = append(shape.Spreads, Spread{c.GetAttribute(), int(c.GetMaxPer())})
			continue
		}
		filter := Filter{Attribute: c.GetAttribute(), In: c.GetIn(), NotIn: c.GetNotIn()}
		if c.GetLike() != "" {
			var err error
			if filter.Like, err = regexp.Compile(c.GetLike()); err != nil {
				return Shape{}, fmt.Errorf("constraint on %s: %w", c.GetAttribute(), err)
			}
			filter.Like.Longest()
		}
		shape.Filters = append(shape.Filters, filter)
	}
	return shape, nil
}

func (s Shape) admits(agent Agent) bool {
	return !slices.ContainsFunc(s.Filters, func(f Filter) bool { return !f.admits(agent) })
}

func (f Filter) admits(agent Agent) bool {
	switch {
	case len(f.NotIn) > 0:
		return !agent.has(f.Attribute, func(a Attribute) bool { return slices.ContainsFunc(f.NotIn, a.is) })
	case f.Like != nil:
		return agent.has(f.Attribute, func(a Attribute) bool { return slices.Equal(f.Like.FindStringIndex(a.Text), []int{0, len(a.Text)}) })
	default:
		return agent.has(f.Attribute, func(a Attribute) bool { return slices.ContainsFunc(f.In, a.is) })
	}
}

// tally counts one job's tasks by the values that its spreads cap. A nil tally
// allows everything.
type tally struct {
	spreads []Spread
	counts  map[spreadValue]int
}

type spreadValue struct {
	spread int
	value  string
}

func (t *tally) allows(agent Agent) bool {
	if t == nil {
		return true
	}
	for i, spread := range t.spreads {
		if value, ok := agent.text(spread.Attribute); !ok || t.counts[spreadValue{i, value}] >= spread.Max {
			return false
		}
	}
	return true
}

func (t *tally) add(agent Agent, tasks int) {
	if t == nil {
		return
	}
	for i, spread := range t.spreads {
		if value, ok := agent.text(spread.Attribute); ok {
			t.counts[spreadValue{i, value}] += tasks
		}
	}
}
