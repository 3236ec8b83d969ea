package wrapper

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Mesos serves a sandbox's files, but follows no link out of it. So the secret files lie in
// memory, in a directory that is locked while its task runs, and the sandbox has links to them.

const dirPattern = "tender-secrets-*"

// linkSecretFiles returns a function that removes them.
func linkSecretFiles(files []*tenderv1.Secret, sandbox string) (remove func(), _ error) {
	dir, held, err := lockedDir()
	if err != nil {
		return nil, fmt.Errorf("its secret files cannot be kept: %w", err)
	}
	remove = func() { _, _ = os.RemoveAll(dir), held.Close() } // or else the next task does
	if err := link(files, dir, sandbox); err != nil {
		remove()
		return nil, err
	}
	return remove, nil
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
			return fmt.Errorf("its secret file %s cannot be made: %w", secret.GetFile(), err)
		}
	}
	return nil
}
