package client

import (
	"context"
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// Submit stores a job.
func (c *Client) Submit(ctx context.Context, spec *tenderv1.JobSpec) (*tenderv1.Job, error) {
	resp, err := c.Jobs.SubmitJob(ctx, &tenderv1.SubmitJobRequest{Spec: spec})
	return resp.GetJob(), err
}

// SubmitAll stores jobs, all or none, and returns them in order. Those that name each other in After are a workflow.
func (c *Client) SubmitAll(ctx context.Context, specs ...*tenderv1.JobSpec) ([]*tenderv1.Job, error) {
	resp, err := c.Jobs.BatchSubmitJobs(ctx, &tenderv1.BatchSubmitJobsRequest{Specs: specs})
	return resp.GetJobs(), err
}

// Workflow reads the jobs of a job's workflow, parents first. A job that has none comes back alone.
func (c *Client) Workflow(ctx context.Context, job *tenderv1.Job) (jobs []*tenderv1.Job, _ error) {
	if job.GetWorkflow() == "" {
		return []*tenderv1.Job{job}, nil
	}
	for job, err := range c.ListJobs(ctx, &tenderv1.ListJobsRequest{Workflow: job.GetWorkflow(), PageSize: 1000}) {
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, job)
	}
	slices.Reverse(jobs)
	return jobs, nil
}

// Get reads a job.
func (c *Client) Get(ctx context.Context, id string) (*tenderv1.Job, error) {
	resp, err := c.Jobs.GetJob(ctx, &tenderv1.GetJobRequest{Id: id})
	return resp.GetJob(), err
}

// Wait returns a job once it has ended, whether or not it succeeded.
func (c *Client) Wait(ctx context.Context, id string) (*tenderv1.Job, error) {
	job, err := c.Get(ctx, id)
	if err != nil || job.GetEndedAt() != nil {
		return job, err
	}
	// Watching from now on spares the server a search of the job's history, which may be long.
	now, err := c.newestCursor(ctx)
	if err != nil {
		return nil, err
	}
	if job, err = c.Get(ctx, id); err != nil || job.GetEndedAt() != nil {
		return job, err
	}
	ends := &tenderv1.WatchEventsRequest{JobId: id, After: &now, Type: []tenderv1.EventType{tenderv1.EventType_EVENT_TYPE_JOB_ENDED}}
	for _, err = range c.Watch(ctx, ends) {
		if err != nil {
			break
		}
		// Someone may have retried it since.
		if job, err = c.Get(ctx, id); err != nil || job.GetEndedAt() != nil {
			return job, err
		}
	}
	return nil, err
}

// ListJobs yields the jobs of every page. An error is the last thing that it yields.
func (c *Client) ListJobs(ctx context.Context, req *tenderv1.ListJobsRequest) iter.Seq2[*tenderv1.Job, error] {
	return pages(req.GetPageToken(), func(token string) ([]*tenderv1.Job, string, error) {
		page := &tenderv1.ListJobsRequest{}
		proto.Merge(page, req)
		page.PageToken = token
		resp, err := c.Jobs.ListJobs(ctx, page)
		return resp.GetJobs(), resp.GetNextPageToken(), err
	})
}

// ChangeJobs makes as many calls as the jobs need, and returns their replies as one. With an error, that has the jobs that had changed by then.
func (c *Client) ChangeJobs(ctx context.Context, req *tenderv1.ChangeJobsRequest) (*tenderv1.ChangeJobsResponse, error) {
	all, page := &tenderv1.ChangeJobsResponse{}, proto.CloneOf(req)
	for more := true; more; more = page.GetPageToken() != "" {
		resp, err := c.Jobs.ChangeJobs(ctx, page)
		if err != nil {
			return all, err
		}
		all.Jobs, all.Refusals = append(all.Jobs, resp.GetJobs()...), append(all.Refusals, resp.GetRefusals()...)
		all.OfOthers, page.PageToken = all.GetOfOthers()+resp.GetOfOthers(), resp.GetNextPageToken()
	}
	return all, nil
}

// ListTasks yields the tasks of every page. An error is the last thing that it yields.
func (c *Client) ListTasks(ctx context.Context, req *tenderv1.ListTasksRequest) iter.Seq2[*tenderv1.Task, error] {
	return pages(req.GetPageToken(), func(token string) ([]*tenderv1.Task, string, error) {
		page := &tenderv1.ListTasksRequest{}
		proto.Merge(page, req)
		page.PageToken = token
		resp, err := c.Jobs.ListTasks(ctx, page)
		return resp.GetTasks(), resp.GetNextPageToken(), err
	})
}

func pages[T proto.Message](first string, fetch func(token string) (items []T, next string, err error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for token := first; ; {
			items, next, err := fetch(token)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if token = next; token == "" {
				return
			}
		}
	}
}

// ListAgents returns the agents of every page, as one page. It is stale if any was.
func (c *Client) ListAgents(ctx context.Context) (*tenderv1.ListAgentsResponse, error) {
	return c.listAgents(ctx, false)
}

// ListAgentsAndLost is ListAgents with the agents that were lost in the last day.
func (c *Client) ListAgentsAndLost(ctx context.Context) (*tenderv1.ListAgentsResponse, error) {
	return c.listAgents(ctx, true)
}

func (c *Client) listAgents(ctx context.Context, lost bool) (*tenderv1.ListAgentsResponse, error) {
	all := &tenderv1.ListAgentsResponse{}
	for agent, err := range pages("", func(token string) ([]*tenderv1.Agent, string, error) {
		resp, err := c.Agents.ListAgents(ctx, &tenderv1.ListAgentsRequest{PageSize: 1000, PageToken: token, Lost: lost})
		all.Stale = all.Stale || resp.GetStale()
		return resp.GetAgents(), resp.GetNextPageToken(), err
	}) {
		if err != nil {
			return nil, err
		}
		all.Agents = append(all.Agents, agent)
	}
	return all, nil
}
