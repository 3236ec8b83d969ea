package score_test

import (
	"encoding/xml"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tender-scheduler/tender/bench/score"
)

func TestMedianLeavesItsValuesInOrder(t *testing.T) {
	for want, values := range map[float64][]float64{7: {7}, 2: {9, 1, 2}, 3: {9, 4, 1, 2}} {
		given := slices.Clone(values)
		if got := score.Median(given); got != want || !slices.Equal(given, values) {
			t.Errorf("%v: got %v, want %v, and left %v", values, got, want, given)
		}
	}
}

func TestPercentileIsTheNearestRank(t *testing.T) {
	for count, want := range map[int]float64{1: 1, 50: 50, 100: 99, 101: 100, 300: 297} {
		var values []float64
		for value := count; value > 0; value-- {
			values = append(values, float64(value))
		}
		if got := score.Percentile(values, 99); got != want {
			t.Errorf("1 to %d: got %v, want %v", count, got, want)
		}
	}
}

func figure(unit score.Unit, value, baseline float64, goal score.Goal) score.Figure {
	return score.Figure{Name: "<name>", What: "what", Unit: unit, Rounds: []float64{value}, Beside: "other", Baseline: []float64{baseline}, Goal: goal}
}

func TestTableJudgesMedians(t *testing.T) {
	either := score.AtMost{Times: 2, OrMore: 20}
	got := score.Table([]score.Figure{
		{What: "rounds", Unit: score.PerSecond, Rounds: []float64{1_000_050, 4000, 5000}, Beside: "other", Baseline: []float64{10_000, 999.6, 12_000}, Goal: score.AtLeast(0.5)},
		figure(score.PerSecond, 49, 100, score.AtLeast(0.5)),
		figure(score.Milliseconds, 3, 2, score.AtMost{Times: 1.5}),
		figure(score.Milliseconds, 3.1, 2, score.AtMost{Times: 1.5}),
		figure(score.Milliseconds, 22, 2, either),
		figure(score.Milliseconds, 23, 2, either),
		figure(score.Milliseconds, 200, 100, either),
		figure(score.Milliseconds, 201, 100, either),
		figure(score.PerSecond, 1, 2, nil),
		{What: "alone", Unit: score.Mebibytes, Rounds: []float64{255}, Goal: score.Under(256)},
		{What: "alone", Unit: score.Percent, Rounds: []float64{1.01}, Goal: score.Under(1)},
	})
	want := `| what | Tender | beside | baseline | ratio | goal | verdict |
| --- | --- | --- | --- | --- | --- | --- |
| rounds | 5,000/s (4,000 to 1,000,050) | other | 10,000/s (1,000 to 12,000) | 0.500× | at least 0.5× | met |
| what | 49.0/s | other | 100/s | 0.490× | at least 0.5× | **missed** |
| what | 3.00 ms | other | 2.00 ms | 1.50× | at most 1.5× | met |
| what | 3.10 ms | other | 2.00 ms | 1.55× | at most 1.5× | **missed** |
| what | 22.0 ms | other | 2.00 ms | 11.0× | at most 2×, or 20 ms more | met |
| what | 23.0 ms | other | 2.00 ms | 11.5× | at most 2×, or 20 ms more | **missed** |
| what | 200 ms | other | 100 ms | 2.00× | at most 2×, or 20 ms more | met |
| what | 201 ms | other | 100 ms | 2.01× | at most 2×, or 20 ms more | **missed** |
| what | 1.00/s | other | 2.00/s | 0.500× |  |  |
| alone | 255 MiB |  |  |  | under 256 MiB | met |
| alone | 1.01% |  |  |  | under 1% | **missed** |
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCostTableDividesByTasks(t *testing.T) {
	got := score.CostTable([]score.Cost{
		{Name: "both", Tasks: 1000, CPU: map[string]time.Duration{"queue": 30 * time.Millisecond, "cluster": 10 * time.Millisecond}},
		{Name: "one", Tasks: 10, CPU: map[string]time.Duration{"queue": time.Millisecond}},
	}, []string{"queue", "cluster"}, "cluster")
	want := `| CPU µs a task | queue | cluster | all | cluster's share |
| --- | --- | --- | --- | --- |
| both | 30.0 | 10.0 | 40.0 | 25% |
| one | 100 |  | 100 |  |
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPlotDrawsMissesLeftOfTheGoal(t *testing.T) {
	svg := score.Plot([]score.Figure{
		figure(score.PerSecond, 2, 1, score.AtLeast(1)),
		figure(score.PerSecond, 2, 1, nil),
		figure(score.Milliseconds, 4, 1, score.AtMost{Times: 1}),
		figure(score.Percent, 0, 1, score.Under(1)),
	})
	type bar struct {
		X     int `xml:"x,attr"`
		Width int `xml:"width,attr"`
	}
	var plot struct {
		Bars []bar `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(svg), &plot); err != nil {
		t.Fatal(err)
	}
	bars := plot.Bars[1:] // after the background
	goal, doubling := bars[0].X, bars[0].Width
	if diff := cmp.Diff([]bar{{goal, doubling}, {goal - 2*doubling, 2 * doubling}, {goal, 4 * doubling}}, bars); diff != "" {
		t.Error(diff)
	}
}
