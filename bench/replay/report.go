package main

import (
	"fmt"
	"math"
	"sort"
	"strings"
	"time"

	"github.com/tender-scheduler/tender/bench/score"
)

// report is Markdown tables: the workloads, the figures, Tender's goals, preemption and gangs, and the estimates.
func report(comparisons []comparison) string {
	workloads := [][]string{{"Trace", "Jobs", "Agents", "Scarcest", "Arrivals compressed", "Window"}}
	figures := [][]string{{"Trace", "Scheduler", "Utilisation", "Withheld", "Mean wait", "99th percentile", "Largest tenth: mean", "Largest tenth: worst", "Drain"}}
	goals := [][]string{{"Trace", "Utilisation ÷ greedy's (goal: 0.97 or more)", "Largest jobs' worst wait ÷ greedy's (goal: 0.5 or less)", "Shares at weights 3:1 (goal: 2.85 to 3.15)", "Shares until a queue has nothing waiting"}}
	sharing := [][]string{{"Trace", "Urgent jobs' 99th percentile", "With preemption", "Ratio (goal: 0.05 or less)", "Evictions", "As gangs: utilisation ÷ on one agent (goal: 0.95 or more)"}}
	estimates := [][]string{{"Trace", "Waiting jobs asked about", "Given an estimate", "Median error", "Within 2×", "90th percentile"}}
	for _, c := range comparisons {
		w := c.workload
		_, scarcest := w.Load()
		workloads = append(workloads, []string{
			c.name, fmt.Sprint(len(w.Jobs)), fmt.Sprint(len(w.Agents)),
			fmt.Sprintf("%g %v", w.Capacity()[scarcest].Float(), scarcest), fmt.Sprintf("%.2f×", c.compression), hours(w.Window().To - w.Window().From),
		})
		for _, e := range c.results() {
			figures = append(figures, []string{
				c.name, e.name, percent(e.Utilisation), percent(e.Withheld),
				hours(e.All.Mean), hours(e.All.P99), hours(e.Largest.Mean), hours(e.Largest.Worst), hours(e.Drain),
			})
		}
		utilisation := c.tender.Utilisation / c.greedy.Utilisation
		worst := float64(c.tender.Largest.Worst) / float64(c.greedy.Largest.Worst)
		ratio := c.earlyShares[0] / c.earlyShares[1]
		goals = append(goals, []string{
			c.name, verdict(utilisation, utilisation >= 0.97), verdict(worst, worst <= 0.5),
			verdict(ratio, math.Abs(ratio*weights[1]/weights[0]-1) <= 0.05), fmt.Sprintf("%.3f", c.shares[0]/c.shares[1]),
		})
		sharing, estimates = append(sharing, c.sharingRow()), append(estimates, c.estimatesRow())
	}
	return score.Markdown(workloads) + "\n" + score.Markdown(figures) + "\n" + score.Markdown(goals) + "\n" + score.Markdown(sharing) + "\n" + score.Markdown(estimates)
}

func (c comparison) sharingRow() []string {
	without, with := c.urgent.WaitsIn(1).P99, c.preempting.WaitsIn(1).P99
	ratio, gangs := float64(with)/float64(max(without, 1)), "-"
	if utilisation := c.gangs.Utilisation / c.tender.Utilisation; utilisation > 0 {
		gangs = verdict(utilisation, utilisation >= 0.95)
	}
	return []string{c.name, without.Round(time.Second).String(), with.Round(time.Second).String(), verdict(ratio, ratio <= 0.05), fmt.Sprint(c.preempting.Evictions), gangs}
}

func (c comparison) estimatesRow() []string {
	factors := c.estimated.EstimateErrors()
	row := []string{c.name, fmt.Sprint(len(c.estimated.Estimates)), fmt.Sprint(len(factors))}
	if len(factors) == 0 {
		return append(row, "-", "-", "-")
	}
	within := sort.SearchFloat64s(factors, 2)
	return append(row, fmt.Sprintf("%.2f×", factors[len(factors)/2]), percent(float64(within)/float64(len(factors))), fmt.Sprintf("%.1f×", factors[len(factors)*9/10]))
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func hours(d time.Duration) string { return fmt.Sprintf("%.1f h", d.Hours()) }

func verdict(ratio float64, met bool) string {
	if met {
		return fmt.Sprintf("%.3f, met", ratio)
	}
	return fmt.Sprintf("%.3f, **missed**", ratio)
}

// The plot's layout, in pixels.
const (
	plotMargin  = 20
	labelsWidth = 170
	panelWidth  = 185
	longestBar  = 115
	headHeight  = 104
	panelHeight = 86
	barPitch    = 22
)

// colours has one for each scheduler, in the order of results. Tender's alone is not grey.
var colours = []string{"#c3c9d1", "#7d8794", "#1668c7"}

// measure is a column of the plot.
type measure struct {
	title, hint string
	of          func(result) (value float64, label string)
}

var measures = []measure{
	{"Utilisation", "of the scarcest resource", func(e result) (float64, string) { return e.Utilisation, percent(e.Utilisation) }},
	{"Mean wait", "all jobs", func(e result) (float64, string) { return inHours(e.All.Mean) }},
	{"99th-percentile wait", "all jobs", func(e result) (float64, string) { return inHours(e.All.P99) }},
	{"Worst wait", "largest tenth of jobs", func(e result) (float64, string) { return inHours(e.Largest.Worst) }},
}

func inHours(d time.Duration) (float64, string) { return d.Hours(), hours(d) }

// plot is an SVG with a panel of bars for each trace and measure. Each panel's scale starts at zero.
func plot(comparisons []comparison) string {
	var svg strings.Builder
	width, height := 2*plotMargin+labelsWidth+len(measures)*panelWidth, headHeight+len(comparisons)*panelHeight+4
	text := func(x, y int, style, words string) {
		fmt.Fprintf(&svg, `<text x="%d" y="%d" %s>%s</text>`+"\n", x, y, style, words)
	}
	const bold, faint = `font-weight="bold"`, `fill="#59636e"`
	left := func(column int) int { return plotMargin + labelsWidth + column*panelWidth }

	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">`+"\n", width, height)
	fmt.Fprintf(&svg, `<rect width="%d" height="%d" fill="white"/>`+"\n", width, height)
	text(plotMargin, 28, bold+` font-size="16"`, "Production traces, replayed through three schedulers")
	text(plotMargin, 47, faint, "Each panel has its own scale, from zero. Shorter waits are better.")
	for column, m := range measures {
		text(left(column), headHeight-26, bold, m.title)
		text(left(column), headHeight-10, faint, m.hint)
	}
	for i, c := range comparisons {
		top := headHeight + i*panelHeight
		baseline := func(bar int) int { return top + 25 + bar*barPitch }
		fmt.Fprintf(&svg, `<path d="M%d %dH%d" stroke="#d1d9e0"/>`+"\n", plotMargin, top, width-plotMargin)
		text(plotMargin, baseline(0), bold, c.name)
		for bar, e := range c.results() {
			text(left(0)-10, baseline(bar), `text-anchor="end"`, e.name)
		}
		for column, m := range measures {
			most := 0.0
			for _, e := range c.results() {
				value, _ := m.of(e)
				most = max(most, value)
			}
			for bar, e := range c.results() {
				value, label := m.of(e)
				length := 1
				if value > 0 {
					length = max(length, int(longestBar*value/most+0.5))
				}
				fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="16" fill="%s"/>`+"\n", left(column), baseline(bar)-13, length, colours[bar])
				text(left(column)+length+6, baseline(bar), faint, label)
			}
		}
	}
	return svg.String() + "</svg>\n"
}
