// Package secretexec starts a task or an executor with the secrets that its agent has fetched
// from the job-queue. It runs on the agent, in place of that process, and needs no network.
package secretexec

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

// RunIfAsked returns unless this process was given a key and the arguments `-- PROGRAM…`. Its
// own name tells nothing, since Docker calls it by that of its init.
func RunIfAsked() {
	key := os.Getenv(jobspec.SecretsKeyVariable)
	if key == "" || len(os.Args) < 3 || os.Args[1] != "--" {
		return
	}
	err := run(key, os.Args[2:])
	fmt.Fprintln(os.Stderr, "tender:", err)
	if errors.Is(err, exec.ErrNotFound) {
		os.Exit(127) // as a shell does
	}
	os.Exit(126)
}

// run returns only if it fails.
func run(key string, args []string) error {
	sandbox := os.Getenv("MESOS_SANDBOX")
	secrets, err := take(key, sandbox)
	if err != nil {
		return fmt.Errorf("cannot read the job's secrets: %w", err)
	}
	err = os.Unsetenv(jobspec.SecretsKeyVariable)
	var files []*tenderv1.Secret
	for _, secret := range secrets {
		if name := secret.GetEnv(); name != "" {
			err = errors.Join(err, os.Setenv(name, secret.GetValue()))
		}
		if secret.GetFile() != "" {
			files = append(files, secret)
		}
	}
	if err != nil {
		return err
	}
	// A copy of this program for each task would fill the agent's disk. It stays if it is to run next, as the executor.
	if !slices.Contains(args, jobspec.ExecutorFile) {
		_ = os.Remove(filepath.Join(sandbox, jobspec.ExecutorFile))
	}
	program, err := exec.LookPath(args[0])
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w", args[0], exec.ErrNotFound)
	case err != nil && !errors.Is(err, exec.ErrDot): // A job may put . on its own PATH.
		return err
	case len(files) > 0:
		return runWithFiles(program, args, sandbox, files)
	}
	return fmt.Errorf("%s: %w", program, syscall.Exec(program, args, os.Environ()))
}

// take reads the secrets, and deletes them from the sandbox.
func take(key, sandbox string) ([]*tenderv1.Secret, error) {
	file := filepath.Join(sandbox, jobspec.SecretsFile)
	sealed, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrPermission) { // An image's user cannot enter the sandbox, so Docker mounts the file here too.
		sealed, err = os.ReadFile("/" + jobspec.SecretsFile)
	}
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file) // That user cannot delete it either, which is why it is encrypted.
	return Open(key, sealed)
}
