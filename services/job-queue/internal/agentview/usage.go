package agentview

import (
	"cmp"
	"maps"
	"slices"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

// load is a sum of resources.
type load struct {
	amounts resources.Amounts
	ports   int32
}

func (l *load) add(amounts *controlv1.Amounts, ports int32) {
	l.amounts, l.ports = l.amounts.Plus(resources.FromProto(amounts)), l.ports+ports
}

func (l *load) addPortions(portions []*controlv1.Portion) {
	for _, portion := range portions {
		l.add(portion.GetAmounts(), int32(resources.PortsFromProto(portion.GetPorts()).Count()))
	}
}

func (l *load) quantities() *tenderv1.Quantities { return Quantities(l.amounts, l.ports) }

// usedOn is never more than the agent has. One that has rebooted gets new tasks before the old ones are known to be gone.
func usedOn(agent *controlv1.AgentView) resources.Amounts {
	var size load
	size.addPortions(agent.GetAgent().GetPortions())
	used := resources.FromProto(agent.GetUsed().GetAmounts())
	return used.Minus(used.Minus(size.amounts))
}

// Usage sums the agents and the queues, and sets each queue against the cluster and its quota.
func Usage(view *controlv1.View, queues []*tenderv1.Queue) *tenderv1.GetUsageResponse {
	var total, used, others load
	for _, agent := range view.GetAgents() {
		total.addPortions(agent.GetAgent().GetPortions())
		used.add(usedOn(agent).Proto(), agent.GetUsed().GetPorts())
		others.add(agent.GetOthers().GetAmounts(), agent.GetOthers().GetPorts())
	}
	resp := &tenderv1.GetUsageResponse{Usage: &tenderv1.Usage{
		Agents: int32(len(view.GetAgents())), Size: total.quantities(), Used: used.quantities(), UsedByOthers: others.quantities(),
		OnLostAgents: int64(view.GetStrandedTasks()),
	}}
	resp.Usage.Shares = mainShares(queues)
	for _, queue := range queues {
		resp.Usage.Pending += queue.GetPending()
		resp.Usage.Running += queue.GetRunning()
		held := resources.FromProto(view.GetQueues()[queue.GetName()])
		resp.Queues = append(resp.Queues, &tenderv1.QueueUsage{
			Queue: queue, Used: Quantities(held, 0), DominantShare: min(held.Minus(resources.FromProto(view.GetStranded()[queue.GetName()])).Share(total.amounts), 1),
			Quotas: quotaUsage(jobspec.Quota(queue.GetQuota()), held),
		})
	}
	return resp
}

// sharesPerSample bounds a day's samples, since there may be 1,000 queues.
const sharesPerSample = 20

func mainShares(queues []*tenderv1.Queue) map[string]*tenderv1.Share {
	size := func(queue *tenderv1.Queue) float64 { return max(queue.GetShare().GetHeld(), queue.GetShare().GetDue()) }
	shares := map[string]*tenderv1.Share{}
	for _, queue := range slices.SortedStableFunc(slices.Values(queues), func(a, b *tenderv1.Queue) int { return cmp.Compare(size(b), size(a)) }) {
		if size(queue) > 0 && len(shares) < sharesPerSample {
			shares[queue.GetName()] = queue.GetShare()
		}
	}
	return shares
}

func quotaUsage(quota resources.Quota, held resources.Amounts) (caps []*tenderv1.QuotaUsage) {
	names := []resources.Name{resources.CPUs, resources.Memory, resources.Disk, resources.GPUs}
	for _, name := range append(names, slices.Sorted(maps.Keys(quota.Custom))...) {
		if limit := quota.Cap(name); limit != resources.Unlimited {
			caps = append(caps, &tenderv1.QuotaUsage{Resource: string(name), Used: held.Of(name).Float(), Limit: limit.Float()})
		}
	}
	return caps
}
