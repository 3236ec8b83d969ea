package main

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"time"

	"github.com/tender-scheduler/tender/bench/score"
	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

const (
	anyRole = "*"
	// A cpu and a MiB, in thousandths.
	cpu, mebibyte resources.Milli = 1000, 1000
	// growth is how many times the larger cluster has the agents of the smaller.
	growth = 10
	// demandLines is how many lines the matcher chooses from.
	demandLines = 10
	// matchRepeats is how many rounds over the larger cluster make one reading.
	matchRepeats = 10
)

func (b *bench) matcher(context.Context) error {
	few := b.scaled(1000)
	many, launcherLimit := growth*few, b.scaled(batchSize)
	for _, kind := range []struct {
		name   string
		placed func(agents int) int
	}{
		{"filling every agent", func(agents int) int { return agents * slots }},
		{"at the launcher's limit", func(int) int { return launcherLimit }},
	} {
		describe := func(agents int) string {
			return fmt.Sprintf("%s agents offered, %s tasks placed", score.Count(agents), score.Count(kind.placed(agents)))
		}
		f := score.Figure{
			Name: "The matcher, " + kind.name, What: "A round of the matcher: " + describe(many), Beside: describe(few),
			Unit: score.Milliseconds, Goal: score.AtMost{Times: 12},
		}
		for range b.rounds {
			// The smaller is repeated more, so that both make about as much garbage.
			baseline, err := timeMatches(few, kind.placed(few), matchRepeats*growth)
			if err != nil {
				return err
			}
			round, err := timeMatches(many, kind.placed(many), matchRepeats)
			if err != nil {
				return err
			}
			f.Baseline, f.Rounds = append(f.Baseline, baseline), append(f.Rounds, round)
		}
		b.add(f)
	}
	return nil
}

// timeMatches is the mean milliseconds of a round. Its lines are in three queues, and
// differ in memory. Half pack and half spread, and together they fill the cluster.
func timeMatches(agents, placed, repeats int) (float64, error) {
	in := idleCluster(agents)
	in.Limit = placed
	for i := range demandLines {
		in.Backlog.Put(&match.Line{
			ID:    match.LineID(i + 1),
			Queue: match.Queue{Name: strconv.Itoa(i % 3), Weight: 1, Role: anyRole, Quota: resources.NoQuota},
			Shape: cluster.Shape{Amounts: resources.Amounts{CPUs: cpu, Memory: resources.Milli(i+1) * 100 * mebibyte}, Spread: i%2 == 1},
			Jobs:  []match.Waiting{{Job: lifecycle.JobID(i + 1), Tasks: int32(agents*slots/demandLines + 1), Since: in.Now}},
		})
	}
	runtime.GC()
	var plan match.Plan
	start := time.Now()
	for range repeats {
		plan = match.Match(in)
	}
	mean, placements := milliseconds(time.Since(start))/float64(repeats), 0
	for _, accept := range plan.Accepts {
		placements += len(accept.Placements)
	}
	return mean, expect("tasks were placed", placements, placed)
}

// idleCluster has an offer of the whole of each agent, and no demand.
func idleCluster(agents int) match.Input {
	in := match.Input{Now: time.Now(), Policy: match.DefaultPolicy, Cluster: cluster.New(), Limit: batchSize}
	in.Backlog = match.NewBacklog(nil)
	size := resources.Amounts{CPUs: slots * cpu, Memory: slots * 1024 * mebibyte}
	var listed []*controlv1.Agent
	for i := range agents {
		id := "agent" + strconv.Itoa(i)
		listed = append(listed, &controlv1.Agent{Id: id, Hostname: id, Portions: []*controlv1.Portion{{Role: anyRole, Amounts: size.Proto()}}})
		in.Offers = append(in.Offers, match.Offer{ID: match.OfferID(id), AgentID: id, Role: anyRole, Amounts: size})
	}
	in.Cluster.EndSync(listed)
	return in
}
