package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

var (
	chaosFaults = flag.Int("chaos.faults", 0, "how many faults TestChaos causes; 0 is one of each kind")
	chaosTasks  = flag.Int("chaos.tasks", 300, "how many tasks TestChaos runs")
	chaosSeed   = flag.Uint64("chaos.seed", 1, "the seed of TestChaos's choices")
)

// chaos injects faults into a fleet of real processes while that runs jobs.
type chaos struct {
	*fleet
	random *rand.Rand
	// ledger is a file to which each attempt appends a line. Tender does not know of it,
	// so it shows what really ran.
	ledger  string
	outages []outage

	mu   sync.Mutex // guards jobs, which two goroutines submit during a round
	jobs []*tenderv1.Job
}

const chaosWorkers = 2

// outage is a time during which an agent had a fault.
type outage struct {
	hostname   string
	begin, end time.Time
}

func TestChaos(t *testing.T) {
	c := &chaos{fleet: openFleetOn(t, dbtest.NewPair), random: rand.New(rand.NewPCG(*chaosSeed, 0)), ledger: filepath.Join(t.TempDir(), "ledger")}
	c.ctx = t.Context() // each wait has a deadline of its own
	same(t, "creating the ledger", os.WriteFile(c.ledger, nil, 0o666), nil)
	watched := c.watch()
	pool := c.submitted(c.endless() + fmt.Sprintf(", pool: {workers: %d, lease: 24h}, retry: {max_backoff: 2s}", chaosWorkers)).GetId()
	c.setSchedules()
	spare := c.submitSpare()

	kinds := c.kinds()
	faults := cmp.Or(*chaosFaults, len(kinds))
	for i := range faults {
		if i%len(kinds) == 0 {
			c.random.Shuffle(len(kinds), func(a, b int) { kinds[a], kinds[b] = kinds[b], kinds[a] })
		}
		c.round(kinds[i%len(kinds)], (*chaosTasks+faults-1)/faults)
		if i%4 == 3 {
			c.replaceWorker(pool)
		}
	}
	c.awaitWorkers(pool)
	for _, id := range []string{pool, spare} {
		testkit.Must(c.Jobs.KillJob(c.ctx, &tenderv1.KillJobRequest{Id: id}))
	}
	for _, job := range c.jobs {
		testkit.Eventually(t, func() error { return c.ended(job.GetId()) })
	}
	fired := c.checkSchedules()
	c.checkLedger()
	c.checkGraphs()
	c.checkSharing(spare)
	c.checkResults()
	c.checkNoProcessIsLeft()
	events := c.events(&tenderv1.WatchEventsRequest{})
	for i, event := range events {
		select {
		case seen := <-watched:
			same(t, "watched event", seen, event)
		case <-time.After(testkit.Deadline):
			t.Fatalf("the watcher never saw %v", event)
		}
		same(t, "cursor", event.GetCursor(), int64(i+1))
	}
	var stored int
	for job, err := range c.ListJobs(c.ctx, &tenderv1.ListJobsRequest{}) {
		testkit.Must(job, err)
		stored++
	}
	same(t, "jobs stored, for those submitted", stored, len(c.jobs)+fired)
	t.Logf("%d faults, %d jobs, %d events, %d epochs", faults, len(c.jobs), len(events), c.framework().GetEpoch())
}

func (c *chaos) watch() <-chan *tenderv1.Event {
	seen := make(chan *tenderv1.Event, 40**chaosTasks)
	go func() {
		defer close(seen)
		for event, err := range c.Watch(c.ctx, &tenderv1.WatchEventsRequest{}) {
			if err == nil {
				seen <- event
			}
		}
	}()
	return seen
}

// round causes a fault while some of its jobs run and others arrive.
func (c *chaos) round(kind fault, tasks int) {
	began := time.Now()
	record, submit := c.record(), c.submitted
	plain := `command: "` + record + `; sleep 0.$((TENDER_TASK_INDEX % 4))", unreachable_grace: 300ms, count: `
	shared := probe("idle_timeout: 500ms", c.ledger) + ", unreachable_grace: 300ms, count: "
	endless := submit(c.endless())
	if c.random.IntN(15) < tasks { // They cost as much as a round of that size.
		c.submitGraph(c.random)
		c.submitGang()
		submit(probe("idle_timeout: 500ms, data: tiny", c.ledger) + ", unreachable_grace: 300ms, count: 80") // which go in bundles
	}
	quarter := tasks / 4
	first := []*tenderv1.Job{submit(plain + strconv.Itoa(quarter)), submit(shared + strconv.Itoa(quarter))}
	c.awaitLedger(first[c.random.IntN(2)], 1+c.random.IntN(quarter))

	arrived := make(chan struct{})
	go func() {
		defer close(arrived)
		submit(plain + strconv.Itoa(quarter-quarter/2) + ", at_most_once: true")
		submit(shared + strconv.Itoa(max(quarter/2, 1)) + ", at_most_once: true")
		testkit.Must(c.Jobs.KillJob(c.ctx, &tenderv1.KillJobRequest{Id: endless.GetId()}))
		for left := tasks - 3*quarter; left > 0; left -= 2 {
			submit(plain + strconv.Itoa(min(left, 2)))
		}
	}()
	kind.cause()
	<-arrived
	c.awaitLedger(c.jobs[len(c.jobs)-1], 1)
	c.t.Logf("%-32s %.1fs", kind.name, time.Since(began).Seconds())
}

func (c *chaos) record() string {
	return "echo $TENDER_JOB_ID $TENDER_TASK_INDEX $TENDER_ATTEMPT >> " + c.ledger
}

func (c *chaos) endless() string {
	return `name: endless, command: "` + c.record() + `; while sleep 1; do :; done", unreachable_grace: 300ms`
}

// awaitWorkers waits until a pool has as many running workers as it asked for, and no others.
func (c *chaos) awaitWorkers(pool string) (workers []*tenderv1.Worker) {
	testkit.Eventually(c.t, func() error {
		workers = nil
		for worker, err := range c.ListWorkers(c.ctx, pool) {
			if err != nil || worker.GetAttempt().GetState() != tenderv1.AttemptState_ATTEMPT_STATE_RUNNING {
				return fmt.Errorf("a worker is %v (%w)", worker, err)
			}
			workers = append(workers, worker)
		}
		if len(workers) != chaosWorkers {
			return fmt.Errorf("the workers are %v", workers)
		}
		return nil
	})
	return workers
}

// replaceWorker releases a worker and does not wait, so that the next fault hits its replacement.
func (c *chaos) replaceWorker(pool string) {
	worker := c.awaitWorkers(pool)[0].GetId()
	testkit.Must(c.Pools.ReleaseWorker(c.ctx, &tenderv1.ReleaseWorkerRequest{Id: pool, Worker: worker, Replace: true}))
}

func (c *chaos) submitted(fields string) *tenderv1.Job {
	job := testkit.Must(c.Submit(c.ctx, spec(fields)))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jobs = append(c.jobs, job)
	return job
}

// awaitLedger waits until the ledger has that many lines from a job's attempts.
func (c *chaos) awaitLedger(job *tenderv1.Job, lines int) {
	testkit.Eventually(c.t, func() error {
		if n := strings.Count("\n"+string(testkit.Must(os.ReadFile(c.ledger))), "\n"+job.GetId()+" "); n < lines {
			return fmt.Errorf("the ledger has %d lines of job %s, not %d", n, job.GetId(), lines)
		}
		return nil
	})
}

func (c *chaos) ended(id string) error {
	job, err := c.Get(c.ctx, id)
	if err == nil && job.GetEndedAt() == nil {
		err = fmt.Errorf("job %s has not ended: %v", id, c.tasks(id))
	}
	return err
}

// hit reports whether an attempt's agent had a fault while the attempt was open.
func (c *chaos) hit(a *tenderv1.Attempt) bool {
	return slices.ContainsFunc(c.outages, func(o outage) bool {
		return o.hostname == a.GetHostname() && a.GetAssignedAt().AsTime().Before(o.end) && a.GetEndedAt().AsTime().After(o.begin)
	})
}

func (c *chaos) checkLedger() {
	runs := map[string]int{}
	for line := range strings.Lines(string(testkit.Must(os.ReadFile(c.ledger)))) {
		runs[strings.TrimSpace(line)]++
	}
	var tasks, attempts, repeated int
	for _, job := range c.jobs {
		for _, task := range c.tasks(job.GetId()) {
			// Only the latest 100 are listed, and a long run preempts a spare task more often.
			for len(task.GetAttempts()) > 0 && task.GetAttempts()[0].GetNumber() > 1 {
				req := &tenderv1.GetAttemptRequest{Id: job.GetId(), Index: task.GetIndex(), Number: task.GetAttempts()[0].GetNumber() - 1}
				task.Attempts = slices.Insert(task.GetAttempts(), 0, testkit.Must(c.Jobs.GetAttempt(c.ctx, req)).GetAttempt())
			}
			var ran []*tenderv1.Attempt
			for _, attempt := range task.GetAttempts() {
				key := fmt.Sprint(job.GetId(), " ", task.GetIndex(), " ", attempt.GetNumber())
				ran = append(ran, slices.Repeat([]*tenderv1.Attempt{attempt}, runs[key])...)
				delete(runs, key)
			}
			if problem := c.judge(job, task, ran); problem != "" {
				c.t.Errorf("task %d of job %s %s: %v", task.GetIndex(), job.GetId(), problem, task)
			}
			tasks, attempts, repeated = tasks+1, attempts+len(task.GetAttempts()), repeated+max(0, len(ran)-1)
		}
	}
	same(c.t, "attempts that ran and are not stored", runs, map[string]int{})
	c.t.Logf("%d tasks, %d attempts, %d second runs after a fault of the agent", tasks, attempts, repeated)
}

// judge says what is wrong with a task, given the attempts that the ledger shows.
func (c *chaos) judge(job *tenderv1.Job, task *tenderv1.Task, ran []*tenderv1.Attempt) (problem string) {
	spec, earlier := job.GetSpec(), ran[:max(0, len(ran)-1)]
	switch state, all := task.GetState(), task.GetAttempts(); {
	case len(slices.Compact(slices.Clone(ran))) < len(ran):
		return "has an attempt that ran twice"
	case spec.GetAtMostOnce() && len(ran) > 1:
		return "ran twice, and is at_most_once"
	case slices.ContainsFunc(earlier, func(a *tenderv1.Attempt) bool { return !c.mayRunAgain(job, a) }):
		return "ran twice with no fault of its agent"
	case spec.GetPool() != nil && len(all) > 0 && all[0].GetOutcome() != tenderv1.Outcome_OUTCOME_KILLED && len(ran) > 0 && !c.hit(all[0]):
		return "is a worker that was lost with no fault of its agent"
	case spec.GetPool() != nil:
	case spec.GetName() == "endless" && state == tenderv1.TaskState_TASK_STATE_KILLED:
	case spec.GetAtMostOnce() && state == tenderv1.TaskState_TASK_STATE_FAILED && c.hit(all[len(all)-1]):
	case state != tenderv1.TaskState_TASK_STATE_SUCCEEDED:
		return "did not succeed"
	case !slices.Contains(ran, all[len(all)-1]):
		return "succeeded without running"
	}
	return ""
}

// checkResults checks that each task's result is that of the attempt that succeeded.
func (c *chaos) checkResults() {
	var checked, bundled int
	for _, job := range c.jobs {
		if job.GetSpec().GetExecutor() == nil {
			continue
		}
		results := c.results(job.GetId())
		for i, task := range c.tasks(job.GetId()) {
			if task.GetState() == tenderv1.TaskState_TASK_STATE_SUCCEEDED {
				same(c.t, "result", results[i], fmt.Sprintln(job.GetId(), i, len(task.GetAttempts())))
				checked, bundled = checked+1, bundled+len(bundlesOf(task))
			}
		}
	}
	same(c.t, "some tasks were in bundles", bundled > 0, true)
	c.t.Logf("%d results from shared executors, of which %d tasks were in bundles", checked, bundled)
}

// checkNoProcessIsLeft finds tasks and executors by the ledger's name in their commands.
func (c *chaos) checkNoProcessIsLeft() {
	testkit.Eventually(c.t, func() error {
		if n := strings.Count(string(testkit.Must(exec.Command("ps", "-Awwo", "args=").Output())), c.ledger); n > 0 {
			return fmt.Errorf("%d tasks are still running", n)
		}
		return nil
	})
}
