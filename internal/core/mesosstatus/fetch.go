package mesosstatus

import (
	"regexp"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Mesos's fetcher tries once, so a job-queue's restart must not cost a task a retry.
var ownFetchFailed = Rule{
	States: failed, Source: agent, Reasons: launchFailed,
	OwnFetch: true,
	Meaning:  ended(tenderv1.Outcome_OUTCOME_DROPPED, "dropped before it ran: its agent could not fetch from the job-queue's --advertise URL $fetch"),
}

// The fetcher logs every URL, but says this only of the one that stopped it. The
// paths are those of an upload, of secrets and of Tender's own executor.
var ownFetchError = regexp.MustCompile(
	`[Ff]ailed to fetch '(\S+)/fetch/(?:uploads/[\w-]{36}/[\w-]+\.tar\.gz|secrets/\w+/[\w.-]+|executor/\w+/tender-executor)'(: .*)`)

// ownFetchFailure is the job-queue's URL and why a fetch from it failed, or else empty.
// Mesos's message does not say what failed: only the sandbox's stderr does.
func ownFetchFailure(s *controlv1.Status) string {
	found := ownFetchError.FindStringSubmatch(s.GetMessage() + "\n" + s.GetStderrTail())
	if found == nil {
		return ""
	}
	return found[1] + found[2]
}
