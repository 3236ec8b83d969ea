package lineexec

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// exitGrace is how long a child gets to exit by itself.
	exitGrace = time.Second
	// A batch's end waits this long for its child to return to its input, and then
	// this long for the child's other threads to rest.
	returnLimit, restLimit = 10 * time.Second, 20 * time.Millisecond
	// atomicWrite bytes fit into any empty pipe.
	atomicWrite = 512
)

// child is one process of the command, and its process group.
type child struct {
	cmd *exec.Cmd
	// input is nil once closed. stdin is the child's end of it, which shows what the
	// child has not read, even after it has exited.
	input, stdin *os.File
	stdout       *os.File
	output       *bufio.Reader
	exited       chan struct{}
	rest         rest
}

func startChild(args []string) (*child, error) {
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close(), input.Close())
	}
	defer childStdout.Close()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, childStdout, os.Stderr
	// By this, package executor refuses to take over the agent's tasks from within a child.
	cmd.Env = append(os.Environ(), "TENDER_CHILD_OF="+os.Getenv("MESOS_EXECUTOR_ID"))
	cmd.SysProcAttr = processAttributes()
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, stdin.Close(), input.Close(), stdout.Close())
	}
	c := &child{
		cmd: cmd, input: input, stdin: stdin, stdout: stdout,
		output: bufio.NewReaderSize(stdout, 64<<10), exited: make(chan struct{}),
	}
	go func() {
		defer close(c.exited)
		_ = cmd.Wait() // ending reads the outcome.
		c.signal(syscall.SIGKILL)
	}()
	return c, nil
}

// write hands over a line, and yields how many of its bytes went into the pipe. A long
// line goes in the background, since a child may print before it has read all.
func (c *child) write(line []byte) <-chan int {
	written, input := make(chan int, 1), c.input
	write := func() {
		n, _ := input.Write(line) // It fails only once input is closed.
		written <- n
	}
	if len(line) <= atomicWrite {
		write()
	} else {
		go write()
	}
	return written
}

func (c *child) closeInput() {
	if c.input != nil {
		c.input.Close()
		c.input = nil
	}
}

func (c *child) hasOutput() bool { return c.output.Buffered() > 0 || queued(c.stdout) > 0 }

// queued counts the bytes that wait at the reading end of a pipe.
func queued(pipe *os.File) (n int) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = unix.IoctlGetInt(int(fd), ioctlQueued) })
	}
	return n
}

// settle waits until the child has printed all that it will for the lines it has had.
func (c *child) settle(ctx context.Context) {
	if c.rest.reached() {
		return
	}
	c.rest.forget()
	start := time.Now()
	for pause := 50 * time.Microsecond; ctx.Err() == nil && !c.hasOutput() && !c.hasExited(); pause = min(2*pause, restLimit) {
		seen, waited := observe(c, false), time.Since(start)
		if seen.threads == 1 && seen.starved() {
			c.rest.note(c.cmd.Process.Pid)
			return
		}
		if seen.hidden || waited > returnLimit || seen.listening() && (!seen.running || waited > restLimit) {
			return
		}
		time.Sleep(pause)
	}
}

func (c *child) hasExited() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

func (c *child) awaitExit() bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(exitGrace):
		return false
	}
}

// ending says what became of a child whose output has ended.
func (c *child) ending() string {
	if !c.awaitExit() {
		return "closed its stdout"
	}
	if status, ok := c.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return fmt.Sprintf("was ended by signal %d (%v)", int(status.Signal()), status.Signal())
	}
	return fmt.Sprintf("exited with status %d", c.cmd.ProcessState.ExitCode())
}

// stop ends the process group, and returns when the child is gone.
func (c *child) stop() {
	if !c.hasExited() {
		c.signal(syscall.SIGTERM)
		if !c.awaitExit() {
			c.signal(syscall.SIGKILL)
			<-c.exited
		}
	}
	c.closeInput()
	c.rest.forget()
	c.stdin.Close()
	c.stdout.Close()
}

func (c *child) signal(signal syscall.Signal) {
	_ = syscall.Kill(-c.cmd.Process.Pid, signal) // The group may be empty.
}
