package localcluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler/calls"
	"go.uber.org/goleak"

	"github.com/tender-scheduler/tender/internal/local/localcluster/loop"
)

// hostDirVariable makes the test binary host a cluster, for tests that kill it.
const hostDirVariable = "LOCALCLUSTER_TEST_HOST_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(hostDirVariable); dir != "" {
		fmt.Fprintln(os.Stderr, host(dir))
		os.Exit(1)
	}
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("net/http.(*conn).closeWriteAndWait")) // It sleeps for longer than goleak waits.
}

func host(dir string) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // Outlive Ctrl-C, to show who else got it.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	return Run(context.Background(), listener, Config{Dir: dir})
}

// startHost runs a cluster in a process group of its own, as a terminal would.
// Stopping it is kill -9 of that group.
func startHost(t *testing.T, dir string) (c *cluster, group int) {
	t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), hostDirVariable+"="+dir)
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	c = &cluster{t: t, stop: func() {
		if cmd.ProcessState == nil {
			check(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
			_ = cmd.Wait() // It reports the kill.
		}
	}}
	t.Cleanup(c.stop)
	address, err := bufio.NewReader(stdout).ReadString('\n')
	check(t, err)
	c.url = "http://" + strings.TrimSpace(address)
	return c, cmd.Process.Pid
}

// A lifeline is a named pipe that processes hold open for as long as they live.
// Unlike a process id, it does not count the dead that nobody has reaped.
type lifeline struct {
	t    *testing.T
	path string
	fd   int
}

func newLifeline(t *testing.T) lifeline {
	t.Helper()
	path := filepath.Join(t.TempDir(), "lifeline")
	check(t, syscall.Mkfifo(path, 0o600))
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	check(t, err)
	t.Cleanup(func() { syscall.Close(fd) })
	return lifeline{t, path, fd}
}

// hold returns a shell command whose process and descendants hold the lifeline.
func (l lifeline) hold(command string) string { return fmt.Sprintf("exec 9>'%s'; %s", l.path, command) }

func (l lifeline) held() bool {
	_, err := syscall.Read(l.fd, make([]byte, 1))
	return errors.Is(err, syscall.EAGAIN)
}

func (l lifeline) awaitRelease() {
	l.t.Helper()
	eventually(l.t, "the processes to die", func() bool { return !l.held() })
}

func (c *cluster) awaitOutput(task, want string) {
	c.t.Helper()
	eventually(c.t, task+" to print "+want, func() bool {
		got, _ := c.readFile(frameworkID, task, "stdout")
		return got == want
	})
}

func TestBackgroundChildrenEndWithTheirTask(t *testing.T) {
	t.Parallel()
	f, life := startCluster(t, Config{}, loop.WallClock{}).subscribe(), newLifeline(t)
	f.launch(shellTask("a", life.hold("sleep 600 &")))
	f.expect("a", starting, running, finished)
	life.awaitRelease()
}

func TestProcessesThatLeaveTheirGroupEndWithTheirTask(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("macOS has neither timeout nor setsid")
	}
	t.Parallel()
	c := startCluster(t, Config{}, loop.WallClock{})
	f := c.subscribe()
	const sleeper = ` sh -c 'echo ready; sleep 600'`
	for id, command := range map[string]string{
		"timeout": "timeout 100" + sleeper + "; true",
		"daemon":  "(setsid" + sleeper + " &); sleep 600",
		"no-env":  "env -i setsid" + sleeper + " & wait",
	} {
		life := newLifeline(t)
		f.launch(shellTask(id, life.hold(command)))
		f.expect(id, starting, running)
		c.awaitOutput(id, "ready\n")
		f.call(calls.Kill(id, ""))
		f.expect(id, killed)
		life.awaitRelease()
	}

	life := newLifeline(t)
	f.launch(shellTask("finished", life.hold("setsid sleep 600 & timeout 100 sleep 600 &")))
	f.expect("finished", starting, running, finished)
	life.awaitRelease()
}

func TestGracePeriodCoversTheWholeGroup(t *testing.T) {
	t.Parallel()
	clock := new(manualClock)
	c, life := startCluster(t, Config{}, clock), newLifeline(t)
	f := c.subscribe()
	task := shellTask("a", life.hold(`(trap 'echo term' TERM; echo ready; while :; do sleep 0.02; done) & wait`))
	task.KillPolicy = &mesos.KillPolicy{GracePeriod: &mesos.DurationInfo{Nanoseconds: int64(time.Minute)}}
	f.launch(task)
	f.expect("a", starting, running)
	c.awaitOutput("a", "ready\n")

	f.call(calls.Kill("a", ""))
	f.expect("a", killed)
	clock.advanceTo(time.Minute - 1)
	c.awaitOutput("a", "ready\nterm\n")
	if !life.held() {
		t.Fatal("the child died within its grace period")
	}
	clock.advanceTo(time.Minute)
	life.awaitRelease()
}

func TestRemovedFrameworkLosesItsTasks(t *testing.T) {
	t.Parallel()
	clock := new(manualClock)
	c, life := startCluster(t, Config{}, clock), newLifeline(t)
	f := c.subscribe()
	f.launch(shellTask("a", life.hold("echo ready; sleep 600")))
	c.awaitOutput("a", "ready\n")
	c.awaitLog(frameworkDisconnected, f.hangUp)
	if !life.held() {
		t.Fatal("the task died within the failover timeout")
	}
	clock.advanceTo(600 * time.Second)
	life.awaitRelease()
}

// The two ways in which a cluster ends.
var endings = map[string]func(t *testing.T, dir string) *cluster{
	"stop": func(t *testing.T, dir string) *cluster {
		t.Helper()
		return startCluster(t, Config{Dir: dir}, loop.WallClock{})
	},
	"kill -9": func(t *testing.T, dir string) *cluster {
		t.Helper()
		c, _ := startHost(t, dir)
		return c
	},
}

func TestNoProcessIsLeftBehind(t *testing.T) {
	t.Parallel()
	commands := map[string]string{
		"background": "sleep 600 & echo ready; sleep 600",
		"stubborn":   "trap '' TERM HUP; echo ready; sleep 600",
		"no-env":     "exec env -i /bin/sh -c 'echo ready; sleep 600'",
	}
	if runtime.GOOS == "linux" {
		commands["daemon"] = "setsid sh -c 'echo ready; sleep 600' & wait"
	}
	for name, start := range endings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, life := start(t, t.TempDir()), newLifeline(t)
			f := c.subscribe()
			for id, command := range commands {
				f.launch(shellTask(id, life.hold(command)))
				f.expect(id, starting, running)
				c.awaitOutput(id, "ready\n")
			}
			if !life.held() {
				t.Fatal("the tasks are not running")
			}
			c.stop()
			life.awaitRelease()
		})
	}
}

func TestKillDuringABurstOfLaunchesLeavesNoProcess(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can find a process that the watchdog has not been told of")
	}
	t.Parallel()
	dir := t.TempDir()
	c, _ := startHost(t, dir)
	life := newLifeline(t)
	tasks := make([]mesos.TaskInfo, 100)
	for i := range tasks {
		tasks[i] = shellTask(fmt.Sprint(i), life.hold("sleep 600"))
	}
	c.subscribe().launch(tasks...)
	eventually(t, "the first task", life.held)
	c.stop()
	startCluster(t, Config{Dir: dir}, loop.WallClock{}) // It waits for the watchdog.
	life.awaitRelease()
}

func TestCtrlCDoesNotReachTasks(t *testing.T) {
	t.Parallel()
	c, group := startHost(t, t.TempDir())
	f, life := c.subscribe(), newLifeline(t)
	f.launch(shellTask("a", "echo ready; exec sleep 600"))
	f.expect("a", starting, running)
	c.awaitOutput("a", "ready\n")

	check(t, syscall.Kill(-group, syscall.SIGINT))
	f.call(calls.Kill("a", ""))
	f.expect("a", killed) // by SIGTERM, so not by the earlier SIGINT

	// The watchdog has survived too.
	f.launch(shellTask("b", life.hold("echo ready; sleep 600")))
	c.awaitOutput("b", "ready\n")
	c.stop()
	life.awaitRelease()
}
