package jobqueue_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// modelJob is what a job has been seen to do, kept apart from the job-queue's own rules.
type modelJob struct {
	id      string
	parents []*modelJob
	after   []*tenderv1.Dependency
	killed  bool
	// ends has "succeeded" or "failed" for each task that has run, and open the attempts that run.
	ends map[int32]string
	open map[int32]string
}

const modelTasks = 3

// graphModel drives random graphs through a real job-queue.
type graphModel struct {
	*replica
	random *rand.Rand
	jobs   []*modelJob
	// retried is set once any job was, after which a task may be retried for an end of its parent's task that is past.
	retried bool
}

func TestInvariant14NoChildOfARandomGraphStartsEarlyTwiceOrNever(t *testing.T) {
	r := start(t)
	r.ctx = t.Context() // for any number of graphs
	for seed := range uint64(*modelSeeds) {
		m := &graphModel{replica: r, random: rand.New(rand.NewPCG(seed, 0))}
		m.grow(5)
		for range 20 {
			m.step(0.25)
		}
		m.grow(3) // These find their parents in every state.
		m.finish(0.25)
		m.retried = true
		for _, job := range m.jobs {
			if state := r.states(job.id); state == "failed" || state == "killed" {
				m.retry(job)
			}
		}
		if m.finish(0); t.Failed() {
			t.Fatal("with seed", seed)
		}
	}
}

var modelSeeds = flag.Int("graphs", 12, "how many random graphs go through the job-queue")

func (m *graphModel) grow(n int) {
	var specs []*tenderv1.JobSpec
	for range n {
		job, s := &modelJob{ends: map[int32]string{}, open: map[int32]string{}}, spec(fmt.Sprintf("name: j%d, count: %d", len(m.jobs), modelTasks))
		for range min(len(m.jobs), m.random.IntN(3)) {
			i := m.random.IntN(len(m.jobs))
			when := []tenderv1.When{0, 1, 1, 1, 2, 3}[m.random.IntN(6)]
			s.After = append(s.After, &tenderv1.Dependency{Job: cmp.Or(m.jobs[i].id, fmt.Sprint("j", i)), When: when, PerTask: m.random.IntN(2) == 0})
			job.parents = append(job.parents, m.jobs[i])
		}
		job.after, m.jobs, specs = s.GetAfter(), append(m.jobs, job), append(specs, s)
	}
	for i, job := range testkit.Must(m.SubmitAll(m.ctx, specs...)) {
		m.jobs[len(m.jobs)-n+i].id = job.GetId()
	}
}

// retry names the failed tasks one by one, half the time that it can.
func (m *graphModel) retry(job *modelJob) {
	requests := []*tenderv1.RetryJobRequest{{Id: job.id, Killed: true}}
	failed := slices.DeleteFunc(slices.Sorted(maps.Keys(job.ends)), func(index int32) bool { return job.ends[index] != "failed" })
	if m.job(job.id).GetCounts().GetKilled() == 0 && !job.killed && m.random.IntN(2) == 0 {
		requests = store.Each(failed, func(index int32) *tenderv1.RetryJobRequest {
			return &tenderv1.RetryJobRequest{Id: job.id, Tasks: []int32{index}}
		})
	}
	for _, req := range requests {
		if _, err := m.Jobs.RetryJob(m.ctx, req); err != nil {
			refused(m.t, err, codes.FailedPrecondition, "task by task")
			return
		}
		job.killed = false
		maps.DeleteFunc(job.ends, func(index int32, end string) bool {
			return end == "failed" && (req.Tasks == nil || req.Tasks[0] == index)
		})
	}
}

// step kills a job, starts a task or ends one.
func (m *graphModel) step(failures float64) {
	job := m.jobs[m.random.IntN(len(m.jobs))]
	switch {
	case m.random.Float64() < failures/10:
		job.killed = m.kill(job.id).GetStopCause() == tenderv1.StopCause_STOP_CAUSE_KILLED
	case len(job.open) > 0 && m.random.IntN(2) == 0:
		index := slices.Sorted(maps.Keys(job.open))[m.random.IntN(len(job.open))]
		end, status := "succeeded", finished
		if m.random.Float64() < failures {
			end, status = "failed", exited
		}
		m.report(status(job.open[index]))
		job.ends[index] = end
		delete(job.open, index)
	default:
		for _, taskID := range m.assign(job.id, 1+m.random.IntN(modelTasks)) {
			attempt, _ := lifecycle.ParseAttemptID(taskID)
			if job.ends[attempt.Index] != "" || job.open[attempt.Index] != "" {
				m.t.Errorf("%s starts twice", taskID)
			} else if unmet := m.unmet(job, attempt.Index, m.retried); unmet != nil {
				m.t.Errorf("%s starts before %v holds", taskID, unmet)
			}
			job.open[attempt.Index] = taskID
		}
	}
}

// unmet finds a dependency that does not hold for a task.
func (m *graphModel) unmet(job *modelJob, index int32, retried bool) *tenderv1.Dependency {
	for i, d := range job.after {
		parent, want := job.parents[i], []string{"succeeded"}
		switch when := d.GetWhen(); {
		case when > tenderv1.When_WHEN_SUCCEEDED && d.GetPerTask() && retried:
			continue
		case when == tenderv1.When_WHEN_ENDED:
			want = []string{"succeeded", "failed", "not needed"}
		case when == tenderv1.When_WHEN_FAILED:
			want = []string{"failed"}
		}
		ends := []string{m.endOf(parent, index)}
		if !d.GetPerTask() {
			ends = []string{m.endOf(parent, 0), m.endOf(parent, 1), m.endOf(parent, 2)}
		}
		for _, worst := range []string{"", "failed", "not needed", "succeeded"} {
			if slices.Contains(ends, worst) {
				if !slices.Contains(want, worst) {
					return d
				}
				break
			}
		}
	}
	return nil
}

// endOf is empty for a task that has not ended. Only for a skip does it ask the job-queue, which finish checks.
func (m *graphModel) endOf(job *modelJob, index int32) string {
	if end := job.ends[index]; end != "" || job.open[index] != "" {
		return end
	} else if job.killed {
		return "failed"
	}
	return map[tenderv1.StopCause]string{
		tenderv1.StopCause_STOP_CAUSE_ANCESTOR_FAILED: "failed", tenderv1.StopCause_STOP_CAUSE_NOT_NEEDED: "not needed",
	}[m.job(job.id).GetStopCause()]
}

// finish goes on until all jobs have ended, and checks that each task that never ran had a cause.
func (m *graphModel) finish(failures float64) {
	for steps := 0; slices.ContainsFunc(m.jobs, func(job *modelJob) bool { return m.job(job.id).GetEndedAt() == nil }); steps++ {
		for range 20 {
			m.step(failures)
		}
		if steps > 200 {
			m.t.Fatalf("the jobs never end: %v", store.Each(m.jobs, func(job *modelJob) *tenderv1.Job { return m.job(job.id) }))
		}
	}
	for _, job := range m.jobs {
		var skipped []int32
		for index := range int32(modelTasks) {
			if job.ends[index] == "" && !job.killed {
				if skipped = append(skipped, index); m.unmet(job, index, false) == nil {
					m.t.Errorf("task %d of job %s never ran, though its dependencies hold", index, job.id)
				}
			}
		}
		state := tenderv1.TaskState_TASK_STATE_SKIPPED
		if !job.killed && m.job(job.id).GetCounts().GetKilled() > 0 { // It had begun when it turned out not to be needed.
			state = tenderv1.TaskState_TASK_STATE_KILLED
		}
		same(m.t, "the skipped tasks of job "+job.id, indexes(m.tasks(job.id, state)), skipped)
	}
}
