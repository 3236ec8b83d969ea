package simulation

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

const (
	// faultPeriod is how long faults are injected. Jobs are submitted within it.
	faultPeriod = time.Minute
	// settleLimit is how long work may take to finish after the faults. It allows for a
	// reconciliation that finds an attempt unreachable, the attempt's grace, and a retry.
	settleLimit = 15 * time.Minute
)

// world is the state of one seed's run. Every simulated part embeds it.
type world struct {
	clock
	rand   *rand.Rand
	trace  io.Writer // may be nil
	seen   map[string]bool
	faults faults
	policy match.Policy

	store  *store
	broker *broker
	master *master
	audit  *audit

	settled   bool
	violation *violation // the first one, which ends the run
}

type violation struct {
	rule, detail string
	at           time.Duration
}

func (v *violation) String() string {
	return fmt.Sprintf("%s: %s, at %.3fs", v.rule, v.detail, v.at.Seconds())
}

// simulate runs one seed. It returns the coverage marks that it reached, and the first violation.
func simulate(seed uint64, trace io.Writer) (map[string]bool, *violation) {
	w := &world{rand: rand.New(rand.NewPCG(seed, 0)), trace: trace, seen: map[string]bool{}}
	w.store, w.broker, w.master, w.audit = newStore(w), &broker{world: w}, newMaster(w), newAudit(w)
	w.policy = match.Policy{
		GatherAfter: pick(w, 0, time.Second, 30*time.Second), HoldOffers: pick(w, 2*time.Second, time.Minute),
		GatherIdle: match.DefaultPolicy.GatherIdle, HalfLife: pick(w, time.Minute, time.Hour),
		QuarantinePolicy: cluster.QuarantinePolicy{RestFor: 5 * time.Second, RestShare: 0.5},
	}
	w.chooseFaults()
	w.planUsers()
	for _, name := range []string{"A", "B"} {
		defer startLauncher(w, name)()
	}
	w.every(time.Second, w.injectClusterFaults)
	w.every(watchInterval, w.audit.watch)
	for !w.settled && w.violation == nil {
		w.advance()
	}
	return w.seen, w.violation
}

func (w *world) faultsOver() bool { return w.now >= faultPeriod }

func (w *world) logf(who, format string, args ...any) {
	if w.trace != nil && w.violation == nil && !w.settled {
		fmt.Fprintf(w.trace, "%9.3f %-7s %s\n", w.now.Seconds(), who, fmt.Sprintf(format, args...))
	}
}

// note records that the run has reached a coverage mark.
func (w *world) note(what string) {
	w.seen[what] = true
	w.logf("*", "%s", what)
}

func (w *world) violate(rule, format string, args ...any) {
	if w.violation == nil {
		w.violation = &violation{rule, fmt.Sprintf(format, args...), w.now}
	}
}

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

// between draws a log-uniform duration, so that short and long ones are both common.
func (w *world) between(low, high time.Duration) time.Duration {
	return time.Duration(float64(low) * math.Pow(float64(high)/float64(low), w.rand.Float64()))
}

func (w *world) latency() time.Duration { return w.between(time.Millisecond, 30*time.Millisecond) }

func pick[T any](w *world, choices ...T) T { return choices[w.rand.IntN(len(choices))] }
