package cli

import (
	"errors"
	"regexp"
	"strings"

	"google.golang.org/protobuf/types/known/durationpb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// addPlaceFlags defines the flags that say where tasks run.
func addPlaceFlags(e *specFlags) {
	constrain := func(s spec, c *tenderv1.Constraint) { s.Constraints = append(s.Constraints, c) }
	addEdit(e, "constraint", "a `rule` that agents must pass: rack=a,b or rack!=a,b or 'hostname~gpu.*'; repeatable", asRule, constrain)
	addEdit(e, "max-per", "a cap on tasks for each value, as `ATTRIBUTE=NUMBER`; repeatable", asMaxPer, constrain)

	// --prefer-wait holds for preferences on either side of it.
	var wait *durationpb.Duration
	addEdit(e, "prefer", "a `rule` like --constraint's that gives way; repeatable", asRule, func(s spec, c *tenderv1.Constraint) {
		s.Preferences = append(s.Preferences, &tenderv1.Preference{Attribute: c.Attribute, In: c.In, NotIn: c.NotIn, Like: c.Like, Wait: wait})
	})
	addEdit(e, "prefer-wait", "the `duration` after which preferences give way (default 10s)", asDuration, func(s spec, v *durationpb.Duration) {
		wait = v
		for _, preference := range s.Preferences {
			preference.Wait = v
		}
	})
	addEnumEdit(e, "placement", "the `way` to lay tasks over agents", func(s spec, v tenderv1.Placement) { s.Placement = v })
}

var rulePattern = regexp.MustCompile(`^\s*([^=!~<>\s]+)\s*(==?|!=|~)\s*([^=~\s].*?)\s*$`)

func asRule(text string) (*tenderv1.Constraint, error) {
	text, err := asText(text)
	if err != nil {
		return nil, err
	}
	parts := rulePattern.FindStringSubmatch(text)
	if parts == nil {
		return nil, errors.New("must be ATTRIBUTE=VALUE,... or ATTRIBUTE!=VALUE,... or ATTRIBUTE~REGEXP")
	}
	rule, values := &tenderv1.Constraint{Attribute: parts[1]}, strings.Split(parts[3], ",")
	for i, value := range values {
		values[i] = strings.TrimSpace(value)
	}
	switch parts[2] {
	case "~":
		rule.Like = parts[3]
	case "!=":
		rule.NotIn = values
	default:
		rule.In = values
	}
	return rule, nil
}

func asMaxPer(text string) (*tenderv1.Constraint, error) {
	p, err := asPair(text)
	n, _ := asInt(p.value)
	if err != nil || n < 1 {
		return nil, errors.New("must be an attribute and a number from 1, such as hostname=1")
	}
	return &tenderv1.Constraint{Attribute: p.key, MaxPer: n}, nil
}
