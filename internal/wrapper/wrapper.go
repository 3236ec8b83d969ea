// Package wrapper runs on an agent, in place of a task or an executor. It gives that its secrets and
// its parents' outputs, starts it, keeps its kill_grace, and stores its outputs before it lets it succeed.
//
// What to do comes in an encrypted file that the agent has fetched, so secrets alone need no network.
package wrapper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/attemptclient"
	"github.com/tender-scheduler/tender/internal/core/jobspec"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// failure is the exit code with which the wrapper fails a task. Package mesosstatus knows it, and the words before the cause.
const failure, failurePrefix = 122, "tender: the task has failed:"

// RunIfAsked returns unless this process was given a key and the arguments `-- PROGRAM…`. Its
// own name tells nothing, since Docker calls it by that of its init.
func RunIfAsked() {
	key := os.Getenv(jobspec.SecretsKeyVariable)
	if key == "" || len(os.Args) < 3 || os.Args[1] != "--" {
		return
	}
	status, err := run(context.Background(), key, os.Args[2:])
	if unstarted, ok := errors.AsType[startError](err); ok {
		fmt.Fprintln(os.Stderr, "tender:", err)
		os.Exit(unstarted.code())
	} else if err != nil {
		fmt.Fprintln(os.Stderr, failurePrefix, err)
		os.Exit(failure)
	}
	endAs(status)
}

func run(ctx context.Context, key string, args []string) (status syscall.WaitStatus, _ error) {
	sandbox := os.Getenv("MESOS_SANDBOX")
	told, err := take(key, sandbox)
	if err != nil {
		return 0, fmt.Errorf("its secrets cannot be read: %w", err)
	}
	// A copy of this program for each task would fill the agent's disk. It stays if it is to run next, as the executor.
	if !slices.Contains(args, jobspec.ExecutorFile) {
		_ = os.Remove(filepath.Join(sandbox, jobspec.ExecutorFile))
	}
	files, err := setVariables(told.GetSecrets())
	if err != nil {
		return 0, err
	}
	transfers := told.GetTransfers()
	queue := &attemptclient.Client{URL: transfers.GetUrl(), Certificates: transfers.GetCertificates()}
	if err := fetchInputs(ctx, queue, sandbox, transfers.GetParents()); err != nil {
		return 0, err
	}
	queue.Close()
	if _, patient := killGrace(); !patient && len(files) == 0 && len(transfers.GetOutputs()) == 0 {
		return 0, start(args, func(program string, args []string) error { return syscall.Exec(program, args, os.Environ()) })
	}
	if len(files) > 0 {
		remove, err := linkSecretFiles(files, sandbox)
		if err != nil {
			return 0, err
		}
		defer remove()
	}
	if status, err = supervise(args); err != nil || status != 0 || len(transfers.GetOutputs()) == 0 {
		return status, err
	}
	return 0, storeOutputs(ctx, queue, sandbox, transfers, files)
}

// take reads what the wrapper is told, and deletes that from the sandbox.
func take(key, sandbox string) (*controlv1.FetchedSecrets, error) {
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

// setVariables returns the secrets that are files.
func setVariables(secrets []*tenderv1.Secret) (files []*tenderv1.Secret, err error) {
	err = os.Unsetenv(jobspec.SecretsKeyVariable)
	for _, secret := range secrets {
		if name := secret.GetEnv(); name != "" {
			err = errors.Join(err, os.Setenv(name, secret.GetValue()))
		}
		if secret.GetFile() != "" {
			files = append(files, secret)
		}
	}
	return files, err
}
