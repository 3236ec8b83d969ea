package proctree

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// stat is the fields of /proc/PID/stat from the third on.
type stat []string

// The numbers of fields, as in proc_pid_stat(5).
const (
	stateField, parentField, groupField, sessionField = 3, 4, 5, 6
	startTimeField, envStartField, envEndField        = 22, 50, 51
	firstCPUField, lastCPUField, residentField        = 14, 17, 24
)

// tick is the unit of CPU time in /proc, on every architecture that Go knows.
const tick = 10 * time.Millisecond

func readStat(pid string) (stat, error) {
	data, err := os.ReadFile("/proc/" + pid + "/stat")
	return strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:])), err // the name before that may hold anything
}

func (s stat) text(field int) string {
	if field-stateField >= len(s) {
		return ""
	}
	return s[field-stateField]
}

func (s stat) number(field int) int {
	n, _ := strconv.Atoi(s.text(field)) // a field that the kernel lacks counts as 0
	return n
}

func (s stat) cpu() (sum time.Duration) {
	for field := firstCPUField; field <= lastCPUField; field++ {
		sum += time.Duration(s.number(field)) * tick
	}
	return sum
}

// scan lists the processes that could be in a tree: those that are no older than this
// one, and are in another session.
func scan() (processes []process, _ error) {
	self, err := readStat("self")
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// This call costs far less than a file, and rules out the kernel's threads.
		if session, err := unix.Getsid(pid); err == nil && (session == 0 || session == self.number(sessionField)) {
			continue
		}
		switch s, err := readStat(entry.Name()); {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ESRCH), errors.Is(err, fs.ErrPermission):
		case err != nil:
			return nil, err
		case s.number(startTimeField) >= self.number(startTimeField):
			processes = append(processes, process{
				pid: pid, parent: s.number(parentField), group: s.number(groupField), session: s.number(sessionField),
				marks: marksIn(environment(entry.Name())), memory: int64(s.number(residentField) * os.Getpagesize()), cpu: s.cpu(),
			})
		}
	}
	return processes, nil
}

// environment waits for a process that is in the middle of exec, when it has no variables to show.
func environment(pid string) []byte {
	const patience = 100 // milliseconds
	for range patience {
		data, err := os.ReadFile("/proc/" + pid + "/environ")
		if err != nil || len(data) > 0 {
			return data
		}
		s, err := readStat(pid)
		if trulyEmpty := s.number(envEndField) != 0 && s.number(envEndField) == s.number(envStartField); err != nil || trulyEmpty || s.text(stateField) == "Z" {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return nil
}
