package mesos

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/mesos/mesos-go/api/v1/lib/agent"
	"github.com/mesos/mesos-go/api/v1/lib/agent/calls"
	"google.golang.org/protobuf/types/known/durationpb"

	controlv1 "github.com/tender-scheduler/tender/gen/tender/control/v1"
)

// ReadUsage asks an agent what a framework's containers use.
func (c *Client) ReadUsage(ctx context.Context, frameworkID, agentID string) (all []*controlv1.ExecutorUsage, _ error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	address, err := c.agentAddress(ctx, agentID)
	if err != nil {
		return nil, err
	}
	resp, err := c.send(ctx, url.URL{Scheme: c.masters.scheme(), Host: address}, operatorPath, calls.GetContainers())
	if err != nil {
		return nil, fmt.Errorf("agent %s: %w", address, err)
	}
	defer resp.Close()
	var reply agent.Response
	err = resp.Decode(&reply)
	for _, container := range reply.GetGetContainers().GetContainers() {
		if stats := container.GetResourceStatistics(); stats != nil && container.GetFrameworkID().GetValue() == frameworkID {
			all = append(all, &controlv1.ExecutorUsage{
				ExecutorId: container.GetExecutorID().GetValue(), MemoryBytes: int64(stats.GetMemRSSBytes()),
				CpuTime: durationpb.New(time.Duration((stats.GetCPUsUserTimeSecs() + stats.GetCPUsSystemTimeSecs()) * float64(time.Second))),
			})
		}
	}
	return all, err
}
