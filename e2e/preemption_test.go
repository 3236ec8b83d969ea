package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

// checkpointing takes five seconds over its SIGTERM, which is more than Mesos's own grace, in a shell below the task's first.
func checkpointing(dir string) string {
	script := fmt.Sprintf(`trap 'echo term >> %[1]s/terms; sleep 5; echo saved > %[1]s/saved; exit 1' TERM; echo $$ > %[1]s/1; while :; do sleep 0.1; done`, dir)
	return fmt.Sprintf(`command: 'cd . && sh -c "$SCRIPT"; true', env: {SCRIPT: %q}`, script)
}

func TestKillGraceHoldsForEveryKindOfKill(t *testing.T) {
	s := open(t)
	s.putQueue(&tenderv1.Queue{Name: "spare", Priority: -1, Preemptible: true})
	s.putQueue(&tenderv1.Queue{Name: "brisk", MaxKillGrace: durationpb.New(time.Second)})
	const onRackB = "constraints: [{attribute: rack, in: [b]}]"
	dirs, ids := map[string]string{}, map[string]string{}
	for kind, fields := range map[string]string{
		"kill": onRackA, "timeout": "timeout: 3s, " + onRackA, "cap": "queue: brisk, " + onRackA, "preemption": "queue: spare, " + onRackB,
	} {
		dirs[kind] = t.TempDir()
		ids[kind] = s.submit(checkpointing(dirs[kind]) + ", kill_grace: 10m, " + fields)
	}
	for _, dir := range dirs {
		awaitPID(t, filepath.Join(dir, "1"))
	}
	urgent := s.submit(`command: "test -e ` + dirs["preemption"] + `/saved", resources: {cpus: 2}, ` + onRackB)
	testkit.Must(s.Jobs.KillJob(s.ctx, &tenderv1.KillJobRequest{Id: ids["kill"]}))
	s.kill(ids["cap"])
	s.wait(ids["kill"])
	same(t, "the outcome of a timeout", s.tasks(s.wait(ids["timeout"]).GetId())[0].GetAttempts()[0].GetOutcome(), tenderv1.Outcome_OUTCOME_TIMED_OUT)
	s.awaitSuccess(urgent)
	for kind, dir := range dirs {
		_, err := os.Stat(filepath.Join(dir, "saved"))
		same(t, "it saved its work at its "+kind, err == nil, kind != "cap")
		same(t, "signals at its "+kind, string(testkit.Must(os.ReadFile(filepath.Join(dir, "terms")))), "term\n")
	}
}

func TestInvariant19AnEvictionSurvivesAChangeOfLauncher(t *testing.T) {
	s, dir := open(t, noTick), t.TempDir()
	s.putQueue(&tenderv1.Queue{Name: "spare", Priority: -1, Preemptible: true})
	spare := s.submit(fmt.Sprintf(`queue: spare, count: 9, kill_grace: 10m, resources: {cpus: 1}, command: "trap 'until test -e %[1]s/go; do sleep 0.05; done; exit 1' TERM; echo $$ > %[1]s/$TENDER_TASK_INDEX; while :; do sleep 0.1; done"`, dir))
	for index := range 4 {
		awaitPID(t, filepath.Join(dir, strconv.Itoa(index)))
	}
	urgent := s.submit(`command: "true", resources: {cpus: 2}`)
	s.awaitReason(urgent, "being killed")
	s.stopLauncher()
	s.startLauncher()
	s.awaitReason(urgent, "being killed")
	same(t, "letting them exit", os.WriteFile(filepath.Join(dir, "go"), nil, 0o644), nil)
	s.awaitSuccess(urgent)

	var reasons []string
	var last time.Time
	for _, task := range s.tasks(spare) {
		for _, a := range task.GetAttempts() {
			if a.GetEndedAt() != nil {
				reasons, last = append(reasons, a.GetReason()), slices.MaxFunc([]time.Time{last, a.GetEndedAt().AsTime()}, time.Time.Compare)
			}
		}
	}
	same(t, "the ends of attempts", reasons, slices.Repeat([]string{"preempted for job " + urgent}, 2))
	t.Logf("the urgent task ran %v after its victims had ended", s.tasks(urgent)[0].GetAttempts()[0].GetStartedAt().AsTime().Sub(last))
	s.awaitCounts(spare, func(c *tenderv1.TaskCounts) bool { return c.GetRunning() == 4 })
	s.kill(spare)
}
