// Package mesosstatus says what a task status from Mesos means for an attempt. It is the
// only part of the core that knows Mesos's states, reasons and messages.
package mesosstatus

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
)

// Interpret applies the first rule that matches a status: of Rules and, for a task on a shared
// executor, of ExecutorRules before those.
func Interpret(s *controlv1.Status) lifecycle.Observation {
	if lifecycle.BundleSize(s.GetTaskId()) > 0 {
		return interpretBundle(s)
	}
	return interpret(s)
}

// Outcome is that of the Mesos task itself, if it has ended, also where that is a bundle.
func Outcome(s *controlv1.Status) tenderv1.Outcome { return interpret(s).End.Outcome }

func interpret(s *controlv1.Status) lifecycle.Observation {
	o := lifecycle.Observation{TaskID: s.GetTaskId(), AgentID: s.GetAgentId()}
	if s.GetTime() != nil {
		o.Time = s.GetTime().AsTime()
	}
	rules := Rules
	if s.GetExecutor() != nil {
		rules = sharedRules
	}
	rule := rules[slices.IndexFunc(rules, func(r Rule) bool { return r.matches(s) })]
	if o.Condition = rule.Condition; o.Condition == lifecycle.Ended {
		o.End, o.LostReason, o.NoTrace = rule.end(s), lost.explain(s), rule.NeverArrived
		o.Killed, o.ExecutorEnded, o.ExecutorFailed = s.GetState() == controlv1.MesosState_MESOS_STATE_KILLED, executorEnded(s), executorFailed(s)
	}
	return o
}

// FrameworkRemoved is the end of an attempt of a framework that Mesos has removed, for which it sends no status.
func FrameworkRemoved(attempt lifecycle.AttemptID) lifecycle.Observation {
	return Interpret(&controlv1.Status{
		TaskId: attempt.String(), State: controlv1.MesosState_MESOS_STATE_GONE, Message: "Mesos removed Tender's framework",
	})
}

// LostOwnExecutor reports whether a command ended with its executor, as each does on an agent that lacks its containerizer.
func LostOwnExecutor(s *controlv1.Status) bool {
	return s.GetExecutor() == nil && s.GetReason() == controlv1.MesosReason_MESOS_REASON_EXECUTOR_TERMINATED
}

// neverArrived does not trust a search that lacked the task's shared executor, and so looked in the wrong place.
func neverArrived(s *controlv1.Status) bool {
	return s.GetNeverArrived() && (s.GetExecutor() == nil || s.GetExecutorId() != "")
}

// Rule gives a meaning to the statuses that have one of its states, its source, one of its reasons
// and a message that matches. What it leaves out matches anything.
type Rule struct {
	States          []controlv1.MesosState
	Source          controlv1.MesosSource
	Reasons         []controlv1.MesosReason
	Message, Stderr *regexp.Regexp
	// NeverReported asks that the task's executor exited before it reported on this, its only task.
	NeverReported bool
	// OwnFetch asks that the agent failed to fetch something from the job-queue.
	OwnFetch bool
	// NeverArrived asks that the offer-broker found no trace of the task on its agent.
	NeverArrived bool
	Meaning
}

// Meaning is an attempt's condition and, if it has ended, its outcome and a template of the reason.
// In that, $message is Mesos's message, $1 and $stderr the groups of the rule's patterns, $ended how the
// task's executor ended, and $fetch how a fetch from the job-queue failed.
type Meaning struct {
	Condition lifecycle.Condition
	Outcome   tenderv1.Outcome
	Template  string
}

func (r Rule) matches(s *controlv1.Status) bool {
	return (r.States == nil || slices.Contains(r.States, s.GetState())) &&
		(r.Source == controlv1.MesosSource_MESOS_SOURCE_UNSPECIFIED || r.Source == s.GetSource()) &&
		(!r.NeverArrived || neverArrived(s)) &&
		(r.Stderr == nil || r.Stderr.MatchString(s.GetStderrTail())) &&
		(r.Reasons == nil || slices.Contains(r.Reasons, s.GetReason())) &&
		(!r.NeverReported || (s.GetExecutor().GetMute() && executorExited(s))) &&
		(!r.OwnFetch || ownFetchFailure(s) != "") &&
		(r.Message == nil || r.Message.MatchString(s.GetMessage()))
}

func (r Rule) end(s *controlv1.Status) lifecycle.End {
	end := lifecycle.End{Outcome: r.Outcome, Reason: r.explain(s), StderrTail: s.GetStderrTail(), Result: string(s.GetResult())}
	if before, ok := strings.CutSuffix(r.Template, "$stderr"); ok {
		end.Reason = before + r.Stderr.FindStringSubmatch(s.GetStderrTail())[1]
	}
	if strings.Contains(r.Template, "$1") {
		group := r.Message.FindStringSubmatch(s.GetMessage())[1]
		if end.Reason = strings.Replace(r.Template, "$1", group, 1); r.Outcome == tenderv1.Outcome_OUTCOME_EXITED {
			code, _ := strconv.ParseInt(group, 10, 32) // The pattern admits only what parses.
			end.ExitCode = int32(code)
		}
	}
	return end
}

func (m Meaning) explain(s *controlv1.Status) string {
	if before, ok := strings.CutSuffix(m.Template, "$ended"); ok {
		return before + executorEnding(s)
	}
	if before, ok := strings.CutSuffix(m.Template, "$fetch"); ok {
		return before + ownFetchFailure(s)
	}
	return strings.TrimSuffix(strings.Replace(m.Template, "$message", s.GetMessage(), 1), ": ")
}
