package e2e

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/scheduler"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// stored is what the job-queue has of a Mesos task, or nil.
func (s *site) stored(taskID string) *tenderv1.Attempt {
	id, _ := lifecycle.ParseAttemptID(taskID)
	resp, _ := s.Jobs.GetAttempt(s.ctx, &tenderv1.GetAttemptRequest{Id: id.Job.String(), Index: id.Index, Number: id.Number})
	return resp.GetAttempt()
}

func launched(call *scheduler.Call) (tasks []mesos.TaskInfo) {
	for _, operation := range call.GetAccept().GetOperations() {
		tasks = append(tasks, operation.GetLaunch().GetTaskInfos()...)
	}
	return tasks
}

func TestInvariant1AnAttemptIsCommittedBeforeMesosHearsOfIt(t *testing.T) {
	s := open(t)
	var checked atomic.Int32
	s.tap.Observe(func(call *scheduler.Call) {
		for _, task := range launched(call) {
			if checked.Add(1); s.stored(task.TaskID.Value).GetMesosTaskId() != task.TaskID.Value {
				t.Errorf("%s is launched, and not stored", task.TaskID.Value)
			}
		}
	})
	s.succeed(`command: "true", count: 5`)
	same(t, "launches checked", checked.Load(), 5)
}

func TestInvariant2AStatusIsAcknowledgedOnlyOnceItIsCommitted(t *testing.T) {
	s := open(t)
	var mu sync.Mutex
	acknowledged := map[string]map[string]bool{} // uuids by task
	s.tap.Observe(func(call *scheduler.Call) {
		if ack := call.GetAcknowledge(); ack != nil {
			mu.Lock()
			defer mu.Unlock()
			id := ack.TaskID.Value
			if acknowledged[id] == nil {
				acknowledged[id] = map[string]bool{}
			}
			acknowledged[id][string(ack.UUID)] = true
			// STARTING, RUNNING and FINISHED.
			if a := s.stored(id); a.GetStartedAt() == nil || (len(acknowledged[id]) == 3 && a.GetEndedAt() == nil) {
				t.Errorf("status %d of %s is acknowledged, and the stored attempt is %v", len(acknowledged[id]), id, a)
			}
		}
	})
	s.succeed(`command: "true", count: 5`)
	testkit.Eventually(t, func() error {
		mu.Lock()
		defer mu.Unlock()
		for id, uuids := range acknowledged {
			if len(uuids) < 3 {
				return fmt.Errorf("%s has %d acknowledgements", id, len(uuids))
			}
		}
		return nil
	})
}

func TestInvariant5OffersAreAnsweredOnceAndSuppressedWhenIdle(t *testing.T) {
	s := open(t)
	awaitIdle := func() {
		testkit.Eventually(t, func() error {
			var answered []string
			for _, call := range s.tap.Calls(scheduler.Call_ACCEPT, scheduler.Call_DECLINE) {
				for _, id := range slices.Concat(call.GetAccept().GetOfferIDs(), call.GetDecline().GetOfferIDs()) {
					answered = append(answered, id.Value)
				}
			}
			offers, wishes := s.tap.Offers(), s.tap.Calls(scheduler.Call_SUPPRESS, scheduler.Call_REVIVE)
			slices.Sort(offers)
			if slices.Sort(answered); !slices.Equal(offers, answered) || wishes[len(wishes)-1].Type != scheduler.Call_SUPPRESS {
				return fmt.Errorf("offers %v got answers for %v, and the last wish is %v", offers, answered, wishes[len(wishes)-1])
			}
			return nil
		})
	}
	s.succeed(`command: "true", count: 4, constraints: [{attribute: rack, in: [a]}]`)
	awaitIdle()
	accepts := s.tap.Calls(scheduler.Call_ACCEPT)
	same(t, "ACCEPTs, and tasks in the first", []int{len(accepts), len(launched(accepts[0]))}, []int{1, 4})

	// Both agents are filtered by now, so each new demand needs a revive of its own.
	revives := len(s.tap.Calls(scheduler.Call_REVIVE))
	s.succeed(`command: test $TENDER_ATTEMPT = 2, retry: {limit: 1, backoff: 500ms}`)
	awaitIdle()
	same(t, "revives for a submission and a backoff's end", len(s.tap.Calls(scheduler.Call_REVIVE))-revives, 2)
}

func TestAFreedSlotIsRefilledWithoutWaitingForTheTick(t *testing.T) {
	s := open(t, noTick)
	s.succeed(`command: "true", count: 12, resources: {cpus: 2}`)
}

func TestInvariant6TasksOutliveTender(t *testing.T) {
	s := open(t)
	dir := t.TempDir()
	id := s.submit(`command: "echo $$ > ` + dir + `/pid; until test -e ` + dir + `/go; do sleep 0.05; done"`)
	pid := awaitPID(t, dir+"/pid")
	s.launcher.kill()
	same(t, "alive", alive(pid), true)
	same(t, "letting it finish", os.WriteFile(dir+"/go", nil, 0o644), nil)
	awaitGone(t, pid)

	s.startLauncher()
	s.awaitSuccess(id)
	same(t, "attempts", s.attempts(id), 1)
	same(t, "teardowns", len(s.tap.Calls(scheduler.Call_TEARDOWN)), 0)
}

func TestAcceptThatMesosNeverGotIsReplacedForFree(t *testing.T) {
	s := open(t)
	s.tap.HoldNext(scheduler.Call_ACCEPT)
	attempts := s.tasks(s.succeed(`command: "true", at_most_once: true`))[0].GetAttempts()
	same(t, "outcomes", []tenderv1.Outcome{attempts[0].GetOutcome(), attempts[1].GetOutcome()},
		[]tenderv1.Outcome{tenderv1.Outcome_OUTCOME_DROPPED, tenderv1.Outcome_OUTCOME_SUCCEEDED})
}

func TestAcceptForARunningExecutorThatMesosNeverGotIsReplacedForFree(t *testing.T) {
	s := open(t)
	job := probe("idle_timeout: 1h") + `, inputs: [x], at_most_once: true, constraints: [{attribute: rack, in: [a]}]`
	s.succeed(job)
	s.tap.HoldNext(scheduler.Call_ACCEPT)
	same(t, "outcome", s.tasks(s.succeed(job))[0].GetAttempts()[0].GetOutcome(), tenderv1.Outcome_OUTCOME_DROPPED)
}

func TestRoomOfAnInvalidTaskIsRevived(t *testing.T) {
	s := open(t)
	s.tap.Observe(func(call *scheduler.Call) {
		if tasks := launched(call); len(tasks) > 0 && tasks[0].Name == "invalid[0]" {
			call.Accept.Operations[0].Launch.TaskInfos[0].Command = nil
		}
	})
	s.stopLauncher()
	const wholeAgent = `command: "true", resources: {cpus: 2}, constraints: [{attribute: rack, in: [a]}]`
	invalid, valid := s.submit(wholeAgent+", name: invalid"), s.submit(wholeAgent)
	s.startLauncher()
	s.awaitSuccess(valid)
	same(t, "outcome", s.tasks(invalid)[0].GetAttempts()[0].GetOutcome(), tenderv1.Outcome_OUTCOME_INVALID)
	same(t, "revives", len(s.tap.Calls(scheduler.Call_REVIVE)), 2)
}

func TestLabelsAndContainerReachTheTaskInfo(t *testing.T) {
	s := open(t)
	id := s.submit(`name: boxed, at_most_once: true, args: [prog, a], labels: {team: film}, container: {image: "tender.invalid/none:1"}`)
	same(t, "state", s.wait(id).GetState(), tenderv1.JobState_JOB_STATE_FAILED)
	task := launched(s.tap.Calls(scheduler.Call_ACCEPT)[0])[0]
	label := task.GetLabels().GetLabels()[0]
	same(t, "name, label, image and entry point",
		[]string{task.Name, label.Key, label.GetValue(), task.GetContainer().GetDocker().GetImage(), task.GetCommand().GetValue()},
		[]string{"boxed[0]", "team", "film", "tender.invalid/none:1", "prog"})
	same(t, "arguments", task.GetCommand().GetArguments(), []string{"a"})
}
