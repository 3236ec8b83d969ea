package mesos

import (
	"slices"

	mesosv1 "github.com/mesos/mesos-go/api/v1/lib"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/resources"
)

const portsName = "ports"

// plain rules out volumes, extra disks and what Mesos may take back.
func plain(r mesosv1.Resource) bool {
	return r.Disk == nil && r.Revocable == nil && r.Shared == nil && r.ProviderID == nil
}

// scalarOf is the field of a that counts the named resource, or nil.
func scalarOf(a *resources.Amounts, name string) *resources.Milli {
	switch name {
	case "cpus":
		return &a.CPUs
	case "mem":
		return &a.Memory
	case "disk":
		return &a.Disk
	case "gpus":
		return &a.GPUs
	default:
		return nil
	}
}

// sum adds up what tasks can use of an offer.
func sum(offered []mesosv1.Resource) (amounts resources.Amounts, ports []*controlv1.Range) {
	for _, r := range offered {
		if scalar := scalarOf(&amounts, r.Name); scalar != nil && plain(r) {
			*scalar += resources.Round(r.GetScalar().GetValue())
		} else if r.Name == portsName && plain(r) {
			for _, span := range r.GetRanges().GetRange() {
				ports = append(ports, &controlv1.Range{Begin: int64(span.Begin), End: int64(span.End)})
			}
		}
	}
	return amounts, ports
}

// pool is what is left of an ACCEPT's offers.
type pool []part

type part struct {
	offered mesosv1.Resource
	left    resources.Milli
}

// newPool puts reserved resources first, since no other framework could use them.
func newPool(offered []mesosv1.Resource) pool {
	var reserved, unreserved pool
	for _, r := range offered {
		p := part{r, resources.Round(r.GetScalar().GetValue())}
		switch {
		case !plain(r):
		case r.GetRole() != "*":
			reserved = append(reserved, p)
		default:
			unreserved = append(unreserved, p)
		}
	}
	return append(reserved, unreserved...)
}

// take copies offered resources, with their reservations, and changes only amounts.
func (p pool) take(need resources.Amounts, ports []int32) []mesosv1.Resource {
	var taken []mesosv1.Resource
	for i := range p {
		r := p[i].offered
		if scalar := scalarOf(&need, r.Name); scalar != nil && min(*scalar, p[i].left) > 0 {
			amount := min(*scalar, p[i].left)
			*scalar -= amount
			p[i].left -= amount
			r.Scalar = &mesosv1.Value_Scalar{Value: amount.Float()}
			taken = append(taken, r)
		} else if held := portsIn(r, ports); len(held) > 0 {
			r.Ranges = &mesosv1.Value_Ranges{Range: held}
			taken = append(taken, r)
		}
	}
	return taken
}

func portsIn(r mesosv1.Resource, ports []int32) (held []mesosv1.Value_Range) {
	for _, port := range ports {
		n := uint64(port)
		holds := func(span mesosv1.Value_Range) bool { return span.Begin <= n && n <= span.End }
		if r.Name == portsName && slices.ContainsFunc(r.GetRanges().GetRange(), holds) {
			held = append(held, mesosv1.Value_Range{Begin: n, End: n})
		}
	}
	return held
}
