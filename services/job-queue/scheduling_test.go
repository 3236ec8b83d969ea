package jobqueue_test

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/local/localdb/dbtest"
	"github.com/tender-scheduler/tender/internal/testing/testkit"
)

func (r *replica) connect() *pgx.Conn { return connectByHand(r.t, r.database) }

// connectByHand opens a session that may write, as an operator's would.
func connectByHand(t *testing.T, database string) *pgx.Conn {
	t.Helper()
	conn := testkit.Must(pgx.Connect(t.Context(), dbtest.ByHand(database)))
	t.Cleanup(func() { conn.Close(t.Context()) })
	return conn
}

func TestDemandStandsInLinesByShape(t *testing.T) {
	r := start(t)
	testkit.Must(r.batch(
		"count: 3, retry: {limit: 1, backoff: 0s}",
		"priority: 5, resources: {memory: 0.125GiB}",
		"count: 9, max_parallel: 4",
		"resources: {cpus: 2}",
		"constraints: [{attribute: rack, max_per: 1}]",
		"constraints: [{attribute: rack, max_per: 1}], count: 2",
	))
	same(t, "lines", r.lines(9), []string{"2×1 1×3 3×4", "4×1", "5×1 6×2"})
	r.report(exited(r.assign("1", 1)[0]))
	r.assign("3", 9)
	r.assign("6", 1)
	r.kill("4")
	same(t, "lines", r.lines(1), []string{"2×1 …", "5×1", "6×1", "retry 1×1"})
}

func TestBackoffEndsByTheDatabasesClock(t *testing.T) {
	r := start(t)
	later, soon := r.submit("retry: {limit: 1, backoff: 1h}"), r.submit("retry: {limit: 1, backoff: 50ms}")
	first := r.report(exited(r.assign(later, 1)[0]), exited(r.assign(soon, 1)[0]))
	testkit.Eventually(t, func() error {
		if first.GetSameLines() && !r.report().GetDemandChanged() { // A slow first report ends the backoff itself.
			return errors.New("nothing has fallen due")
		}
		return nil
	})
	same(t, "lines", r.lines(9), []string{"retry 2×1"})
	same(t, "attempts during a backoff", r.assign(later, 1), nil)
	same(t, "has a time to retry", r.tasks(later, 0)[0].GetRetryAt() != nil, true)
}

func TestAttemptsBeforeThoseListedCanBeRead(t *testing.T) {
	r := start(t)
	id := r.submit("retry: {limit: -1, backoff: 0s}")
	for range 101 {
		attempt := r.assign(id, 1)[0]
		r.report(running(attempt), exited(attempt))
	}
	r.report(finished(r.assign(id, 1)[0]))

	attempts := r.tasks(id, 0)[0].GetAttempts()
	same(t, "listed", []int32{attempts[0].GetNumber(), attempts[len(attempts)-1].GetNumber()}, []int32{3, 102})
	first := testkit.Must(r.Jobs.GetAttempt(r.ctx, &tenderv1.GetAttemptRequest{Id: id, Number: 1})).GetAttempt()
	same(t, "has its times", first.GetAssignedAt() != nil && first.GetStartedAt() != nil && first.GetEndedAt() != nil, true)
	first.AssignedAt, first.StartedAt, first.EndedAt, first.MesosTaskId = nil, nil, nil, ""
	same(t, "first", first, &tenderv1.Attempt{
		Number: 1, State: tenderv1.AttemptState_ATTEMPT_STATE_FAILED, Hostname: "agent1", AgentId: "S0", Ports: []int32{31000},
		ExitCode: new(int32(3)), Outcome: tenderv1.Outcome_OUTCOME_EXITED, Reason: "exit code 3", StderrTail: "oh\uFFFDno",
	})

	pieces := all(r.ReadLog(r.ctx, &tenderv1.ReadLogRequest{Id: id, Attempt: 1, Stream: tenderv1.LogStream_LOG_STREAM_STDERR}))
	same(t, "stderr with no sandbox", pieces, []*tenderv1.ReadLogResponse{{Data: []byte("oh\uFFFDno"), TailOnly: true}})
}

func TestKillAndRetryReachTasksInEveryPhase(t *testing.T) {
	r := start(t)
	id := r.submit("count: 6, retry: {limit: 1, backoff: 1h}")
	a := r.assign(id, 4)
	r.report(finished(a[0]), exited(a[1]), said(a[2], controlv1.MesosState_MESOS_STATE_ERROR), running(a[3]))
	byState := func() (lists [][]int32) {
		for state := tenderv1.TaskState_TASK_STATE_PENDING; state <= tenderv1.TaskState_TASK_STATE_KILLED; state++ {
			lists = append(lists, indexes(r.tasks(id, state)))
		}
		return lists
	}
	retry := func() error {
		_, err := r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: id, Killed: true})
		return err
	}
	same(t, "tasks", byState(), [][]int32{{1, 4, 5}, {3}, {0}, {2}, nil})

	same(t, "a second kill", r.kill(id), r.kill(id))
	same(t, "tasks", byState(), [][]int32{nil, {3}, {0}, {2}, {1, 4, 5}})
	same(t, "kills", r.report().GetKills(), []*controlv1.TaskRef{{TaskId: a[3], AgentId: "S0"}})
	refused(t, retry(), codes.FailedPrecondition, "still stopping")
	r.report(killed(a[3]))
	same(t, "state", r.job(id).GetState(), tenderv1.JobState_JOB_STATE_KILLED)

	_, err := r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: id})
	refused(t, err, codes.FailedPrecondition, "was killed")
	same(t, "two retries", errors.Join(retry(), retry()), nil)
	same(t, "lines", r.lines(1), []string{"1×2", "retry 1×3"})
	again := r.assign(id, 9)
	same(t, "attempts", len(again), 5)
	for _, attempt := range again {
		r.report(finished(attempt))
	}
	same(t, "tasks", byState(), [][]int32{nil, nil, {0, 1, 2, 3, 4, 5}, nil, nil})
	same(t, "state", r.job(id).GetState(), tenderv1.JobState_JOB_STATE_SUCCEEDED)
}

func TestRepeatedRetryRequestDoesNotRunATaskThatFailedAgain(t *testing.T) {
	r := start(t)
	id := r.submit("")
	for _, want := range []tenderv1.JobState{tenderv1.JobState_JOB_STATE_QUEUED, tenderv1.JobState_JOB_STATE_FAILED} {
		r.report(exited(r.assign(id, 1)[0]))
		resp := testkit.Must(r.Jobs.RetryJob(r.ctx, &tenderv1.RetryJobRequest{Id: id, RequestId: "r"}))
		same(t, "state", resp.GetJob().GetState(), want)
	}
}

func TestMaxFailuresInTheMiddleOfABatch(t *testing.T) {
	r := start(t)
	id := r.submit("count: 10, max_failures: 1, retry: {limit: 1}")
	a := r.assign(id, 4)
	r.report(exited(a[0]), said(a[1], controlv1.MesosState_MESOS_STATE_ERROR), exited(a[2]))
	r.report(killed(a[3]))
	same(t, "counts", r.job(id).GetCounts(), &tenderv1.TaskCounts{Failed: 2, Killed: 8})
	same(t, "killed", indexes(r.tasks(id, tenderv1.TaskState_TASK_STATE_KILLED)), []int32{0, 3, 4, 5, 6, 7, 8, 9})
}

func TestInvariant3OneWriter(t *testing.T) {
	r := start(t)
	id := r.submit("count: 2")
	attempt := r.assign(id, 1)[0]
	deposed := r.epoch
	testkit.Must(r.control.ReleaseLease(r.ctx, &controlv1.ReleaseLeaseRequest{Epoch: deposed}))
	next := testkit.Must(r.control.AcquireLease(r.ctx, &controlv1.AcquireLeaseRequest{Holder: "standby"}))
	same(t, "epoch", next.GetEpoch(), deposed+1)

	_, err := r.control.Assign(r.ctx, &controlv1.AssignRequest{Epoch: deposed, Placements: placements(id, 1)})
	refused(t, err, codes.FailedPrecondition, "later epoch")
	_, err = r.control.Report(r.ctx, &controlv1.ReportRequest{Epoch: deposed, Statuses: []*controlv1.Status{finished(attempt)}})
	refused(t, err, codes.FailedPrecondition, "later epoch")
	_, err = r.control.RenewLease(r.ctx, &controlv1.RenewLeaseRequest{Epoch: deposed})
	refused(t, err, codes.FailedPrecondition, "later epoch")
	same(t, "counts", r.job(id).GetCounts(), &tenderv1.TaskCounts{Pending: 1, Running: 1})
}

func TestLeaseIsTakenOnlyOnceItHasRunOut(t *testing.T) {
	r := start(t)
	conn := r.connect()
	acquire := func() error {
		_, err := r.control.AcquireLease(r.ctx, &controlv1.AcquireLeaseRequest{Holder: "standby"})
		return err
	}
	testkit.Must(conn.Exec(r.ctx, "UPDATE lease SET expires_at = now() + '1h'"))
	refused(t, acquire(), codes.FailedPrecondition, "another launcher")
	testkit.Must(r.control.RenewLease(r.ctx, &controlv1.RenewLeaseRequest{Epoch: r.epoch}))
	testkit.Eventually(t, acquire)
}

func TestTakeoverWaitsForTheOldEpochsWrite(t *testing.T) {
	r := start(t)
	id := r.submit("")
	blocker := testkit.Must(r.connect().Begin(r.ctx))
	testkit.Must(blocker.Exec(r.ctx, "LOCK TABLE live_tasks"))
	assigned, acquired := make(chan []string), make(chan *controlv1.AcquireLeaseResponse)
	go func() { assigned <- r.assign(id, 1) }()
	r.awaitBlocked(1)
	go func() {
		acquired <- testkit.Must(r.control.AcquireLease(r.ctx, &controlv1.AcquireLeaseRequest{Holder: "test"}))
	}()
	r.awaitBlocked(2)
	same(t, "rollback", blocker.Rollback(r.ctx), nil)

	<-acquired
	open := testkit.Must(testkit.Must(r.control.ListOpenAttempts(r.ctx, &controlv1.ListOpenAttemptsRequest{})).Recv())
	same(t, "what the new epoch loads", []string{open.GetAttempts()[0].GetTask().GetTaskId()}, <-assigned)
}

func TestReplicaThatFreezesInItsTurnIsEvicted(t *testing.T) { evictsWhoeverHas(t, writersTurn) }

func TestReplicaThatFreezesWhileItAddsJobsIsEvicted(t *testing.T) { evictsWhoeverHas(t, intake) }

const writersTurn, intake = "1952804452", "1952804453"

func evictsWhoeverHas(t *testing.T, lock string) {
	t.Helper()
	r := start(t)
	r.evicts("SELECT pg_advisory_xact_lock("+lock+")", func() { r.submit("") })
}

func TestStandbysDoNotCrowdOutTheEvictionThatTheyWaitFor(t *testing.T) {
	r := start(t)
	testkit.Must(r.control.ReleaseLease(r.ctx, &controlv1.ReleaseLeaseRequest{Epoch: r.epoch}))
	r.evicts("SELECT pg_advisory_xact_lock("+writersTurn+") FROM lease FOR KEY SHARE", func() {
		var standbys sync.WaitGroup
		var leaders atomic.Int32
		for i := range 20 {
			standbys.Go(func() {
				if _, err := r.control.AcquireLease(r.ctx, &controlv1.AcquireLeaseRequest{Holder: strconv.Itoa(i)}); err == nil {
					leaders.Add(1)
				}
			})
		}
		standbys.Wait()
		same(t, "a standby has taken over", leaders.Load() > 0, true)
	})
}

// evicts checks that work gets past a replica that has frozen with locks, in the middle of a statement.
func (r *replica) evicts(locking string, work func()) {
	r.t.Helper()
	frozen := r.connect()
	testkit.Must(frozen.Exec(r.ctx, "BEGIN; "+locking+"; CREATE TEMPORARY TABLE t (n int)"))
	never, thaw := io.Pipe()
	copied := make(chan error)
	go func() {
		_, err := frozen.PgConn().CopyFrom(r.ctx, never, "COPY t FROM STDIN")
		copied <- err
	}()
	work()
	thaw.Close()
	same(r.t, "the frozen write failed", <-copied != nil, true)
}

// awaitBlocked waits until n of the database's connections wait for a lock.
func (r *replica) awaitBlocked(n int) {
	conn := r.connect()
	testkit.Eventually(r.t, func() error {
		var blocked int
		err := conn.QueryRow(r.ctx,
			"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'").Scan(&blocked)
		if err == nil && blocked != n {
			err = fmt.Errorf("%d connections are blocked, not %d", blocked, n)
		}
		return err
	})
}

func TestInvariant9AMillionTasksAreStoredAsOneIs(t *testing.T) {
	r := start(t)
	conn := r.connect()
	rows := func() (n int64) {
		tables := testkit.Must(conn.Query(r.ctx, "SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = 'public' AND tablename <> 'usage_samples'")) // which the clock fills
		for _, table := range testkit.Must(pgx.CollectRows(tables, pgx.RowTo[string])) {
			n += testkit.Must(conn.Exec(r.ctx, "SELECT FROM "+table)).RowsAffected()
		}
		return n
	}
	cost := func(fields string) int64 {
		before := rows()
		r.kill(r.submit(fields))
		return rows() - before
	}
	same(t, "rows to submit and kill a million", cost("count: 1000000"), cost("count: 1"))
}
