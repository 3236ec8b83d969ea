package jobqueue_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
	"github.com/tender-scheduler/tender/services/job-queue/internal/artifacts"
	"github.com/tender-scheduler/tender/services/job-queue/internal/dispatch"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobchange"
	"github.com/tender-scheduler/tender/services/job-queue/internal/jobview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/load"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/submit"
)

const (
	taskPending   = tenderv1.TaskState_TASK_STATE_PENDING
	taskRunning   = tenderv1.TaskState_TASK_STATE_RUNNING
	taskSucceeded = tenderv1.TaskState_TASK_STATE_SUCCEEDED
	taskFailed    = tenderv1.TaskState_TASK_STATE_FAILED
	taskKilled    = tenderv1.TaskState_TASK_STATE_KILLED
)

// unswept is a store with no replica around it, so it sweeps only when the test does.
type unswept struct {
	*store.Store
	*dispatch.Service
	t        *testing.T
	ctx      context.Context
	database string
	conn     *pgx.Conn
	epoch    int64
}

func startUnswept(t *testing.T) *unswept {
	t.Helper()
	t.Parallel()
	u := &unswept{t: t, ctx: testkit.Context(t), database: dbtest.New(t)}
	u.Store = testkit.Must(store.Open(u.ctx, u.database, store.Settings{}))
	u.Service = dispatch.New(u.Store, artifacts.Source{}, testkit.Logger(t))
	u.conn = connectByHand(t, u.database)
	t.Cleanup(u.Close)
	same(t, "migrating", u.Migrate(u.ctx), nil)
	u.epoch = testkit.Must(u.AcquireLease(u.ctx, &controlv1.AcquireLeaseRequest{Holder: "test"})).GetEpoch()
	return u
}

func (u *unswept) submit(fields string) lifecycle.JobID {
	job := testkit.Must(submit.New(u.Store, load.Unit{}, nil).Submit(u.ctx, submit.Caller{Name: "test"}, "", []submit.Submission{{Spec: spec(fields)}}))[0]
	return lifecycle.JobID(placements(job.GetId(), 1)[0].GetJobId())
}

// assign asks for n attempts, in rounds of a launcher's size.
func (u *unswept) assign(id lifecycle.JobID, n int) (taskIDs []string) {
	for round := range slices.Chunk(placements(id.String(), n), 1000) {
		for _, a := range testkit.Must(u.Assign(u.ctx, &controlv1.AssignRequest{Epoch: u.epoch, Placements: round})).GetAssignments() {
			taskIDs = append(taskIDs, a.GetTaskId())
		}
	}
	return taskIDs
}

func (u *unswept) report(say func(taskID string) *controlv1.Status, taskIDs ...string) *controlv1.ReportResponse {
	req := &controlv1.ReportRequest{Epoch: u.epoch}
	for _, taskID := range taskIDs {
		req.Statuses = append(req.Statuses, say(taskID))
	}
	return testkit.Must(u.Report(u.ctx, req))
}

func (u *unswept) count(rows string) (n int32) {
	same(u.t, "counting "+rows, u.conn.QueryRow(u.ctx, "SELECT count(*) FROM "+rows).Scan(&n), nil)
	return n
}

func (u *unswept) endBackoffs() {
	testkit.Must(u.conn.Exec(u.ctx, "UPDATE live_tasks SET wake_at = now() WHERE phase = 'backoff'"))
}

func (u *unswept) finishSweeps() {
	for more := true; more; {
		more = testkit.Must(u.Sweep(u.ctx))
	}
}

// listed is the indexes of the tasks that are listed under a state, by their own states.
func (u *unswept) listed(id lifecycle.JobID, state tenderv1.TaskState, into map[tenderv1.TaskState][]int32) {
	for first := int32(0); ; {
		tasks, next, err := jobview.ListTasks(u.ctx, u.Store, id, state, tenderv1.TaskView_TASK_VIEW_UNSPECIFIED, first, 700)
		for _, task := range testkit.Must(tasks, err) {
			into[task.GetState()] = append(into[task.GetState()], task.GetIndex())
		}
		if first = next; next == 0 {
			return
		}
	}
}

// expect checks every way of reading a job against the states of its tasks.
func (u *unswept) expect(id lifecycle.JobID, states []tenderv1.TaskState) {
	u.t.Helper()
	want, whole, filtered := map[tenderv1.TaskState][]int32{}, map[tenderv1.TaskState][]int32{}, map[tenderv1.TaskState][]int32{}
	var ended, gapless []string
	for index, state := range states {
		want[state] = append(want[state], int32(index))
		if state != taskPending && state != taskRunning {
			if ended = append(ended, fmt.Sprint(index, state)); len(ended) == index+1 {
				gapless = ended
			}
		}
	}
	u.listed(id, tenderv1.TaskState_TASK_STATE_UNSPECIFIED, whole)
	for state := taskPending; state <= taskKilled; state++ {
		u.listed(id, state, filtered)
	}
	same(u.t, "tasks", fmt.Sprint(whole), fmt.Sprint(want))
	same(u.t, "tasks by state", fmt.Sprint(filtered), fmt.Sprint(want))
	n := func(state tenderv1.TaskState) int32 { return int32(len(want[state])) }
	same(u.t, "counts", testkit.Must(jobview.GetJob(u.ctx, u.Store, id)).GetCounts(), &tenderv1.TaskCounts{
		Pending: n(taskPending), Running: n(taskRunning), Succeeded: n(taskSucceeded), Failed: n(taskFailed), Killed: n(taskKilled),
	})
	for follow, want := range map[bool][]string{false: ended, true: gapless} {
		var got []string
		page := jobview.ResultPage{}
		for first := int32(-1); !page.Done && page.Next > first; {
			first = page.Next
			page = testkit.Must(jobview.ListResults(u.ctx, u.Store, id, first, follow))
			for _, result := range page.Results {
				got = append(got, fmt.Sprint(result.GetIndex(), result.GetState()))
			}
		}
		same(u.t, "results", fmt.Sprint(got), fmt.Sprint(want))
		same(u.t, "the end of the results", page.Done, !follow || len(want) == len(states))
	}
}

func (u *unswept) expectRowsAsCounted(id lifecycle.JobID) {
	u.t.Helper()
	var pending, running, failed, killed, ready, unbegun int32
	var stopped bool
	same(u.t, "reading the job", u.conn.QueryRow(u.ctx,
		"SELECT pending, running, failed, killed, ready, count - begun, stop_cause <> 0 FROM jobs WHERE id = $1", int64(id),
	).Scan(&pending, &running, &failed, &killed, &ready, &unbegun, &stopped), nil)
	if stopped {
		killed -= unbegun
	} else {
		pending -= unbegun
	}
	for rows, want := range map[string]int32{
		"live_tasks WHERE phase <> 'open'": pending, "live_tasks WHERE phase = 'open'": running, "live_tasks WHERE phase = 'ready'": ready,
		"attempts WHERE task_end = 'failed'": failed, "attempts WHERE task_end = 'killed'": killed,
	} {
		same(u.t, rows, u.count(fmt.Sprint(rows, " AND job_id = ", id)), want)
	}
}

func refusedByMesos(taskID string) *controlv1.Status {
	return said(taskID, controlv1.MesosState_MESOS_STATE_ERROR)
}

func TestInvariant13AKillRewritesAChunkAndAnotherReplicaTheRest(t *testing.T) {
	u := startUnswept(t)
	id := u.submit("count: 3600, retry: {limit: 1, backoff: 1h}")
	attempts := u.assign(id, 3500)
	u.report(exited, attempts[:3499]...)
	u.report(running, attempts[3499])
	testkit.Must(jobchange.KillJob(u.ctx, u.Store, id))
	same(t, "rows after the kill", u.count("live_tasks"), 2500)
	testkit.Must(u.Sweep(u.ctx))
	same(t, "rows after a chunk", u.count("live_tasks"), 1500)
	states := slices.Repeat([]tenderv1.TaskState{taskKilled}, 3600)
	states[3499] = taskRunning
	u.expect(id, states)

	join(t, u.database)
	testkit.Eventually(t, func() error {
		if u.count("sweeps") > 0 {
			return errors.New("the sweep is not done")
		}
		return nil
	})
	same(t, "kills", u.report(nil).GetKills(), []*controlv1.TaskRef{{TaskId: attempts[3499], AgentId: "S0"}})
	u.expect(id, states)
	u.expectRowsAsCounted(id)
}

func TestARetryRevivesOnlyWhatHadFailedAndKeepsAheadOfTheLauncher(t *testing.T) {
	u := startUnswept(t)
	id := u.submit("count: 3500")
	attempts := u.assign(id, 3500)
	u.report(exited, attempts[:3499]...)
	testkit.Must(jobchange.RetryJob(u.ctx, u.Store, id, jobchange.Retry{UndoKill: false}))
	same(t, "revived at once", u.count("live_tasks WHERE phase = 'ready'"), 1000)

	late := exited(attempts[3499])
	late.Time = testkit.Must(jobview.GetJob(u.ctx, u.Store, id)).GetSubmittedAt() // by its agent's clock, before the retry
	u.report(func(string) *controlv1.Status { return late }, attempts[3499])
	states := append(slices.Repeat([]tenderv1.TaskState{taskPending}, 3499), taskFailed)
	u.expect(id, states)

	same(t, "attempts with no other sweeping", len(u.assign(id, 3500)), 3499)
	u.finishSweeps()
	u.expectRowsAsCounted(id)
}

func TestMaxFailuresStopsARetryHalfWayAndTheNextRetryTakesAll(t *testing.T) {
	u := startUnswept(t)
	id := u.submit("count: 3500, max_failures: 1, retry: {limit: 1, backoff: 1h}")
	u.report(exited, u.assign(id, 3499)...)
	u.report(refusedByMesos, u.assign(id, 1)...)
	testkit.Must(jobchange.RetryJob(u.ctx, u.Store, id, jobchange.Retry{UndoKill: false}))
	u.report(refusedByMesos, u.assign(id, 1)...)
	same(t, "sweeps", u.count("sweeps"), 2)
	states := slices.Repeat([]tenderv1.TaskState{taskKilled}, 3500)
	states[0] = taskFailed
	u.expect(id, states)

	testkit.Must(jobchange.RetryJob(u.ctx, u.Store, id, jobchange.Retry{UndoKill: false}))
	u.expect(id, slices.Repeat([]tenderv1.TaskState{taskPending}, 3500))
	u.finishSweeps()
	u.expectRowsAsCounted(id)
}

func TestJobsThatStopInOneReportShareAChunk(t *testing.T) {
	u := startUnswept(t)
	a, b := u.submit("count: 2, max_failures: 1"), u.submit("count: 2, max_failures: 1")
	ofA, ofB := u.assign(a, 2), u.assign(b, 2)
	kills := u.report(exited, ofA[0], ofB[0]).GetKills()
	same(t, "sweeps", u.count("sweeps"), 1)
	u.finishSweeps()
	same(t, "kills", len(append(kills, u.report(nil).GetKills()...)), 2)
}

func TestAStoppedJobsBackoffsFallDueOnlyOnce(t *testing.T) {
	u := startUnswept(t)
	id := u.submit("count: 2500, retry: {limit: 1, backoff: 1h}")
	u.report(exited, u.assign(id, 2500)...)
	testkit.Must(jobchange.KillJob(u.ctx, u.Store, id))
	u.endBackoffs()
	u.report(nil)
	same(t, "what is due next", u.report(nil).GetNextDue(), nil)
	same(t, "attempts", u.assign(id, 1), nil)
	u.finishSweeps()
	u.expectRowsAsCounted(id)
}

func TestAJobDoesNotExpireDuringItsSweep(t *testing.T) {
	u := startUnswept(t)
	id := u.submit("count: 1500, retry: {limit: 1, backoff: 1h}")
	u.report(exited, u.assign(id, 1500)...)
	testkit.Must(jobchange.KillJob(u.ctx, u.Store, id))
	for _, jobs := range []int32{1, 0} {
		for more := true; more; {
			more = testkit.Must(u.Expire(u.ctx, time.Microsecond))
		}
		same(t, "jobs", u.count("jobs"), jobs)
		u.finishSweeps()
	}
	same(t, "rows", u.count("live_tasks")+u.count("attempts"), 0)
}

// taskModel is what should become of a job whose tasks have one retry each.
type taskModel struct {
	states  []tenderv1.TaskState
	retried map[int32]bool
	open    []string
	stopped bool
}

func (m *taskModel) move(to tenderv1.TaskState, from ...tenderv1.TaskState) {
	for index, state := range m.states {
		if slices.Contains(from, state) {
			m.states[index], m.retried[int32(index)] = to, false
		}
	}
}

func (m *taskModel) start(taskIDs []string) {
	for _, taskID := range taskIDs {
		id, _ := lifecycle.ParseAttemptID(taskID)
		m.states[id.Index], m.open = taskRunning, append(m.open, taskID)
	}
}

// end picks an end for an attempt.
func (m *taskModel) end(random *rand.Rand, taskID string) *controlv1.Status {
	id, _ := lifecycle.ParseAttemptID(taskID)
	switch roll := random.IntN(20); {
	case roll == 0:
		m.states[id.Index] = taskSucceeded
		return finished(taskID)
	case roll < 8 && m.stopped:
		m.states[id.Index] = taskKilled
		return killed(taskID)
	case roll < 16 && !m.stopped && !m.retried[id.Index]:
		m.states[id.Index], m.retried[id.Index] = taskPending, true
		return exited(taskID)
	default:
		m.states[id.Index] = taskFailed
		return refusedByMesos(taskID)
	}
}

func TestTasksReadTheSameHoweverFarTheirSweepsHaveCome(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			u, random := startUnswept(t), rand.New(rand.NewPCG(seed, 0))
			id := u.submit("count: 3300, retry: {limit: 1, backoff: 1h}")
			m := &taskModel{states: slices.Repeat([]tenderv1.TaskState{taskPending}, 3300), retried: map[int32]bool{}}
			end := func(keep int) {
				random.Shuffle(len(m.open), func(i, j int) { m.open[i], m.open[j] = m.open[j], m.open[i] })
				u.report(func(taskID string) *controlv1.Status { return m.end(random, taskID) }, m.open[keep:]...)
				m.open = m.open[:keep]
			}
			m.start(u.assign(id, 3200))
			end(300)
			midway := 0
			for range 20 {
				switch random.IntN(7) {
				case 0:
					m.start(u.assign(id, random.IntN(700)))
				case 1:
					end(len(m.open) / 2)
				case 2:
					testkit.Must(jobchange.KillJob(u.ctx, u.Store, id))
					m.move(taskKilled, taskPending)
					m.stopped = true
				case 3, 4:
					if m.stopped {
						end(0)
					}
					testkit.Must(jobchange.RetryJob(u.ctx, u.Store, id, jobchange.Retry{UndoKill: true}))
					m.move(taskPending, taskFailed, taskKilled)
					m.stopped = false
				case 5:
					u.endBackoffs()
					u.report(nil)
				default:
					testkit.Must(u.Sweep(u.ctx))
				}
				if u.count("sweeps") == 0 {
					u.expectRowsAsCounted(id)
				} else {
					midway++
					u.expect(id, m.states)
				}
			}
			same(t, "whether a sweep was met midway", midway > 0, true)
			u.finishSweeps()
			u.expect(id, m.states)
			u.expectRowsAsCounted(id)
		})
	}
}
