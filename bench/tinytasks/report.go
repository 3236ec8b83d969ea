package main

import (
	"fmt"
	"strings"
	"time"
)

// report is a Markdown table of a race, given the time that each way took.
func report(r race, times []time.Duration) string {
	offers := "at once"
	if r.tick > 0 {
		offers = "every " + r.tick.String()
	}
	rate := func(i int) float64 { return float64(r.ways[i].count) / times[i].Seconds() }
	var table strings.Builder
	fmt.Fprintf(&table, "| %d slots, offers %s | Count | Time | A second | Ratio | Goal |\n", r.slots, offers)
	fmt.Fprintln(&table, "| --- | --- | --- | --- | --- | --- |")
	for i, w := range r.ways {
		ratio := rate(i) / rate(0)
		fmt.Fprintf(&table, "| %s | %d | %.2f s | %.1f | %.2f | %s |\n", w.name, w.count, times[i].Seconds(), rate(i), ratio, verdict(ratio, w.goal))
	}
	return table.String()
}

func verdict(ratio, goal float64) string {
	switch {
	case goal == 0:
		return "none"
	case ratio >= goal:
		return fmt.Sprintf("%g, met", goal)
	default:
		return fmt.Sprintf("%g, **missed**", goal)
	}
}
