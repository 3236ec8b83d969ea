package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/tender-scheduler/tender/internal/localcluster/process"
)

var errFetchTimeout = errors.New("the time for fetching is up")

// execute is a task's goroutine. It reads only the fields of t that never change,
// and returns when all of the task's process group is dead or doomed.
func (a *Agent) execute(ctx context.Context, t *task) {
	defer a.removeSecrets(t)
	box, err := a.stage(ctx, t)
	defer box.close()
	var start bool
	a.host.Loop.Do(func() { start = a.staged(t, err) })
	if !start {
		return
	}

	group, err := a.start(t, box)
	if err != nil {
		// On Mesos it is the forked child that finds out, and it exits with 1.
		box.explain(fmt.Sprintf("Failed to execute '%s': %v", t.launch.Task.Command.GetValue(), err))
		a.host.Loop.Do(func() {
			const exitedWithOne = syscall.WaitStatus(1 << 8)
			a.report(t, fromExecutor(mesos.TASK_RUNNING))
			a.exited(t, exitedWithOne)
		})
		return
	}
	defer group.Release()
	defer context.AfterFunc(ctx, func() { group.Signal(syscall.SIGKILL) })()
	box.close()
	a.host.Loop.Do(func() { a.started(t, group) })

	how := group.Wait()
	_ = os.Chtimes(box.dir, time.Time{}, time.Now()) // Retention counts from here, if the task left its sandbox in place.
	a.host.Loop.Do(func() { a.exited(t, how) })
	group.Drain(ctx)
}

// stage does everything that comes before the command.
func (a *Agent) stage(ctx context.Context, t *task) (sandbox, error) {
	if err := a.checkpoints.save(t.run, checkpoint{t.key.Framework, a.stamp(t, cutShort())}); err != nil {
		return sandbox{}, err
	}
	if err := checkCommand(t.launch, ownUser()); err != nil {
		return sandbox{}, err
	}
	box, err := a.sandboxes.create(t.key)
	if err != nil {
		return box, err
	}
	if err = a.fetch(ctx, box.dir, t.launch.Task.Command.URIs); err == nil {
		err = a.secrets.provide(t.run, box.dir, t.launch.Task.Container.GetVolumes())
	}
	if err != nil {
		box.explain(err.Error())
	}
	return box, err
}

func (a *Agent) fetch(ctx context.Context, dir string, uris []mesos.CommandInfo_URI) error {
	if len(uris) == 0 {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, uri := range uris {
		if err := a.host.Fetcher.Fetch(ctx, root, uri); err != nil {
			if ctx.Err() != nil {
				err = context.Cause(ctx)
			}
			return fmt.Errorf("failed to fetch '%s': %w", uri.Value, err)
		}
	}
	return nil
}

func (a *Agent) start(t *task, box sandbox) (*process.Group, error) {
	env := environment(t.launch, a.info, box.dir, os.Getenv("PATH"))
	program, args := commandLine(t.launch.Task.Command)
	program, err := lookPath(program, env["PATH"], box.dir)
	if err != nil {
		return nil, err
	}
	start := func(program string, args []string) (*process.Group, error) {
		return a.host.Watchdog.Start(&exec.Cmd{Path: program, Args: args, Env: env.list(), Dir: box.dir, Stdout: box.stdout, Stderr: box.stderr})
	}
	group, err := start(program, args)
	if errors.Is(err, syscall.ENOEXEC) { // a script with no #! line, which execvp gives to the shell
		return start(shell, append([]string{"sh", program}, args[1:]...))
	}
	return group, err
}
