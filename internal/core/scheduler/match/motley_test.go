package match_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

// motley is a scene with up to 150 agents and jobs of all kinds, in which anything may happen.
type motley struct {
	*scene
	*rand.Rand
}

func pick[T any](m motley, choices ...T) T { return choices[m.IntN(len(choices))] }

func newMotley(t tb, seed uint64) motley {
	m := motley{newScene(t), rand.New(rand.NewPCG(seed, 0))}
	for range pick(m, 3, 20, 64, 150) {
		m.agents = append(m.agents, m.agent())
	}
	m.Cluster.EndSync(m.agents)
	m.Policy.GatherAfter, m.Limit = pick(m, 0, 15*time.Second), pick(m, 1000, 1000, 30)
	m.queue("b").Role, m.queue("c").Quota.CPUs = "batch", pick(m, 20*core, 200*core)
	return m
}

func (m motley) agent() *controlv1.Agent {
	size := func() string {
		return fmt.Sprintf("cpus: %d, memory: %dGiB, gpus: %d, custom: {seats: %d}", pick(m, 2, 4, 8), pick(m, 4, 8, 9), pick(m, 0, 0, 0, 2), m.IntN(3))
	}
	a := host(fmt.Sprint("host", len(m.agents)), size()+pick(m, "", ", ports: 4"), pick(m, nil, []string{"rack:a"}, []string{"rack:b"}, []string{"rack:c", "rack:a"})...)
	gen := int64(m.IntN(4))
	a.Attributes = append(a.Attributes, &controlv1.Attribute{Name: "gen", Text: fmt.Sprint(gen), Numbers: []*controlv1.Range{{Begin: 1000 * gen, End: 1000 * gen}}})
	switch m.IntN(12) {
	case 0:
		a.Inactive = true
	case 1:
		a.Maintenance = &tenderv1.Maintenance{Start: timestamppb.New(m.Now.Add(pick(m, time.Minute, 2*time.Hour)))}
	case 2:
		withRival(a, 1)
	case 3, 4, 5:
		a.Portions = append(a.Portions, portion("batch", size()))
	}
	return a
}

func (m motley) arrive() {
	fields := fmt.Sprintf("queue: %s, placement: %s, resources: {cpus: %d, memory: %dGiB, %s}, constraints: [%s], preferences: [%s], %s",
		pick(m, "a", "a", "b", "c"), pick(m, "pack", "spread"), pick(m, 1, 1, 2, 7), pick(m, 1, 3),
		pick(m, "", "", "", "gpus: 1", "ports: 2", "custom: {seats: 1}"),
		pick(m, "", "", "", "{attribute: rack, in: [a]}", "{attribute: rack, not_in: [a]}", "{attribute: gen, in: ['01', 3]}",
			"{attribute: hostname, like: 'host1.*'}", "{attribute: rack, max_per: 3}", "{attribute: hostname, max_per: 1}, {attribute: gen, max_per: 9}"),
		pick(m, "", "", "{attribute: rack, in: [b], wait: 15s}", "{attribute: gen, in: [2], wait: 0s}, {attribute: rack, in: [a], wait: 0s}"),
		pick(m, "", "timeout: 40s"))
	twist := m.IntN(10)
	for range pick(m, 1, 1, 3) {
		j := m.submit(fmt.Sprintf("count: %d, %s", pick(m, 1, 2, 40), fields))
		j.runFor, j.Since, j.line = pick(m, 10*time.Second, 40*time.Second), m.Now.Add(-pick(m, 0, 0, 20*time.Minute)), fmt.Sprint(j.line, twist)
		switch twist {
		case 0:
			j.shape.FixedPorts = []int32{31001}
		case 1:
			j.shape.Executor = cluster.Executor{Key: cluster.ExecutorKey(j.queue), Amounts: resources.Amounts{CPUs: core / 2}}
		case 2:
			j.shape.Elastic = true
		case 3:
			j.Retries = slices.Repeat([][]string{{"host0", "host1", "host10"}}, int(j.Tasks))
		}
	}
}

// stir lets time pass and things happen, and sets the next round's input.
func (m motley) stir() {
	m.wait(pick(m, time.Second, 10*time.Second))
	for range 4 {
		m.arrive()
	}
	switch a := pick(m, m.agents...); m.IntN(8) {
	case 0:
		m.Cordoned = map[string]bool{a.GetHostname(): true, "gone": true}
	case 1:
		m.fail(a.GetId(), 1, 2, 3)
	case 2:
		m.Cluster.RemoveAgent(a.GetId())
	case 3:
		a = m.agent()
		m.agents = append(m.agents, a)
		m.Cluster.NoteOffer(&controlv1.Offer{Agent: a, Amounts: a.GetPortions()[0].GetAmounts()})
	case 4:
		m.Cluster.NoteOffer(&controlv1.Offer{Agent: &controlv1.Agent{Id: a.GetId(), Hostname: a.GetHostname(), Maintenance: &tenderv1.Maintenance{Start: timestamppb.New(m.Now)}}})
	case 5:
		m.Cluster.BeginSync()
		m.Cluster.EndSync(m.agents)
	}
	for _, a := range m.agents {
		m.silent[a.GetId()] = m.IntN(5) == 0
	}
	m.Backlog, m.Offers = match.NewBacklog(m.lines()), m.offers()
}
