package localcluster

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

// TestConformance plays the calls that a real Mesos got, and expects what Mesos
// answered: the code of each reply, the statuses of each task in order, every
// offer, the events of each executor, the files in the sandboxes, and silence
// where Mesos was silent.
//
// A recorded signal to a master or an agent is played as a fault. Recordings of
// an agent that crashes and restarts are left out, since no fault imitates that.
func TestConformance(t *testing.T) {
	recordings, err := filepath.Glob("testdata/mesos/*.jsonl")
	if err != nil || len(recordings) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	for _, path := range recordings {
		name := strings.TrimSuffix(filepath.Base(path), ".jsonl")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(t, path, differences[name])
		})
	}
}

// A difference is a place where the local cluster is meant to differ from a
// recording. It has one of task, call, note, from and extraOffer. One that goes
// unused is an error.
type difference struct {
	why string

	task            string
	edits           []string            // old and new text for the ACCEPT that launches it
	statuses        map[string][]string // what comes in place of a recorded status
	noDuplicates    bool                // its statuses come once where Mesos repeated them
	beforePartition bool                // the first agent is partitioned just after its launch

	call   string // text in a call's request line or body
	status int    // of the reply

	note  string // the text of a note that is not checked
	from  string // the text of the note at which the replay stops
	until string // that of the note at which it goes on, if it does

	extraOffer string // the client that is offered an agent which has just died
}

const (
	starting = "TASK_STARTING SOURCE_EXECUTOR"
	running  = "TASK_RUNNING SOURCE_EXECUTOR"
	finished = "TASK_FINISHED SOURCE_EXECUTOR: Command exited with status 0"
	killed   = "TASK_KILLED SOURCE_EXECUTOR: Command terminated with signal Terminated"
	invalid  = "TASK_ERROR SOURCE_MASTER REASON_TASK_INVALID"

	launchFailed       = "TASK_FAILED SOURCE_AGENT REASON_CONTAINER_LAUNCH_FAILED"
	otherUser          = "TASK_DROPPED SOURCE_AGENT REASON_EXECUTOR_TERMINATED"
	executorTerminated = "TASK_FAILED SOURCE_AGENT REASON_EXECUTOR_TERMINATED"
)

var differences = map[string][]difference{
	"02-command-tasks": {
		{
			why:      "A command without a value fails before it starts.",
			task:     "no-value",
			statuses: map[string][]string{starting: nil, executorTerminated: {launchFailed}},
		},
		{
			why:      "There is no executor to kill: a task's parent is the cluster. A sleep stands in, to keep the offers alike.",
			task:     "executor-killed",
			edits:    []string{"sleep 1; kill -9 $PPID; sleep 30", "sleep 1"},
			statuses: map[string][]string{executorTerminated: {finished}},
		},
		{
			why:      "Health checks are refused. A sleep stands in, to keep the offers alike.",
			task:     "health",
			edits:    []string{"health_check", "ignored", "touch ok; sleep 3; rm ok; sleep 60", "sleep 4"},
			statuses: map[string][]string{running + " REASON_TASK_HEALTH_CHECK_STATUS_UPDATED": nil, killed: {finished}},
		},
		{why: "No executor logs to stderr.", note: "sandbox file stderr of exit0"},
		{why: "No executor logs to stderr.", note: "sandbox file stderr of argv-notfound"},
		{why: "Tasks get the host's PATH, and no settings of an executor.", note: "sandbox file stdout of env"},
	},
	"05-invalid-tasks": {
		{
			why:      "An id is free again as soon as its end is acknowledged.",
			task:     "again",
			statuses: map[string][]string{"TASK_DROPPED SOURCE_AGENT REASON_TASK_INVALID": {starting, running, finished}},
		},
		{
			why:      "The master refuses an image, and says why.",
			task:     "docker",
			statuses: map[string][]string{executorTerminated: {invalid}},
		},
	},
	"09-failover": {
		{why: "Not implemented.", call: "GET_TASKS", status: http.StatusNotImplemented},
	},
	"10-agent-partitioned": {
		{why: "A frozen agent still gets what waits in its socket, but a partition loses it.", note: "send SIGSTOP to agent1"},
		{why: "So the partition begins just after this launch.", task: "launched-meanwhile", beforePartition: true},
		{why: "A returning agent sends each status once.", task: "launched-meanwhile", noDuplicates: true},
		{why: "A returning agent sends each status once.", task: "ends-meanwhile", noDuplicates: true},
	},
	"10-agent-gone": {
		{why: "A partition stands in for a crash, which Mesos notices at once by the closed socket.", extraOffer: "aware2"},
		{why: "Parts 3 and 4: no fault shuts an agent down or drains it.", from: "start agent3"},
	},
	"11-master-restart": {
		{why: "The master is never down: it answers at once.", note: "call 16 got no reply: ConnectionRefusedError"},
		{why: "A returning agent sends each status once.", task: "ends", noDuplicates: true},
	},
	"12-fetcher": {
		{why: "The fetcher logs only its error.", note: "sandbox file stderr of not-found"},
	},
	"13-sandbox-files": {
		{why: "Files are read by their virtual path only.", call: "path=/var/lib/mesos/", status: http.StatusNotFound},
		{why: "Not served.", call: "GET /state", status: http.StatusNotFound},
		{why: "Not served.", call: "GET /files/debug", status: http.StatusNotFound},
		{why: "Not served.", call: "GET /files/browse", status: http.StatusNotFound},
		{why: "Not served.", call: "GET /files/download", status: http.StatusNotFound},
		{why: "Not implemented.", call: "GET_EXECUTORS", status: http.StatusNotImplemented},
		{why: "Not implemented.", call: "LIST_FILES", status: http.StatusNotImplemented},
	},
	"14-executor": {
		{why: "An agent restarts only with its cluster, which ends the executors.", from: "agent restart under a checkpointing executor"},
	},
	"14-executor-exit-race": {
		{
			why:      "The master hears of an exit at once, so no launch falls between the agent's knowing and the master's.",
			task:     "race3",
			statuses: map[string][]string{"TASK_DROPPED SOURCE_AGENT REASON_EXECUTOR_TERMINATED": {executorTerminated}},
		},
	},
	"15-authentication": {
		{why: "There are no ACLs.", from: "a role the ACLs refuse", until: "no principal in FrameworkInfo"},
		{
			why:      "There are no ACLs, so it is the agent that refuses another user.",
			task:     "denied",
			statuses: map[string][]string{"TASK_ERROR SOURCE_MASTER REASON_TASK_UNAUTHORIZED": {otherUser}},
		},
	},
	"19-agent-rebooted": {
		{why: "A returning agent sends each status once.", task: "rebooted", noDuplicates: true},
	},
}
