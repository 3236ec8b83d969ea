package mesos

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/master"
	"github.com/mesos/mesos-go/api/v1/lib/master/calls"
	"golang.org/x/sync/singleflight"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
)

// ErrNotFound is wrapped by the errors for a framework, an agent or a file that is not there.
var ErrNotFound = errors.New("not found")

// agentBook remembers where agents listen.
type agentBook struct {
	edition atomic.Pointer[edition]
	asking  singleflight.Group
}

type edition struct {
	addresses map[string]string // by agent id
	made      time.Time
}

func (b *agentBook) find(agentID string) (address string, ok bool) {
	if e := b.edition.Load(); e != nil {
		address, ok = e.addresses[agentID]
	}
	return address, ok
}

func (b *agentBook) forget() { b.edition.Store(nil) }

// doubt notes that an agent did not answer. It may have moved, but not just now.
func (b *agentBook) doubt() {
	if e := b.edition.Load(); e != nil && time.Since(e.made) > 10*time.Second {
		b.forget()
	}
}

// ListAgents asks the master for its registered agents.
func (c *Client) ListAgents(ctx context.Context) ([]*controlv1.Agent, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	resp, _, err := c.sendToLeader(ctx, operatorPath, calls.GetAgents())
	if err != nil {
		return nil, err
	}
	defer resp.Close()
	var reply master.Response
	if err := resp.Decode(&reply); err != nil {
		return nil, fmt.Errorf("reading the master's agents: %w", err)
	}
	var agents []*controlv1.Agent
	addresses := map[string]string{}
	for _, agent := range reply.GetGetAgents().GetAgents() {
		id := agent.AgentInfo.GetID().GetValue()
		agents = append(agents, translateAgent(id, agent.AgentInfo.Hostname, agent.AgentInfo.Attributes))
		// The pid is slave(1)@ip:port, and works where the hostname does not resolve.
		_, addresses[id], _ = strings.Cut(agent.GetPID(), "@")
	}
	c.agents.edition.Store(&edition{addresses, time.Now()})
	return agents, nil
}

func (c *Client) agentAddress(ctx context.Context, agentID string) (string, error) {
	if address, ok := c.agents.find(agentID); ok {
		return address, nil
	}
	// The list is large, so callers share one request, which none of them may cancel.
	select {
	case result := <-c.agents.asking.DoChan("", func() (any, error) { return c.ListAgents(context.WithoutCancel(ctx)) }):
		if result.Err != nil {
			return "", result.Err
		}
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if address, ok := c.agents.find(agentID); ok {
		return address, nil
	}
	return "", fmt.Errorf("the agent was %w in the cluster", ErrNotFound)
}
