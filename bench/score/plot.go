package score

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// The plot's layout, in pixels.
const (
	plotMargin  = 20
	namesWidth  = 330
	doubling    = 42
	doublings   = 4 // to each side of the goal
	resultWidth = 380
	headHeight  = 92
	barPitch    = 22
)

// Plot is an SVG with a bar for each figure that has a goal: to the right by as much as
// it is better than that, and to the left by as much as it is worse.
func Plot(figures []Figure) string {
	figures = slices.DeleteFunc(slices.Clone(figures), func(f Figure) bool { return f.Goal == nil })
	const reach = doublings * doubling
	const centre = plotMargin + namesWidth + reach
	width, height := centre+reach+resultWidth+plotMargin, headHeight+len(figures)*barPitch+plotMargin

	var svg strings.Builder
	text := func(x, y int, style, words string) {
		fmt.Fprintf(&svg, `<text x="%d" y="%d" %s>%s</text>`+"\n", x, y, style, html.EscapeString(words))
	}
	const faint = `fill="#59636e"`
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">`+"\n", width, height)
	fmt.Fprintf(&svg, `<rect width="%d" height="%d" fill="white"/>`+"\n", width, height)
	text(plotMargin, 28, `font-weight="bold" font-size="16"`, "Each figure beside its goal")
	text(plotMargin, 47, faint, fmt.Sprintf("Right of the line is better than the goal, and left of it is a miss. The scale is logarithmic, and bars stop at %d×.", 1<<doublings))
	for step := -doublings; step <= doublings; step++ {
		label, stroke := fmt.Sprintf("%d×", 1<<max(step, -step)), "#d1d9e0"
		if step == 0 {
			label, stroke = "goal", "#1f2328"
		}
		text(centre+step*doubling, headHeight-12, faint+` text-anchor="middle"`, label)
		fmt.Fprintf(&svg, `<path d="M%d %dV%d" stroke="%s"/>`+"\n", centre+step*doubling, headHeight-6, height-plotMargin, stroke)
	}
	for i, f := range figures {
		y := headHeight + i*barPitch
		length := max(1, int(math.Round(min(reach, doubling*math.Abs(math.Log2(f.Goal.margin(f)))))))
		left, colour, verdict := centre-length, "#cf4a22", "misses"
		if f.met() {
			left, colour, verdict = centre, "#1668c7", "meets"
		}
		text(plotMargin, y+13, `text-anchor="start"`, f.Name)
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="16" fill="%s"/>`+"\n", left, y, length, colour)
		text(centre+reach+16, y+13, faint, fmt.Sprintf("%s; %s “%s”", f.result(), verdict, f.Goal.words(f.Unit)))
	}
	return svg.String() + "</svg>\n"
}

// result is the figure in the terms of its goal.
func (f Figure) result() string {
	if _, absolute := f.Goal.(Under); absolute {
		return number(f.Value()) + string(f.Unit)
	}
	if most, _ := f.Goal.(AtMost); most.OrMore > 0 && f.Ratio() > most.Times {
		return number(f.Value()-Median(f.Baseline)) + string(f.Unit) + " more"
	}
	return number(f.Ratio()) + "×"
}
