package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// taskCPUs is what tender map gives a task: a slot for each cpu, with room left for the executor.
const taskCPUs = "0.95"

// A race times its ways in turn on one cluster. The first is the baseline.
type race struct {
	slots int
	tick  time.Duration
	ways  []way
}

// A way is one way to do nothing, count times.
type way struct {
	name  string
	count int
	time  timer
	goal  float64 // the least ratio of its rate to the baseline's; 0 is none
}

// A timer fails unless all of the work was done, and done right.
type timer func(ctx context.Context, s *server, count int) (time.Duration, error)

func (r race) run(ctx context.Context, binary string) (times []time.Duration, err error) {
	s, err := startServer(ctx, binary, r.slots, r.tick)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.stop()) }()
	// The baseline should not pay for the first connections and prepared statements.
	if _, err := timeCommands(ctx, s, r.slots); err != nil {
		return nil, fmt.Errorf("warming up: %w", err)
	}
	times = make([]time.Duration, len(r.ways))
	for i, w := range r.ways {
		if times[i], err = w.time(ctx, s, w.count); err != nil {
			return nil, fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return times, nil
}

func timeCommands(ctx context.Context, s *server, count int) (time.Duration, error) {
	_, took, err := timeJob(ctx, s, fmt.Sprintf(`{args: ["true"], count: %d}`, count))
	return took, err
}

func timeExecutor(ctx context.Context, s *server, count int) (time.Duration, error) {
	lines := numbers(count)
	inputs := strings.Join(strings.Fields(lines), `", "`)
	id, took, err := timeJob(ctx, s, `{executor: {}, args: [cat], inputs: ["`+inputs+`"]}`)
	if err != nil {
		return 0, err
	}
	results, err := s.call(ctx, "", "results", id)
	if err != nil {
		return 0, err
	}
	return took, checkEcho(lines, results)
}

// timeJob fails unless each task succeeds.
func timeJob(ctx context.Context, s *server, spec string) (id string, took time.Duration, err error) {
	start := time.Now()
	if id, err = s.call(ctx, spec, "submit", "--cpus", taskCPUs, "-"); err != nil {
		return "", 0, err
	}
	id = strings.TrimSpace(id)
	_, err = s.call(ctx, "", "wait", id)
	return id, time.Since(start), err
}

func timeMap(flags ...string) timer {
	args := append(append([]string{"map", "--inputs", "-", "--cpus", taskCPUs}, flags...), "--", "cat")
	return func(ctx context.Context, s *server, count int) (time.Duration, error) {
		lines := numbers(count)
		start := time.Now()
		answers, err := s.call(ctx, lines, args...)
		took := time.Since(start)
		if err != nil {
			return 0, err
		}
		return took, checkEcho(lines, answers)
	}
}

// numbers is lines that all differ, so that a lost or misplaced answer shows.
func numbers(count int) string {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintln(&lines, i+1)
	}
	return lines.String()
}

func checkEcho(input, output string) error {
	if output == input {
		return nil
	}
	same := 0
	for same < min(len(input), len(output)) && input[same] == output[same] {
		same++
	}
	return fmt.Errorf("the output differs from the input at line %d", 1+strings.Count(input[:same], "\n"))
}
