package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// sweeps is how many labels the jobs are spread over, in runs of neighbours.
const sweeps = 100

// search times filters that have to pass over nearly all jobs, beside a list with no filter.
func (b *bench) search(ctx context.Context) error {
	perSweep := b.scaled(10_000)
	jobs := sweeps * perSweep
	return b.onStack(ctx, func(ctx context.Context, stack *rig.Stack) error {
		if err := stack.StartJobQueue(ctx); err != nil {
			return err
		} else if _, err := submitAll(ctx, stack, jobs, func(job int) *tenderv1.JobSpec {
			return &tenderv1.JobSpec{Name: fmt.Sprintf("Render-Übung-%07d", job), Command: "true", Labels: map[string]string{"sweep": fmt.Sprint(job / perSweep)}}
		}); err != nil {
			return err
		}
		began := time.Now()
		killed, err := stack.Client.ChangeJobs(ctx, &tenderv1.ChangeJobsRequest{Action: tenderv1.JobAction_JOB_ACTION_KILL, Label: []string{"sweep=0"}})
		if err = cmp.Or(err, expect("jobs were killed", len(killed.GetJobs()), perSweep)); err != nil {
			return err
		}
		among := " among " + score.Count(jobs)
		b.add(score.Figure{Name: "Kill by label", What: "Killing " + score.Count(perSweep) + " jobs by label" + among, Unit: score.Seconds, Rounds: []float64{time.Since(began).Seconds()}})
		if err := stack.Vacuum(ctx); err != nil {
			return err
		}
		ended := []tenderv1.JobState{tenderv1.JobState_JOB_STATE_FAILED, tenderv1.JobState_JOB_STATE_KILLED}
		plain, err := b.timeList(ctx, stack, &tenderv1.ListJobsRequest{}, 1)
		for _, search := range []struct {
			by    string
			req   *tenderv1.ListJobsRequest
			found int
		}{
			{"a name that only the oldest has", &tenderv1.ListJobsRequest{Name: "übung-0000000"}, 1},
			{"a name that none has", &tenderv1.ListJobsRequest{Name: "Öbung"}, 0},
			{"a time before all", &tenderv1.ListJobsRequest{Until: "1d"}, 0},
			{"an owner that none has", &tenderv1.ListJobsRequest{Owner: "nobody"}, 0},
			{"two states of the oldest", &tenderv1.ListJobsRequest{States: ended}, 1},
			{"name, time, owner and states", &tenderv1.ListJobsRequest{Name: "übung-0000000", Since: "1d", Owner: "anonymous", States: ended}, 1},
		} {
			rounds, failure := b.timeList(ctx, stack, search.req, search.found)
			err = cmp.Or(err, failure)
			b.add(score.Figure{Name: "Search by " + search.by, What: "A search by " + search.by + among, Unit: score.Milliseconds, Rounds: rounds, Beside: "no filter", Baseline: plain})
		}
		return err
	})
}

// timeList gives each round's milliseconds for a page, which must have jobs if found is 1 and none if it is 0.
func (b *bench) timeList(ctx context.Context, stack *rig.Stack, req *tenderv1.ListJobsRequest, found int) (rounds []float64, _ error) {
	for range b.rounds {
		began := time.Now()
		page, err := stack.Client.Jobs.ListJobs(ctx, req)
		if err = cmp.Or(err, expect("pages have jobs", min(len(page.GetJobs()), 1), found)); err != nil {
			return nil, fmt.Errorf("%v: %w", req, err)
		}
		rounds = append(rounds, 1000*time.Since(began).Seconds())
	}
	return rounds, nil
}
