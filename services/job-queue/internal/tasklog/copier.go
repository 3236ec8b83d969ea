package tasklog

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/tender-scheduler/tender/services/job-queue/internal/storage"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

const (
	copiesPerBatch, copiesAtOnce = 32, 4
	// A copy that fails is tried again after firstWait, which doubles. It is given up after about 17 hours.
	firstWait, maxTries = 15 * time.Second, 12
	copyTimeout         = 20 * time.Second
	// While the log of events grows by more than busyRate a second, copying gets one part in busyShare of the time.
	busyRate, busyShare = 200, 25
	longestRest         = 5 * time.Second
)

// Copier stores the logs of attempts that have ended, so that they outlive their sandboxes.
type Copier struct {
	Store     *store.Store
	Storage   *storage.Storage
	Sandboxes *Sandboxes

	// newest was the cursor of the last event at the time seen.
	newest int64
	seen   time.Time
}

// CopySome does one batch, and reports whether there may be more.
func (c *Copier) CopySome(ctx context.Context) (more bool, err error) {
	began := time.Now()
	due, err := c.Store.Queries().LogCopyTake(ctx, firstWait, copiesPerBatch)
	if err != nil || len(due) == 0 {
		return false, err
	}
	var mu sync.Mutex
	var done db.LogCopyDeleteParams
	var failure error
	silent := map[string]bool{} // agents
	var group errgroup.Group
	group.SetLimit(copiesAtOnce)
	for _, row := range due {
		group.Go(func() error {
			mu.Lock()
			skip := silent[row.AgentID]
			mu.Unlock()
			if skip {
				return nil
			}
			read, err := c.copy(ctx, row)
			mu.Lock()
			defer mu.Unlock()
			if silent[row.AgentID] = silent[row.AgentID] || !read; read && !errors.Is(err, errAbsent) { // An agent that is away is no fault of Tender's.
				failure = cmp.Or(failure, err)
			}
			if err == nil || row.Tries >= maxTries {
				done.JobID, done.Index = append(done.JobID, row.JobID), append(done.Index, row.Index)
				done.Attempt, done.Executor = append(done.Attempt, row.Attempt), append(done.Executor, row.Executor)
			}
			return nil
		})
	}
	_ = group.Wait() // Its functions return none.
	return true, cmp.Or(c.Store.Queries().LogCopyDelete(ctx, done), failure, c.rest(ctx, time.Since(began)))
}

// copy is done with a sandbox that is not there. read is false if its agent did not answer.
func (c *Copier) copy(ctx context.Context, row db.LogCopyTakeRow) (read bool, _ error) {
	if !row.Kept {
		return true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	framework, err := c.Store.Queries().FrameworkIDAt(ctx, row.AssignedAt)
	if err != nil {
		return true, err
	}
	sandbox := c.Sandboxes.Of(framework, &tenderv1.Attempt{MesosTaskId: row.TaskID, AgentId: row.AgentID, ExecutorId: row.Executor})
	var logs controlv1.StoredLogs
	for name, log := range map[string]**controlv1.StoredLog{"stdout": &logs.Stdout, "stderr": &logs.Stderr} {
		if *log, err = Copy(ctx, sandbox, name); status.Code(err) == codes.NotFound {
			*log = nil
		} else if err != nil {
			return false, err
		}
	}
	if logs.Stdout == nil && logs.Stderr == nil && row.Tries < triesForAbsent {
		return true, errAbsent
	} else if logs.Stdout == nil && logs.Stderr == nil {
		return true, nil
	}
	return true, c.Storage.PutLogs(ctx, store.Place{Job: row.JobID, Index: row.Index, Attempt: row.Attempt, Executor: row.Executor}, &logs)
}

// An agent that is recovering, or that the master has yet to list again, seems to lack a sandbox.
const triesForAbsent = 5

var errAbsent = errors.New("the sandbox is not there")

// rest leaves the time to tasks while they start and end fast. Their logs wait on their agents meanwhile.
func (c *Copier) rest(ctx context.Context, took time.Duration) error {
	log, err := c.Store.Queries().EventLogGet(ctx)
	busy := float64(log.Newest-c.newest) > max(busyRate*time.Since(c.seen).Seconds(), copiesPerBatch)
	if c.newest, c.seen = log.Newest, time.Now(); busy && err == nil {
		select {
		case <-time.After(min(busyShare*took, longestRest)):
		case <-ctx.Done():
		}
	}
	return err
}
