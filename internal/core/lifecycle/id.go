package lifecycle

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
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

const workerIDFormat = "%d-%d-%d"

// String is the attempt's task id in Mesos, unless it is in a Bundle: JOB.INDEX.NUMBER.NONCE, the last in 8 hex digits.
func (id AttemptID) String() string {
	text := make([]byte, 0, 64)
	for _, number := range []int64{int64(id.Job), int64(id.Index), int64(id.Number)} {
		text = append(strconv.AppendInt(text, number, 10), '.')
	}
	return string(hex.AppendEncode(text, binary.BigEndian.AppendUint32(make([]byte, 0, 4), id.Nonce)))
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
	rest := text
	next := func(base int) int64 {
		var field string
		field, rest, _ = strings.Cut(rest, ".")
		number, _ := strconv.ParseInt(field, base, 64) // what is no number does not print the same
		return number
	}
	id := AttemptID{TaskID{JobID(next(10)), int32(next(10))}, int32(next(10)), uint32(next(16))}
	return id, id.String() == text
}
