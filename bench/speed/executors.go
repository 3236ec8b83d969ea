package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
)

// taskCPUs is what tender map gives a task: a slot for each cpu, with a little left for the executor.
const taskCPUs = "0.95"

func (b *bench) goExecutor() string {
	return fmt.Sprintf("executor: {args: [%q]}", filepath.Join(b.rig.Bin, "echo"))
}

func (b *bench) executors(ctx context.Context) error {
	commands, tiny, cats := b.scaled(1000), b.scaled(20_000), b.scaled(2000)
	sides := []side[throughput]{
		tenderSide("commands", oneAgent, commands, timeCommands),
		tenderSide("a Go executor", oneAgent, tiny, timeExecutor(b.goExecutor())),
		tenderSide("Tender's executor around `cat`", oneAgent, cats, timeExecutor("executor: {}, args: [cat]")),
	}
	rates, err := b.measureRates(ctx, sides...)
	if err != nil {
		return err
	}
	add := func(side, tasks int, goal score.Goal) {
		b.add(score.Figure{
			Name: "Tasks on " + strings.ReplaceAll(sides[side].name, "`", ""), What: fmt.Sprintf("%s no-op tasks on %s, on %d slots", score.Count(tasks), sides[side].name, slots),
			Unit: score.PerSecond, Rounds: rates[side], Beside: score.Count(commands) + " commands", Baseline: rates[0], Goal: goal,
		})
	}
	add(1, tiny, score.AtLeast(5))
	add(2, cats, nil) // It starts a process for each task.
	return nil
}

func (b *bench) mapLines(ctx context.Context) error {
	lines, sample := b.scaled(100_000), b.scaled(64)
	rates, err := b.measureRates(ctx,
		tenderSide("a command for each line", withTick, sample, timeCommands),
		tenderSide("`tender map`", withTick, lines, timeMap()),
		tenderSide("`tender map --batch 1`", withTick, sample, timeMap("--batch", "1")),
	)
	if err != nil {
		return err
	}
	add := func(command string, lines int, rounds []float64, goal score.Goal) {
		b.add(score.Figure{
			Name: "Lines through " + command, What: fmt.Sprintf("%s lines through `%s`, on %d slots with Mesos's tick", score.Count(lines), command, slots),
			Unit: score.PerSecond, Rounds: rounds, Beside: "a command for each of " + score.Count(sample), Baseline: rates[0], Goal: goal,
		})
	}
	add("tender map", lines, rates[1], score.AtLeast(200))
	add("tender map --batch 1", sample, rates[2], nil)
	return nil
}

// A noOpTimer runs count no-ops through the tender command, and times that.
type noOpTimer func(ctx context.Context, stack *rig.Stack, count int) (throughput, error)

func timeCommands(ctx context.Context, stack *rig.Stack, count int) (throughput, error) {
	_, timed, err := timeJob(ctx, stack, count, fmt.Sprintf(`{args: ["true"], count: %d}`, count))
	return timed, err
}

func timeExecutor(fields string) noOpTimer {
	return func(ctx context.Context, stack *rig.Stack, count int) (throughput, error) {
		lines := numbers(count)
		inputs := strings.Join(strings.Fields(lines), `", "`)
		id, timed, err := timeJob(ctx, stack, count, "{"+fields+`, inputs: ["`+inputs+`"]}`)
		if err != nil {
			return throughput{}, err
		}
		results, err := tender(ctx, stack, "", "results", id)
		if err != nil {
			return throughput{}, err
		}
		return timed, checkEcho(lines, results)
	}
}

// timeJob fails unless each task succeeds.
func timeJob(ctx context.Context, stack *rig.Stack, count int, spec string) (id string, timed throughput, err error) {
	timed, err = timeTasks(ctx, stack, count, func() error {
		if id, err = tender(ctx, stack, spec, "submit", "--cpus", taskCPUs, "-"); err != nil {
			return err
		}
		id = strings.TrimSpace(id)
		_, err = tender(ctx, stack, "", "wait", id)
		return err
	})
	return id, timed, err
}

func timeMap(flags ...string) noOpTimer {
	args := append(append([]string{"map", "--inputs", "-", "--cpus", taskCPUs}, flags...), "--", "cat")
	return func(ctx context.Context, stack *rig.Stack, count int) (throughput, error) {
		lines := numbers(count)
		return timeTasks(ctx, stack, count, func() error {
			answers, err := tender(ctx, stack, lines, args...)
			if err != nil {
				return err
			}
			return checkEcho(lines, answers)
		})
	}
}

// tender runs a client command, and returns its stdout.
func tender(ctx context.Context, stack *rig.Stack, stdin string, args ...string) (string, error) {
	cmd := stack.Command(ctx, "tender", args...)
	cmd.Env, cmd.Stdin = append(cmd.Env, "TENDER_SERVER="+stack.Address), strings.NewReader(stdin)
	return rig.Output(cmd)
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
