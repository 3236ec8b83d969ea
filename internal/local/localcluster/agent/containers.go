package agent

import (
	"sync"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	agentapi "github.com/mesos/mesos-go/api/v1/lib/agent"

	"github.com/tender-scheduler/tender/internal/local/localcluster/process"
)

// containers lists those of running commands. All are measured at once, so that they share a scan of the processes.
func (a *Agent) containers() *agentapi.Response_GetContainers {
	var all agentapi.Response_GetContainers
	var measuring sync.WaitGroup
	a.host.Loop.Do(func() {
		for key, t := range a.tasks {
			if group, ok := t.group.(*process.Group); ok && t.phase == running {
				stats := &mesos.ResourceStatistics{Timestamp: float64(a.host.Loop.Now().Unix())}
				all.Containers = append(all.Containers, agentapi.Response_GetContainers_Container{
					FrameworkID: &key.Framework, ExecutorID: &mesos.ExecutorID{Value: key.Task.Value}, ContainerID: mesos.ContainerID{Value: t.run}, ResourceStatistics: stats,
				})
				measuring.Go(func() {
					memory, cpu := group.Usage()
					stats.MemRSSBytes, stats.CPUsUserTimeSecs = new(uint64(memory)), new(cpu.Seconds())
				})
			}
		}
	})
	measuring.Wait()
	return &all
}
