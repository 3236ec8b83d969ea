package e2e

import (
	"fmt"
	"strings"
	"testing"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// meeting is a command that ends once all the tasks of its job have begun.
func meeting(dir string, count int) string {
	return fmt.Sprintf(`count: %d, gang: true, command: "echo $TENDER_GANG_HOSTS $TENDER_GANG_LEADER; cd %s; touch $TENDER_TASK_INDEX; until test $(ls | wc -l) = %[1]d; do sleep 0.05; done"`, count, dir)
}

func TestInvariant18GangsThatEachNeedMostOfTheClusterTakeTurns(t *testing.T) {
	s := open(t)
	blocker := s.startSleeper("resources: {cpus: 2}")
	var ids []string
	for range 2 {
		ids = append(ids, s.submit(meeting(t.TempDir(), 3)+", resources: {cpus: 1, memory: 64, ports: 1}"))
	}
	s.awaitReason(ids[0], "2 of its 3 tasks")
	s.release(blocker)
	for _, id := range ids {
		s.awaitSuccess(id)
		var hosts []string
		for _, task := range s.tasks(id) {
			hosts = append(hosts, task.GetAttempts()[0].GetHostname())
		}
		want := fmt.Sprintf("%s %s:%d\n", strings.Join(hosts, ","), hosts[0], s.tasks(id)[0].GetAttempts()[0].GetPorts()[0])
		for index := range int32(3) {
			same(t, "what a task was told", s.stdout(id, index), want)
		}
	}
}

func TestAGangStartsAmidEndlessSmallTasks(t *testing.T) {
	s := openWith(t, []string{"--gather-after", "1s"})
	small := s.submit(`command: "sleep 0.$((TENDER_TASK_INDEX % 7 + 2))", count: 1000000, resources: {cpus: 0.5}`)
	s.awaitCounts(small, func(c *tenderv1.TaskCounts) bool { return c.GetSucceeded() > 0 })
	s.awaitSuccess(s.submit(meeting(t.TempDir(), 2) + ", priority: 1, resources: {cpus: 2}"))
	s.kill(small)
}
