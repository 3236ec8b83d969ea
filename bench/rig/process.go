package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	pollInterval = 10 * time.Millisecond
	// stopPatience is how long a program has between SIGTERM and SIGKILL.
	stopPatience = 20 * time.Second
)

// A Process is a server that runs until its Stack is closed.
type Process struct {
	name, log string
	cmd       *exec.Cmd
	stopWith  syscall.Signal
	stopping  atomic.Bool
	exited    chan struct{}
}

// Spawn starts a server. If that exits by itself, the stack's work is cancelled and fails.
func (s *Stack) Spawn(name string, cmd *exec.Cmd) (*Process, error) {
	p := &Process{name: name, log: filepath.Join(s.Dir, name+".log"), cmd: cmd, stopWith: syscall.SIGTERM, exited: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pdeathsig = true, syscall.SIGTERM
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s.processes = append(s.processes, p)
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // ProcessState tells how it ended
		if output := p.output(); !p.stopping.Load() {
			s.cancel(fmt.Errorf("%s ended with %s:\n%s", name, cmd.ProcessState, output[max(0, len(output)-2000):]))
		}
	}()
	return p, nil
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// output is as much of the log as can be read.
func (p *Process) output() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// address waits until the process logs the address that it listens on for a flag such as --listen.
func (p *Process) address(ctx context.Context, flag string) (address string, err error) {
	pattern := regexp.MustCompile(`msg=listening ` + flag + `=(\S+)\n`)
	err = Await(ctx, func() (bool, error) {
		if groups := pattern.FindStringSubmatch(p.output()); groups != nil {
			address = groups[1]
		}
		return address != "", nil
	})
	return address, err
}

var warning = regexp.MustCompile(`level=(WARN|ERROR) .*`)

func (p *Process) warnings() []string { return warning.FindAllString(p.output(), 3) }

func (p *Process) stop() error {
	p.stopping.Store(true)
	_ = p.cmd.Process.Signal(p.stopWith) // it may have exited
	select {
	case <-p.exited:
		return nil
	case <-time.After(stopPatience):
		err := p.cmd.Process.Kill()
		<-p.exited
		return errors.Join(fmt.Errorf("%s did not stop within %v", p.name, stopPatience), err)
	}
}

// Command is one of Tender's programs, without the caller's settings, which could name
// a real database or cluster.
func (s *Stack) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	dir := s.rig.Bin
	if s.Released {
		dir = s.rig.Released
	}
	cmd := exec.CommandContext(ctx, filepath.Join(dir, program), args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TENDER_") })
	return cmd
}

// Output runs cmd and returns its stdout. An error quotes its stderr.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return string(stdout), nil
}

// Await calls done until it reports true or an error, or ctx ends.
func Await(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := Pause(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// Pause lets time pass, unless ctx ends.
func Pause(ctx context.Context, span time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(span):
		return nil
	}
}
