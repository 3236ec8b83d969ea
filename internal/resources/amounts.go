// Package resources counts a machine's resources in integers, so that sums are
// exact and agree with Mesos's own.
package resources

import (
	"math"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
)

// Milli is an amount in thousandths, which is all the precision that Mesos keeps.
type Milli int64

// Unlimited is more than any cluster has.
const Unlimited Milli = math.MaxInt64

// Round converts an amount to the nearest thousandth, as Mesos does.
func Round(amount float64) Milli { return Milli(math.Round(amount * 1000)) }

// Float is the amount as Mesos writes it.
func (m Milli) Float() float64 { return float64(m) / 1000 }

// Amounts is a bundle of resources. Memory and Disk are thousandths of a MiB.
type Amounts struct {
	CPUs, Memory, Disk, GPUs Milli
}

// Plus returns a + b.
func (a Amounts) Plus(b Amounts) Amounts {
	return Amounts{a.CPUs + b.CPUs, a.Memory + b.Memory, a.Disk + b.Disk, a.GPUs + b.GPUs}
}

// Minus returns a − b.
func (a Amounts) Minus(b Amounts) Amounts {
	return Amounts{a.CPUs - b.CPUs, a.Memory - b.Memory, a.Disk - b.Disk, a.GPUs - b.GPUs}
}

// Holds reports whether a has at least as much of everything as b.
func (a Amounts) Holds(b Amounts) bool {
	return a.CPUs >= b.CPUs && a.Memory >= b.Memory && a.Disk >= b.Disk && a.GPUs >= b.GPUs
}

// Proto is the form in which the services exchange amounts.
func (a Amounts) Proto() *controlv1.Amounts {
	return &controlv1.Amounts{Cpus: int64(a.CPUs), Memory: int64(a.Memory), Disk: int64(a.Disk), Gpus: int64(a.GPUs)}
}

// FromProto is the inverse of Proto.
func FromProto(a *controlv1.Amounts) Amounts {
	return Amounts{Milli(a.GetCpus()), Milli(a.GetMemory()), Milli(a.GetDisk()), Milli(a.GetGpus())}
}
