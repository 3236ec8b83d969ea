package score

import "fmt"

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
