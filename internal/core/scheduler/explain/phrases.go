package explain

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// clauses is such as "3 of 5 agents fail rack in [a]; the others lack memory".
func (in *inquiry) clauses(groups []group) string {
	var clauses []string
	left := in.state.Size()
	for i, g := range groups {
		left -= g.agents.Count()
		clauses = append(clauses, in.clause(g, i > 0 && left == 0))
	}
	return strings.Join(clauses, "; ")
}

// clause is a group's verdict with its subject. If the group is all the rest of the agents, it needs no number.
func (in *inquiry) clause(g group, rest bool) string {
	count, all := g.agents.Count(), in.state.Size()
	var subject string
	switch {
	case all == 1:
		subject = "the only agent"
	case count == all:
		subject = fmt.Sprintf("all %d agents", all)
	case rest && count == 1:
		subject = "the other"
	case rest:
		subject = "the others"
	default:
		subject = fmt.Sprintf("%d of %d agents", count, all)
	}
	return subject + " " + in.verdict(g)
}

var singular = map[string]string{"fail": "fails", "lack": "lacks", "have": "has", "are": "is"}

// verdict agrees in number with the group.
func (in *inquiry) verdict(g group) string {
	verb, rest, _ := strings.Cut(in.predicate(g.Reason), " ")
	if g.agents.Count() == 1 {
		verb = singular[verb]
	}
	return verb + " " + rest
}

func (in *inquiry) predicate(reason cluster.Reason) string {
	switch t := in.task; reason.Kind {
	case cluster.Remote:
		return "are outside the master's region, from which Mesos makes Tender no offers"
	case cluster.FailsConstraint:
		return "fail " + describe(&t.Constraints[reason.Index])
	case cluster.LacksAttribute:
		return "lack the attribute " + t.Caps[reason.Index].Attribute
	case cluster.LacksFixedPort:
		return fmt.Sprintf("lack port %d", t.FixedPorts[reason.Index])
	case cluster.TooSmall:
		return "are too small for " + in.needs(reason.Resource)
	case cluster.Inactive:
		return "are disconnected or deactivated"
	case cluster.Cordoned:
		return "are cordoned"
	case cluster.Quarantined:
		return "are resting after repeated failures"
	case cluster.NearMaintenance:
		if t.Timeout == 0 {
			return "have maintenance, which bars tasks without a timeout"
		}
		return "have maintenance before the task's timeout would end"
	case cluster.AtCap:
		return fmt.Sprintf("are at the job's max_per of %d for %s", t.Caps[reason.Index].Max, t.Caps[reason.Index].Attribute)
	case cluster.FailsPreference:
		p := &t.Preferences[reason.Index]
		return fmt.Sprintf("fail the preference %s, which gives way in %s", describe(&p.Constraint), Roughly(p.Wait-t.Waited))
	case cluster.HeldByOthers:
		return "lack " + reason.Resource.Noun() + " beside other frameworks' tasks"
	case cluster.PortInUse:
		return fmt.Sprintf("have port %d in use", t.FixedPorts[reason.Index])
	case cluster.TooLittleFree:
		return "lack " + reason.Resource.Noun()
	case cluster.Reserved:
		return fmt.Sprintf("are kept for job %d, which is first in line", reason.Index)
	default:
		return "have room"
	}
}

func (in *inquiry) needs(name resources.Name) string { return name.Phrase(in.task.Load().Of(name)) }

// describe writes a constraint much as a job file has it, cut short if it is long.
func describe(c *cluster.Constraint) string {
	operator, operand := "in", "["+strings.Join(c.In, ", ")+"]"
	if len(c.NotIn) > 0 {
		operator, operand = "not_in", "["+strings.Join(c.NotIn, ", ")+"]"
	} else if c.Like != "" {
		operator, operand = "like", c.Like
	}
	if short := fmt.Sprintf("%.60s", operand); short != operand {
		operand = short + "…"
	}
	if c.OrMore {
		operand += " or more"
	}
	return c.Attribute + " " + operator + " " + operand
}

// Roughly rounds a wait up, to seconds, minutes or hours.
func Roughly(wait time.Duration) string {
	switch {
	case wait <= 2*time.Minute:
		return fmt.Sprintf("%.0f s", math.Ceil(wait.Seconds()))
	case wait <= 2*time.Hour:
		return fmt.Sprintf("%.0f min", math.Ceil(wait.Minutes()))
	default:
		return fmt.Sprintf("%.0f h", math.Ceil(wait.Hours()))
	}
}
