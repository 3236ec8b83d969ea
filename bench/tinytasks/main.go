// Command tinytasks times no-op tasks as commands, on a shared executor and in the
// batches of tender map. docs/executors.md gives its method and results.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

type options struct {
	binary                      string
	slots, tasks, lines, sample int
	tick                        time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.binary, "tender", "bin/tender", "the built `program`")
	flag.IntVar(&o.slots, "slots", 8, "how many tasks run at once")
	flag.IntVar(&o.tasks, "tasks", 2000, "how many tasks run as commands, and then on an executor")
	flag.IntVar(&o.lines, "lines", 100_000, "how many lines go through tender map")
	flag.IntVar(&o.sample, "sample", 160, "how many lines are timed with a task each")
	flag.DurationVar(&o.tick, "tick", time.Second, "the allocation interval of the cluster that runs the lines")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "tinytasks:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, out io.Writer) error {
	if min(o.slots, o.tasks, o.lines, o.sample) < 1 {
		return errors.New("-slots, -tasks, -lines and -sample must be at least 1")
	}
	races := []race{
		{slots: o.slots, ways: []way{
			{name: "Commands", count: o.tasks, time: timeCommands},
			{name: "Shared executor", count: o.tasks, time: timeExecutor, goal: 3},
		}},
		{slots: o.slots, tick: o.tick, ways: []way{
			{name: "A command for each line", count: o.sample, time: timeCommands},
			{name: "`tender map --batch 1`", count: o.sample, time: timeMap("--batch", "1")},
			{name: "`tender map`", count: o.lines, time: timeMap(), goal: 200},
		}},
	}
	for _, r := range races {
		times, err := r.run(ctx, o.binary)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(out, report(r, times)); err != nil {
			return err
		}
	}
	return nil
}
