package wrapper

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
)

// startError says that the task's program could not be started.
type startError struct{ error }

// code is the one that a shell would exit with.
func (e startError) code() int {
	if errors.Is(e.error, exec.ErrNotFound) || errors.Is(e.error, fs.ErrNotExist) {
		return 127
	}
	return 126
}

// start finds a program as a shell would, and has begin start it.
func start(args []string, begin func(program string, args []string) error) error {
	program, err := exec.LookPath(args[0])
	if err == nil || errors.Is(err, exec.ErrDot) { // A job may put . on its own PATH.
		err = begin(program, args)
	}
	if errors.Is(err, syscall.ENOEXEC) { // It is a script with no #! line.
		err = begin("/bin/sh", slices.Concat([]string{"sh", program}, args[1:]))
	}
	if err != nil {
		return startError{fmt.Errorf("%s: %w", args[0], err)}
	}
	return nil
}

// supervise runs a program to its end. Mesos signals all of a task's processes, and so may the task
// itself, so the wrapper only outlasts those signals. Docker signals its init alone, which passes them on.
func supervise(args []string) (status syscall.WaitStatus, err error) {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2)
	var child int
	err = start(args, func(program string, args []string) (err error) {
		child, err = syscall.ForkExec(program, args, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
		return err
	})
	if err != nil {
		return 0, err
	}
	if os.Getpid() == 1 {
		go func() {
			for received := range signals {
				_ = syscall.Kill(child, received.(syscall.Signal)) // It may have ended.
			}
		}()
	}
	for { // An init also inherits orphans.
		if ended, err := syscall.Wait4(-1, &status, 0, nil); ended == child || err != nil && !errors.Is(err, syscall.EINTR) {
			return status, err
		}
	}
}

// endAs ends this process as the program did.
func endAs(status syscall.WaitStatus) {
	if !status.Signaled() {
		os.Exit(status.ExitStatus())
	}
	if os.Getpid() != 1 { // No init can die of its own signal. Go's runtime would turn some into a stack trace.
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$", status.Signal())}, nil)
	}
	os.Exit(128 + int(status.Signal()))
}
