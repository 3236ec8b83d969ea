package session

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
	"github.com/tender-scheduler/tender/internal/core/scheduler/match"
)

const (
	executorPrefix = "executor."
	// killsToShutdown is how many kills of one task an executor may ignore: half a
	// minute's worth. The agent enforces only a shutdown.
	killsToShutdown = 6
	// giveWayAfter is how long an executor may be idle where others need its resources. One
	// whose job is busy is idle for about a tick of Mesos's allocator.
	giveWayAfter = 5 * time.Second
)

// executors is the shared executors that this session has started, or that run open
// attempts. Tender ends an idle one itself, and never names it again, so a launch
// races only an exit that nobody asked for.
type executors struct {
	cluster *cluster.State
	byID    map[string]*executor
	byTask  map[string]*executor // by Mesos task id
	kills   map[string]int       // by Mesos task id
	named   int
	// checkAt is when an executor may next have been idle for long enough.
	checkAt time.Time
	// unwanted are to be shut down.
	unwanted []*controlv1.ExecutorRef
}

type executor struct {
	*controlv1.ExecutorRef
	key                   cluster.ExecutorKey
	queue                 string
	idleTimeout           time.Duration
	tasks, tasksEver      int
	idleSince, shutdownAt time.Time // while it has none
	heard, takesBundles   bool
	waitStatus            *int32
}

var never = time.Unix(1<<40, 0)

func newExecutors(cluster *cluster.State) executors {
	return executors{cluster: cluster, byID: map[string]*executor{}, byTask: map[string]*executor{}, kills: map[string]int{}, checkAt: never}
}

// name makes an id that no executor has had, even before a restore from a backup.
func (es *executors) name(key cluster.ExecutorKey, now time.Time) string {
	es.named++
	return fmt.Sprintf("%s%s.%s.%d", executorPrefix, key, strconv.FormatInt(now.UnixMilli(), 36), es.named)
}

// attach notes an attempt on an executor, and reports whether that is its first.
func (es *executors) attach(taskID, id string, shape cluster.Executor, h cluster.Holding) (first bool) {
	e := es.byID[id]
	if first = e == nil; first {
		e = &executor{
			ExecutorRef: &controlv1.ExecutorRef{ExecutorId: id, AgentId: h.AgentID},
			key:         shape.Key, queue: h.Queue, idleTimeout: shape.IdleTimeout,
		}
		es.byID[id] = e
		es.cluster.StartExecutor(id, shape, cluster.Holding{Queue: h.Queue, Owner: h.Owner, AgentID: h.AgentID, Amounts: shape.Amounts, Since: h.Since})
	}
	if shape.Alone {
		es.retire(e)
	}
	e.tasks++
	e.tasksEver++
	es.byTask[taskID] = e
	return first
}

// adopt is attach for an earlier session's attempt. Its executor gets no more tasks,
// since the terms that it was started with are not known.
func (es *executors) adopt(a *controlv1.OpenAttempt, h cluster.Holding) {
	if id := a.GetExecutorId(); id != "" && es.attach(a.GetTask().GetTaskId(), id, cluster.ExecutorFromProto(a.GetExecutor()), h) {
		es.byID[id].heard = true
		es.retire(es.byID[id])
	}
}

// detach notes that an attempt has ended.
func (es *executors) detach(taskID string, now time.Time) {
	e := es.byTask[taskID]
	if e == nil {
		return
	}
	delete(es.byTask, taskID)
	delete(es.kills, taskID)
	if e.tasks--; e.tasks == 0 {
		e.idleSince = now
		es.scheduleShutdown(e, now.Add(e.idleTimeout))
	}
}

func (es *executors) scheduleShutdown(e *executor, at time.Time) {
	if e.shutdownAt = at; at.Before(es.checkAt) {
		es.checkAt = at
	}
}

func (es *executors) retire(e *executor) {
	es.cluster.RetireExecutor(e.GetExecutorId(), e.GetAgentId(), e.key)
	e.idleTimeout = 0
	es.scheduleShutdown(e, time.Time{})
}

// giveWay hurries the idle executors that are on a reserved agent, or hold part
// of a quota that is used up.
func (es *executors) giveWay(plan match.Plan) {
	agents, full := plan.Reservations.Agents(), map[string]bool{}
	for _, wait := range plan.Waits {
		if wait.Reason == match.OverQuota {
			full[wait.Line.Queue.Name] = true
		}
	}
	if len(agents)+len(full) == 0 {
		return
	}
	for _, e := range es.byID {
		if at := e.idleSince.Add(giveWayAfter); e.tasks == 0 && at.Before(e.shutdownAt) && (full[e.queue] || slices.Contains(agents, e.GetAgentId())) {
			es.scheduleShutdown(e, at)
		}
	}
}

// heard retires an executor that a status casts doubt on.
func (es *executors) heard(status *controlv1.Status) {
	e := es.byTask[status.GetTaskId()]
	switch state, reason := status.GetState(), status.GetReason(); {
	case e == nil:
	case status.GetSource() == controlv1.MesosSource_MESOS_SOURCE_EXECUTOR && reason != controlv1.MesosReason_MESOS_REASON_AGENT_DRAINING:
		e.heard = true
	case reason == controlv1.MesosReason_MESOS_REASON_RECONCILIATION && state <= controlv1.MesosState_MESOS_STATE_KILLED:
	default:
		delete(es.kills, status.GetTaskId()) // they may not have reached it
		es.retire(e)
	}
}

// ended notes Mesos's word that an executor has exited, or that an agent has gone.
func (es *executors) ended(failure *controlv1.Failure) {
	if failure.GetExecutorId() == "" {
		for _, e := range es.byID {
			if e.GetAgentId() == failure.GetAgentId() {
				es.retire(e)
			}
		}
	}
	if e := es.byID[failure.GetExecutorId()]; e != nil {
		e.waitStatus = failure.WaitStatus
		es.retire(e)
		es.cluster.ReleaseExecutor(e.GetExecutorId(), e.GetAgentId())
	}
}

// annotate tells the job-queue what only the launcher knows.
func (es *executors) annotate(status *controlv1.Status) {
	if e := es.byTask[status.GetTaskId()]; e != nil {
		status.Executor = &controlv1.SharedExecutor{WaitStatus: e.waitStatus, Mute: !e.heard && e.tasksEver == 1}
	}
}

// killing notes that a kill is being sent.
func (es *executors) killing(taskID string) {
	if e := es.byTask[taskID]; e != nil {
		if es.kills[taskID]++; es.kills[taskID] > killsToShutdown {
			es.retire(e)
			es.unwanted = append(es.unwanted, e.ExecutorRef)
		}
	}
}

// findUnwanted finds the executors that earlier sessions left idle, or whose shutdown was lost.
func (es *executors) findUnwanted(agents []*controlv1.Agent) {
	for _, agent := range agents {
		for _, id := range agent.GetExecutorIds() {
			if strings.HasPrefix(id, executorPrefix) && es.byID[id] == nil {
				es.unwanted = append(es.unwanted, &controlv1.ExecutorRef{ExecutorId: id, AgentId: agent.GetId()})
			}
		}
	}
}

func (es *executors) due() time.Time {
	if len(es.unwanted) > 0 {
		return time.Time{}
	}
	return es.checkAt
}

// shutdowns forgets the executors whose time has come, and returns all that are to end.
func (es *executors) shutdowns(now time.Time) (refs []*controlv1.ExecutorRef) {
	refs, es.unwanted = es.unwanted, nil
	if now.Before(es.checkAt) {
		return refs
	}
	es.checkAt = never
	for _, e := range es.sorted() {
		switch {
		case e.tasks > 0:
		case now.Before(e.shutdownAt):
			es.scheduleShutdown(e, e.shutdownAt)
		default:
			es.cluster.RetireExecutor(e.GetExecutorId(), e.GetAgentId(), e.key)
			es.cluster.ReleaseExecutor(e.GetExecutorId(), e.GetAgentId())
			delete(es.byID, e.GetExecutorId())
			refs = append(refs, e.ExecutorRef)
		}
	}
	return refs
}

func (es *executors) sorted() []*executor {
	return slices.SortedFunc(maps.Values(es.byID), func(a, b *executor) int { return strings.Compare(a.GetExecutorId(), b.GetExecutorId()) })
}

// keyed is a message from an executor, as the job-queue files it. It is nil if that has gone.
func (es *executors) keyed(m *controlv1.FrameworkMessage) *controlv1.KeyedMessage {
	e := es.byID[m.GetExecutor().GetExecutorId()]
	if e == nil {
		return nil
	}
	return &controlv1.KeyedMessage{Key: string(e.key), Hostname: es.cluster.Hostname(e.GetAgentId()), Data: m.GetData()}
}

// address makes a copy of each of the clients' messages for each executor that it is for.
// It drops the rest of a flood, which would hold up launches and kills.
func (es *executors) address(messages []*controlv1.KeyedMessage) (copies []*controlv1.FrameworkMessage) {
	if len(messages) == 0 {
		return nil
	}
	all := es.sorted()
	for _, m := range messages {
		if len(copies) >= batchSize {
			break
		}
		for _, e := range all {
			if string(e.key) == m.GetKey() && (m.GetHostname() == "" || strings.EqualFold(m.GetHostname(), es.cluster.Hostname(e.GetAgentId()))) {
				copies = append(copies, &controlv1.FrameworkMessage{Executor: e.ExecutorRef, Data: m.GetData()})
			}
		}
	}
	return copies
}
