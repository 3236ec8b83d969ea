package webhooks

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

var phrases = map[tenderv1.End]string{
	tenderv1.End_END_SUCCEEDED:  "succeeded",
	tenderv1.End_END_FAILED:     "failed",
	tenderv1.End_END_KILLED:     "was killed",
	tenderv1.End_END_OVERLAPPED: "came due while the last run had not ended",
	tenderv1.End_END_MISSED:     "was missed, since no job-queue could fire it in time",
	tenderv1.End_END_REFUSED:    "was refused",
}

var jobPhrases = map[tenderv1.JobState]string{
	tenderv1.JobState_JOB_STATE_SUCCEEDED: "succeeded",
	tenderv1.JobState_JOB_STATE_FAILED:    "failed",
	tenderv1.JobState_JOB_STATE_KILLED:    "was killed",
	tenderv1.JobState_JOB_STATE_SKIPPED:   "was skipped, since a job before it failed or was killed",
}

// chatText is a notice in the markup that Slack and Mattermost share. ui may be empty.
func chatText(n *tenderv1.Notice, ui string) string {
	if n.GetEnd() == tenderv1.End_END_UNSPECIFIED {
		return "This is a test of Tender's webhook, by " + literal(n.GetOwner()) + "."
	}
	var lines []string
	owner := " of " + literal(n.GetOwner())
	if n.GetSchedule() != "" {
		line := fmt.Sprintf("Schedule %s%s: the run for %s %s.", literal(n.GetSchedule()), owner, n.GetScheduledAt().AsTime().Format(time.RFC3339), phrases[n.GetEnd()])
		if n.GetTimes() > 1 {
			line += fmt.Sprintf(" That holds for %d times in a row.", n.GetTimes())
		}
		if n.GetEnd() == tenderv1.End_END_REFUSED {
			line += " " + literal("tender schedule show "+n.GetSchedule()) + " says why."
		}
		lines, owner = append(lines, line), ""
	}
	for _, job := range n.GetJobs() {
		line := "Job " + job.GetId()
		if ui != "" {
			line = fmt.Sprintf("<%s/ui/jobs/%s|%s>", ui, job.GetId(), line)
		}
		if job.GetName() != "" {
			line += " (" + literal(job.GetName()) + ")"
		}
		line += owner + " " + jobPhrases[job.GetState()]
		if t := job.GetTasks(); t.GetFailed() > 0 && t.GetFailed()+t.GetSucceeded()+t.GetKilled() > 1 {
			line += fmt.Sprintf(": %d of its tasks failed, and %d succeeded", t.GetFailed(), t.GetSucceeded())
		}
		lines = append(lines, line+".")
	}
	return strings.Join(lines, "\n")
}

// lookAlikes stand in for what would end a code span, or make a link or a mention inside one.
// Slack's entities would not do: Mattermost shows them as they are written there.
var lookAlikes = strings.NewReplacer("`", "'", "<", "‹", ">", "›", "&", "＆", "@", "＠")

// literal is a user's text as a code span.
func literal(text string) string {
	return "`" + lookAlikes.Replace(strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text)) + "`"
}
