//go:build upgrade

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

var releasedDir = flag.String("upgrade.from", "", "the directory of the last release's programs, which `make test-upgrade` builds")

// released is the path of one of the last release's programs.
func released(t *testing.T, program string) string {
	t.Helper()
	path := testkit.Must(filepath.Abs(filepath.Join(*releasedDir, program)))
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("run `make test-upgrade`, which builds the last release: %v", err)
	}
	return path
}

func startQueue(t *testing.T, program, database string, flags ...string) *process {
	t.Helper()
	queue := spawn(t, append([]string{"TENDER_DATABASE=" + database, program, "--listen", anyPort, "--control-listen", anyPort}, flags...)...)
	awaitProbe(t, queue, "ok")
	return queue
}

func terminate(processes ...*process) {
	for _, p := range processes {
		p.signal(syscall.SIGTERM)
		p.wait()
	}
}

func TestUpgradeKeepsRunningTasksAndRefusesMixedServices(t *testing.T) {
	t.Parallel()
	t.TempDir() // all are removed when the first would be, which must be after the tasks have ended
	database, tap := dbtest.New(t), tapMesos(t)
	launcher := func(program string, queue, broker *process) *process {
		return spawn(t, program, "--job-queue", queue.address("control-listen"), "--offer-broker", broker.address("listen"), "--listen", anyPort)
	}
	oldBroker := spawn(t, released(t, "offer-broker"), "--mesos", tap.URL, "--listen", anyPort)
	oldQueue := startQueue(t, released(t, "job-queue"), database)
	oldLauncher := launcher(released(t, "launcher"), oldQueue, oldBroker)
	s := connect(t, oldQueue)

	wait, open := gate(t)
	survivor, killed := s.startSleeper(onRackA), s.startSleeper(onRackA)
	evicted := s.startSleeper("preferences: [{attribute: rack, in: [b], wait: 1h}]")
	onExecutor := s.submit(`executor: {}, command: "read line; ` + wait + `; echo $line; cat", inputs: [whole], ` + onRackA)
	pool := testkit.Must(s.CreatePool(s.ctx, spec(`command: sleep 600, pool: {workers: 2}, `+onRackA))).GetJob().GetId()
	for _, id := range []string{onExecutor, pool} {
		s.awaitAttempt(id, 1, tenderv1.AttemptState_ATTEMPT_STATE_RUNNING)
	}
	s.awaitCounts(pool, func(c *tenderv1.TaskCounts) bool { return c.GetRunning() == 2 })

	const oldCaller, oldServer = "the caller speaks version 1 of the control protocol", "the server speaks version 1 of the control protocol"
	refused := func(launcher *process, why string) {
		awaitProbe(t, launcher, why)
		terminate(launcher)
	}
	newBroker := spawn(t, "offer-broker", "--mesos", tap.URL, "--listen", anyPort)
	refused(launcher(released(t, "launcher"), oldQueue, newBroker), oldCaller)
	overdue := s.submit("command: sleep 600, timeout: 2s, " + onRackA)
	testkit.Eventually(t, func() error { // An attempt that was only assigned would be dropped with its launcher.
		if attempts := s.tasks(overdue)[0].GetAttempts(); len(attempts) == 0 || attempts[0].GetStartedAt() == nil {
			return fmt.Errorf("job %s has not started", overdue)
		}
		return nil
	})
	terminate(oldLauncher)
	epoch := s.framework().GetEpoch()
	refused(launcher("launcher", oldQueue, newBroker), oldServer)
	same(t, "the epoch after a new launcher has tried", s.framework().GetEpoch(), epoch)

	// With no launcher, these kills are only stored.
	testkit.Must(s.Jobs.KillJob(s.ctx, &tenderv1.KillJobRequest{Id: killed.id}))
	testkit.Must(s.Agents.DrainAgent(s.ctx, &tenderv1.DrainAgentRequest{Hostname: s.host(evicted)}))
	testkit.Must(s.Pools.ReleaseWorker(s.ctx, &tenderv1.ReleaseWorkerRequest{Id: pool, Worker: pool + "-0-1"}))

	newQueue := startQueue(t, "job-queue", database, "--offer-broker", newBroker.address("listen"))
	refused(launcher(released(t, "launcher"), newQueue, oldBroker), oldCaller)
	refused(launcher("launcher", newQueue, oldBroker), oldServer)
	terminate(oldQueue, oldBroker)

	s = connect(t, newQueue)
	awaitProbe(t, launcher("launcher", newQueue, newBroker), "ok")
	firstEnd := func(id string) (reason string) {
		testkit.Eventually(t, func() error {
			if reason = s.tasks(id)[0].GetAttempts()[0].GetReason(); reason == "" {
				return fmt.Errorf("the first attempt of job %s has not ended", id)
			}
			return nil
		})
		return reason
	}
	same(t, "why attempts ended", []string{firstEnd(killed.id), firstEnd(evicted.id), firstEnd(pool), firstEnd(overdue)},
		[]string{"killed with its job", "evicted because its agent was drained", "released by its pool's owner", "timed out after 2s"})
	awaitGone(t, killed.pid, evicted.pid)
	same(t, "the pool's tasks", s.job(pool).GetCounts(), &tenderv1.TaskCounts{Running: 1, Killed: 1})

	open()
	s.release(survivor)
	s.awaitSuccess(onExecutor)
	same(t, "attempts", []int{s.attempts(survivor.id), s.attempts(onExecutor)}, []int{1, 1})
	same(t, "the output", s.stdout(survivor.id, 0), "begun\ndone\n")
	same(t, "the old executor's result", s.results(onExecutor), []string{"whole\n"})
}
