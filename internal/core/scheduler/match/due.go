package match

import (
	"cmp"
	"slices"

	"github.com/tender-scheduler/tender/internal/core/resources"
)

// Claim is a queue, and how much it could use.
type Claim struct {
	Queue
	Held resources.Amounts
	// Waits is set if it has tasks that could start.
	Waits bool
}

// most is the largest dominant share that the queue could use.
func (c Claim) most(total resources.Amounts) float64 {
	most := 1.0
	for name, amount := range total.All() {
		if limit := c.Quota.Cap(name); limit > 0 { // A queue that may have none of a resource can use the others.
			most = min(most, float64(limit)/float64(amount))
		}
	}
	if !c.Waits {
		return min(most, c.Held.Share(total))
	}
	return most
}

// Dues divides the cluster by priority, and then by weight. What a queue could not use goes to the others.
func Dues(claims []Claim, total resources.Amounts) map[string]float64 {
	claims = slices.SortedFunc(slices.Values(claims), func(a, b Claim) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.most(total)/a.Weight, b.most(total)/b.Weight), cmp.Compare(a.Name, b.Name))
	})
	weights := map[float64]float64{} // by priority
	for _, c := range claims {
		weights[c.Priority] += c.Weight
	}
	dues, left := map[string]float64{}, 1.0
	for _, c := range claims {
		dues[c.Name] = min(c.most(total), left*c.Weight/max(weights[c.Priority], c.Weight))
		left, weights[c.Priority] = left-dues[c.Name], weights[c.Priority]-c.Weight
	}
	return dues
}
