package secretexec

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Mesos serves a sandbox's files, but follows no link out of it. So the secret files lie in
// memory, in a directory that is locked while its task runs, and the sandbox has links to them.

const dirPattern = "tender-secrets-*"

// runWithFiles waits for the program, removes the files, and ends as the program did. It returns only if it fails.
func runWithFiles(program string, args []string, sandbox string, files []*tenderv1.Secret) error {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM) // Mesos sends it to the program too.
	dir, held, err := lockedDir()
	if err != nil {
		return fmt.Errorf("cannot keep the job's secret files: %w", err)
	}
	var state *os.ProcessState
	if err = link(files, dir, sandbox); err == nil {
		state, err = startAndWait(program, args)
	}
	_, _ = os.RemoveAll(dir), held.Close() // or else the next task does
	if err != nil {
		return err
	}
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		// Go's runtime would turn some signals into a stack trace.
		return syscall.Exec("/bin/sh", []string{"sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$", status.Signal())}, nil)
	}
	os.Exit(state.ExitCode())
	return nil
}

func startAndWait(program string, args []string) (*os.ProcessState, error) {
	child, err := os.StartProcess(program, args, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return nil, err
	}
	return child.Wait()
}

// lockedDir makes a directory, and removes those that a SIGKILL has left behind.
func lockedDir() (name string, held *os.File, err error) {
	left, _ := filepath.Glob(filepath.Join(memoryDir, dirPattern)) // The pattern is sound.
	for _, name := range left {
		if dir, err := lock(name); err == nil {
			_, _ = os.RemoveAll(name), dir.Close()
		}
	}
	// Its name matches the pattern only once it is locked.
	hidden, err := os.MkdirTemp(memoryDir, "."+dirPattern)
	if err == nil {
		held, err = lock(hidden)
	}
	if err != nil {
		return "", nil, err
	}
	name = filepath.Join(memoryDir, filepath.Base(hidden)[1:])
	return name, held, os.Rename(hidden, name)
}

func lock(name string) (*os.File, error) {
	dir, err := os.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

func link(files []*tenderv1.Secret, dir, sandbox string) error {
	for i, secret := range files {
		file, name := filepath.Join(dir, strconv.Itoa(i)), filepath.Join(sandbox, secret.GetFile())
		_ = os.Remove(name) // The secret replaces an uploaded file, if there is one.
		err := errors.Join(os.WriteFile(file, []byte(secret.GetValue()), 0o400), os.MkdirAll(filepath.Dir(name), 0o755), os.Symlink(file, name))
		if err != nil {
			return fmt.Errorf("cannot make the secret file %s: %w", secret.GetFile(), err)
		}
	}
	return nil
}
