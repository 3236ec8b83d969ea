// Package process starts processes that cannot outlive this process.
package process

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/tender-scheduler/tender/internal/platform/proctree"
)

//go:embed watchdog.sh
var watchdogScript string

// A Watchdog is a shell that waits on a pipe from this process, and kills the
// groups started through it when the pipe closes. That covers kill -9.
type Watchdog struct {
	shell *exec.Cmd
	pipe  io.WriteCloser
	mark  string // an environment entry that only this watchdog's processes have
}

// StartWatchdog starts a watchdog that holds a lock on the file at lockPath for
// as long as it lives. So it first waits until its predecessor has finished
// killing, and no task of an earlier run is alive when it returns.
func StartWatchdog(lockPath string) (*Watchdog, error) {
	lock, err := os.OpenFile(lockPath, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return nil, fmt.Errorf("lock %s: %w", lockPath, err)
	}

	w := &Watchdog{mark: "TENDER_LOCAL_CLUSTER=" + rand.Text()}
	w.shell = exec.Command("/bin/sh", "-c", watchdogScript, "tender-watchdog", w.mark)
	w.shell.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	w.shell.Dir = "/"
	w.shell.ExtraFiles = []*os.File{lock}
	w.shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of the terminal's signals
	if w.pipe, err = w.shell.StdinPipe(); err == nil {
		err = w.shell.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("start the watchdog: %w", err)
	}
	return w, nil
}

// Close kills what is still running and waits until it is gone.
func (w *Watchdog) Close() error {
	w.pipe.Close()
	if err := w.shell.Wait(); err != nil {
		return fmt.Errorf("watchdog: %w", err)
	}
	return nil
}

// tell is safe for concurrent use, as a short write to a pipe is atomic.
func (w *Watchdog) tell(verb string, group int) error {
	_, err := fmt.Fprintf(w.pipe, "%s %d\n", verb, group)
	return err
}

// A Group is a command together with its descendants. Its methods are safe for
// concurrent use.
type Group struct {
	leader   *exec.Cmd
	tree     *proctree.Tree
	watchdog *Watchdog
}

// Start starts cmd as the leader of a new group. The caller must Wait for the
// group and then Release it.
func (w *Watchdog) Start(cmd *exec.Cmd) (*Group, error) {
	cmd.Env = append(cmd.Env, w.mark)
	tree, err := proctree.Start(cmd)
	if err != nil {
		return nil, err
	}
	g := &Group{leader: cmd, tree: tree, watchdog: w}
	if err := w.tell("add", cmd.Process.Pid); err != nil {
		g.Release()
		g.Wait()
		return nil, fmt.Errorf("the cluster's watchdog is gone: %w", err)
	}
	return g, nil
}

// Terminate has SIGTERM sent to the whole group. It does not wait, since the
// processes must first be found.
func (g *Group) Terminate() { go g.tree.Signal(syscall.SIGTERM) }

// Kill sends SIGKILL to the whole group.
func (g *Group) Kill() { g.tree.Kill() }

// Wait returns how the leader ended. Its descendants may live on.
func (g *Group) Wait() syscall.WaitStatus {
	_ = g.leader.Wait() // The error only restates the status.
	return g.leader.ProcessState.Sys().(syscall.WaitStatus)
}

// Drain waits until the group is empty or ctx ends. It polls, since the system
// tells only a parent of a process's end.
func (g *Group) Drain(ctx context.Context) {
	for ticks := time.Tick(20 * time.Millisecond); ctx.Err() == nil && g.tree.Signal(0); {
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

// Release kills whatever is left of the group.
func (g *Group) Release() {
	g.Kill()
	_ = g.watchdog.tell("remove", g.leader.Process.Pid) // A dead watchdog has nothing to forget.
}

// Usage is the resident bytes and the CPU time of all its processes.
func (g *Group) Usage() (memory int64, cpu time.Duration) { return g.tree.Usage() }
