package api

import (
	"errors"
	"slices"
	"strings"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/internal/core/workflow"
	"github.com/tender-scheduler/tender/internal/platform/duration"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
)

func filterOf(req *tenderv1.ListJobsRequest, now time.Time) (jobview.JobFilter, error) {
	filter := jobview.JobFilter{
		Queue: req.GetQueue(), Owner: req.GetOwner(), Name: req.GetName(), Labels: req.GetLabel(), Held: req.GetHeld(),
		States: slices.DeleteFunc(append(slices.Clone(req.GetStates()), req.GetState()), func(state tenderv1.JobState) bool { return state == 0 }),
	}
	var problems validation.Error
	var err error
	if filter.Since, err = pastTime(req.GetSince(), now); err != nil {
		problems.Add("since", err.Error())
	}
	if filter.Until, err = pastTime(req.GetUntil(), now); err != nil {
		problems.Add("until", err.Error())
	}
	if !filter.Until.IsZero() && !filter.Until.After(filter.Since) {
		problems.Add("until", "must be later than since")
	}
	if text := req.GetWorkflow(); text != "" {
		var isID bool
		if filter.Workflow, isID = workflow.ParseID(text); !isID {
			problems.Add("workflow", "must be a job's id")
		}
	}
	if slices.ContainsFunc(req.GetLabel(), func(label string) bool { return label == "" || strings.HasPrefix(label, "=") }) {
		problems.Add("label", "must be KEY or KEY=VALUE, and the key is missing")
	}
	return filter, problems.OrNil()
}

// pastTime reads a time, or a length of time before now. It is zero for no text.
func pastTime(text string, now time.Time) (time.Time, error) {
	if at, err := time.Parse(time.RFC3339, text); err == nil || text == "" {
		return at, nil
	}
	if ago, err := duration.Parse(text); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	return time.Time{}, errors.New("must be a length of time before now, such as 24h or 7d, or a time with its zone, such as 2030-01-31T02:00:00Z")
}
