package admin

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype/zeronull"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/lifecycle"
	"github.com/tender-scheduler/tender/services/job-queue/internal/agentview"
	"github.com/tender-scheduler/tender/services/job-queue/internal/paging"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store"
	"github.com/tender-scheduler/tender/services/job-queue/internal/store/db"
)

// ListAgents reads a page of the agents. Its token names the last of them, so that pages hold while agents come and go.
func (s *Service) ListAgents(ctx context.Context, req *tenderv1.ListAgentsRequest) (*tenderv1.ListAgentsResponse, error) {
	decoded, err := base64.RawURLEncoding.DecodeString(req.GetPageToken())
	hostname, id, ok := strings.Cut(string(decoded), "\x00")
	if req.GetPageToken() != "" && (err != nil || !ok) {
		return nil, paging.ErrToken
	}
	var resp tenderv1.ListAgentsResponse
	return &resp, s.store.Read(ctx, func(q *db.Queries) error {
		view, err := s.store.View(ctx, q)
		if err != nil {
			return err
		}
		cordons, err := store.ReadCordons(ctx, q)
		if err != nil {
			return err
		}
		now, err := q.ClockRead(ctx)
		if err != nil {
			return err
		}
		bytes := 0
		for agent := range agentview.List(view.View, req.GetLost(), cordons, agentview.Key{Hostname: hostname, ID: id}, time.Time(now)) {
			bytes += proto.Size(agent)
			if n := len(resp.Agents); n == int(paging.Size(req.GetPageSize())) || (bytes > paging.MaxBytes && n > 0) {
				resp.NextPageToken = base64.RawURLEncoding.EncodeToString([]byte(resp.Agents[n-1].GetHostname() + "\x00" + resp.Agents[n-1].GetId()))
				break
			}
			resp.Agents = append(resp.Agents, agent)
		}
		framework, err := store.ReadFramework(ctx, q)
		resp.Stale = framework.GetState() != tenderv1.FrameworkState_FRAMEWORK_STATE_SUBSCRIBED
		return err
	})
}

const maxCordons = 10_000

// CordonAgent starts no more tasks on a host.
func (s *Service) CordonAgent(ctx context.Context, req *tenderv1.CordonAgentRequest) (*tenderv1.CordonAgentResponse, error) {
	var resp tenderv1.CordonAgentResponse
	return &resp, s.changeHost(ctx, req.GetHostname(), func(w *store.Writer, hostname string) error {
		row, err := putCordon(ctx, w, hostname, req.GetReason(), time.Time{})
		resp.Cordon = store.CordonMessage(row)
		return err
	})
}

// DrainAgent cordons a host, and has its attempts evicted after a grace period.
func (s *Service) DrainAgent(ctx context.Context, req *tenderv1.DrainAgentRequest) (*tenderv1.DrainAgentResponse, error) {
	var resp tenderv1.DrainAgentResponse
	return &resp, s.changeHost(ctx, req.GetHostname(), func(w *store.Writer, hostname string) error {
		row, err := putCordon(ctx, w, hostname, req.GetReason(), w.Now.Add(req.GetGrace().AsDuration()))
		if err != nil {
			return err
		}
		resp.Cordon = store.CordonMessage(row)
		tasks, err := applyOnHost(ctx, w, hostname, lifecycle.Drained{At: time.Time(row.DrainAt)})
		for _, task := range tasks {
			if store.JobOf(w.Jobs[int64(task.ID.Job)]).Evictable() {
				resp.Evicted++
			} else {
				resp.Spared++
			}
		}
		return err
	})
}

// UncordonAgent lifts a host's cordon, and calls off the evictions that have not come.
func (s *Service) UncordonAgent(ctx context.Context, req *tenderv1.UncordonAgentRequest) (*tenderv1.UncordonAgentResponse, error) {
	return &tenderv1.UncordonAgentResponse{}, s.changeHost(ctx, req.GetHostname(), func(w *store.Writer, hostname string) error {
		if err := w.CordonDelete(ctx, hostname); err != nil {
			return err
		}
		_, err := applyOnHost(ctx, w, hostname, lifecycle.Uncordoned{})
		return err
	})
}

// changeHost gives change the hostname as Mesos spells it, and tells the launcher. It
// takes the write lock, so that no assignment to the host commits after a cordon.
func (s *Service) changeHost(ctx context.Context, typed string, change func(w *store.Writer, hostname string) error) error {
	var hostname string
	err := s.store.Read(ctx, func(q *db.Queries) (err error) {
		hostname, err = s.findHost(ctx, q, typed)
		return err
	})
	if err != nil {
		return err
	}
	return s.store.Write(ctx, func(w *store.Writer) error {
		if err := change(w, hostname); err != nil {
			return err
		}
		return w.NotifyLauncher(ctx)
	})
}

// findHost prefers an exact match, and otherwise ignores letter case.
func (s *Service) findHost(ctx context.Context, q *db.Queries, typed string) (string, error) {
	view, err := s.store.View(ctx, q)
	if err != nil {
		return "", err
	}
	hostnames, err := q.CordonHostnames(ctx)
	if err != nil {
		return "", err
	}
	for _, agent := range view.GetAgents() {
		hostnames = append(hostnames, agent.GetAgent().GetHostname())
	}
	if slices.Contains(hostnames, typed) {
		return typed, nil
	}
	if i := slices.IndexFunc(hostnames, func(hostname string) bool { return strings.EqualFold(hostname, typed) }); i >= 0 {
		return hostnames[i], nil
	}
	return "", status.Errorf(codes.NotFound, "no known agent has the hostname %q", typed)
}

func putCordon(ctx context.Context, w *store.Writer, hostname, reason string, drainAt time.Time) (db.Cordon, error) {
	cordoned, err := store.ReadCordoned(ctx, w.Queries)
	if err != nil {
		return db.Cordon{}, err
	}
	if len(cordoned) >= maxCordons && !cordoned[hostname] {
		return db.Cordon{}, status.Errorf(codes.ResourceExhausted, "%d hosts are cordoned, which is the limit: uncordon those that are gone", maxCordons)
	}
	return w.CordonPut(ctx, db.CordonPutParams{
		Hostname: hostname, Reason: reason, Now: zeronull.Timestamptz(w.Now), DrainAt: zeronull.Timestamptz(drainAt),
	})
}

// applyOnHost applies a fact to each task with an open attempt on a host, and returns them.
func applyOnHost(ctx context.Context, w *store.Writer, hostname string, fact lifecycle.Fact) ([]lifecycle.Task, error) {
	rows, err := w.LiveTaskListOnHost(ctx, hostname)
	if err != nil {
		return nil, err
	}
	batch, err := w.Load(ctx, store.Each(rows, func(row db.LiveTask) int64 { return row.JobID }), rows)
	if err != nil {
		return nil, err
	}
	tasks := store.Each(rows, func(row db.LiveTask) lifecycle.Task { return batch.ApplyToTask(store.LiveTaskOf(row).ID, fact) })
	return tasks, w.Save(ctx, batch.Changes())
}
