package proctree

import (
	"strings"
	"sync"
	"time"
)

// process is a row of the system's process table.
type process struct {
	pid, parent, group, session int
	marks                       []string
	// memory is resident, in bytes. cpu includes that of the children that it has reaped. Only Linux tells these.
	memory int64
	cpu    time.Duration
}

// marksIn picks the marks from variables that each end in a NUL.
func marksIn(environment []byte) (marks []string) {
	for variable := range strings.SplitSeq(string(environment), "\x00") {
		if strings.HasPrefix(variable, markPrefix) {
			marks = append(marks, strings.Clone(variable))
		}
	}
	return marks
}

// After a scan, the next waits this many times as long as it took, up to maxPause. So tasks
// that end by the thousand share scans, which take a small part of one core.
const (
	pauseFactor = 20
	maxPause    = 100 * time.Millisecond
)

// sharedTable serves all callers that are waiting from one scan.
type sharedTable struct {
	mu          sync.Mutex
	began, next time.Time
	processes   []process
	err         error
}

var table sharedTable

// read returns a scan that began after the call. Callers must not change it.
func (s *sharedTable) read() ([]process, error) {
	asked := time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.began.After(asked) {
		time.Sleep(time.Until(s.next))
		s.began = time.Now()
		s.processes, s.err = scan()
		s.next = time.Now().Add(min(pauseFactor*time.Since(s.began), maxPause))
	}
	return s.processes, s.err
}
