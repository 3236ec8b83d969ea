package rig

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// startMesos gives a master and an agent a loopback address of their own, since Mesos cannot choose a port.
func (s *Stack) startMesos(ctx context.Context, cpus int) error {
	if s.rig.Mesos == "" {
		return errors.New("give -mesos, the directory of mesos-master and mesos-agent")
	}
	ip := fmt.Sprintf("127.%d.%d.%d", 1+rand.N(250), rand.N(250), 1+rand.N(250))
	s.Master = "http://" + ip + ":5050"
	start := func(name, program string, ready string, args ...string) (*Process, error) {
		cmd := exec.Command(filepath.Join(s.rig.Mesos, program), append(args, "--ip="+ip, "--hostname="+ip, "--work_dir="+filepath.Join(s.Dir, name))...)
		cmd.Env = append(os.Environ(), "LIBPROCESS_IP="+ip)
		p, err := s.Spawn(name, cmd)
		if err != nil {
			return nil, err
		}
		return p, Await(ctx, func() (bool, error) { return strings.Contains(p.output(), ready), nil })
	}
	if _, err := start(Master, "mesos-master", "Recovered 0 agents"); err != nil {
		return err
	}
	agent, err := start(Cluster, "mesos-agent", "Registered with master",
		"--master="+ip+":5050", fmt.Sprintf("--resources=cpus:%d;mem:%d", cpus, cpus*1024), "--runtime_dir="+filepath.Join(s.Dir, "run"), "--fetcher_cache_dir="+filepath.Join(s.Dir, "cache"))
	if agent != nil {
		agent.stopWith = syscall.SIGUSR1 // which ends its executors too
	}
	return err
}
