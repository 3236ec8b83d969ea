// Package describe turns the API's jobs, resources and enums into text for people.
package describe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/tender-scheduler/tender/cmd/tender/internal/terminal"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Enum is an enum's value as people say it: JOB_STATE_QUEUED is queued.
func Enum(value protoreflect.Enum) string {
	values := value.Descriptor().Values()
	known := values.ByNumber(value.Number())
	if known == nil {
		return fmt.Sprint(value.Number())
	}
	prefix := strings.TrimSuffix(string(values.Get(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(string(known.Name()), prefix), "_", " "))
}

// Plural is a count and its noun: 1 task, 2 tasks.
func Plural(n int32, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Decimal writes a number with no exponent and no trailing zeros.
func Decimal(amount float64) string { return strconv.FormatFloat(amount, 'f', -1, 64) }

// Elapsed is how long something ran, or has run so far.
func Elapsed(start, end *timestamppb.Timestamp) string {
	if start == nil {
		return "-"
	}
	d := time.Since(start.AsTime())
	if end != nil {
		d = end.AsTime().Sub(start.AsTime())
	}
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", max(0, d).Seconds())
	}
	return d.Round(time.Second).String()
}

// Took is how long a job has run, without the gaps before its retries.
func Took(job *tenderv1.Job) string {
	if job.GetState() == tenderv1.JobState_JOB_STATE_QUEUED {
		return "-"
	}
	return Elapsed(lessIdle(job.GetStartedAt(), job), job.GetEndedAt())
}

// lessIdle moves a start on by a job's idle time.
func lessIdle(start *timestamppb.Timestamp, job *tenderv1.Job) *timestamppb.Timestamp {
	if start == nil {
		return nil
	}
	return timestamppb.New(start.AsTime().Add(job.GetIdleTime().AsDuration()))
}

// EventTime is a time in UTC, to the millisecond.
func EventTime(t *timestamppb.Timestamp) string { return t.AsTime().Format("2006-01-02T15:04:05.000Z") }

// Join joins the text of each item.
func Join[T any](items []T, separator string, textOf func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = textOf(item)
	}
	return strings.Join(parts, separator)
}

// Examples lists the first few items, and counts the rest of total.
func Examples(items []string, few, total int) string {
	items = items[:min(len(items), few)]
	list := strings.Join(items, ", ")
	if more := total - len(items); more > 0 {
		return fmt.Sprintf("%s and %d more", list, more)
	}
	return list
}

// Pairs joins each key to its value, in order of key.
func Pairs(values map[string]string, separator string) (joined []string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		joined = append(joined, key+separator+values[key])
	}
	return joined
}

// Prefixed puts prefix before text, unless text is empty.
func Prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// Resources lists the amounts that are set, such as "cpus 2, memory 64MiB".
func Resources(r *tenderv1.Resources) string {
	if r == nil {
		return ""
	}
	var parts []string
	add := func(given bool, name, amount string) {
		if given {
			parts = append(parts, name+" "+amount)
		}
	}
	add(r.Cpus != nil, "cpus", Decimal(r.GetCpus()))
	add(r.GetMemory() != "", "memory", withUnit(r.GetMemory()))
	add(r.GetDisk() != "", "disk", withUnit(r.GetDisk()))
	add(r.Gpus != nil, "gpus", fmt.Sprint(r.GetGpus()))
	add(r.GetPorts() > 0, "ports", fmt.Sprint(r.GetPorts()))
	for _, name := range slices.Sorted(maps.Keys(r.GetCustom())) {
		add(true, name, Decimal(r.GetCustom()[name]))
	}
	return strings.Join(parts, ", ")
}

func withUnit(size string) string {
	if _, err := strconv.ParseFloat(size, 64); err == nil {
		return size + "MiB"
	}
	return size
}

// Share is one figure of a share, as a percentage.
func Share(share *tenderv1.Share, figure func(*tenderv1.Share) float64) string {
	if share == nil {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100*figure(share))
}

// Notify is as its flag takes it.
func Notify(n *tenderv1.Notify) string {
	return n.GetWebhook() + Prefixed(":", Join(n.GetWhen(), ",", func(end tenderv1.End) string { return Enum(end) }))
}

// CompareIDs orders jobs by id, which is a growing decimal number.
func CompareIDs(a, b *tenderv1.Job) int {
	return cmp.Or(cmp.Compare(len(a.GetId()), len(b.GetId())), cmp.Compare(a.GetId(), b.GetId()))
}

// Title is a job's id, and its name if it has one.
func Title(job *tenderv1.Job) string {
	if name := job.GetSpec().GetName(); name != "" {
		return fmt.Sprintf("%s (%s)", job.GetId(), terminal.Escape(name))
	}
	return job.GetId()
}

// Name is a job's name or else the start of its command, and its Spark submission id if it has one.
func Name(job *tenderv1.Job) string {
	name := cmp.Or(job.GetSpec().GetName(), text.Snip(terminal.Escape(Command(job.GetSpec())), 40, "…"))
	if job.GetSubmissionId() != "" {
		name += " (" + job.GetSubmissionId() + ")"
	}
	return name
}

// Command is what a job runs, with arguments quoted where a reader needs that.
func Command(spec *tenderv1.JobSpec) string {
	executor := spec.GetExecutor() // only one of the two has a command
	words := slices.Concat(spec.GetArgs(), executor.GetArgs())
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n\"'") {
			words[i] = strconv.Quote(word)
		}
	}
	return cmp.Or(strings.TrimSpace(spec.GetCommand()+executor.GetCommand()), strings.Join(words, " "))
}

// State is a job's state, or "stopping" while its tasks are being killed, or "held".
func State(job *tenderv1.Job) string {
	switch ended := job.GetEndedAt() != nil; {
	case job.GetStopCause() != tenderv1.StopCause_STOP_CAUSE_UNSPECIFIED && !ended:
		return "stopping"
	case job.GetHeld() && !ended:
		return "held"
	case job.GetHeld():
		return Enum(job.GetState()) + ", held"
	default:
		return Enum(job.GetState())
	}
}

// StateAndCause adds why a job was stopped, unless a user did it.
func StateAndCause(job *tenderv1.Job) string {
	switch job.GetStopCause() {
	case tenderv1.StopCause_STOP_CAUSE_MAX_FAILURES:
		return State(job) + " at its max_failures"
	case tenderv1.StopCause_STOP_CAUSE_LEASE_EXPIRED:
		return State(job) + " as its lease ran out"
	default:
		return State(job)
	}
}

// Summary is a job's state in one line.
func Summary(job *tenderv1.Job) string {
	if job.GetState() == tenderv1.JobState_JOB_STATE_SUCCEEDED {
		began := job.GetSubmittedAt()
		if len(job.GetSpec().GetAfter()) > 0 { // Its parents' time is not its own.
			began = job.GetStartedAt()
		}
		return fmt.Sprintf("job %s: %s in %s", Title(job), State(job), Elapsed(lessIdle(began, job), job.GetEndedAt()))
	}
	why := Prefixed(": ", terminal.Escape(job.GetSkipReason()))
	if job.GetCounts().GetSkipped() > 0 && job.GetStartedAt() == nil {
		return fmt.Sprintf("job %s: %s%s", Title(job), State(job), why)
	}
	return fmt.Sprintf("job %s: %s%s%s", Title(job), StateAndCause(job), CountsAside(job.GetCounts()), why)
}

// CountsAside is Counts in parentheses, or nothing for a pool that has had no worker.
func CountsAside(c *tenderv1.TaskCounts) string {
	if text := Counts(c); text != "" {
		return " (" + text + ")"
	}
	return ""
}

// Counts lists how many tasks are in each state, and leaves out the zeros.
func Counts(c *tenderv1.TaskCounts) string {
	var parts []string
	add := func(n int32, state string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, state))
		}
	}
	add(c.GetSucceeded(), "succeeded")
	add(c.GetFailed(), "failed")
	add(c.GetKilled(), "killed")
	add(c.GetSkipped(), "skipped")
	add(c.GetRunning(), "running")
	add(c.GetPending(), "pending")
	return strings.Join(parts, ", ")
}

// EndedTasks counts the tasks that have ended in any way.
func EndedTasks(c *tenderv1.TaskCounts) int32 {
	return c.GetSucceeded() + c.GetFailed() + c.GetKilled() + c.GetSkipped()
}

// TaskCount counts all of a job's tasks. Unlike the spec's count, it holds for a pool too.
func TaskCount(job *tenderv1.Job) int32 {
	c := job.GetCounts()
	return EndedTasks(c) + c.GetRunning() + c.GetPending()
}

// PoolSize is a pool's size, in workers or in cpus.
func PoolSize(pool *tenderv1.PoolSpec) string {
	if pool.TotalCpus != nil {
		return Decimal(pool.GetTotalCpus()) + " cpus"
	}
	return Plural(pool.GetWorkers(), "worker")
}

// LatestAttempt is nil for a task with no attempt.
func LatestAttempt(task *tenderv1.Task) *tenderv1.Attempt {
	if attempts := task.GetAttempts(); len(attempts) > 0 {
		return attempts[len(attempts)-1]
	}
	return nil
}

// Task is a task's index, and its parameters if it has any.
func Task(task *tenderv1.Task) string {
	if parameters := Parameters(task); parameters != "" {
		return fmt.Sprintf("task %d (%s)", task.GetIndex(), parameters)
	}
	return fmt.Sprintf("task %d", task.GetIndex())
}

// Parameters is a task's variables of its own, such as "LR=0.1 SHARD=shard07".
func Parameters(task *tenderv1.Task) string {
	return strings.Join(Pairs(task.GetParameters(), "="), " ")
}

// AttemptEvent is an attempt's event in one line.
func AttemptEvent(event *tenderv1.Event) string {
	task, attempt := event.GetTask(), LatestAttempt(event.GetTask())
	line := fmt.Sprintf("%s, attempt %d: %s on %s", Task(task), attempt.GetNumber(), Enum(attempt.GetState()), attempt.GetHostname())
	if attempt.GetReason() != "" {
		line += ": " + attempt.GetReason()
	}
	if at := task.GetRetryAt(); at != nil {
		line += fmt.Sprintf("; retry in %v", at.AsTime().Sub(event.GetTime().AsTime()).Round(time.Millisecond))
	}
	return terminal.Escape(line)
}
