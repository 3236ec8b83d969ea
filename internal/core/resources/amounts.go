// Package resources counts a machine's resources in integers, so that sums are
// exact and agree with Mesos's own.
package resources

import (
	"iter"
	"maps"
	"math"
	"slices"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Milli is an amount in thousandths, which is all the precision that Mesos keeps.
type Milli int64

// Unlimited is more than any cluster has.
const Unlimited Milli = math.MaxInt64

// Round converts an amount to the nearest thousandth, as Mesos does.
func Round(amount float64) Milli { return Milli(math.Round(amount * 1000)) }

// Float is the amount as Mesos writes it.
func (m Milli) Float() float64 { return float64(m) / 1000 }

// Name is a scalar resource's name in Mesos.
type Name string

// The scalars that Mesos defines. Any other is custom.
const (
	CPUs   Name = "cpus"
	Memory Name = "mem"
	Disk   Name = "disk"
	GPUs   Name = "gpus"
)

// Amounts is a bundle of scalars. Memory and Disk are thousandths of a MiB.
type Amounts struct {
	CPUs, Memory, Disk, GPUs Milli
	// Custom is shared between copies, and so is never changed.
	Custom map[Name]Milli
}

// Only is a bundle of one scalar.
func Only(name Name, amount Milli) Amounts {
	var a Amounts
	if field := a.field(name); field != nil {
		*field = amount
	} else {
		a.Custom = map[Name]Milli{name: amount}
	}
	return a
}

// Of is how much there is of one scalar.
func (a Amounts) Of(name Name) Milli {
	if field := a.field(name); field != nil {
		return *field
	}
	return a.Custom[name]
}

func (a *Amounts) field(name Name) *Milli {
	switch name {
	case CPUs:
		return &a.CPUs
	case Memory:
		return &a.Memory
	case Disk:
		return &a.Disk
	case GPUs:
		return &a.GPUs
	default:
		return nil
	}
}

// All yields the scalars of which there is some, always in the same order.
func (a Amounts) All() iter.Seq2[Name, Milli] {
	return func(yield func(Name, Milli) bool) {
		some := func(name Name, amount Milli) bool { return amount <= 0 || yield(name, amount) }
		if some(CPUs, a.CPUs) && some(Memory, a.Memory) && some(Disk, a.Disk) && some(GPUs, a.GPUs) && len(a.Custom) > 0 {
			for _, name := range slices.Sorted(maps.Keys(a.Custom)) {
				if !some(name, a.Custom[name]) {
					return
				}
			}
		}
	}
}

// Plus returns a + b.
func (a Amounts) Plus(b Amounts) Amounts {
	return Amounts{a.CPUs + b.CPUs, a.Memory + b.Memory, a.Disk + b.Disk, a.GPUs + b.GPUs, combine(a.Custom, b.Custom, plus)}
}

// Minus returns a − b, with no scalar below 0.
func (a Amounts) Minus(b Amounts) Amounts {
	return Amounts{minus(a.CPUs, b.CPUs), minus(a.Memory, b.Memory), minus(a.Disk, b.Disk), minus(a.GPUs, b.GPUs), combine(a.Custom, b.Custom, minus)}
}

// Times returns n × a.
func (a Amounts) Times(n int) Amounts {
	times := func(x, y Milli) Milli { return x + y*Milli(n) }
	return Amounts{times(0, a.CPUs), times(0, a.Memory), times(0, a.Disk), times(0, a.GPUs), combine(nil, a.Custom, times)}
}

// Max returns the larger of a and b for each scalar.
func (a Amounts) Max(b Amounts) Amounts {
	return Amounts{max(a.CPUs, b.CPUs), max(a.Memory, b.Memory), max(a.Disk, b.Disk), max(a.GPUs, b.GPUs), combine(a.Custom, b.Custom, larger)}
}

func plus(x, y Milli) Milli   { return x + y }
func minus(x, y Milli) Milli  { return max(x-y, 0) }
func larger(x, y Milli) Milli { return max(x, y) }

// combine needs an op that leaves x alone when y is 0.
func combine(a, b map[Name]Milli, op func(x, y Milli) Milli) map[Name]Milli {
	if len(b) == 0 {
		return a
	}
	c := map[Name]Milli{}
	maps.Copy(c, a)
	for name, amount := range b {
		c[name] = op(a[name], amount)
	}
	maps.DeleteFunc(c, func(_ Name, amount Milli) bool { return amount == 0 })
	return c
}

// Holds reports whether a has at least as much of everything as b.
func (a Amounts) Holds(b Amounts) bool {
	if a.CPUs < b.CPUs || a.Memory < b.Memory || a.Disk < b.Disk || a.GPUs < b.GPUs {
		return false
	}
	if len(b.Custom) == 0 { // as ranging over no map takes longer than all the rest
		return true
	}
	for name, amount := range b.Custom {
		if a.Custom[name] < amount {
			return false
		}
	}
	return true
}

// Lacks names the first scalar of which a has less than need.
func (a Amounts) Lacks(need Amounts) (Name, bool) {
	if a.Holds(need) {
		return "", false
	}
	for name, amount := range need.All() {
		if a.Of(name) < amount {
			return name, true
		}
	}
	return "", false
}

// Share is the largest part that a takes of any scalar that total has.
func (a Amounts) Share(total Amounts) float64 {
	share := 0.0
	for name, amount := range a.All() {
		if all := total.Of(name); all > 0 {
			share = max(share, float64(amount)/float64(all))
		}
	}
	return share
}

// Proto is the form in which the services exchange amounts.
func (a Amounts) Proto() *controlv1.Amounts {
	return &controlv1.Amounts{
		Cpus: int64(a.CPUs), Memory: int64(a.Memory), Disk: int64(a.Disk), Gpus: int64(a.GPUs), Custom: convert[string, int64](a.Custom),
	}
}

// FromProto is the inverse of Proto.
func FromProto(a *controlv1.Amounts) Amounts {
	return Amounts{Milli(a.GetCpus()), Milli(a.GetMemory()), Milli(a.GetDisk()), Milli(a.GetGpus()), convert[Name, Milli](a.GetCustom())}
}

// FromQuantities rounds the amounts that the public API reports.
func FromQuantities(q *tenderv1.Quantities) Amounts {
	a := Amounts{CPUs: Round(q.GetCpus()), Memory: Round(q.GetMemoryMib()), Disk: Round(q.GetDiskMib()), GPUs: Round(q.GetGpus())}
	for name, amount := range q.GetCustom() {
		a = a.Plus(Only(Name(name), Round(amount)))
	}
	return a
}

func convert[K2 ~string, V2 ~int64, K ~string, V ~int64](from map[K]V) map[K2]V2 {
	if len(from) == 0 {
		return nil
	}
	to := make(map[K2]V2, len(from))
	for name, amount := range from {
		to[K2(name)] = V2(amount)
	}
	return to
}
