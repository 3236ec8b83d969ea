package cluster

import (
	"iter"
	"math"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

// portsName stands for a number of ports where a scalar is named.
const portsName resources.Name = "ports"

// Load is scalar resources and a number of ports.
type Load struct {
	Amounts resources.Amounts
	Ports   int
}

func loadFromProto(l *controlv1.Load) Load {
	return Load{resources.FromProto(l.GetAmounts()), int(l.GetPorts())}
}

func (l Load) proto() *controlv1.Load {
	return &controlv1.Load{Amounts: l.Amounts.Proto(), Ports: int32(l.Ports)}
}

// Plus is the sum.
func (l Load) Plus(m Load) Load { return Load{l.Amounts.Plus(m.Amounts), l.Ports + m.Ports} }

// Minus stops at zero.
func (l Load) Minus(m Load) Load { return Load{l.Amounts.Minus(m.Amounts), max(l.Ports-m.Ports, 0)} }

// Times is n such loads.
func (l Load) Times(n int) Load { return Load{l.Amounts.Times(n), l.Ports * n} }

// Fits is how many of need l holds.
func (l Load) Fits(need Load) int {
	fits := resources.Milli(math.MaxInt32)
	for name, amount := range need.all() {
		fits = min(fits, l.Of(name)/amount)
	}
	return int(fits)
}

// Covers is the part of need that l has, summed over the resources of need.
func (l Load) Covers(need Load) (parts float64) {
	for name, amount := range need.all() {
		parts += float64(min(l.Of(name), amount)) / float64(amount)
	}
	return parts
}

// Holds reports whether l has at least need of everything.
func (l Load) Holds(need Load) bool { return l.Ports >= need.Ports && l.Amounts.Holds(need.Amounts) }

// Lacks names the first resource of which l has less than need.
func (l Load) Lacks(need Load) (resources.Name, bool) {
	if name, lacks := l.Amounts.Lacks(need.Amounts); lacks {
		return name, true
	}
	return portsName, l.Ports < need.Ports
}

// all yields the resources that l has some of, in the order in which Lacks looks.
func (l Load) all() iter.Seq2[resources.Name, resources.Milli] {
	return func(yield func(resources.Name, resources.Milli) bool) {
		for name, amount := range l.Amounts.All() {
			if !yield(name, amount) {
				return
			}
		}
		if l.Ports > 0 {
			yield(portsName, l.Of(portsName))
		}
	}
}

// Of is the amount of one resource.
func (l Load) Of(name resources.Name) resources.Milli {
	if name == portsName {
		return resources.Round(float64(l.Ports))
	}
	return l.Amounts.Of(name)
}
