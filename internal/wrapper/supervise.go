package wrapper

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/tender-scheduler/tender/internal/core/jobspec"
)

// signalLag is how long a SIGTERM that was sent to all of a task's processes may take to be seen here, after it has ended the first.
const signalLag = 200 * time.Millisecond

// killGrace reports whether the job gives one.
func killGrace() (time.Duration, bool) {
	grace, err := time.ParseDuration(os.Getenv(jobspec.KillGraceVariable) + "s")
	return grace, err == nil
}

// supervise runs a program to its end. Mesos signals all of a task's processes, and so may the task
// itself, so the wrapper only outlasts those signals. Docker signals its init alone, which passes them on.
//
// Mesos and Docker both end a task's processes as soon as its first has gone, which for a shell is at once.
// So with a kill_grace the wrapper stays, as that first, until all have gone.
func supervise(args []string) (status syscall.WaitStatus, err error) {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2)
	grace, patient := killGrace()
	if patient {
		adoptOrphans()
	}
	var child int
	err = start(args, func(program string, args []string) (err error) {
		child, err = syscall.ForkExec(program, args, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
		return err
	})
	if err != nil {
		return 0, err
	}
	terminated := make(chan time.Time, 1)
	go relay(signals, child, terminated)
	if status, err = await(child); err != nil || !patient {
		return status, err
	}
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		_, _ = await(0) // It fails once no child is left.
	}()
	select {
	case at := <-terminated:
		select {
		case <-gone:
		case <-time.After(time.Until(at.Add(grace))):
		}
	case <-gone:
	case <-time.After(signalLag):
	}
	return status, nil
}

// relay sends the time of the first SIGTERM to terminated. As an init it passes signals on. With a kill_grace, that SIGTERM goes
// to every process and no later one does, since Mesos stops a Docker container anew for each kill that Tender repeats.
func relay(signals <-chan os.Signal, child int, terminated chan<- time.Time) {
	grace, patient := killGrace()
	isInit, first := os.Getpid() == 1, true
	for received := range signals {
		switch {
		case received == syscall.SIGTERM && patient && first:
			first = false
			if terminated <- time.Now(); isInit {
				_ = syscall.Kill(-1, syscall.SIGTERM) // There may be none.
				time.AfterFunc(grace, func() { _ = syscall.Kill(-1, syscall.SIGKILL) })
			}
		case isInit && (received != syscall.SIGTERM || !patient):
			_ = syscall.Kill(child, received.(syscall.Signal)) // It may have ended.
		}
	}
}

// await reaps children, adopted ones too, until it has reaped the one given.
func await(child int) (status syscall.WaitStatus, _ error) {
	for {
		if ended, err := syscall.Wait4(-1, &status, 0, nil); ended == child || err != nil && !errors.Is(err, syscall.EINTR) {
			return status, err
		}
	}
}
