package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tender-scheduler/tender/bench/rig"
	"github.com/tender-scheduler/tender/bench/score"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/workflow"
)

// recorded is a workflow whose tasks sleep.
type recorded struct {
	specs   []*tenderv1.JobSpec
	graph   workflow.Graph
	seconds []float64
}

// readRecorded reads rows of an id, its seconds, and its parents with spaces between them.
func readRecorded(file string) (w recorded, _ error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return w, err
	}
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil || len(rows) < 2 || len(rows[0]) != 3 {
		return w, fmt.Errorf("%s is not a header and rows of an id, seconds and parents (%w)", file, err)
	}
	for _, row := range rows[1:] {
		spec := &tenderv1.JobSpec{Name: row[0]}
		for parent := range strings.FieldsSeq(row[2]) {
			spec.After = append(spec.After, &tenderv1.Dependency{Job: parent})
		}
		seconds, err := strconv.ParseFloat(row[1], 64)
		if err != nil {
			return w, fmt.Errorf("%s: %w", file, err)
		}
		w.specs, w.seconds = append(w.specs, spec), append(w.seconds, seconds)
	}
	var problems []workflow.Problem
	if w.graph, problems = workflow.Link(w.specs); len(problems) > 0 {
		return w, fmt.Errorf("%s: %s", file, problems[0].Message)
	}
	return w, nil
}

// makespan is how long Tender's order takes on some slots, with no delays.
func (w recorded) makespan(slots int) (now float64) {
	ends := slices.Repeat([]float64{math.Inf(1)}, len(w.specs))
	var running []float64
	for waiting := slices.Clone(w.graph.Order); len(waiting)+len(running) > 0; running = running[1:] {
		waiting = slices.DeleteFunc(waiting, func(job int) bool {
			if len(running) == slots || slices.ContainsFunc(w.graph.Parents[job], func(parent int) bool { return ends[parent] > now }) {
				return false
			}
			ends[job] = now + w.seconds[job]
			running = append(running, ends[job])
			return true
		})
		slices.Sort(running)
		now = running[0]
	}
	return now
}

// bound is the larger of the critical path, and the work divided among the slots.
func (w recorded) bound(slots int) float64 {
	var work float64
	for _, seconds := range w.seconds {
		work += seconds
	}
	return max(w.makespan(len(w.specs)), work/float64(slots))
}

// scaledTo makes its makespan that many seconds.
func (w recorded) scaledTo(seconds float64, slots int) recorded {
	factor := seconds / w.makespan(slots)
	w.seconds = each(w.seconds, func(s float64) float64 { return math.Round(s*factor*1000) / 1000 })
	return w
}

func (w recorded) sleep(job int) string { return fmt.Sprintf("sleep %.3f", w.seconds[job]) }

func (w recorded) onTender(name string, agents rig.Agents) side[float64] {
	return tenderSide(name, agents, len(w.specs), func(ctx context.Context, stack *rig.Stack, jobs int) (float64, error) {
		for job, spec := range w.specs {
			spec.Args = strings.Fields(w.sleep(job))
		}
		began := time.Now()
		err := runWorkflow(ctx, stack, w.specs)
		return time.Since(began).Seconds(), cmp.Or(err, expectSucceeded(ctx, stack, jobs+1))
	})
}

// onTool writes a rule for each job, which makes a file of the job's number, and times a program on that file.
func (w recorded) onTool(file, all string, rule func(job int, parents []string) string, program string, args ...string) side[float64] {
	return side[float64]{program, func(ctx context.Context, stack *rig.Stack) (float64, error) {
		target := func(job int) string { return fmt.Sprint("done", job) }
		text := fmt.Appendf(nil, all, strings.Join(each(w.graph.Order, target), " "))
		for _, job := range w.graph.Order {
			text = append(text, rule(job, each(w.graph.Parents[job], target))...)
		}
		if err := os.WriteFile(filepath.Join(stack.Dir, file), text, 0o644); err != nil {
			return 0, err
		}
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Dir = stack.Dir
		began := time.Now()
		if output, err := cmd.CombinedOutput(); err != nil {
			return 0, fmt.Errorf("%s: %w: %.500s", program, err, output)
		}
		took := time.Since(began).Seconds()
		made, err := filepath.Glob(filepath.Join(stack.Dir, "done*"))
		return took, cmp.Or(err, expect("files were made", len(made), len(w.specs)))
	}}
}

func (w recorded) onMake(slots int) side[float64] {
	return w.onTool("Makefile", "all: %s\n", func(job int, parents []string) string {
		return fmt.Sprintf("done%d: %s\n\t@%s; : > $@\n", job, strings.Join(parents, " "), w.sleep(job))
	}, "make", fmt.Sprint("-j", slots))
}

func (w recorded) onSnakemake(slots int) side[float64] {
	return w.onTool("Snakefile", "rule all:\n    input: %q.split()\n", func(job int, parents []string) string {
		return fmt.Sprintf("rule r%d:\n    input: %q.split()\n    output: \"done%[1]d\"\n    shell: \"%[3]s; : > {output}\"\n", job, strings.Join(parents, " "), w.sleep(job))
	}, "snakemake", "--quiet", "all", "--cores", fmt.Sprint(slots))
}

func (b *bench) workflows(ctx context.Context) error {
	files, _ := filepath.Glob(filepath.Join(b.workflowDir, "*.csv")) // A bad pattern finds none.
	if b.workflowDir == "" || len(files) == 0 {
		return errors.New("give -workflows, the directory of the recorded workflows")
	}
	for _, file := range files {
		whole, err := readRecorded(file)
		if err != nil {
			return err
		}
		for _, slots := range []int{16, 64} {
			if err := b.runRecorded(ctx, fmt.Sprintf("%s on %d slots", strings.TrimSuffix(filepath.Base(file), ".csv"), slots), whole.scaledTo(30*b.scale, slots), slots); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) runRecorded(ctx context.Context, name string, w recorded, slots int) error {
	agents := rig.Agents{Count: slots / 8, CPUs: 8}
	ticking := agents
	ticking.Tick = time.Second
	took, err := alternate(ctx, b, w.onTender(name, agents), w.onTender("with the tick", ticking), w.onMake(slots), w.onSnakemake(slots))
	if err != nil {
		return err
	}
	add := func(name string, rounds []float64, beside string, baseline []float64, goal score.Goal) {
		b.add(score.Figure{Name: name + ", beside " + beside, What: name, Unit: score.Seconds, Rounds: rounds, Beside: beside, Baseline: baseline, Goal: goal})
	}
	ideal := slices.Repeat([]float64{w.makespan(slots)}, b.rounds)
	add(name, took[0], "its order with no delays", ideal, score.AtMost{Times: 1.1})
	add(name+", with the tick", took[1], "its order with no delays", ideal, score.AtMost{Times: 1.25})
	add(name, took[0], "the lower bound", slices.Repeat([]float64{w.bound(slots)}, b.rounds), nil)
	add(name, took[0], "`make -j`", took[2], nil)
	add(name, took[0], "Snakemake", took[3], score.AtMost{Times: 1})
	return nil
}
