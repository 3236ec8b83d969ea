package client

import (
	"context"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
)

// ListAgents returns the agents of every page, as one page. It is stale if any was.
func (c *Client) ListAgents(ctx context.Context) (*tenderv1.ListAgentsResponse, error) {
	all := &tenderv1.ListAgentsResponse{}
	for agent, err := range pages("", func(token string) ([]*tenderv1.Agent, string, error) {
		resp, err := c.Agents.ListAgents(ctx, &tenderv1.ListAgentsRequest{PageSize: 1000, PageToken: token})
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
