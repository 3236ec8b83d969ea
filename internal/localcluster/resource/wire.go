package resource

import (
	"errors"
	"fmt"
	"math"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
)

// maxScalar keeps sums of thousandths far from overflow.
const maxScalar = 1e12

// FromWire sums resources, which may be in either reservation format.
func FromWire(resources []mesos.Resource) (Set, error) {
	sum := Set{map[kind]amount{}}
	for _, r := range resources {
		k, a, err := decode(r)
		if err != nil {
			return Set{}, fmt.Errorf("resource %q: %w", r.Name, err)
		}
		have := sum.amounts[k]
		a = amount{have.thousandths + a.thousandths, have.ranges.plus(a.ranges)}
		if a.thousandths > 0 && len(a.ranges) > 0 {
			return Set{}, fmt.Errorf("resource %q is both a number and ranges", r.Name)
		}
		if !a.empty() {
			sum.amounts[k] = a
		}
	}
	return sum, nil
}

func decode(r mesos.Resource) (kind, amount, error) {
	k := kind{r.Name, r.GetRole()}
	dynamic := r.Reservation != nil
	for _, reservation := range r.Reservations {
		k.role = reservation.GetRole()
		dynamic = dynamic || reservation.GetType() != mesos.Resource_ReservationInfo_STATIC
	}
	switch {
	case dynamic || r.Disk != nil || r.Revocable != nil || r.Shared != nil || r.ProviderID != nil:
		return k, amount{}, errors.New("the local cluster has only plain and statically reserved resources")
	case r.GetType() == mesos.SCALAR && r.Scalar != nil:
		a, err := decodeScalar(r.Name, r.Scalar.Value)
		return k, a, err
	case r.GetType() == mesos.RANGES && r.Ranges != nil:
		for _, span := range r.Ranges.Range {
			if span.Begin > span.End {
				return k, amount{}, fmt.Errorf("range %d-%d is inverted", span.Begin, span.End)
			}
		}
		return k, amount{ranges: r.Ranges.Range}, nil
	default:
		return k, amount{}, errors.New("want a number or ranges")
	}
}

func decodeScalar(name string, value float64) (amount, error) {
	thousandths := math.Round(value * 1000)
	switch {
	case value != 0 && (thousandths < 1 || value > maxScalar || math.IsNaN(value)):
		return amount{}, fmt.Errorf("%v is neither 0 nor between 0.001 and %v", value, maxScalar)
	case name == "gpus" && math.Mod(thousandths, 1000) != 0:
		return amount{}, fmt.Errorf("%v is not a whole number", value)
	}
	return amount{thousandths: int64(thousandths)}, nil
}

// A Format is one of the ways in which Mesos writes resources.
type Format struct {
	// AllocatedTo is the role in allocation_info. Empty leaves that field out.
	AllocatedTo  string
	Reservations Notation
}

// A Notation says where a resource names the role for which it is reserved.
type Notation int

const (
	// InRole uses the role field.
	InRole Notation = iota
	// InList uses the list of reservations, for frameworks with RESERVATION_REFINEMENT.
	InList
	// InBoth is for the operator API, which does not know its reader.
	InBoth
)

// Wire returns s as Mesos messages, sorted by name and reservation.
func (s Set) Wire(format Format) []mesos.Resource {
	resources := make([]mesos.Resource, 0, len(s.amounts))
	for _, k := range s.kinds() {
		r := mesos.Resource{Name: k.name}
		if a := s.amounts[k]; len(a.ranges) > 0 {
			r.Type, r.Ranges = mesos.RANGES.Enum(), &mesos.Value_Ranges{Range: a.ranges}
		} else {
			r.Type, r.Scalar = mesos.SCALAR.Enum(), &mesos.Value_Scalar{Value: float64(a.thousandths) / 1000}
		}
		if format.Reservations != InList {
			r.Role = &k.role
		}
		if format.Reservations != InRole && k.role != Unreserved {
			r.Reservations = []mesos.Resource_ReservationInfo{{Type: mesos.Resource_ReservationInfo_STATIC.Enum(), Role: &k.role}}
		}
		if format.AllocatedTo != "" {
			r.AllocationInfo = &mesos.Resource_AllocationInfo{Role: &format.AllocatedTo}
		}
		resources = append(resources, r)
	}
	return resources
}
