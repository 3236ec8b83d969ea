// Package resource does exact arithmetic on Mesos resources.
package resource

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mesos/mesos-go/api/v1/lib/roles"
)

// Unreserved is the role of resources that every role may use.
const Unreserved = "*"

// A Set is an immutable collection of resources. The zero value is empty.
type Set struct {
	amounts map[kind]amount // none is empty
}

// Amounts of one kind are interchangeable.
type kind struct {
	name string
	role string // for which it is reserved
}

// An amount is a scalar or ranges, never both.
type amount struct {
	thousandths int64
	ranges      ranges
}

func (a amount) empty() bool { return a.thousandths <= 0 && len(a.ranges) == 0 }

// Empty reports whether s holds nothing.
func (s Set) Empty() bool { return len(s.amounts) == 0 }

// Plus returns the resources of both sets.
func (s Set) Plus(other Set) Set {
	return s.merge(other, func(a, b amount) amount {
		return amount{a.thousandths + b.thousandths, a.ranges.plus(b.ranges)}
	})
}

// Minus returns what remains of s without other.
func (s Set) Minus(other Set) Set {
	return s.merge(other, func(a, b amount) amount {
		return amount{a.thousandths - b.thousandths, a.ranges.minus(b.ranges)}
	})
}

func (s Set) merge(other Set, combine func(a, b amount) amount) Set {
	merged := make(map[kind]amount, len(s.amounts))
	maps.Copy(merged, s.amounts)
	for k, b := range other.amounts {
		if merged[k] = combine(merged[k], b); merged[k].empty() {
			delete(merged, k)
		}
	}
	return Set{merged}
}

// Contains reports whether all of other is in s.
func (s Set) Contains(other Set) bool {
	for k, want := range other.amounts {
		have := s.amounts[k]
		if have.thousandths < want.thousandths || len(want.ranges.minus(have.ranges)) > 0 {
			return false
		}
	}
	return true
}

// UsableBy returns what is unreserved, or reserved for role or an ancestor of it.
func (s Set) UsableBy(role string) Set {
	usable := maps.Clone(s.amounts)
	maps.DeleteFunc(usable, func(k kind, _ amount) bool {
		return k.role != Unreserved && k.role != role && !roles.IsStrictSubroleOf(role, k.role)
	})
	return Set{usable}
}

// Thousandths returns the sum of the named scalar over all reservations.
func (s Set) Thousandths(name string) int64 {
	var sum int64
	for k, a := range s.amounts {
		if k.name == name {
			sum += a.thousandths
		}
	}
	return sum
}

// String writes s as the --resources flag of a Mesos agent takes it.
func (s Set) String() string {
	var parts []string
	for _, k := range s.kinds() {
		name, a := k.name, s.amounts[k]
		if k.role != Unreserved {
			name += "(" + k.role + ")"
		}
		if len(a.ranges) > 0 {
			parts = append(parts, name+":"+a.ranges.String())
		} else {
			parts = append(parts, name+":"+strconv.FormatFloat(float64(a.thousandths)/1000, 'f', -1, 64))
		}
	}
	return strings.Join(parts, ";")
}

func (s Set) kinds() []kind {
	return slices.SortedFunc(maps.Keys(s.amounts), func(a, b kind) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.role, b.role))
	})
}
