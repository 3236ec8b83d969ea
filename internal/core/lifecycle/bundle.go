package lifecycle

import (
	"slices"
	"strconv"
	"strings"
)

// MaxBundle is the most attempts that a bundle has.
const MaxBundle = 128

// Bundle is the first attempts of Size tasks in a row, which share a nonce and go to a shared
// executor as one Mesos task. The executor runs them one after another. The zero Bundle is none.
type Bundle struct {
	First, Size int32
}

// MesosTaskID is the attempt's own id or, if it is in a bundle, that of the first attempt with the size added.
func (a Attempt) MesosTaskID(task TaskID) string {
	if a.Bundle.Size == 0 {
		return AttemptID{task, a.Number, a.Nonce}.String()
	}
	return AttemptID{TaskID{task.Job, a.Bundle.First}, 1, a.Nonce}.String() + "." + strconv.Itoa(int(a.Bundle.Size))
}

// BundleSize is 0 unless a Mesos task id is a bundle's.
func BundleSize(mesosTaskID string) int32 {
	_, size := parseBundleID(mesosTaskID)
	return size
}

func parseBundleID(text string) (first AttemptID, size int32) {
	const dots = 4
	if strings.Count(text, ".") != dots {
		return first, 0
	}
	dot := strings.LastIndexByte(text, '.')
	first, ok := ParseAttemptID(text[:dot])
	if size, err := strconv.ParseInt(text[dot+1:], 10, 32); ok && err == nil && size > 1 && size <= MaxBundle {
		return first, int32(size)
	}
	return AttemptID{}, 0
}

// AttemptsOf lists the attempts that a Mesos task carries. It is empty for an id that Tender could not have made.
func AttemptsOf(mesosTaskID string) (attempts []AttemptID) {
	if id, ok := ParseAttemptID(mesosTaskID); ok {
		return []AttemptID{id}
	}
	for id, size := parseBundleID(mesosTaskID); len(attempts) < int(size); id.Index++ {
		attempts = append(attempts, id)
	}
	return attempts
}

// AssignBundle opens attempts for up to size tasks that have not begun, in one place on a shared executor. Some jobs get only
// one. With at_most_once, a task that waited in a lost bundle might have run. With max_failures, a bundle would go on after the last.
func (b *Batch) AssignBundle(id JobID, place Place, size int32, nonce uint32) (attempts []AttemptID) {
	job := b.jobs[id]
	_, fresh := job.Startable()
	if size = min(size, fresh, MaxBundle); size > 1 && place.ExecutorID != "" && !job.Policy.AtMostOnce && job.Policy.MaxFailures == 0 {
		place.Bundle = Bundle{job.Begun, size}
	}
	for range max(place.Bundle.Size, 1) {
		if attempt, ok := b.assign(id, place, nonce, true); ok {
			attempts = append(attempts, attempt)
		}
	}
	return attempts
}

func (b *Batch) isOpen(id AttemptID) bool {
	task := b.tasks[id.TaskID]
	return task.Phase == Open && task.AttemptID() == id
}

// observeBundled applies what an executor says of a bundle's attempts. It has no say over any other.
func (b *Batch) observeBundled(o Observation, attempts []AttemptID) {
	for _, one := range o.Bundled {
		if id, ok := ParseAttemptID(one.TaskID); ok && slices.Contains(attempts, id) && b.isOpen(id) {
			b.step(id.Job, b.tasks[id.TaskID], one)
		}
	}
}
