package lifecycle

import (
	"cmp"
	"fmt"
	"strconv"
)

// JobID names a job. Ids grow in order of arrival.
type JobID int64

func (id JobID) String() string { return strconv.FormatInt(int64(id), 10) }

// TaskID names one index of a job.
type TaskID struct {
	Job   JobID
	Index int32
}

func (id TaskID) compare(other TaskID) int {
	return cmp.Or(cmp.Compare(id.Job, other.Job), cmp.Compare(id.Index, other.Index))
}

// AttemptID names an attempt. The nonce keeps a database that was restored from a
// backup from giving Mesos an id that it has seen.
type AttemptID struct {
	TaskID
	Number int32
	Nonce  uint32
}

const (
	mesosIDFormat  = "%d.%d.%d.%08x"
	workerIDFormat = "%d-%d-%d"
)

// String is the attempt's task id in Mesos.
func (id AttemptID) String() string {
	return fmt.Sprintf(mesosIDFormat, int64(id.Job), id.Index, id.Number, id.Nonce)
}

// WorkerID names the attempt as a pool's worker: JOB-INDEX-ATTEMPT.
func (id AttemptID) WorkerID() string {
	return fmt.Sprintf(workerIDFormat, int64(id.Job), id.Index, id.Number)
}

// ParseWorkerID reads a worker's id, which has no nonce.
func ParseWorkerID(text string) (AttemptID, bool) {
	var id AttemptID
	_, err := fmt.Sscanf(text, workerIDFormat, &id.Job, &id.Index, &id.Number)
	return id, err == nil && id.WorkerID() == text
}

// ParseAttemptID reads a Mesos task id. It reports false for one that Tender
// could not have made.
func ParseAttemptID(text string) (AttemptID, bool) {
	var id AttemptID
	_, err := fmt.Sscanf(text, mesosIDFormat, &id.Job, &id.Index, &id.Number, &id.Nonce)
	return id, err == nil && id.String() == text
}
