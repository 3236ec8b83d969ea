package wrapper

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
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
