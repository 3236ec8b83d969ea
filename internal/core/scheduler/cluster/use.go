package cluster

import (
	"cmp"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
)

const (
	// ageEvery bounds how often Age visits every account.
	ageEvery = 100 * time.Millisecond
	// An account that holds nothing is dropped once its recent use is below forgotten.
	forgotten = 1e-9
)

// Account is a queue or, with an Owner, one user of it.
type Account struct{ Queue, Owner string }

// Use is what an account's attempts and executors hold, and have held.
type Use struct {
	// Leaving is the part of Held whose attempts are being killed.
	Held, Leaving resources.Amounts
	// Recent is the mean of its dominant share, with weights that halve with each half-life.
	Recent float64
}

// UseOf is zero for an account that has held nothing.
func (c *State) UseOf(account Account) Use { return *cmp.Or(c.accounts[account], &Use{}) }

// UsedBy is what a queue's attempts and executors hold.
func (c *State) UsedBy(queue string) resources.Amounts { return c.UseOf(Account{Queue: queue}).Held }

func (c *State) use(account Account) *Use {
	if c.accounts[account] == nil {
		c.accounts[account] = &Use{}
	}
	return c.accounts[account]
}

func (h *Holding) accounts() []Account {
	return slices.Compact([]Account{{h.Queue, ""}, {h.Queue, h.Owner}})
}

// account adds a holding to its queue and its owner, or takes it off.
func (c *State) account(h Holding, op func(a, b resources.Amounts) resources.Amounts) {
	for _, account := range h.accounts() {
		use := c.use(account)
		if use.Held = op(use.Held, h.Amounts); h.Leaving {
			use.Leaving = op(use.Leaving, h.Amounts)
		}
	}
}

// Age brings recent use up to now, taking what is held to have been held since the last call. With no half-life there is none.
func (c *State) Age(now time.Time, halfLife time.Duration) {
	passed := now.Sub(cmp.Or(c.agedAt, now))
	if passed > 0 && passed < ageEvery {
		return
	}
	c.agedAt = now
	kept := math.Exp2(-float64(max(passed, 0)) / float64(halfLife))
	for account, use := range c.accounts {
		if use.Recent = use.Recent*kept + min(use.Held.Share(c.total), 1)*(1-kept); halfLife == 0 {
			use.Recent = 0
		}
		if use.Recent < forgotten && (resources.Amounts{}).Holds(use.Held) {
			delete(c.accounts, account)
		}
	}
}

// stranded sums what attempts hold on agents that have left. Those are no part of the total, so shares are shown without it.
func (c *State) stranded() (held map[Account]resources.Amounts, tasks int32) {
	held = map[Account]resources.Amounts{}
	for _, a := range c.agents {
		if a.present {
			continue
		}
		for _, h := range a.Holdings {
			for _, account := range h.accounts() {
				held[account] = held[account].Plus(h.Amounts)
			}
			if h.Job != 0 {
				tasks++
			}
		}
	}
	return held, tasks
}

// RecentUse is the form in which it is stored and shown.
func (c *State) RecentUse() *controlv1.RecentUse {
	all := &controlv1.RecentUse{}
	if !c.agedAt.IsZero() {
		all.At = timestamppb.New(c.agedAt)
	}
	stranded, _ := c.stranded()
	for account, use := range c.accounts {
		held := min(use.Held.Minus(stranded[account]).Share(c.total), 1)
		all.Accounts = append(all.Accounts, &controlv1.AccountUse{Queue: account.Queue, Owner: account.Owner, Recent: use.Recent, Held: held})
	}
	slices.SortFunc(all.Accounts, func(a, b *controlv1.AccountUse) int {
		return cmp.Or(cmp.Compare(a.GetQueue(), b.GetQueue()), cmp.Compare(a.GetOwner(), b.GetOwner()))
	})
	return all
}

// Recall takes over the recent use of another State.
func (c *State) Recall(all *controlv1.RecentUse) {
	c.agedAt = timeOf(all.GetAt())
	for _, a := range all.GetAccounts() {
		c.use(Account{a.GetQueue(), a.GetOwner()}).Recent = a.GetRecent()
	}
}
