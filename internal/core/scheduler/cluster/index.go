package cluster

import (
	"slices"
	"strings"
	"time"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/agentset"
)

// maxCached bounds each of an index's caches. A set of 10,000 agents takes 1.25 KB.
const maxCached = 4096

// Index finds the present agents by their properties. It builds each part on first use. The State
// drops it whenever an agent comes, goes, changes or enters quarantine. Callers must not change its sets.
type Index struct {
	Agents        []*Agent // by number
	All, WithGPUs agentset.Set
	// Whole is the agents' sizes, whichever roles they are reserved for.
	Whole *ResourceIndex

	inactive, remote agentset.Set
	everQuarantined  []*Agent // the latest end first
	maintenance      map[window]agentset.Sparse
	attributes       map[string]*attributeIndex
	cached           map[query]agentset.Set
	sizes, available map[string]*ResourceIndex // by role

	// The rest changes as attempts start and end.
	capCounts map[lifecycle.JobID][]*capCounts
	unused    []resources.Amounts // by number, since a slice is much quicker to scan than the agents
	usage     *usage
}

// query is the key of a cached set that took a look at every agent or value.
type query struct {
	kind                   ReasonKind
	name, pattern, numbers string
	port                   int32
}

// usage is the part of an index that any start or end of an attempt outdates.
type usage struct {
	free   map[string]*ResourceIndex // by role
	cached map[query]agentset.Set
}

// Index numbers the agents anew if they have changed.
func (c *State) Index() *Index {
	if c.index != nil {
		return c.index
	}
	x := &Index{
		Agents: c.present, maintenance: map[window]agentset.Sparse{}, attributes: map[string]*attributeIndex{}, cached: map[query]agentset.Set{},
		sizes: map[string]*ResourceIndex{}, available: map[string]*ResourceIndex{}, capCounts: map[lifecycle.JobID][]*capCounts{},
		unused: make([]resources.Amounts, len(c.present)),
	}
	x.All, x.inactive, x.remote, x.WithGPUs = x.None(), x.None(), x.None(), x.None()
	x.Whole = x.measure(func(a *Agent) Load { return a.size })
	for number, a := range x.Agents {
		a.Number, x.unused[number] = number, a.unused()
		x.All.Add(number)
		if a.source.GetRemoteRegion() != "" {
			x.remote.Add(number)
		}
		if a.inactive {
			x.inactive.Add(number)
		}
		if a.size.Amounts.GPUs > 0 {
			x.WithGPUs.Add(number)
		}
		if !a.health.quarantinedUntil.IsZero() {
			x.everQuarantined = append(x.everQuarantined, a)
		}
		if !a.maintenance.start.IsZero() {
			x.maintenance[a.maintenance] = x.maintenance[a.maintenance].With(number)
		}
	}
	slices.SortFunc(x.everQuarantined, func(a, b *Agent) int { return b.health.quarantinedUntil.Compare(a.health.quarantinedUntil) })
	c.index = x
	return x
}

// None is a new empty set.
func (x *Index) None() agentset.Set { return agentset.New(len(x.Agents)) }

func (x *Index) where(test func(*Agent) bool) agentset.Set {
	found := x.None()
	for number, a := range x.Agents {
		if test(a) {
			found.Add(number)
		}
	}
	return found
}

// memoize returns cache[key], which it builds if need be.
func memoize[K comparable, V any](cache map[K]V, key K, build func() V) V {
	value, ok := cache[key]
	if !ok {
		if len(cache) == maxCached {
			clear(cache)
		}
		value = build()
		cache[key] = value
	}
	return value
}

func (x *Index) named(hostnames map[string]bool) agentset.Set {
	if len(hostnames) == 0 {
		return nil
	}
	found := x.None()
	for hostname, listed := range hostnames {
		i, _ := slices.BinarySearchFunc(x.Agents, hostname, func(a *Agent, hostname string) int { return strings.Compare(a.Hostname, hostname) })
		for ; listed && i < len(x.Agents) && x.Agents[i].Hostname == hostname; i++ {
			found.Add(i)
		}
	}
	return found
}

func (x *Index) inQuarantine(now time.Time) agentset.Set {
	if len(x.everQuarantined) == 0 {
		return nil
	}
	found := x.None()
	for _, a := range x.everQuarantined {
		if !a.health.quarantined(now) {
			break
		}
		found.Add(a.Number)
	}
	return found
}

func (x *Index) lackingPort(role string, port int32) agentset.Set {
	return memoize(x.cached, query{kind: LacksFixedPort, name: role, port: port}, func() agentset.Set {
		return x.where(func(a *Agent) bool { return !a.hasPort(role, port) })
	})
}

func (x *Index) usingPort(port int32) agentset.Set {
	return memoize(x.currentUsage().cached, query{kind: PortInUse, port: port}, func() agentset.Set {
		return x.where(func(a *Agent) bool { return slices.Contains(a.Ports, port) })
	})
}

// RunningExecutor is the agents with a shared executor that would take a task of this shape.
func (x *Index) RunningExecutor(shape *Shape) agentset.Set {
	if shape.Executor.Key == "" || shape.Executor.Alone {
		return nil
	}
	return memoize(x.currentUsage().cached, query{kind: TooLittleFree, name: string(shape.Executor.Key)}, func() agentset.Set {
		return x.where(func(a *Agent) bool { return !a.NeedsExecutor(shape) })
	})
}

// Size indexes all that a role could be offered of each agent.
func (x *Index) Size(role string) *ResourceIndex { return x.byRole(x.sizes, role, (*Agent).SizeFor) }

// Available indexes Agent.AvailableTo.
func (x *Index) Available(role string) *ResourceIndex {
	return x.byRole(x.available, role, (*Agent).AvailableTo)
}

// Free indexes Agent.FreeFor.
func (x *Index) Free(role string) *ResourceIndex {
	return x.byRole(x.currentUsage().free, role, (*Agent).FreeFor)
}

func (x *Index) byRole(cache map[string]*ResourceIndex, role string, load func(*Agent, string) Load) *ResourceIndex {
	return memoize(cache, role, func() *ResourceIndex { return x.measure(func(a *Agent) Load { return load(a, role) }) })
}

func (x *Index) measure(load func(*Agent) Load) *ResourceIndex {
	return x.NewResourceIndex(func(yield func(*Agent, Load) bool) {
		for _, a := range x.Agents {
			if !yield(a, load(a)) {
				return
			}
		}
	})
}

func (x *Index) currentUsage() *usage {
	if x.usage == nil {
		x.usage = &usage{map[string]*ResourceIndex{}, map[query]agentset.Set{}}
	}
	return x.usage
}

// noteUsage follows a change in what runs on an agent. The index may be nil.
func (x *Index) noteUsage(a *Agent) {
	if x != nil && a.present {
		x.usage, x.unused[a.Number] = nil, a.unused()
	}
}
