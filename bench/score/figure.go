// Package score judges measurements against goals, and draws them as tables and a plot.
// It does no I/O.
package score

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// A Unit is written after a number.
type Unit string

// The units of figures.
const (
	PerSecond    Unit = "/s"
	Seconds      Unit = " s"
	Milliseconds Unit = " ms"
	Mebibytes    Unit = " MiB"
	Percent      Unit = "%"
)

// A Figure is one measure of Tender, and of what it is compared with, in each round.
type Figure struct {
	// Name is short enough for the plot, and What gives the sizes.
	Name, What string
	Unit       Unit
	Rounds     []float64
	// Beside names the baseline. It is empty if there is none.
	Beside   string
	Baseline []float64
	Goal     Goal
}

// Value is the median of the rounds.
func (f Figure) Value() float64 { return Median(f.Rounds) }

// Ratio is that of the two medians.
func (f Figure) Ratio() float64 { return f.Value() / Median(f.Baseline) }

// Median needs at least one value.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Percentile is the least of the values that at least so many in a hundred do not exceed.
func Percentile[T cmp.Ordered](values []T, percent int) T {
	rank := math.Ceil(float64(percent*len(values)) / 100)
	return slices.Sorted(slices.Values(values))[int(rank)-1]
}

// A Goal is what a figure should reach. A figure whose Goal is nil is only reported.
type Goal interface {
	// margin is the factor by which f is better than the goal: below 1 is a miss.
	margin(f Figure) float64
	words(unit Unit) string
}

// AtLeast is the least ratio to the baseline.
type AtLeast float64

func (g AtLeast) margin(f Figure) float64 { return f.Ratio() / float64(g) }

func (g AtLeast) words(Unit) string { return fmt.Sprintf("at least %g×", g) }

// AtMost bounds a figure by a ratio to the baseline or, if that allows more, by a difference.
type AtMost struct{ Times, OrMore float64 }

func (g AtMost) margin(f Figure) float64 {
	baseline := Median(f.Baseline)
	return max(baseline*g.Times, baseline+g.OrMore) / f.Value()
}

func (g AtMost) words(unit Unit) string {
	if g.OrMore == 0 {
		return fmt.Sprintf("at most %g×", g.Times)
	}
	return fmt.Sprintf("at most %g×, or %g%s more", g.Times, g.OrMore, unit)
}

// Under bounds the figure itself.
type Under float64

func (g Under) margin(f Figure) float64 { return float64(g) / f.Value() }

func (g Under) words(unit Unit) string { return fmt.Sprintf("under %g%s", g, unit) }

func (f Figure) met() bool { return f.Goal.margin(f) >= 1 }
