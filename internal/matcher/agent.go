package matcher

import (
	"slices"
	"strconv"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/resources"
)

// Agent is a machine of the cluster.
type Agent struct {
	ID, Hostname string
	// Attributes include the hostname.
	Attributes []Attribute
}

// Attribute is a fact about an agent.
type Attribute struct {
	Name, Text string
	// Numbers is what a number or ranges cover. Mesos reads 01 and 22.10 as numbers,
	// and their text is lost.
	Numbers []Span
}

// Span is the numbers from Begin to End, both included.
type Span struct {
	Begin, End resources.Milli
}

// AgentFromProto reads an agent as the offer-broker sends it.
func AgentFromProto(a *controlv1.Agent) Agent {
	agent := Agent{ID: a.GetId(), Hostname: a.GetHostname(), Attributes: []Attribute{{Name: "hostname", Text: a.GetHostname()}}}
	for _, attribute := range a.GetAttributes() {
		var numbers []Span
		for _, r := range attribute.GetNumbers() {
			numbers = append(numbers, Span{resources.Milli(r.GetBegin()), resources.Milli(r.GetEnd())})
		}
		agent.Attributes = append(agent.Attributes, Attribute{attribute.GetName(), attribute.GetText(), numbers})
	}
	return agent
}

// has reports whether any of the agent's attributes of that name passes test.
func (a Agent) has(name string, test func(Attribute) bool) bool {
	return slices.ContainsFunc(a.Attributes, func(attribute Attribute) bool { return attribute.Name == name && test(attribute) })
}

// text is that of the agent's first attribute of that name.
func (a Agent) text(name string) (text string, ok bool) {
	ok = a.has(name, func(attribute Attribute) bool {
		text = attribute.Text
		return true
	})
	return text, ok
}

// is compares text as text, and a number as a number.
func (a Attribute) is(value string) bool {
	if value == a.Text || len(a.Numbers) == 0 {
		return value == a.Text
	}
	number, err := strconv.ParseFloat(value, 64)
	n := resources.Round(number)
	return err == nil && slices.ContainsFunc(a.Numbers, func(s Span) bool { return s.Begin <= n && n <= s.End })
}
