package lineexec

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const ioctlQueued = unix.TIOCINQ

// processAttributes ties a child to the executor, since a SIGKILL of the executor's
// group does not reach the child's.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// observe reads in /proc what a child and its descendants do. With group, it includes
// the members of the child's process group whose parents have left.
func observe(c *child, group bool) (o observation) {
	input, err := c.stdin.Stat()
	if err != nil {
		return observation{hidden: true}
	}
	pids := []string{strconv.Itoa(c.cmd.Process.Pid)}
	if group {
		pids = groupMembers(c.cmd.Process.Pid)
	}
	for i := 0; i < len(pids); i++ {
		threads, _ := filepath.Glob("/proc/" + pids[i] + "/task/*")
		for _, thread := range threads {
			children, err := os.ReadFile(thread + "/children")
			if err == nil {
				err = o.add(thread, input)
			}
			if _, gone := os.Stat(thread); err != nil && errors.Is(gone, fs.ErrNotExist) {
				o.running = true // It has just exited.
			} else if err != nil {
				o.hidden = true
			}
			for pid := range strings.FieldsSeq(string(children)) {
				if !slices.Contains(pids, pid) {
					pids = append(pids, pid)
				}
			}
		}
	}
	o.hidden = o.hidden || o.threads == 0
	return o
}

func groupMembers(group int) (pids []string) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if its, err := syscall.Getpgid(pid); err == nil && its == group {
				pids = append(pids, entry.Name())
			}
		}
	}
	return pids
}

// add counts the thread with the given directory.
func (o *observation) add(thread string, input fs.FileInfo) error {
	status, err := os.ReadFile(thread + "/status")
	if err != nil {
		return err
	}
	o.threads++
	for line := range strings.Lines(string(status)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":\t")
		switch {
		case name == "State" && strings.HasPrefix(value, "Z"):
			return nil
		case name == "State" && !strings.HasPrefix(value, "S"):
			o.running = true
			return nil
		case strings.HasSuffix(name, "ctxt_switches"):
			switches, _ := strconv.Atoi(value)
			o.switches += switches
		}
	}
	text, err := os.ReadFile(thread + "/syscall")
	if err != nil {
		return err
	}
	var number int
	var args [5]uint64
	if n, _ := fmt.Sscan(string(text), &number, &args[0], &args[1], &args[2], &args[3], &args[4]); n <= len(args) {
		o.running = true
		return nil
	}
	timeout, polls := pollCalls[number]
	switch {
	case number == unix.SYS_READ, number == unix.SYS_READV, number == unix.SYS_SPLICE:
		path := fmt.Sprintf("%s/fd/%d", thread, args[0])
		file, _ := os.Stat(path)
		name, _ := os.Readlink(path)
		o.reading = o.reading || os.SameFile(file, input)
		// Any other unnamed pipe joins two of these processes.
		o.waiting = o.waiting || !strings.HasPrefix(name, "pipe:")
	case number == unix.SYS_WAIT4, number == unix.SYS_WAITID:
	case number == unix.SYS_FUTEX:
		o.doubtful = o.doubtful || args[3] != 0
	case number == unix.SYS_RT_SIGSUSPEND:
		o.doubtful = true
	case polls:
		o.polling = true
		o.waiting = o.waiting || timeout.given(args)
	default:
		o.waiting = true
	}
	return nil
}

// timeoutArg says where a system call takes its timeout.
type timeoutArg struct {
	index   int
	pointer bool
}

func (t timeoutArg) given(args [5]uint64) bool {
	if t.pointer {
		return args[t.index] != 0
	}
	return int32(args[t.index]) >= 0
}

var pollCalls = map[int]timeoutArg{
	unix.SYS_PPOLL:        {index: 2, pointer: true},
	unix.SYS_PSELECT6:     {index: 4, pointer: true},
	unix.SYS_EPOLL_PWAIT:  {index: 3},
	unix.SYS_EPOLL_PWAIT2: {index: 3, pointer: true},
}
