// Package proctree signals a command together with all of its descendants.
//
// A process group is not enough: timeout and shells with job control start new groups, and
// daemons start new sessions. So a descendant is found by its session, by its parent, or by a
// variable that it has inherited. Only a process that has given up all three escapes.
package proctree

import (
	"cmp"
	"crypto/rand"
	"maps"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"
)

// markPrefix begins the variable that marks a tree. Each tree's has a name of its own, so
// that a tree within another has both.
const markPrefix = "TENDER_TREE_"

// A Tree is a command and its descendants. Its methods are safe for concurrent use. They
// list the machine's processes, which can take some milliseconds.
type Tree struct {
	leader int
	mark   string

	mu       sync.Mutex
	sessions map[int]bool // those that a process of the tree has started
	killed   bool         // its ids may be others' by now
}

// Start starts cmd in a new session, which the terminal's signals do not reach. The caller
// must Wait for cmd, and then Kill the tree.
func Start(cmd *exec.Cmd) (*Tree, error) {
	mark := markPrefix + rand.Text() + "=1"
	cmd.Env = append(cmd.Environ(), mark)
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setsid, cmd.SysProcAttr.Setpgid = true, false
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &Tree{leader: cmd.Process.Pid, mark: mark, sessions: map[int]bool{cmd.Process.Pid: true}}, nil
}

// Signal sends sig once to each process of the tree, and reports whether there was any.
func (t *Tree) Signal(sig syscall.Signal) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.killed && t.send(sig, t.members())
}

// Usage sums the resident bytes and the CPU time of the tree's processes.
func (t *Tree) Usage() (memory int64, cpu time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.killed {
		for _, p := range t.members() {
			memory, cpu = memory+p.memory, cpu+p.cpu
		}
	}
	return memory, cpu
}

// Kill sends SIGKILL to the whole tree, also to what it forks meanwhile. Later calls of
// either method do nothing.
func (t *Tree) Kill() {
	t.mu.Lock()
	defer t.mu.Unlock()
	type target struct{ pid, group int }
	for signalled := map[target]bool{}; !t.killed; {
		members, before := t.members(), len(signalled)
		t.send(syscall.SIGKILL, members)
		for _, p := range members {
			signalled[target{p.pid, p.group}] = true
		}
		t.killed = len(signalled) == before
	}
}

// members lists the tree's processes, and brings its sessions up to date.
func (t *Tree) members() (members []process) {
	processes, err := table.read()
	if err != nil { // as when no file descriptor is left: the leader's group can still be signalled
		return []process{{pid: t.leader, group: t.leader, session: t.leader}}
	}
	members, t.sessions = descendants(processes, t.mark, t.sessions)
	return members
}

// send signals whole groups where it can, since that reaches a child that is being forked. The leader
// goes first: a shell that saw its child end would go on to its next command.
func (t *Tree) send(sig syscall.Signal, members []process) (anyone bool) {
	var targets []int
	for _, p := range members {
		target := p.pid
		if t.sessions[p.session] {
			target = -p.group
		}
		if !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	if i := slices.Index(targets, -t.leader); i > 0 {
		targets[0], targets[i] = targets[i], targets[0]
	}
	for _, target := range targets {
		anyone = syscall.Kill(target, sig) == nil || anyone
	}
	return anyone
}

// descendants finds a tree's processes, given the sessions that it had started, and returns
// its sessions that now have any. A marked process does not make its session the tree's unless
// it leads that: a service such as atd hands variables to processes in a session of its own.
func descendants(processes []process, mark string, known map[int]bool) (members []process, sessions map[int]bool) {
	found, started := map[int]bool{}, maps.Clone(known)
	sessions = map[int]bool{}
	for before := -1; before != len(members); {
		before = len(members)
		for _, p := range processes {
			if found[p.pid] || (!started[p.session] && !found[p.parent] && !slices.Contains(p.marks, mark)) {
				continue
			}
			members, found[p.pid] = append(members, p), true
			if p.pid == p.session || started[p.session] {
				started[p.session], sessions[p.session] = true, true
			}
		}
	}
	return members, sessions
}
