package process

import (
	"context"
	"fmt"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// A Group is a command together with its descendants. Its methods are safe for
// concurrent use.
type Group struct {
	leader   *exec.Cmd
	watchdog *Watchdog

	mu       sync.Mutex
	released bool // the id may be another group's by now
}

// Start starts cmd as the leader of a new group. The caller must Wait for the
// group and then Release it.
func (w *Watchdog) Start(cmd *exec.Cmd) (*Group, error) {
	cmd.Env = append(cmd.Env, w.mark)
	cmd.SysProcAttr = detached()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &Group{leader: cmd, watchdog: w}
	if err := w.tell("add", cmd.Process.Pid); err != nil {
		g.Release()
		g.Wait()
		return nil, fmt.Errorf("the cluster's watchdog is gone: %w", err)
	}
	return g, nil
}

// Signal sends sig to the whole group and reports whether anyone was in it.
func (g *Group) Signal(sig syscall.Signal) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.released && syscall.Kill(-g.leader.Process.Pid, sig) == nil
}

// Wait returns how the leader ended. Its descendants may live on.
func (g *Group) Wait() syscall.WaitStatus {
	_ = g.leader.Wait() // The error only restates the status.
	return g.leader.ProcessState.Sys().(syscall.WaitStatus)
}

// Drain waits until the group is empty or ctx ends. It polls, since the system
// tells only a parent of a process's end.
func (g *Group) Drain(ctx context.Context) {
	for ticks := time.Tick(20 * time.Millisecond); g.Signal(0); {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// Release kills whatever is left of the group.
func (g *Group) Release() {
	g.Signal(syscall.SIGKILL)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.released = true
	_ = g.watchdog.tell("remove", g.leader.Process.Pid) // A dead watchdog has nothing to forget.
}
