package forecast_test

import (
	"testing"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/forecast"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

// One slot has run job 1 for 4 minutes. Two tasks of job 2 wait, and then job 3.
func TestStart(t *testing.T) {
	const m = time.Minute
	for name, tt := range map[string]struct {
		running, ahead forecast.Past
		timeout, want  time.Duration
	}{
		"by the tasks that lasted as long": {forecast.Past{m, 9 * m, 11 * m}, forecast.Past{m, 3 * m}, 0, 10 * m},
		"by a timeout":                     {nil, forecast.Past{m}, 5 * m, 3 * m},
		"none has lasted as long":          {forecast.Past{m}, forecast.Past{m}, 0, 0},
		"none like those ahead has ended":  {forecast.Past{9 * m}, nil, 0, 0},
	} {
		now, slot := time.Unix(1e9, 0), resources.Amounts{CPUs: 1000}
		in := match.Input{Now: now, Policy: match.DefaultPolicy, Cluster: cluster.New()}
		in.Cluster.EndSync([]*controlv1.Agent{{Id: "a", Portions: []*controlv1.Portion{{Role: "*", Amounts: slot.Proto()}}}})
		in.Cluster.Hold("running", cluster.Holding{Job: 1, AgentID: "a", Amounts: slot, Since: now.Add(-4 * m), Timeout: tt.timeout})
		in.Backlog = match.NewBacklog([]match.Line{{
			Queue: match.Queue{Weight: 1, Role: "*", Quota: resources.NoQuota}, Shape: cluster.Shape{Amounts: slot},
			Jobs: []match.Waiting{{Job: 2, Tasks: 2, Since: now}, {Job: 3, Tasks: 1, Since: now}},
		}})
		got := forecast.Start(t.Context(), in, 3, func(id lifecycle.JobID) forecast.Past { return []forecast.Past{tt.running, tt.ahead, nil}[id-1] })
		if got.IsZero() != (tt.want == 0) || tt.want > 0 && got.Sub(now) != tt.want {
			t.Errorf("%s: got %v, want a start in %v", name, got, tt.want)
		}
	}
}
