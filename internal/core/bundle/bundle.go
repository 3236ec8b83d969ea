// Package bundle is what Tender and a shared executor tell each other of a bundle: one Mesos task that
// carries several of a job's tiny tasks, to be run one after another on the resources of one.
// docs/reference/executors.md has this format for other languages.
package bundle

import "time"

const (
	// TaskLabel marks a Mesos task whose data is a JSON array of Task.
	TaskLabel = "tender.bundle"
	// BusyLabel has the seconds that a Mesos task's work took, on its last status. An executor that sets it takes bundles.
	BusyLabel = "tender.busy_seconds"
	// MaxStatusBytes bounds the data of one status: a JSON array of Status.
	MaxStatusBytes = 2 << 20
)

// Task is one of a bundle's tasks.
type Task struct {
	ID    string `json:"id"`
	Input []byte `json:"input"`
}

// Status is what a Mesos status would say of the task if it were alone. A task that was handed back before it began is TASK_DROPPED.
type Status struct {
	ID      string    `json:"id"`
	State   string    `json:"state"`
	Message string    `json:"message,omitempty"`
	Data    []byte    `json:"data,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
}
