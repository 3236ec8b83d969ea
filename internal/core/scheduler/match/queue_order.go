package match

import (
	"cmp"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
	"github.com/tender-scheduler/tender/internal/core/resources"
	"github.com/tender-scheduler/tender/internal/core/scheduler/cluster"
)

// Queue is the settings of a queue that bear on matching.
type Queue struct {
	Name     string
	Priority float64
	// Weight is above zero.
	Weight                 float64
	Role                   string
	Quota                  resources.Quota
	Preemptible, FairUsers bool
}

// QueueFromProto reads a queue as the job-queue sends it.
func QueueFromProto(q *controlv1.QueueRules) Queue {
	return Queue{q.GetName(), q.GetPriority(), q.GetWeight(), q.GetRole(), resources.Quota(resources.FromProto(q.GetQuota())), q.GetPreemptible(), q.GetFairUsers()}
}

// user is whose line it is, if that bears on its place.
func (l *Line) user() string {
	if l.Queue.FairUsers {
		return l.Owner
	}
	return ""
}

// heldWeight has what is held now count as it will once it has been held for a sixth of a half-life more. With much
// less, queues would take turns at the whole cluster. With more, jobs that are a large part of it would not even out.
const heldWeight = 1.0 / 8

// shareOf takes recent use, and the dominant share that is held now.
func shareOf(recent, held float64) float64 { return recent + heldWeight*held }

// standing is how much an account has, with what this round has given it.
type standing struct {
	used   resources.Amounts
	recent float64
	// share is its recent use, and heldWeight of its dominant share.
	share float64
}

func standingOf(c *cluster.State, account cluster.Account) standing {
	use := c.UseOf(account)
	return standing{use.Held, use.Recent, shareOf(use.Recent, use.Held.Share(c.Total()))}
}

func (s *standing) add(amounts, total resources.Amounts) {
	s.used = s.used.Plus(amounts)
	s.share = shareOf(s.recent, s.used.Share(total))
}

// queueState is one queue during a round. Without FairUsers, one user stands for all.
type queueState struct {
	*Queue
	standing
	users *heap[*userState]
}

type userState struct {
	standing
	heads *heap[*head]
}

// next is the line whose task goes next.
func (q *queueState) next() *head { return q.users.first().heads.first() }

// charge is for the task that goes next.
func (q *queueState) charge(amounts, total resources.Amounts) {
	if q.add(amounts, total); q.FairUsers {
		q.users.first().add(amounts, total)
	}
}

// reorder follows a change in the line that went next, or drops that line, and adds its successor, if any.
// It reports whether the queue has another.
func (q *queueState) reorder(keep bool, successor *head) bool {
	heads := q.users.first().heads
	if heads.fixFirst(keep); successor != nil {
		heads.add(successor)
	}
	q.users.fixFirst(!heads.empty())
	return !q.users.empty()
}

// orderQueues groups the lines by queue and user. The first queue goes next.
func orderQueues(c *cluster.State, heads []*head) *heap[*queueState] {
	byAccount := map[cluster.Account][]*head{}
	for _, h := range heads {
		account := cluster.Account{Queue: h.line.Queue.Name, Owner: h.line.user()}
		byAccount[account] = append(byAccount[account], h)
	}
	byQueue := map[string][]*userState{}
	for account, heads := range byAccount {
		byQueue[account.Queue] = append(byQueue[account.Queue], &userState{standingOf(c, account), newHeap(heads, withinQueue)})
	}
	queues := make([]*queueState, 0, len(byQueue))
	for name, users := range byQueue {
		queues = append(queues, &queueState{&users[0].heads.first().line.Queue, standingOf(c, cluster.Account{Queue: name}), newHeap(users, betweenUsers)})
	}
	return newHeap(queues, betweenQueues)
}

// betweenQueues is priority, then weighted dominant resource fairness, then the older job.
func betweenQueues(a, b *queueState) int {
	return cmp.Or(
		cmp.Compare(b.Priority, a.Priority),
		cmp.Compare(a.share/a.Weight, b.share/b.Weight),
		cmp.Compare(a.next().job().Job, b.next().job().Job),
	)
}

func betweenUsers(a, b *userState) int {
	return cmp.Or(cmp.Compare(a.share, b.share), cmp.Compare(a.heads.first().job().Job, b.heads.first().job().Job))
}

// withinQueue is the job's priority, then retries, then the older job.
func withinQueue(a, b *head) int {
	x, y := a.job(), b.job()
	switch {
	case x.Priority != y.Priority:
		return cmp.Compare(y.Priority, x.Priority)
	case a.line.Retry != b.line.Retry:
		return falseFirst(b.line.Retry, a.line.Retry)
	default:
		return cmp.Compare(x.Job, y.Job)
	}
}
